//! Gives each object the verdict of the API server and the webhook together.

use std::convert::identity;
use std::path::PathBuf;

use crdgate_core::diagnostic::{Code, Diagnostic};
use crdgate_core::engine::{Review, Scrutiny, no_schema};
use crdgate_core::finding::{Action, Finding, Reason};
use crdgate_core::json::Value;
use crdgate_core::path::FieldPath;
use jiff::Timestamp;

use super::context::{self, Declaration, KindFacts, Surroundings};
use super::fragments::Fragments;
use super::inventory::{Entry, Inventory};
use super::objects::{Object, Provenance};
use super::plan::{self, Plan};
use super::progress::Progress;
use super::source::{self, Changed};
use crate::files;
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
    let has_stdin = |paths: &[PathBuf]| paths.iter().any(|path| files::is_stdin(path));
    anyhow::ensure!(!has_stdin(&settings.paths) || !has_stdin(&settings.old_paths), "- cannot be both old and new");
    let progress = Progress::start();
    let mut new_sources = source::list(&settings.paths, &settings.old_paths, warnings);
    let mut old_sources = source::list(&settings.old_paths, &[], warnings);
    let fragments = Fragments::sort_out(&mut new_sources);
    Fragments::sort_out(&mut old_sources);
    warnings.extend(fragments.warning());
    let mut new = Inventory::take(new_sources, Declaration::of_new, &progress)?;
    let mut old = Inventory::take(old_sources, Declaration::of_old, &progress)?;
    let surroundings = Surroundings::of(&mut new, &mut old, sources, warnings)?;
    if new.is_complete() && new.objects().next().is_none() && fragments.patches == 0 {
        warnings.push(Diagnostic::warning(Code::Missing, "the input holds no objects"));
    }
    let plan = Plan::of(&mut new, &mut old, &surroundings, settings.namespace.as_deref());
    let prunes = settings.prune && new.is_complete();
    if settings.prune && !prunes {
        let message = "no delete is judged, as an input that could not be read may hold the object";
        warnings.push(Diagnostic::warning(Code::Skipped, message));
    }

    let run = Run { settings, new, old, surroundings, plan, prunes, now: Timestamp::now() };
    warnings.extend(run.surroundings.engine.expired_overrides(run.now));
    run.index_peers(&progress)?;
    Ok(run.judge(&progress)?)
}

struct Run<'r> {
    settings: &'r Settings,
    new: Inventory,
    old: Inventory,
    surroundings: Surroundings,
    plan: Plan,
    /// Whether an object that is only old is deleted. Otherwise it stays, as a peer.
    prunes: bool,
    now: Timestamp,
}

impl Run<'_> {
    /// The end of the first pass. Only the engine can tell which kinds have peers, so their sources are read again.
    fn index_peers(&self, progress: &Progress) -> Result<(), Changed> {
        let has_peers = |entry: &Entry| self.surroundings.facts(entry).coverage.peers.is_some();
        self.old.revisit(
            |number| !self.prunes && self.plan.is_only_old[number] && has_peers(&self.old.entries[number]),
            |number, object| {
                self.enrol(self.review(Some(self.as_stored(number, object.value)), None));
                Ok(())
            },
            drop,
            (progress, "indexing"),
        )?;
        self.new.revisit(
            |number| !self.plan.writes[number].is_superseded && has_peers(&self.new.entries[number]),
            |number, object| self.write_of(number, object.value).map(|review| self.enrol(review)),
            drop,
            (progress, "indexing"),
        )?;
        Ok(())
    }

    /// The second pass.
    fn judge(&self, progress: &Progress) -> Result<Vec<Outcome>, Changed> {
        let stage = (progress, "checking");
        let mut outcomes = self.new.revisit(|_| true, |number, object| self.write(number, object), identity, stage)?;
        let is_deleted = |number: usize| self.prunes && self.plan.is_only_old[number];
        outcomes.extend(self.old.revisit(is_deleted, |number, it| Ok(self.delete(number, it)), identity, stage)?);
        Ok(outcomes)
    }

    fn review(&self, object: Option<Value>, old: Option<Value>) -> Review {
        Review { user_info: self.settings.user_info.clone(), ..Review::of(object, old, self.now) }
    }

    /// An old object as the cluster has it.
    fn as_stored(&self, number: usize, mut object: Value) -> Value {
        plan::settle_namespace(&mut object, &self.old.entries[number]);
        object
    }

    /// The request that applying a new object makes.
    fn write_of(&self, number: usize, mut object: Value) -> Result<Review, Changed> {
        let entry = &self.new.entries[number];
        plan::settle_namespace(&mut object, entry);
        plan::generate_name(&mut object, number);
        let Some(twin) = self.plan.writes[number].twin else { return Ok(self.review(Some(object), None)) };
        let mut old = self.old.entries[twin].bookmark.fetch()?;
        plan::settle_namespace(&mut old, entry);
        // The API server hands the old object over in the version of the write.
        if let Value::Map(old) = &mut old {
            old.insert("apiVersion", object["apiVersion"].clone());
        }
        Ok(self.review(Some(object), Some(old)))
    }

    /// Makes an object a peer of the others, with the defaults and the status that it would be stored with.
    fn enrol(&self, mut review: Review) {
        let Surroundings { engine, index, .. } = &self.surroundings;
        if review.name().is_empty() {
            return;
        }
        engine.fill(&mut review, index);
        let status = review.old_object.as_ref().and_then(|old| old.get("status"));
        if let (Some(Value::Map(stored)), Some(status)) = (&mut review.object, status) {
            stored.insert("status", status.clone());
        }
        review.object.iter().for_each(|stored| index.put(engine, stored));
    }

    fn write(&self, number: usize, Object { mut value, mut origin }: Object) -> Result<Outcome, Changed> {
        let entry = &self.new.entries[number];
        let facts = self.surroundings.facts(entry);
        // Validation finds the mistakes of a whole CRD.
        if entry.bookmark.source().is_fragment {
            context::note_mistakes(entry, &mut origin);
        }
        self.note_repeat(number, &mut origin);
        self.note_missing_schema(entry, facts, &mut origin);
        plan::settle_namespace(&mut value, entry);
        let (subject, mut findings) = (Subject::of(&value), origin.findings());
        if !facts.coverage.is_judged_offline() {
            return Ok(origin.place(Outcome::skipped(subject, &findings)));
        }
        if let Some(why) = &facts.coverage.broken {
            return Ok(origin.without_schema(why));
        }
        let Surroundings { engine, index, .. } = &self.surroundings;
        let scrutiny = if entry.bookmark.source().is_fragment { Scrutiny::Fragment } else { Scrutiny::Whole };
        findings.append(engine.admit_with(scrutiny, &mut self.write_of(number, value)?, index));
        Ok(origin.place(Outcome::judged(subject, &findings)))
    }

    fn delete(&self, number: usize, Object { value, origin }: Object) -> Outcome {
        let (stored, Surroundings { engine, index, .. }) = (self.as_stored(number, value), &self.surroundings);
        let subject = Subject { is_deleted: true, ..Subject::of(&stored) };
        let findings = engine.admit(&mut self.review(None, Some(stored)), index);
        let is_known = self.surroundings.facts(&self.old.entries[number]).coverage.is_judged_offline();
        origin.place(if is_known { Outcome::judged } else { Outcome::skipped }(subject, &findings))
    }

    fn note_repeat(&self, number: usize, origin: &mut Provenance) {
        let Some(earlier) = self.plan.writes[number].repeats.map(|earlier| &self.new.entries[earlier]) else { return };
        // An overlay may give each its own name or namespace.
        if earlier.bookmark.source().is_fragment || self.new.entries[number].bookmark.source().is_fragment {
            return;
        }
        let (file, line) = (&earlier.bookmark.source().name, earlier.line);
        let message = format!("this object is also at {file}:{line}, and whichever is applied last replaces the other");
        origin.note(Action::Warn, FieldPath::default().field("metadata").field("name"), Reason::Duplicate, &message);
    }

    fn note_missing_schema(&self, entry: &Entry, facts: &KindFacts, origin: &mut Provenance) {
        let is_wanted = self.settings.require_schema;
        let finding = match &facts.mistyped {
            Some(finding) => finding.clone(),
            None if is_wanted && !facts.coverage.is_judged_offline() => {
                no_schema(&entry.kind, "kind", "give its CRD with --schema")
            }
            None => return,
        };
        origin.note_finding(Finding { action: if is_wanted { Action::Deny } else { Action::Warn }, ..finding });
    }
}
