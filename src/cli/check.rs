//! `crdgate check`

use std::process::ExitCode;

use crate::load::Sources;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _sources: &Sources) -> anyhow::Result<ExitCode> {
    anyhow::bail!("check is not built yet")
}
