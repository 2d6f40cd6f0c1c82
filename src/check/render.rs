//! Fills the defaults into manifests.

use std::path::PathBuf;

use crdgate_core::diagnostic::{Code, Diagnostic};
use crdgate_core::engine::Review;
use crdgate_core::finding::{Action, Finding, Findings};
use crdgate_core::json::Value;
use jiff::Timestamp;

use super::context::{self, Declaration, Surroundings};
use super::inventory::{Entry, Inventory};
use super::objects::Object;
use super::progress::Progress;
use super::source;
use crate::load::Sources;
use crate::report::{Outcome, Subject};

/// The text of one object with its defaults, or none if it could not be read, and what the user should know about it.
pub struct Rendered {
    pub text: Option<Vec<u8>>,
    pub outcome: Outcome,
}

/// Each object as a create would store it, in the order of the files. `print` turns one into text.
pub fn render(
    paths: &[PathBuf],
    sources: &Sources,
    print: impl Fn(&Value) -> Vec<u8> + Sync,
    warnings: &mut Vec<Diagnostic>,
) -> anyhow::Result<Vec<Rendered>> {
    let (progress, now) = (Progress::start(), Timestamp::now());
    let mut inputs = Inventory::take(source::list(paths, &[], warnings), Declaration::of_new, &progress)?;
    let surroundings = Surroundings::of(&mut inputs, &mut Inventory::default(), sources, warnings)?;
    if inputs.is_complete() && inputs.objects().next().is_none() {
        warnings.push(Diagnostic::warning(Code::Missing, "the input holds no objects"));
    }
    let visit = |number: usize, object| {
        let (filled, outcome) = fill(&inputs.entries[number], object, &surroundings, now);
        Ok(Rendered { text: filled.as_ref().map(&print), outcome })
    };
    Ok(inputs.revisit(|_| true, visit, |outcome| Rendered { text: None, outcome }, (&progress, "rendering"))?)
}

fn fill(entry: &Entry, object: Object, surroundings: &Surroundings, now: Timestamp) -> (Option<Value>, Outcome) {
    let (Object { value, mut origin }, facts) = (object, surroundings.facts(entry));
    context::note_mistakes(entry, &mut origin);
    facts.mistyped.iter().for_each(|finding| origin.note_finding(finding.clone()));
    if let Some(why) = &facts.coverage.broken {
        return (None, origin.without_schema(why));
    }
    let subject = Subject::of(&value);
    let mut review = Review::of(Some(value), None, now);
    let mut warnings = Findings::default();
    origin.findings().iter().for_each(|found| warnings.push(Finding { action: Action::Warn, ..found.clone() }));
    warnings.append(surroundings.engine.render(&mut review, &surroundings.index).warnings);
    (review.object, origin.place(Outcome::judged(subject, &warnings)))
}
