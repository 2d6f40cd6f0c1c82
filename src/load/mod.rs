//! Loads schemas and policies from files.

use std::path::PathBuf;

/// Where schemas and policies come from.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Schemas and policies")]
pub struct Sources {
    /// CRDs or catalog JSON schemas: a file or a folder. May be repeated
    #[arg(long = "schema", value_name = "PATH", global = true)]
    pub schemas: Vec<PathBuf>,
    /// Policy objects: a file or a folder. May be repeated
    #[arg(long = "policy", value_name = "PATH", global = true)]
    pub policies: Vec<PathBuf>,
    /// Leave out the built-in policies, stack and gcp
    #[arg(long, global = true)]
    pub no_guardrails: bool,
}
