//! Loads schemas and policies from files.

mod builtin;
mod policies;
mod reload;
mod schemas;
mod skim;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdgate_core::document::Document;
use crdgate_core::finding::Mistake;
use crdgate_core::policy::Policy;
use crdgate_core::schema::Schemas;
use crdgate_core::text::printable;

pub use policies::is_meant_as_policy;
pub use reload::Reloader;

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

/// What an engine is made of.
#[derive(Clone, Default)]
pub struct Config {
    pub schemas: Schemas,
    pub policies: Vec<Arc<Policy>>,
    /// What did not stop the load, but should be seen.
    pub warnings: Vec<String>,
}

impl Sources {
    pub fn load(&self) -> anyhow::Result<Config> {
        self.load_with(|_| {})
    }

    /// `add_schemas` runs before the policies are held against the schemas.
    pub fn load_with(&self, add_schemas: impl FnOnce(&mut Schemas)) -> anyhow::Result<Config> {
        Reloader::new(self).load(add_schemas)
    }
}

/// `file:line:column: path: message`
pub fn located(file: &Path, document: &Document, mistake: &Mistake) -> String {
    let position = match mistake.message.starts_with("unknown key") {
        true => document.positions.locate_key(&mistake.path),
        false => document.positions.locate(&mistake.path),
    };
    format!("{}:{}:{}: {mistake}", shown(file), position.line, position.column)
}

/// A line like those of [`located`] for each key that is given twice.
pub fn duplicate_keys(file: &Path, document: &Document) -> impl Iterator<Item = String> {
    document.duplicate_keys.iter().map(move |(key, at)| {
        format!("{}:{}:{}: {}: this key is given twice", shown(file), at.line, at.column, key.shown())
    })
}

pub fn shown(file: &Path) -> String {
    printable(&file.to_string_lossy()).into_owned()
}
