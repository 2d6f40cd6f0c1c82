//! What the inputs say about the cluster that they go to: its CRDs and its namespaces.

use std::sync::Arc;

use crdgate_core::engine::{Engine, Index};
use crdgate_core::finding::{Action, Reason};
use crdgate_core::json::Value;
use crdgate_core::schema::{self, Kind, Origin, Schemas};
use crdgate_core::text;
use rayon::prelude::*;

use super::inputs::Object;
use crate::load::{Config, Sources};
use crate::report;

/// An engine that also has the CRDs among the objects: new ones before `--schema`, and old ones after it.
/// A mistake in a new CRD becomes a finding about it.
pub fn engine<'o>(
    sources: &Sources,
    new: impl Iterator<Item = &'o mut Object>,
    old: &[Object],
) -> anyhow::Result<Engine> {
    let Config { schemas, policies, warnings } = sources.load_with(|schemas| add_crds(schemas, new, old))?;
    warnings.iter().for_each(|warning| report::warn(warning));
    Ok(Engine::new(schemas, policies))
}

fn add_crds<'o>(schemas: &mut Schemas, new: impl Iterator<Item = &'o mut Object>, old: &[Object]) {
    let (new_crds, others): (Vec<_>, Vec<_>) = new.partition(|object| schema::is_crd(&object.value));

    // A dump of a cluster may hold a thousand CRDs, of which few matter.
    let kinds = others.iter().map(|object| &object.kind).chain(old.iter().map(|object| &object.kind));
    let in_use: foldhash::HashSet<_> = kinds.map(|kind| (kind.group.as_str(), kind.kind.as_str())).collect();
    let replaced: foldhash::HashSet<_> = new_crds.iter().map(|crd| defined_by(&crd.value)).collect();
    let old_crds = old.iter().filter(|object| schema::is_crd(&object.value));
    for crd in
        old_crds.filter(|crd| in_use.contains(&defined_by(&crd.value)) && !replaced.contains(&defined_by(&crd.value)))
    {
        match schema::compile_crd(&crd.value, Origin::Given) {
            Ok(kinds) => {
                let is_given = |kind: &Kind| {
                    schemas.get(&kind.gvk).is_ok_and(|held| held.is_some_and(|held| held.origin == Origin::Given))
                };
                let needed: Vec<_> = kinds.into_iter().filter(|kind| !is_given(kind)).collect();
                needed.into_iter().for_each(|kind| schemas.insert(kind));
            }
            Err(mistakes) => mistakes.iter().take(1).for_each(|mistake| {
                let line = crd.origin.positions.locate(&mistake.path).line;
                report::warn(&format!("{}:{line}: this old CRD is not used: {mistake}", crd.origin.file));
            }),
        }
    }
    drop((in_use, replaced));

    let compiled: Vec<_> = new_crds.into_par_iter().flat_map_iter(compile).collect();
    compiled.into_iter().for_each(|kind| schemas.insert(kind));
}

fn defined_by(crd: &Value) -> (&str, &str) {
    (crd["spec"]["group"].text(), crd["spec"]["names"]["kind"].text())
}

fn compile(crd: &mut Object) -> Vec<Arc<Kind>> {
    schema::compile_crd(&crd.value, Origin::Given).unwrap_or_else(|mistakes| {
        for mistake in mistakes {
            crd.origin.note(Action::Deny, mistake.path, Reason::Invalid, &mistake.message);
        }
        Vec::new()
    })
}

/// An index that knows the Namespaces among the objects. Of two with one name, the later counts.
pub fn index<'o>(objects: impl Iterator<Item = &'o Object>) -> Index {
    let index = Index::default();
    for object in objects
        .filter(|object| object.kind.group.is_empty() && object.kind.kind == "Namespace" && !object.name().is_empty())
    {
        index.put_namespace(&object.value);
    }
    index
}

/// Whether a file in a folder only configures a tool, as `kustomization.yaml` does.
pub fn is_tool_config(object: &Object, engine: &Engine) -> bool {
    let has_metadata = object.value.entries().any(|(key, _)| text::closest(key, ["metadata"]).is_some());
    let looks_like_one = !has_metadata || object.kind.group == "kustomize.config.k8s.io";
    object.origin.is_in_folder && looks_like_one && !engine.coverage(&object.kind).known
}
