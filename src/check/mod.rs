//! Judges and renders manifest files, with no cluster.

mod context;
mod inputs;
mod judge;
mod plan;
mod progress;
mod render;

pub use judge::{Settings, check};
pub use render::render;
