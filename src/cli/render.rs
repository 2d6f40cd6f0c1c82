//! `crdgate render`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use crdgate_core::document;
use crdgate_core::json::Value;

use crate::load::Sources;
use crate::{check, report};

#[derive(clap::Args)]
pub struct Args {
    /// Manifests: a file, a folder, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// YAML documents, or JSON with one object a line
    #[arg(long, value_enum, default_value_t = Format::Yaml)]
    format: Format,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Format {
    Yaml,
    Json,
}

pub fn run(args: Args, sources: &Sources) -> anyhow::Result<ExitCode> {
    let rendered = report::with_warnings(|warnings| check::render(&args.paths, sources, warnings))?;
    report::allow_closed_pipe(print(rendered.iter().filter_map(|one| one.object.as_ref()), args.format))?;
    report::print_aside(rendered.iter().map(|one| &one.outcome));
    let is_complete = rendered.iter().all(|one| one.object.is_some());
    Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::from(super::CANNOT_RUN) })
}

fn print<'v>(objects: impl Iterator<Item = &'v Value>, format: Format) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for object in objects {
        match format {
            // Each begins with a separator, so that the outputs of two runs can be joined.
            Format::Yaml => write!(out, "---\n{}", document::to_yaml(object))?,
            Format::Json => document::write_json(&mut out, object).and_then(|()| out.write_all(b"\n"))?,
        }
    }
    out.flush()
}
