//! What the inputs say about the cluster that they go to: its CRDs and its namespaces.

use std::sync::Arc;

use crdgate_core::catalogue::{Catalogue, Definition, Origin};
use crdgate_core::diagnostic::{Code, Diagnostic};
use crdgate_core::engine::{Engine, Index};
use crdgate_core::finding::{Action, Reason};
use crdgate_core::json::Value;
use crdgate_core::{near_miss, schema};
use rayon::prelude::*;

use super::inputs::Object;
use crate::load::Sources;

/// An engine that also has the CRDs among the objects. A mistake in a new CRD becomes a finding about it.
pub fn engine<'o>(
    sources: &Sources,
    new: impl Iterator<Item = &'o mut Object>,
    old: &[Object],
    warnings: &mut Vec<Diagnostic>,
) -> anyhow::Result<Arc<Engine>> {
    let loaded = sources.load_with(|catalogue| add_crds(catalogue, new, old, warnings))?;
    warnings.extend(loaded.warnings);
    Ok(loaded.engine)
}

fn add_crds<'o>(
    catalogue: &mut Catalogue,
    new: impl Iterator<Item = &'o mut Object>,
    old: &[Object],
    warnings: &mut Vec<Diagnostic>,
) {
    let (new_crds, others): (Vec<_>, Vec<_>) = new.partition(|object| schema::is_crd(&object.value));

    // A dump of a cluster may hold a thousand CRDs, of which few matter.
    let kinds = others.iter().map(|object| &object.kind).chain(old.iter().map(|object| &object.kind));
    let in_use: foldhash::HashSet<_> = kinds.map(|kind| (kind.group.as_str(), kind.kind.as_str())).collect();
    let replaced: foldhash::HashSet<_> = new_crds.iter().map(|crd| defined_by(&crd.value)).collect();
    let old_crds = old.iter().filter(|object| schema::is_crd(&object.value));
    for crd in
        old_crds.filter(|crd| in_use.contains(&defined_by(&crd.value)) && !replaced.contains(&defined_by(&crd.value)))
    {
        match Definition::of_crd(&crd.value, Origin::Old) {
            Ok(definition) => catalogue.add(definition),
            Err(errors) => warnings.extend(errors.into_iter().take(1).map(|error| {
                let warning =
                    Diagnostic::warning(Code::Skipped, format!("this old CRD is not used: {}", error.sentence()));
                warning.at(error.span.path).located(&crd.origin.positions).in_source(crd.origin.file.clone())
            })),
        }
    }
    drop((in_use, replaced));

    let compiled: Vec<_> = new_crds.into_par_iter().filter_map(compile).collect();
    compiled.into_iter().for_each(|definition| catalogue.add(definition));
}

fn defined_by(crd: &Value) -> (&str, &str) {
    (crd["spec"]["group"].text(), crd["spec"]["names"]["kind"].text())
}

fn compile(crd: &mut Object) -> Option<Definition> {
    let compiled = Definition::of_crd(&crd.value, Origin::Given);
    for error in compiled.as_ref().err().into_iter().flatten() {
        crd.origin.note(Action::Deny, error.span.path.clone(), Reason::Invalid, &error.sentence());
    }
    compiled.ok()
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
    let has_metadata = object.value.entries().any(|(key, _)| near_miss::closest(key, ["metadata"]).is_some());
    let looks_like_one = !has_metadata || object.kind.group == "kustomize.config.k8s.io";
    object.origin.is_in_folder && looks_like_one && !engine.coverage(&object.kind).is_known()
}
