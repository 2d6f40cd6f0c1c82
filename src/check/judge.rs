//! Gives each object the verdict of the API server and the webhook together.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use crdgate_core::diagnostic::{Code, Diagnostic};
use crdgate_core::engine::{Coverage, Engine, Index, Review, no_schema};
use crdgate_core::finding::{Action, Finding};
use crdgate_core::json::Value;
use crdgate_core::schema::{self, Gvk};
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;

use super::context;
use super::inputs::{self, Input, Object};
use super::plan::{self, OldSet};
use super::progress::Progress;
use crate::load::Sources;
use crate::report::{Outcome, Subject};

pub struct Settings {
    pub paths: Vec<PathBuf>,
    pub old_paths: Vec<PathBuf>,
    pub prune: bool,
    pub namespace: Option<String>,
    /// As in [`Review::user_info`].
    pub user_info: Value,
    pub require_schema: bool,
}

/// The outcomes of the new objects in the order of their files, then those of the old set.
pub fn check(settings: &Settings, sources: &Sources, warnings: &mut Vec<Diagnostic>) -> anyhow::Result<Vec<Outcome>> {
    let has_stdin = |paths: &[PathBuf]| paths.iter().any(|path| inputs::is_stdin(path));
    anyhow::ensure!(!has_stdin(&settings.paths) || !has_stdin(&settings.old_paths), "- cannot be both old and new");
    let start = Instant::now();
    let mut new = inputs::read(&settings.paths, &settings.old_paths, start, warnings);
    let (mut old, mut old_errors) = (Vec::new(), Vec::new());
    for input in inputs::read(&settings.old_paths, &[], start, warnings) {
        input.map_or_else(|error| old_errors.push(*error), |object| old.push(object));
    }

    let engine = context::engine(sources, new.iter_mut().flatten(), &old, warnings)?;
    new.retain(|input| !input.as_ref().is_ok_and(|object| context::is_tool_config(object, &engine)));
    old.retain(|object| !context::is_tool_config(object, &engine));
    if new.is_empty() {
        warnings.push(Diagnostic::warning(Code::Missing, "the input holds no objects"));
    }
    let index = context::index(old.iter().chain(new.iter().flatten()));
    let mut kinds = HashMap::<Gvk, KindFacts>::default();
    for object in old.iter_mut().chain(new.iter_mut().flatten()) {
        let facts = kinds.entry(object.kind.clone()).or_insert_with(|| KindFacts::of(&object.kind, &engine));
        plan::settle_namespace(
            &mut object.value,
            facts.coverage.namespaced == Some(false),
            settings.namespace.as_deref(),
        );
    }

    let old = OldSet::new(old);
    let only_old =
        old.pair(new.iter_mut().flatten(), |kind| kinds.get(kind).is_some_and(|facts| facts.coverage.is_known()));
    let is_complete = new.iter().all(Result::is_ok);
    if settings.prune && !is_complete {
        let message = "no delete is judged, as an input that could not be read may hold the object";
        warnings.push(Diagnostic::warning(Code::Skipped, message));
    }
    let (deleted, staying) =
        if settings.prune && is_complete { (only_old, Vec::new()) } else { (Vec::new(), only_old) };

    let run = Run { settings, engine, index, kinds, old: &old, now: Timestamp::now() };
    warnings.extend(run.engine.expired_overrides(run.now));
    let peers: Vec<_> =
        staying.into_iter().chain(new.iter().flatten().filter(|object| !object.is_superseded)).collect();
    let progress = Progress::stage(start, "indexing", peers.len());
    peers.into_par_iter().inspect(|_| progress.advance(1)).for_each(|object| run.enrol(object));
    drop(progress);
    let progress = Progress::stage(start, "checking", new.len() + deleted.len());
    let writes = new.into_par_iter().map(|input| run.write(input));
    let deletes = deleted.into_par_iter().map(|object| run.delete(object));
    Ok(writes.chain(deletes).inspect(|_| progress.advance(1)).chain(old_errors).collect())
}

/// What holds for every object of a kind.
struct KindFacts {
    coverage: Arc<Coverage>,
    mistyped: Option<Finding>,
}

impl KindFacts {
    fn of(kind: &Gvk, engine: &Engine) -> KindFacts {
        KindFacts { coverage: engine.coverage(kind), mistyped: engine.mistyped_kind(kind) }
    }
}

struct Run<'r> {
    settings: &'r Settings,
    engine: Arc<Engine>,
    index: Index,
    kinds: HashMap<Gvk, KindFacts>,
    old: &'r OldSet,
    now: Timestamp,
}

impl Run<'_> {
    fn coverage(&self, object: &Object) -> Option<&Coverage> {
        self.kinds.get(&object.kind).map(|facts| &*facts.coverage).filter(|coverage| coverage.is_known())
    }

    fn review(&self, object: Option<Value>, old: Option<Value>) -> Review {
        Review { user_info: self.settings.user_info.clone(), ..Review::of(object, old, self.now) }
    }

    /// Makes an object a peer of the others, with the defaults and the status that it would be stored with.
    fn enrol(&self, object: &Object) {
        if !object.name().is_empty() && self.coverage(object).is_some_and(|coverage| coverage.peers.is_some()) {
            let mut review = self.review(Some(object.value.clone()), self.old.replaced_by(&object.value));
            self.engine.mutate(&mut review, &self.index);
            let status = review.old_object.as_ref().and_then(|old| old.get("status"));
            if let (Some(Value::Map(stored)), Some(status)) = (&mut review.object, status) {
                stored.insert("status", status.clone());
            }
            review.object.iter().for_each(|stored| self.index.put(&self.engine, stored));
        }
    }

    fn write(&self, input: Input) -> Outcome {
        let mut object = match input {
            Ok(object) => object,
            Err(error) => return *error,
        };
        self.note_missing_schema(&mut object);
        let (subject, mut findings) = (object.subject(), object.origin.findings());
        let Some(coverage) = self.coverage(&object) else {
            return object.origin.place(Outcome::skipped(subject, &findings));
        };
        if let Some(why) = &coverage.broken {
            return object.origin.without_schema(why);
        }
        let old = self.old.replaced_by(&object.value);
        findings.append(self.engine.admit(&mut self.review(Some(object.value), old), &self.index));
        object.origin.place(Outcome::judged(subject, &findings))
    }

    fn delete(&self, object: &Object) -> Outcome {
        let subject = Subject { is_deleted: true, ..object.subject() };
        let findings = self.engine.admit(&mut self.review(None, Some(object.value.clone())), &self.index);
        let outcome = if self.coverage(object).is_some() { Outcome::judged } else { Outcome::skipped };
        object.origin.place(outcome(subject, &findings))
    }

    fn note_missing_schema(&self, object: &mut Object) {
        let Some(facts) = self.kinds.get(&object.kind) else { return };
        // A CRD was compiled, which is all the checking that a schema would give it.
        let is_wanted = self.settings.require_schema && !schema::is_crd(&object.value);
        let finding = match &facts.mistyped {
            Some(finding) => finding.clone(),
            None if is_wanted && !facts.coverage.is_known() => {
                no_schema(&object.kind, "kind", "give its CRD with --schema")
            }
            None => return,
        };
        object.origin.note_finding(Finding { action: if is_wanted { Action::Deny } else { Action::Warn }, ..finding });
    }
}
