//! `crdgate editor-schema`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use crdgate_core::document;

use crate::report;

#[derive(clap::ValueEnum, Clone, Copy)]
pub enum OwnDocument {
    Policy,
    PolicyTest,
    Config,
}

pub fn run(of: OwnDocument) -> anyhow::Result<ExitCode> {
    let yaml: &[u8] = match of {
        OwnDocument::Policy => include_bytes!("../../builtin/editor/policy.yaml"),
        OwnDocument::PolicyTest => include_bytes!("../../builtin/editor/policy-test.yaml"),
        OwnDocument::Config => include_bytes!("../../builtin/editor/config.yaml"),
    };
    let schema = document::read(yaml).next().context("the built-in schema is empty")??.value;
    report::allow_closed_pipe(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&schema)?))?;
    Ok(ExitCode::SUCCESS)
}
