//! Files that were written for earlier releases. They are never edited: users have files like them.

use std::fs;

use crate::common::repository;
use crate::run_in;

#[test]
fn the_policies_of_each_release_load_and_pass_their_tests() {
    let releases: Vec<_> = fs::read_dir(repository("tests/policies/released")).unwrap().flatten().collect();
    assert!(!releases.is_empty());
    for release in releases.iter().map(|release| release.path()) {
        run_in(&release, "test examples").says(0, " 0 failed");
        run_in(&release, "test --no-guardrails guardrails").says(0, " 0 failed");
    }
}
