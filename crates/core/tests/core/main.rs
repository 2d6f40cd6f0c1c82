//! Tests of the core through its public interface.

#![allow(clippy::unwrap_used)]

mod documents;
mod engine;
mod patches;
mod policy;
mod schema;
mod support;
