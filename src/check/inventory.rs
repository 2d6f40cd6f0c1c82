//! What the first pass remembers of each object, and the ways back to the object itself.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crdgate_core::diagnostic::Diagnostic;
use crdgate_core::json::{Text, Value};
use crdgate_core::schema::Gvk;
use rayon::prelude::*;

use super::apply;
use super::context::{self, Declaration};
use super::objects::{self, Object};
use super::progress::Progress;
use super::source::{Changed, Source};
use crate::report::Outcome;

/// The objects of one side of a run: the new ones, or the old ones.
#[derive(Default)]
pub struct Inventory {
    /// In the order of the inputs. An object's place here is its number.
    pub entries: Vec<Entry>,
    /// Each kind among the entries, once.
    pub kinds: Vec<Arc<Gvk>>,
    surveys: Vec<Survey>,
}

/// A run may have 100,000 of these, so each holds only what other objects need of it.
pub struct Entry {
    pub kind: Arc<Gvk>,
    /// Empty if unknown.
    pub namespace: Text,
    /// Empty for an object that has only a `generateName`.
    pub name: Text,
    pub line: usize,
    pub bookmark: Bookmark,
    pub declaration: Option<Box<Declaration>>,
    /// It may only configure a tool. Once its kind is looked up, this stays set only if it does.
    pub is_tool_config: bool,
    pub is_from_cluster: bool,
}

impl Entry {
    /// Points a diagnostic at this object.
    pub fn place(&self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.on_line(self.line, 1).in_source(Arc::clone(&self.bookmark.source().name))
    }
}

/// What one source was found to hold.
struct Survey {
    shelf: Arc<Shelf>,
    numbers: Range<usize>,
    has_errors: bool,
}

impl Inventory {
    /// Reads every source once. `declare` picks out what an object tells about the cluster.
    pub fn take(
        sources: Vec<Source>,
        declare: fn(&Value) -> Option<Declaration>,
        progress: &Progress,
    ) -> Result<Inventory, Changed> {
        let (kinds, stage) = (KindNames::default(), progress.stage("reading", sources.len()));
        let survey = |source| {
            let shelf = Arc::new(Shelf { source, packed: Mutex::default() });
            let entries = shelf.map(|input| {
                stage.advance(0);
                Some(input.ok().map(|(ordinal, Object { value, origin })| Entry {
                    kind: kinds.share(Gvk::of(&value)),
                    namespace: value["metadata"]["namespace"].text().into(),
                    name: value["metadata"]["name"].text().into(),
                    line: origin.line(),
                    bookmark: Bookmark { shelf: Arc::clone(&shelf), ordinal },
                    declaration: declare(&value).map(Box::new),
                    is_tool_config: shelf.source.is_in_folder && context::looks_like_tool_config(&value),
                    is_from_cluster: apply::is_from_cluster(&value),
                }))
            })?;
            stage.advance(1);
            Ok((shelf, entries))
        };
        let mut inventory = Inventory::default();
        for (shelf, entries) in sources.into_par_iter().map(survey).collect::<Result<Vec<_>, Changed>>()? {
            let (first, has_errors) = (inventory.entries.len(), entries.iter().any(Option::is_none));
            inventory.entries.extend(entries.into_iter().flatten());
            inventory.surveys.push(Survey { shelf, numbers: first..inventory.entries.len(), has_errors });
        }
        inventory.kinds = kinds.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect();
        Ok(inventory)
    }

    /// The entries with their numbers, without those that only configure a tool.
    pub fn objects(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter(|(_, entry)| !entry.is_tool_config)
    }

    /// Whether every input could be read.
    pub fn is_complete(&self) -> bool {
        self.surveys.iter().all(|survey| !survey.has_errors)
    }

    /// The sources that could be read, and gave nothing.
    pub fn sources_without_objects(&self) -> impl Iterator<Item = &Source> {
        let surveys = self.surveys.iter().filter(|survey| survey.numbers.is_empty() && !survey.has_errors);
        surveys.map(|survey| &survey.shelf.source)
    }

    /// Reads the `wanted` objects again, and returns what `visit` makes of each and `report` of each input that cannot
    /// be read, in the order of the inputs. A source with neither is not opened.
    pub fn revisit<T: Send>(
        &self,
        wanted: impl Fn(usize) -> bool + Sync,
        visit: impl Fn(usize, Object) -> Result<T, Changed> + Sync,
        report: impl Fn(Outcome) -> T + Sync,
        (progress, stage): (&Progress, &'static str),
    ) -> Result<Vec<T>, Changed> {
        let wanted = |number: usize| !self.entries[number].is_tool_config && wanted(number);
        let stage = progress.stage(stage, (0..self.entries.len()).filter(|number| wanted(*number)).count());
        let surveys = self.surveys.par_iter().filter(|survey| survey.has_errors || survey.numbers.clone().any(wanted));
        let results = surveys.map(|Survey { shelf, numbers, .. }| {
            shelf.map(|input| match input.map(|(ordinal, object)| (numbers.start + ordinal, object)) {
                Ok((number, object)) => wanted(number).then(|| visit(number, object).inspect(|_| stage.advance(1))),
                Err(error) => Some(Ok(report(*error))),
            })
        });
        results.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect()
    }
}

/// One copy of each kind's name, for all the entries.
#[derive(Default)]
struct KindNames(Mutex<foldhash::HashSet<Arc<Gvk>>>);

impl KindNames {
    fn share(&self, kind: Gvk) -> Arc<Gvk> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = known.get(&kind).cloned().unwrap_or_else(|| Arc::new(kind));
        known.insert(Arc::clone(&shared));
        shared
    }
}

/// A source whose objects can be had in order, or one at a time.
struct Shelf {
    source: Source,
    /// Its objects as JSON, which takes a fraction of their room. Empty until a [`Bookmark`] asks for one.
    packed: Mutex<Vec<Box<str>>>,
}

/// An object with its place among those of its source, or the report on what could not be read.
type Counted = Result<(usize, Object), Box<Outcome>>;

impl Shelf {
    /// Each thread holds one document at a time. The results are in the source's order.
    fn map<T: Send>(&self, convert: impl Fn(Counted) -> Option<T> + Sync) -> Result<Vec<T>, Changed> {
        let mut ordinals = 0..;
        let inputs = objects::read(&self.source)?;
        let counted = inputs.map(|input| input.map(|object| (ordinals.next().unwrap_or_default(), object)));
        let mut results: Vec<_> =
            counted.enumerate().par_bridge().filter_map(|(place, input)| Some((place, convert(input)?))).collect();
        results.sort_unstable_by_key(|(place, _)| *place);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

/// The way back to one object, for another that needs it: an old twin, or a CRD.
#[derive(Clone)]
pub struct Bookmark {
    shelf: Arc<Shelf>,
    ordinal: usize,
}

impl Bookmark {
    pub fn source(&self) -> &Source {
        &self.shelf.source
    }

    /// A source of many objects, such as a dump, is parsed once for all of them. One of a single object is not kept.
    pub fn fetch(&self) -> Result<Value, Changed> {
        let mut packed = self.shelf.packed.lock().unwrap_or_else(PoisonError::into_inner);
        if packed.is_empty() {
            *packed = objects::read(self.source())?.flatten().map(|object| object.value.to_string().into()).collect();
        }
        let json = if packed.len() == 1 { packed.pop() } else { packed.get(self.ordinal).cloned() };
        drop(packed);
        let value = json.and_then(|json| Value::from_json(json.as_bytes()).ok());
        value.ok_or_else(|| Changed(Arc::clone(&self.source().name)))
    }
}
