//! The types that a schema gives values in CEL.

use std::sync::Arc;

use crdgate_cel::{ListKind, Shape};

use super::metadata;
use super::node::{Node, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// What a CRD's rule sees: described fields alone, and of metadata only the name.
    Crd,
    /// What a policy is expected to name: described fields, and all of metadata.
    Described,
    /// What a policy sees: everything, as the cluster's CRD may be newer than ours.
    Whole,
}

pub fn shape_of(node: &Node, view: Visibility, is_root: bool) -> Shape {
    let child = |node| Arc::new(shape_of(node, view, false));
    let format = node.limits.as_ref().and_then(|limits| limits.format.as_ref()).map(|(_, name)| name.as_str());
    match (node.type_, format) {
        (Type::Any, _) if !is_root => Shape::Any,
        (Type::Boolean, _) => Shape::Bool,
        (Type::Integer, _) => Shape::Int,
        (Type::Number, _) => Shape::Double,
        (Type::IntOrString, _) => Shape::IntOrString,
        (Type::String, Some("byte")) => Shape::Bytes,
        (Type::String, Some("date")) => Shape::Date,
        (Type::String, Some("date-time")) => Shape::Timestamp,
        (Type::String, Some("duration")) => Shape::Duration,
        (Type::String, _) => Shape::String,
        (Type::Array, _) => Shape::List {
            items: node.items().map_or_else(|| Arc::new(Shape::Any), child),
            kind: node.list_kind.clone().unwrap_or(ListKind::Atomic),
            rejects_null: view == Visibility::Crd && node.items().is_some_and(|items| !items.nullable),
        },
        (Type::Object | Type::Any, _) => match node.values() {
            Some(values) if node.properties.is_empty() => Shape::Map(child(values)),
            _ => object_shape(node, view, is_root),
        },
    }
}

/// The fields that a policy is expected to name in an object with this schema, or with none.
pub fn described_shape(root: Option<&Node>) -> Shape {
    shape_of(root.unwrap_or(&Node::default()), Visibility::Described, true)
}

/// A policy reads metadata untyped, so this has only the names.
pub fn metadata_shape() -> Shape {
    let mut fields: Vec<(Box<str>, _)> =
        metadata::schema().properties.keys().map(|name| (Box::from(name.as_str()), Arc::new(Shape::Any))).collect();
    fields.sort_by(|(one, _), (other, _)| one.cmp(other));
    Shape::Object { fields, open: false }
}

fn object_shape(node: &Node, view: Visibility, is_root: bool) -> Shape {
    let described =
        node.properties.iter().map(|(name, node)| (Box::from(name.as_str()), Arc::new(shape_of(node, view, false))));
    let mut fields: std::collections::BTreeMap<_, _> = described.collect();
    if is_root || node.is_embedded_resource {
        let string = |name: &str| (Box::from(name), Arc::new(Shape::String));
        let metadata = match view {
            Visibility::Crd => {
                let described = node.properties.get("metadata").into_iter().flat_map(|metadata| &metadata.properties);
                let described =
                    described.map(|(name, node)| (Box::from(name.as_str()), Arc::new(shape_of(node, view, false))));
                let fields: std::collections::BTreeMap<_, _> =
                    described.chain(["generateName", "name"].map(string)).collect();
                Shape::Object { fields: fields.into_iter().collect(), open: false }
            }
            Visibility::Described => metadata_shape(),
            Visibility::Whole => Shape::Any,
        };
        fields.extend(["apiVersion", "kind"].map(string));
        fields.insert("metadata".into(), Arc::new(metadata));
    }
    let open = view == Visibility::Whole || view == Visibility::Described && node.is_open();
    Shape::Object { fields: fields.into_iter().collect(), open }
}
