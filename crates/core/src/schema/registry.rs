//! All known schemas, by group, version and kind.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Gvk, Kind, Origin};
use crate::json::Text;

/// Schemas that are compiled when something first uses them.
pub trait Deferred: Send + Sync {
    /// An error says why the schema is broken.
    fn kind(&self, gvk: &Gvk) -> Result<Arc<Kind>, String>;
}

#[derive(Clone)]
struct Entry {
    gvk: Gvk,
    /// A catalog schema knows its kind only in lower case.
    ignores_case: bool,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Ready(Arc<Kind>),
    Deferred(Arc<dyn Deferred>),
}

impl Entry {
    fn is_kind(&self, kind: &str) -> bool {
        self.ignores_case || self.gvk.kind == kind
    }

    fn rank(&self) -> Option<Origin> {
        match &self.source {
            // A cluster's CRD with no schema falls back on any other.
            Source::Ready(kind) if kind.origin == Origin::Cluster && kind.root.is_none() => None,
            Source::Ready(kind) => Some(kind.origin),
            Source::Deferred(_) => Some(Origin::Given),
        }
    }

    fn kind(&self) -> Result<Arc<Kind>, String> {
        match &self.source {
            Source::Ready(kind) => Ok(kind.clone()),
            Source::Deferred(deferred) => deferred.kind(&self.gvk),
        }
    }
}

#[derive(Clone, Default)]
pub struct Schemas {
    /// By group and lower-case kind, in the order in which they were given.
    entries: HashMap<(Text, Text), Vec<Entry>>,
}

impl Schemas {
    /// Of schemas for one kind, the highest [`Origin`] wins, and then the last.
    pub fn insert(&mut self, kind: Arc<Kind>) {
        self.add(Entry { gvk: kind.gvk.clone(), ignores_case: false, source: Source::Ready(kind) });
    }

    pub fn insert_deferred(&mut self, gvk: Gvk, is_catalog: bool, schema: Arc<dyn Deferred>) {
        self.add(Entry { gvk, ignores_case: is_catalog, source: Source::Deferred(schema) });
    }

    /// An error says why the kind's schema is broken.
    pub fn get(&self, gvk: &Gvk) -> Result<Option<Arc<Kind>>, String> {
        let entries = self.entries_of(&gvk.group, &gvk.kind).filter(|entry| entry.gvk.version == gvk.version);
        entries.max_by_key(|entry| entry.rank()).map(Entry::kind).transpose()
    }

    pub fn may_be_deferred(&self, gvk: &Gvk) -> bool {
        self.entries_of(&gvk.group, &gvk.kind).any(|entry| matches!(entry.source, Source::Deferred(_)))
    }

    /// The versions of a kind that have a schema.
    pub fn versions(&self, group: &str, kind: &str) -> Vec<&Text> {
        let mut versions: Vec<_> = self.entries_of(group, kind).map(|entry| &entry.gvk.version).collect();
        versions.sort();
        versions.dedup();
        versions
    }

    /// In no order. A catalog schema's kind is in lower case.
    pub fn names(&self) -> impl Iterator<Item = &Gvk> {
        self.entries.values().flatten().map(|entry| &entry.gvk)
    }

    fn entries_of(&self, group: &str, kind: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        let kind = Text::from(kind);
        let entries = self.entries.get(&(group.into(), kind.to_ascii_lowercase()));
        entries.into_iter().flatten().filter(move |entry| entry.is_kind(&kind))
    }

    fn add(&mut self, entry: Entry) {
        self.entries.entry((entry.gvk.group.clone(), entry.gvk.kind.to_ascii_lowercase())).or_default().push(entry);
    }
}
