//! `crdgate serve`, through the real binary over HTTPS.

#![allow(clippy::unwrap_used, clippy::expect_used)]

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod certificates;
mod fixtures;
mod load;
mod monitoring;
mod reload;
mod reviews;
mod secrets;
mod shutdown;
mod stalls;
