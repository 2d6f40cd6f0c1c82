//! `crdgate check`

use std::path::PathBuf;
use std::process::ExitCode;

use crdgate_core::json::Value;

use crate::check::{self, Settings};
use crate::load::Sources;
use crate::{flags, report};

#[derive(clap::Args)]
pub struct Args {
    /// Manifests: a file, a folder, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The objects as they are now, from the base branch or the cluster. May be repeated
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Judge an object that only --old has as a delete
    #[arg(long, requires = "old")]
    prune: bool,
    /// The namespace of objects that name none
    #[arg(long, value_name = "NS", value_parser = flags::dns_label)]
    namespace: Option<String>,
    /// The user who applies the manifests
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// A group of that user. May be repeated
    #[arg(long = "as-group", value_name = "GROUP")]
    groups: Vec<String>,
    /// Deny a kind that has no schema and that no policy names
    #[arg(long)]
    require_schema: bool,
    /// Pass an input that holds no objects, such as an empty pipe
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    kubernetes: flags::Kubernetes,
    #[command(flatten)]
    admission: flags::Admission,
    #[command(flatten)]
    report: report::Options,
}

pub fn run(args: Args, sources: &Sources) -> anyhow::Result<ExitCode> {
    let sources = &args.admission.added_to(&args.kubernetes.added_to(sources));
    let Args { paths, old, prune, namespace, user, groups, require_schema, allow_empty, report, .. } = args;
    let user_info = user_info(user.as_deref().unwrap_or_default(), groups);
    let settings = Settings { paths, old_paths: old, prune, namespace, user_info, require_schema, allow_empty };
    let outcomes =
        report::with_warnings(|warnings| check::with_threads(|| check::check(&settings, sources, warnings)))?;
    Ok(report.print(&outcomes)?)
}

/// The user with the groups that the API server adds under `kubectl --as`.
fn user_info(user: &str, mut groups: Vec<String>) -> Value {
    if let Some((namespace, _)) = user.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'))
        && groups.is_empty()
    {
        groups = vec!["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")];
    }
    let implied = if user == "system:anonymous" { "system:unauthenticated" } else { "system:authenticated" };
    if !user.is_empty() && !groups.iter().any(|group| group == implied) {
        groups.push(implied.to_owned());
    }
    let groups = Value::List(groups.iter().map(|group| group.as_str().into()).collect());
    [("username", user.into()), ("groups", groups)].into_iter().collect()
}
