//! What the inputs say about the cluster that they go to: its CRDs and its namespaces.

use std::sync::{Arc, OnceLock};

use crdgate_core::catalogue::{Catalogue, Definition, Origin, SchemaSource, Summary};
use crdgate_core::diagnostic::{self, Code, Diagnostic};
use crdgate_core::engine::{Coverage, Engine, Index};
use crdgate_core::finding::{Action, Finding, Reason};
use crdgate_core::json::Value;
use crdgate_core::near_miss;
use crdgate_core::schema::{self, Gvk, Kind};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::inventory::{Bookmark, Entry, Inventory};
use super::objects::Provenance;
use crate::load::Sources;

/// What one object tells about the cluster.
pub enum Declaration {
    /// With its mistakes, if it is a new one. Its schemas are compiled again when an object needs them.
    Crd(Summary, Vec<Diagnostic>),
    Namespace(Value),
}

impl Declaration {
    pub fn of_new(object: &Value) -> Option<Declaration> {
        if !schema::is_crd(object) {
            return Declaration::of_old(object);
        }
        let mistakes = schema::compile_crd(object, Origin::Given).err().unwrap_or_default();
        Some(Declaration::Crd(Summary::of_crd(object, Origin::Given), mistakes))
    }

    pub fn of_old(object: &Value) -> Option<Declaration> {
        if schema::is_crd(object) {
            return Some(Declaration::Crd(Summary::of_crd(object, Origin::Old), Vec::new()));
        }
        let is_namespace = object["kind"].text() == "Namespace" && Gvk::of(object).group.is_empty();
        (is_namespace && !object["metadata"]["name"].text().is_empty()).then(|| Declaration::Namespace(object.clone()))
    }
}

/// The cluster as it will be once the new objects are applied.
pub struct Surroundings {
    pub engine: Arc<Engine>,
    pub index: Index,
    kinds: HashMap<Arc<Gvk>, KindFacts>,
}

/// What holds for every object of a kind.
pub struct KindFacts {
    pub coverage: Arc<Coverage>,
    pub mistyped: Option<Finding>,
}

impl Surroundings {
    /// It also settles which entries only configure a tool, as that depends on the kinds that are known.
    pub fn of(
        new: &mut Inventory,
        old: &mut Inventory,
        sources: &Sources,
        warnings: &mut Vec<Diagnostic>,
    ) -> anyhow::Result<Surroundings> {
        let loaded = sources.load_with(|catalogue| add_crds(catalogue, new, old, warnings))?;
        warnings.extend(loaded.warnings);
        let engine = loaded.engine;
        let facts = |kind: &Gvk| KindFacts { coverage: engine.coverage(kind), mistyped: engine.mistyped_kind(kind) };
        let kinds = new.kinds.par_iter().chain(&old.kinds).map(|kind| (Arc::clone(kind), facts(kind))).collect();
        let surroundings = Surroundings { engine, index: Index::default(), kinds };
        // Of two Namespaces with one name, the later counts.
        for entry in old.entries.iter_mut().chain(&mut new.entries) {
            let is_served = || surroundings.engine.catalogue().kubernetes.serves(&entry.kind);
            entry.is_tool_config =
                entry.is_tool_config && !surroundings.facts(entry).coverage.is_known() && !is_served();
            if let Some(Declaration::Namespace(namespace)) = entry.declaration.as_deref() {
                surroundings.index.put_namespace(&surroundings.engine.as_stored(namespace));
            }
        }
        Ok(surroundings)
    }

    pub fn facts(&self, entry: &Entry) -> &KindFacts {
        &self.kinds[&entry.kind]
    }
}

fn crds(inventory: &Inventory) -> impl Iterator<Item = (&Entry, &Summary, &[Diagnostic])> {
    inventory.entries.iter().filter_map(|entry| match entry.declaration.as_deref()? {
        Declaration::Crd(summary, mistakes) => Some((entry, summary, mistakes.as_slice())),
        _ => None,
    })
}

fn add_crds(catalogue: &mut Catalogue, new: &Inventory, old: &Inventory, warnings: &mut Vec<Diagnostic>) {
    // A dump of a cluster may hold a thousand CRDs, of which few matter.
    let mut wanted: HashSet<_> = new.kinds.iter().chain(&old.kinds).map(|kind| (&kind.group, &kind.kind)).collect();
    for (entry, summary, mistakes) in crds(new) {
        wanted.remove(&(&summary.group, &summary.kind));
        if mistakes.is_empty() {
            catalogue.add(Definition { summary: summary.clone(), schemas: Some(InputCrd::at(entry, summary.origin)) });
        }
    }
    for (entry, summary, _) in crds(old).filter(|(_, summary, _)| wanted.contains(&(&summary.group, &summary.kind))) {
        let crd = InputCrd::at(entry, summary.origin);
        match crd.compiled() {
            Ok(_) => catalogue.add(Definition { summary: summary.clone(), schemas: Some(crd) }),
            Err(why) => {
                let warning = Diagnostic::warning(Code::Skipped, format!("this old CRD is not used: {why}"));
                warnings.push(warning.on_line(entry.line, 1).in_source(Arc::clone(&entry.bookmark.source().name)));
            }
        }
    }
}

/// A CRD among the inputs, which is read and compiled when its kind is first needed.
struct InputCrd {
    bookmark: Bookmark,
    origin: Origin,
    compiled: OnceLock<Result<Vec<Arc<Kind>>, String>>,
}

impl InputCrd {
    fn at(entry: &Entry, origin: Origin) -> Arc<InputCrd> {
        Arc::new(InputCrd { bookmark: entry.bookmark.clone(), origin, compiled: OnceLock::new() })
    }

    fn compiled(&self) -> &Result<Vec<Arc<Kind>>, String> {
        self.compiled.get_or_init(|| {
            let crd = self.bookmark.fetch().map_err(|changed| changed.to_string())?;
            schema::compile_crd(&crd, self.origin).map_err(|errors| diagnostic::join(errors.iter().take(1), ""))
        })
    }
}

impl SchemaSource for InputCrd {
    fn schema(&self, gvk: &Gvk) -> Result<Arc<Kind>, String> {
        self.compiled().as_ref().map_err(String::clone)?.schema(gvk)
    }
}

/// Gives a new CRD the mistakes that the first pass found in it.
pub fn note_mistakes(entry: &Entry, origin: &mut Provenance) {
    let Some(Declaration::Crd(_, mistakes)) = entry.declaration.as_deref() else { return };
    for mistake in mistakes {
        origin.note(Action::Deny, mistake.span.path.clone(), Reason::Invalid, &mistake.sentence());
    }
}

/// Whether a document may only configure a tool, as `kustomization.yaml` does.
pub fn looks_like_tool_config(document: &Value) -> bool {
    let is_metadata = |key: &str| near_miss::closest(key, ["metadata"]).is_some();
    let has_metadata = document.get("metadata").is_some() || document.entries().any(|(key, _)| is_metadata(key));
    !has_metadata || Gvk::of(document).group == "kustomize.config.k8s.io"
}
