//! `--since`, and the GitHub Action that uses it.

use std::fs;
use std::process::Command;

use crate::{Repo, Run, stack};

fn changed_repo() -> Repo {
    let repo = Repo::with(&[("old.yaml", &stack("old", "a-b")), ("gone.yaml", &stack("gone", "gone"))]);
    repo.commit();
    fs::remove_file(repo.0.path().join("gone.yaml")).unwrap();
    repo.write("new one.yaml", stack("new", "c-d").as_bytes());
    repo
}

#[test]
fn only_what_the_change_makes_worse_is_found_and_a_removed_file_is_a_delete() {
    changed_repo().run_with_tools("check . --since main --format json").gives(
        1,
        &[
            "./new one.yaml:1 denied stack/slug-format@7:11",
            "./old.yaml:1 allowed",
            "gone.yaml:1 allowed stack/delete-destroys@1:1",
        ],
    );
}

#[test]
fn an_unknown_commit_and_a_folder_outside_git_are_errors() {
    assert_eq!(changed_repo().run_with_tools("check . --since nowhere").says("fetch-depth").code, 2);
    assert_eq!(Repo::with(&[]).run_with_tools("check . --since main").says("Git repository").code, 2);
}

#[test]
fn the_action_annotates_a_change_and_takes_its_inputs_as_text() {
    let (repo, mut action) = (changed_repo(), Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/action.sh")));
    action.arg(env!("CARGO_BIN_EXE_crdgate")).current_dir(repo.0.path());
    let run = Run::of(action.envs([("PATHS", "new one.yaml\nold.yaml\n"), ("SINCE", "main"), ("FLAGS", "")]));
    assert_eq!((run.code, run.stdout.lines().count()), (1, 1), "{run:#?}");
    run.says("::error file=new one.yaml,line=7,col=11,title=stack/slug-format::new one.yaml:7: ");
    assert_eq!(Run::of(action.env("PATHS", "$(true)")).says("$(true)").code, 2);
}
