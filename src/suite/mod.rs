//! The suite module.
