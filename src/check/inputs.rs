//! Reads the objects that the command line names.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use crdgate_core::diagnostic::{Code, Diagnostic};
use crdgate_core::document::{self, Document, Position, Positions, ReadError};
use crdgate_core::finding::{Action, Finding, Findings, Reason, RuleId};
use crdgate_core::json::Value;
use crdgate_core::path::FieldPath;
use crdgate_core::schema::Gvk;
use crdgate_core::{near_miss, text};
use rayon::prelude::*;

use super::progress::Progress;
use crate::files;
use crate::report::{Outcome, Subject};

/// An object, or the report on what could not be read.
pub type Input = Result<Object, Box<Outcome>>;

pub struct Object {
    pub kind: Gvk,
    pub value: Value,
    pub origin: Provenance,
    pub has_generated_name: bool,
    /// A later object of the run has the same identity.
    pub is_superseded: bool,
}

impl Object {
    pub fn name(&self) -> &str {
        self.value["metadata"]["name"].text()
    }

    pub fn subject(&self) -> Subject {
        let subject = Subject::of(&self.value);
        Subject { name: subject.name.filter(|_| !self.has_generated_name), ..subject }
    }
}

/// Where an object was written, and what was found on the way from there.
pub struct Provenance {
    pub file: Arc<str>,
    pub positions: Positions,
    pub is_in_folder: bool,
    notes: Vec<Note>,
}

struct Note {
    finding: Finding,
    /// Only where the field does not lead to it.
    position: Option<Position>,
}

impl Provenance {
    pub fn note(&mut self, action: Action, field: FieldPath, reason: Reason, message: &str) {
        self.note_finding(Finding::new(RuleId::Schema, action, field, reason, message));
    }

    pub fn note_finding(&mut self, finding: Finding) {
        self.notes.push(Note { finding, position: None });
    }

    pub fn findings(&self) -> Findings {
        let mut findings = Findings::default();
        self.notes.iter().for_each(|note| findings.push(note.finding.clone()));
        findings
    }

    /// The report on an object whose `--schema` turned out to be broken when it was first needed.
    pub fn without_schema(&self, why: &str) -> Outcome {
        self.place(Outcome::error(&format!("the schema of this kind is broken: {why}")))
    }

    /// Gives an outcome this file, and its findings their positions.
    pub fn place(&self, outcome: Outcome) -> Outcome {
        // A key may be written three times, so each note serves once.
        let mut notes: Vec<_> = self.notes.iter().collect();
        outcome.in_file(Arc::clone(&self.file)).located(self.positions.line(), |finding| {
            let note = notes.iter().position(|note| note.finding == *finding).map(|index| notes.remove(index));
            match note.and_then(|note| note.position.clone()) {
                Some(position) => position,
                None if finding.reason == Reason::UnknownField => self.positions.locate_key(&finding.field),
                None => self.positions.locate(&finding.field),
            }
        })
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Each file once, and whether it was found in a folder.
fn list(paths: &[PathBuf], apart: &[PathBuf]) -> Vec<(bool, files::Listed)> {
    let resolve = |path: &PathBuf| fs::canonicalize(path).unwrap_or_else(|_| path.clone());
    let (mut seen, mut found) = (foldhash::HashSet::default(), Vec::new());
    for root in paths {
        let resolved_root = resolve(root);
        let mut inner: Vec<_> = apart.iter().filter(|folder| folder.is_dir()).map(resolve).collect();
        inner.retain(|folder| folder.starts_with(&resolved_root) && *folder != resolved_root);
        for listed in if is_stdin(root) { vec![Ok(root.clone())] } else { files::walk(root).collect() } {
            let (Ok(path) | Err((path, _))) = &listed;
            let resolved = resolve(path);
            if !inner.iter().any(|folder| resolved.starts_with(folder)) && seen.insert(resolved) {
                found.push((path != root, listed));
            }
        }
    }
    found
}

/// Everything under the paths, in their order. Folders of `apart` that lie inside them are left out, as CI often
/// checks the base branch out inside the workspace.
pub fn read(paths: &[PathBuf], apart: &[PathBuf], run_start: Instant, warnings: &mut Vec<Diagnostic>) -> Vec<Input> {
    let found = list(paths, apart);
    let progress = Progress::stage(run_start, "reading", found.len());
    let contents: Vec<_> = (found.into_par_iter())
        .map(|(is_in_folder, listed)| match listed {
            Ok(path) => read_file(&path, is_in_folder, &progress),
            Err((path, error)) => Content::unreadable(&path, &error),
        })
        .inspect(|_| progress.advance(1))
        .collect();
    drop(progress);
    let (mut inputs, mut charts) = (Vec::new(), BTreeSet::new());
    for content in contents {
        match content {
            Content::Inputs(more) => inputs.extend(more),
            Content::TemplateOf(chart) => drop(charts.insert(chart)),
        }
    }
    for chart in charts.iter().map(|chart| chart.display()) {
        let message = format!("passed over the templates of a Helm chart: pipe in `helm template {chart}` instead");
        warnings.push(Diagnostic::warning(Code::Skipped, message));
    }
    inputs
}

enum Content {
    Inputs(Vec<Input>),
    TemplateOf(PathBuf),
}

impl Content {
    fn unreadable(path: &Path, error: &io::Error) -> Content {
        Content::Inputs(vec![Err(Outcome::error(&format!("cannot be read: {error}")).in_file(name(path)).into())])
    }
}

fn name(path: &Path) -> Arc<str> {
    path.to_string_lossy().into()
}

fn read_file(path: &Path, is_in_folder: bool, progress: &Progress) -> Content {
    let bytes = match if is_stdin(path) { read_stdin() } else { fs::read(path) } {
        Ok(bytes) => bytes,
        Err(error) => return Content::unreadable(path, &error),
    };
    if is_in_folder
        && let Some(chart) = chart_of(path)
        && memchr::memmem::find(&bytes, b"{{").is_some()
    {
        return Content::TemplateOf(chart.to_owned());
    }
    let (file, documents) = (name(path), document::read(&bytes));
    drop(bytes);
    let mut inputs = Vec::new();
    for document in documents {
        progress.advance(0);
        match document.map(Document::into_objects) {
            Ok(objects) => {
                inputs.extend(objects.into_iter().filter_map(|object| identify(object, &file, is_in_folder)))
            }
            Err(error) if is_in_folder && error.is_foreign => {}
            Err(error) => inputs.push(Err(broken(&error, &file))),
        }
    }
    Content::Inputs(inputs)
}

fn read_stdin() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The Helm chart in whose `templates` a file lies.
fn chart_of(file: &Path) -> Option<&Path> {
    let charts = file.ancestors().filter(|folder| folder.ends_with("templates")).filter_map(Path::parent);
    charts.filter(|chart| chart.join("Chart.yaml").is_file()).last()
}

fn broken(error: &ReadError, file: &Arc<str>) -> Box<Outcome> {
    let position = Position { line: error.line, column: error.column, excerpt: error.excerpt.clone() };
    let outcome = Outcome::error(&error.message);
    outcome.in_file(Arc::clone(file)).located(error.line, |_| position.clone()).into()
}

/// None for what a folder holds besides manifests.
fn identify(document: Document, file: &Arc<str>, is_in_folder: bool) -> Option<Input> {
    let damaged_field = document.damaged_field();
    let Document { value, positions, duplicate_keys } = document;
    let mut origin = Provenance { file: Arc::clone(file), positions, is_in_folder, notes: Vec::new() };
    if let Some(missing) = ["apiVersion", "kind"].into_iter().find(|key| value[key].text().is_empty()) {
        // With two of these it is a manifest with a mistake, and not a Chart.yaml or a values file.
        let marks = ["apiVersion", "kind", "metadata"].into_iter().filter(|key| value.get(key).is_some()).count();
        let written =
            near_miss::closest(missing, value.entries().map(|(key, _)| key.as_str())).filter(|key| *key != missing);
        let hint = written.map(|key| format!("; is {} a misspelling of it?", text::quote(key))).unwrap_or_default();
        let error = Outcome::error(&format!("this is no Kubernetes object: it has no {missing}{hint}"));
        // With no plain space after its colons, a manifest reads as one string.
        let is_meant = marks >= 2 || value.text().contains("apiVersion:");
        return (!is_in_folder || is_meant).then(|| Err(origin.place(error).into()));
    }
    for (field, position) in duplicate_keys {
        let message = "duplicate field: this key is written twice, and its earlier value would be lost";
        let finding = Finding::new(RuleId::Schema, Action::Deny, field, Reason::Duplicate, message);
        origin.notes.push(Note { finding, position: Some(position) });
    }
    if let Some(field) = damaged_field {
        let message = "holds bytes that are not UTF-8, which kubectl turns into \u{fffd}: save the file as UTF-8";
        origin.note(Action::Warn, field, Reason::Invalid, message);
    }
    Some(Ok(Object { kind: Gvk::of(&value), value, origin, has_generated_name: false, is_superseded: false }))
}
