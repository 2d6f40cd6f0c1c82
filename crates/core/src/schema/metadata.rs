//! Checks `apiVersion`, `kind` and `metadata`: those of embedded resources always, and an object's own offline.

use std::sync::LazyLock;

use super::compile::{Compiler, SchemaDialect};
use super::unknown::deny_unknown;
use super::{Gvk, Node, check_value};
use crate::document;
use crate::finding::{Findings, Reason};
use crate::json::{Text, Value};
use crate::path::{FieldPath, Trail};
use crate::syntax::names;

pub const ANNOTATION_BYTES: usize = 256 * 1024;
const METADATA: &Text = &Text::const_new("metadata");

pub fn schema() -> &'static Node {
    static SCHEMA: LazyLock<Node> = LazyLock::new(|| {
        let source = document::read(include_bytes!("object_meta.yaml")).flatten().next().map(|document| document.value);
        Compiler { dialect: SchemaDialect::Crd, mistakes: &mut Vec::new() }.node(
            &source.unwrap_or_default(),
            &Trail::ROOT,
            false,
        )
    });
    &SCHEMA
}

/// What a name must look like.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameRule {
    /// That of a new custom resource.
    Subdomain,
    /// What holds for every kind.
    PathSegment,
}

/// The checks that the API server makes before any webhook sees an object.
pub fn check_own_metadata(object: &Value, name_rule: NameRule, findings: &mut Findings) {
    let (metadata, at) = (&object["metadata"], Trail::ROOT.field(METADATA));
    deny_unknown(schema(), metadata, &at, findings);
    if [&metadata["name"], &metadata["generateName"]].iter().all(|name| name.is_null() || name.as_str() == Some("")) {
        findings.deny(Reason::Required, || {
            (at.path().field("name"), "Required value: name or generateName is required".into())
        });
    }
    check_metadata(metadata, name_rule, &at, findings);
}

pub fn check_embedded(node: &Node, value: &Value, at: &Trail, findings: &mut Findings) {
    if !node.holds.embedded_resources {
        return;
    }
    if node.is_embedded_resource && value.as_map().is_some() && !at.is_root() {
        check_type_meta(value, at, findings);
        check_metadata(&value["metadata"], NameRule::PathSegment, &at.field(METADATA), findings);
    }
    node.for_each_child(value, at, |node, value, at| check_embedded(node, value, at, findings));
}

fn check_type_meta(resource: &Value, at: &Trail, findings: &mut Findings) {
    for name in ["apiVersion", "kind"] {
        let field = || at.path().field(name);
        let Some(value) = resource.get(name) else {
            findings.deny(Reason::Required, || (field(), "Required value".into()));
            continue;
        };
        let fault = match (name, value.as_str()) {
            (_, None) => Some("must be a string".into()),
            (_, Some("")) => Some("must not be empty".into()),
            ("kind", Some(kind)) => Some(names::dns1035_label(&kind.to_lowercase()))
                .filter(|faults| !faults.is_empty())
                .map(|faults| format!("may have mixed case, but should otherwise match: {}", faults.join(","))),
            (_, Some(text)) => {
                (text.matches('/').count() > 1).then(|| format!("unexpected GroupVersion string: {text}"))
            }
        };
        fault.into_iter().for_each(|fault| findings.invalid(field, value, fault));
    }
}

fn check_metadata(metadata: &Value, name_rule: NameRule, at: &Trail, findings: &mut Findings) {
    check_value(schema(), metadata, at, findings);
    let mut report = |field: &str, text: &str, faults: Vec<String>| {
        faults.iter().for_each(|fault| findings.invalid(|| at.path().field(field), &text.into(), fault));
    };
    let name_faults = if name_rule == NameRule::Subdomain { names::dns_subdomain } else { names::path_segment };
    let set = |field: &str| metadata[field].as_str().filter(|text| !text.is_empty());
    if let Some(prefix) = set("generateName") {
        // The API server will append letters, so a prefix may end in a dash.
        let name = if prefix.ends_with('-') || name_rule == NameRule::PathSegment {
            format!("{prefix}a")
        } else {
            prefix.into()
        };
        report("generateName", prefix, name_faults(&name));
    }
    if let Some(name) = set("name") {
        report("name", name, name_faults(name));
    }
    if let Some(namespace) = set("namespace") {
        report("namespace", namespace, names::dns_label(namespace));
    }
    for (key, value) in metadata["labels"].entries() {
        report("labels", key, names::qualified_name(key));
        report("labels", value.text(), names::label_value(value.text()));
    }
    for (key, _) in metadata["annotations"].entries() {
        report("annotations", key, names::qualified_name(&key.to_lowercase()));
    }
    let finalizers = metadata["finalizers"].items();
    for finalizer in finalizers {
        report("finalizers", finalizer.text(), names::qualified_name(finalizer.text()));
    }
    let field = |name| move || at.path().field(name);
    if ["orphan", "foregroundDeletion"].iter().all(|name| finalizers.contains(&Value::from(*name))) {
        let detail = "finalizer orphan and foregroundDeletion cannot be both set";
        findings.invalid(field("finalizers"), &metadata["finalizers"], detail);
    }
    if metadata["annotations"].entries().map(|(key, value)| key.len() + value.text().len()).sum::<usize>()
        > ANNOTATION_BYTES
    {
        let message = format!("Too long: may not be more than {ANNOTATION_BYTES} bytes");
        findings.deny(Reason::TooLong, || (field("annotations")(), message));
    }
    check_owners(&metadata["ownerReferences"], field("ownerReferences"), findings);
}

fn check_owners(owners: &Value, at: impl Fn() -> FieldPath + Copy, findings: &mut Findings) {
    for owner in owners.items() {
        let Gvk { version, kind, .. } = Gvk::of(owner);
        let parts = [
            ("apiVersion", "version", &*version),
            ("kind", "kind", &kind),
            ("name", "name", owner["name"].text()),
            ("uid", "uid", owner["uid"].text()),
        ];
        for (field, noun, _) in parts.into_iter().filter(|(.., text)| text.is_empty()) {
            findings.invalid(
                || at().field(field),
                &owner[field].text().into(),
                format_args!("{noun} must not be empty"),
            );
        }
    }
    if owners.items().iter().filter(|owner| owner["controller"].as_bool() == Some(true)).count() > 1 {
        findings.invalid(at, owners, "Only one reference can have Controller set to true");
    }
}
