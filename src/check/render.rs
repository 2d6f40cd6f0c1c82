//! Fills the defaults into manifests.

use std::path::PathBuf;
use std::time::Instant;

use crdgate_core::diagnostic::{Code, Diagnostic};
use crdgate_core::engine::Review;
use crdgate_core::finding::{Action, Finding, Findings};
use crdgate_core::json::Value;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;

use super::context;
use super::inputs::{self, Object};
use super::progress::Progress;
use crate::load::Sources;
use crate::report::{Outcome, Subject};

/// One object with its defaults, or none if it could not be read, and what the user should know about it.
pub struct Rendered {
    pub object: Option<Value>,
    pub outcome: Outcome,
}

/// Each object as a create would store it, in the order of the files.
pub fn render(paths: &[PathBuf], sources: &Sources, warnings: &mut Vec<Diagnostic>) -> anyhow::Result<Vec<Rendered>> {
    let (start, now) = (Instant::now(), Timestamp::now());
    let mut inputs = inputs::read(paths, &[], start, warnings);
    let engine = context::engine(sources, inputs.iter_mut().flatten(), &[], warnings)?;
    inputs.retain(|input| !input.as_ref().is_ok_and(|object| context::is_tool_config(object, &engine)));
    if inputs.is_empty() {
        warnings.push(Diagnostic::warning(Code::Missing, "the input holds no objects"));
    }
    let index = context::index(inputs.iter().flatten());
    let progress = Progress::stage(start, "rendering", inputs.len());
    let kinds: HashSet<_> = inputs.iter().flatten().map(|object| object.kind.clone()).collect();
    let near_misses: HashMap<_, _> =
        kinds.iter().filter_map(|kind| Some((kind, engine.mistyped_kind(kind)?))).collect();
    let fill = |Object { kind, value, mut origin, .. }| {
        if let Some(finding) = near_misses.get(&kind) {
            origin.note_finding(finding.clone());
        }
        if let Some(why) = &engine.coverage(&kind).broken {
            return Rendered { object: None, outcome: origin.without_schema(why) };
        }
        let subject = Subject::of(&value);
        let mut review = Review::of(Some(value), None, now);
        let mut warnings = Findings::default();
        origin.findings().iter().for_each(|found| warnings.push(Finding { action: Action::Warn, ..found.clone() }));
        warnings.append(engine.mutate(&mut review, &index).warnings);
        Rendered { object: review.object, outcome: origin.place(Outcome::judged(subject, &warnings)) }
    };
    let unread = |error: Box<Outcome>| Rendered { object: None, outcome: *error };
    Ok(inputs.into_par_iter().map(|input| input.map_or_else(unread, fill)).inspect(|_| progress.advance(1)).collect())
}
