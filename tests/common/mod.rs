//! What the tests that talk to `crdgate serve` share.

// Each test crate uses a different part.
#![allow(dead_code, unused_imports, clippy::unwrap_used, clippy::expect_used)]

mod client;
mod review;
mod server;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use client::{Client, Reply, provider, request_head, trusting};
pub use review::{Answer, review};
pub use server::{Server, folder_with, serve_command};

/// Long enough for a machine that is busy with other things.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Polls until `check` gives something, and fails the test at the deadline.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(started.elapsed() < DEADLINE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// In MiB.
pub fn chart_memory_limit() -> f64 {
    let values: serde_json::Value = serde_saphyr::from_str(include_str!("../../deploy/chart/values.yaml")).unwrap();
    values["resources"]["limits"]["memory"].as_str().unwrap().strip_suffix("Mi").unwrap().parse().unwrap()
}
