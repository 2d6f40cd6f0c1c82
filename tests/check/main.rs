//! `crdgate check` and `crdgate render`, through the binary.

#![allow(clippy::unwrap_used)]

mod dumps;
mod empty;
mod formats;
mod inputs;
mod lookups;
mod native;
mod packs;
mod policies;
mod prune;
mod render;
mod schemas;
mod secrets;
mod updates;

use std::fs;
use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

/// A folder of manifests to run in.
struct Repo(tempfile::TempDir);

#[derive(Debug)]
struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Repo {
    fn with(files: &[(&str, &str)]) -> Repo {
        let repo = Repo(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| repo.write(name, text.as_bytes()));
        repo
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crdgate"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env_clear();
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    fn check(&self, arguments: &str) -> Run {
        self.run(&format!("check --format json {arguments}"))
    }
}

/// Runs with `input` as standard input.
fn piped(input: &str, arguments: &str) -> Run {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    Run::of(Repo::with(&[]).command(arguments).stdin(file))
}

fn check(input: &str, flags: &str) -> Run {
    piped(input, &format!("check - --format json {flags}"))
}

impl Run {
    fn of(command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }

    /// Each result as `file:line verdict`, followed by `rule@line:column` for each finding.
    #[track_caller]
    fn gives(&self, code: i32, expected: &[&str]) -> &Run {
        let brief = |result: &Value| {
            let findings = result["findings"].as_array().unwrap().iter();
            let findings = findings.map(|found| format!(" {}@{}:{}", found["rule"], found["line"], found["column"]));
            format!("{}:{} {}{}", result["file"], result["line"], result["verdict"], findings.collect::<String>())
        };
        let results: Vec<_> =
            self.json()["results"].as_array().unwrap().iter().map(|one| brief(one).replace('"', "")).collect();
        assert_eq!(results, expected, "{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, code);
        self
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Run {
        let said = format!("{}{}", self.stdout.replace("\\\"", "\""), self.stderr);
        assert!(said.contains(words), "{words:?} is not in: {said}");
        self
    }
}

/// Eight lines, with the slug at 7:11 and the region at 8:17.
fn stack(name: &str, slug: &str) -> String {
    format!(
        "apiVersion: cloud.grafana.crossplane.io/v1alpha1
kind: Stack
metadata: {{name: {name}}}
spec:
  forProvider:
    name: Shop
    slug: {slug}
    regionSlug: eu
"
    )
}

/// Nine lines, with the range at 9:54.
fn cluster(metadata: &str, subnet: char) -> String {
    format!(
        "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPManagedCluster
metadata: {{{metadata}}}
spec:
  project: shop-prod
  region: europe-west4
  network:
    subnets:
    - {{name: net-{subnet}, region: europe-west4, cidrBlock: 10.0.0.0/20}}
"
    )
}

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n";

fn dial_crd(maximum: u32) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: dials.example.com}}
spec:
  group: example.com
  scope: Namespaced
  names: {{plural: dials, kind: Dial}}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          size: {{type: integer, maximum: {maximum}}}
          unit: {{type: string, default: cm, pattern: m}}
"
    )
}

const DIAL: &str = "apiVersion: example.com/v1\nkind: Dial\nmetadata: {name: a}\nsize: 7\n";

/// A Policy on Dials.
fn dial_policy(name: &str, body: &str) -> String {
    config_map_policy(body)
        .replace("house", name)
        .replace("group: '', kind: ConfigMap", "group: example.com, kind: Dial")
}

fn config_map_policy(body: &str) -> String {
    format!(
        "apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata: {{name: house}}
spec:
  targets: [{{group: '', kind: ConfigMap}}]
  {body}
"
    )
}
