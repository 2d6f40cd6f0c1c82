//! crdgate defaults, validates and guards Kubernetes custom resources, as an admission webhook and on files.
//!
//! The product is the command line. This library exports only its entry point.

mod cel;
mod check;
mod cli;
mod cluster;
mod document;
mod engine;
mod files;
mod finding;
#[cfg(fuzzing)]
pub mod fuzz;
mod json;
mod load;
mod path;
mod pattern;
mod policy;
mod report;
mod schema;
mod server;
mod suite;
mod syntax;
mod text;

pub use cli::run;
