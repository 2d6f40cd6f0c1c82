//! The engine.

mod review;

pub use review::{FieldValidation, Operation, Review};
