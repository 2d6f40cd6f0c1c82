//! The schema layer.

mod gvk;

pub use gvk::Gvk;
