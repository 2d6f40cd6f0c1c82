//! Judges and renders manifests, with no cluster.
//!
//! A run makes two passes, so that its memory does not grow with the size of the objects.
//!
//! 1. The first collects what objects need of each other. [`inventory`] notes each object's identity, [`context`] makes
//!    an engine and an index of the CRDs and Namespaces, [`plan`] pairs new objects with old ones, and the keys of
//!    peers go into the index.
//! 2. The second reads each object again, judges or renders it, and keeps only the result.

mod context;
mod fragments;
mod inventory;
mod judge;
mod objects;
mod plan;
mod progress;
mod render;
mod source;

pub use judge::{Settings, check};
pub use render::render;
