//! Names, labels and annotations: an object's own, and those of the templates in it.

use super::field::Field;
use super::syntax::Syntax;
use crate::finding::{Findings, Reason};
use crate::json::Value;
use crate::schema::{ANNOTATION_BYTES, NameRule, check_own_metadata};
use crate::syntax::names;

/// What holds for the metadata of every kind.
pub fn check_common(object: &Value, findings: &mut Findings) {
    check_own_metadata(object, NameRule::PathSegment, findings);
}

/// What Kubernetes' own kinds add to that. A kind with no syntax for its names adds nothing.
pub fn check(object: Field, syntax: Option<Syntax>) {
    let Some(syntax) = syntax else { return };
    name(object, syntax);
    // The API server's part for CRDs does not know the rule on finalizers.
    if object.get("kind").text() != "CustomResourceDefinition" {
        object.get("metadata.finalizers").items().for_each(finalizer);
    }
}

pub fn name(object: Field, syntax: Syntax) {
    // A name cannot change, so an update is not refused for it.
    let metadata = object.get("metadata").ratcheted("name");
    let (name, prefix) = (metadata.get("name"), metadata.get("generateName"));
    let is_reported = |field: Field| !names::path_segment(field.text()).is_empty();
    if !is_reported(name) {
        name.is(syntax);
    }
    // The API server appends letters, so a prefix may end in a dash. It judges one without the character before that.
    let mut start = prefix.text().chars();
    let is_valid = match (start.next_back(), start.next_back()) {
        (Some('-'), Some(_)) => syntax.accepts(&format!("{}a", start.as_str())),
        _ => syntax.accepts(prefix.text()),
    };
    if prefix.is_set() && !is_valid && !is_reported(prefix) {
        let is_only_judged_as_a_name = object.get("kind").text() == "ReplicationController";
        let prefix = if is_only_judged_as_a_name { prefix.before(35) } else { prefix };
        prefix.invalid(format_args!("is not the start of {}", syntax.advice()));
    }
}

fn finalizer(name: Field) {
    if !name.text().contains('/') && !["kubernetes", "orphan", "foregroundDeletion"].contains(&name.text()) {
        name.invalid("is not one of Kubernetes' finalizers: give it a domain, as in example.com/cleanup");
    }
}

pub fn namespace(object: Field, old: Option<&Value>) {
    // An update cannot set these, and the API server ignores them in one.
    for name in object.get("spec.finalizers").items().filter(|_| old.is_none()) {
        name.is(Syntax::QualifiedName);
        finalizer(name);
    }
}

pub fn labels(labels: Field) {
    for (key, value) in labels.entries() {
        value.part_is(key, Syntax::QualifiedName);
        value.is(Syntax::LabelValue);
    }
}

/// The metadata of a template.
pub fn template(metadata: Field) {
    labels(metadata.get("labels"));
    let annotations = metadata.get("annotations");
    annotations.entries().for_each(|(key, value)| value.part_is(key, Syntax::AnyCaseQualifiedName));
    let bytes = annotations.entries().map(|(key, value)| key.len() + value.text().len()).sum();
    total_size(annotations, bytes, ANNOTATION_BYTES);
}

/// Refuses a map that holds too much, without showing it.
pub fn total_size(map: Field, bytes: usize, limit: usize) {
    if bytes > limit {
        map.refuse(Reason::TooLong, format_args!("holds {bytes} bytes: use at most {limit}"));
    }
}
