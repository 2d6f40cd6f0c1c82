//! Turns an OpenAPI schema into [`Node`]s, and says what is wrong with it.

use crdgate_cel::ListKind;

use super::defaults::Filler;
use super::later_formats::LaterFormat;
use super::node::{Additional, DefaultValue, Holds, Limits, Node, Type};
use super::{check_value, rules};
use crate::diagnostic::Diagnostic;
use crate::finding::Findings;
use crate::json::{Text, Value};
use crate::near_miss::did_you_mean;
use crate::path::Trail;
use crate::pattern::Pattern;
use crate::syntax::format::Format;
use crate::text::{quote, show};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SchemaDialect {
    Crd,
    /// A CRD's schema after the conversion that catalogs of JSON schemas put it through.
    Catalog,
    /// A policy's `schema` check: validation keywords alone.
    Keywords,
}

const VALIDATION_KEYWORDS: [&str; 26] = [
    "type",
    "nullable",
    "enum",
    "format",
    "pattern",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "items",
    "minItems",
    "maxItems",
    "properties",
    "additionalProperties",
    "required",
    "minProperties",
    "maxProperties",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "description",
    "x-kubernetes-int-or-string",
];

/// Compiles the `schema` check of a policy rule.
pub fn compile_keywords(schema: &Value, at: &Trail, mistakes: &mut Vec<Diagnostic>) -> Node {
    Compiler { dialect: SchemaDialect::Keywords, mistakes }.node(schema, at, false)
}

pub struct Compiler<'m> {
    pub dialect: SchemaDialect,
    pub mistakes: &'m mut Vec<Diagnostic>,
}

impl Compiler<'_> {
    /// What is wrong is noted and left out.
    pub fn node(&mut self, schema: &Value, at: &Trail, is_root: bool) -> Node {
        let mut node = Node::default();
        if self.expect(schema.as_map(), "a schema", schema, at).is_none() {
            return node;
        }
        for (keyword, value) in schema.entries().filter(|(_, value)| !value.is_null()) {
            let at = at.field(keyword);
            if self.dialect == SchemaDialect::Keywords && !VALIDATION_KEYWORDS.contains(&keyword.as_str()) {
                let hint = did_you_mean(keyword, VALIDATION_KEYWORDS);
                self.mistake(&at, format!("{} is not a validation keyword{hint}", quote(keyword)));
            } else if !self.structure(&mut node, keyword, value, &at) {
                self.limit(&mut node, keyword, value, &at);
            }
        }
        if schema["x-kubernetes-int-or-string"].as_bool() == Some(true) {
            node.type_ = Type::IntOrString;
        }
        node.later_format = schema["format"].as_str().and_then(|format| LaterFormat::of(node.type_, format));
        node.list_kind = self.list_kind(schema, at);
        node.defaulted = (0..node.properties.len()).filter(|index| node.properties[*index].default.is_some()).collect();
        if self.dialect != SchemaDialect::Keywords {
            node.default = self.default(&node, &schema["default"], at);
            node.rules = rules::compile(schema, &node, is_root, at, self.mistakes);
        }
        node.holds = holds(&node);
        node
    }

    /// Reads a keyword that gives the value its structure. False if it is another one.
    fn structure(&mut self, node: &mut Node, keyword: &str, value: &Value, at: &Trail) -> bool {
        let is_catalog = self.dialect == SchemaDialect::Catalog;
        match keyword {
            "type" if is_catalog && value.as_list().is_some() => {
                let (nulls, types): (Vec<_>, Vec<_>) = value.items().iter().partition(|name| name.text() == "null");
                node.nullable |= !nulls.is_empty();
                node.type_ = if let [name] = types[..] { self.type_named(name, at) } else { Type::Any };
            }
            "type" => node.type_ = self.type_named(value, at),
            "oneOf" if is_catalog && is_int_or_string(value) => node.type_ = Type::IntOrString,
            "nullable" => node.nullable |= self.flag(value, at),
            "x-kubernetes-preserve-unknown-fields" => node.preserves_unknown = self.flag(value, at),
            "x-kubernetes-embedded-resource" => node.is_embedded_resource = self.flag(value, at),
            "description" => node.description = value.text().split_whitespace().collect::<Vec<_>>().join(" ").into(),
            "required" => node.required = self.names(value, at),
            "items" => node.items = Some(Box::new(self.node(value, at, false))),
            "properties" => {
                self.expect(value.as_map(), "a map of schemas", value, at);
                // The conversion takes a field named "properties" for the keyword, and adds a sibling to it.
                for (name, schema) in value.entries().filter(|(_, schema)| !is_catalog || schema.as_bool().is_none()) {
                    node.properties.insert(name.clone(), self.node(schema, &at.field(name), false));
                }
            }
            "additionalProperties" => {
                node.additional = match value {
                    Value::Bool(true) => Additional::Allowed,
                    Value::Bool(false) if is_catalog => Additional::Unsaid,
                    Value::Bool(false) => Additional::Forbidden,
                    schema => Additional::Schema(Box::new(self.node(schema, at, false))),
                }
            }
            // Which names such a map takes is not checked, but none of them is an unknown field.
            "patternProperties" if is_catalog => node.preserves_unknown = true,
            "$ref" if is_catalog => self.mistake(at, format!("{} leads to no schema in this file", show(value))),
            "$ref" => self.mistake(at, "a CRD's schema cannot hold $ref: write the schema out in place".into()),
            _ => return false,
        }
        true
    }

    fn limit(&mut self, node: &mut Node, keyword: &str, value: &Value, at: &Trail) {
        fn limits(node: &mut Node) -> &mut Limits {
            node.limits.get_or_insert_default()
        }
        match keyword {
            "enum" => limits(node).allowed = self.expect(value.as_list(), "a list", value, at).unwrap_or(&[]).to_vec(),
            "format" => match Format::named(value.text()) {
                Some(format) => limits(node).format = Some((format, value.text().into())),
                None if self.dialect == SchemaDialect::Keywords
                    && !matches!(value.text(), "int32" | "int64" | "float" | "double") =>
                {
                    self.mistake(at, format!("{} is not a format that Kubernetes checks: use a pattern", show(value)));
                }
                None => {}
            },
            "pattern" => match self.expect(value.as_str(), "a string", value, at).map(Pattern::new) {
                Some(Err(error)) => self.mistake(at, format!("{} is not a valid pattern: {error}", show(value))),
                pattern => limits(node).pattern = pattern.and_then(Result::ok),
            },
            "minLength" => limits(node).length.min = self.count(value, at),
            "maxLength" => limits(node).length.max = self.count(value, at),
            "minItems" => limits(node).item_count.min = self.count(value, at),
            "maxItems" => limits(node).item_count.max = self.count(value, at),
            "minProperties" => limits(node).property_count.min = self.count(value, at),
            "maxProperties" => limits(node).property_count.max = self.count(value, at),
            "minimum" => limits(node).minimum = self.expect(value.as_f64(), "a number", value, at),
            "maximum" => limits(node).maximum = self.expect(value.as_f64(), "a number", value, at),
            "multipleOf" => limits(node).multiple_of = self.expect(value.as_f64(), "a number", value, at),
            "exclusiveMinimum" => limits(node).exclusive_minimum = self.flag(value, at),
            "exclusiveMaximum" => limits(node).exclusive_maximum = self.flag(value, at),
            "anyOf" => limits(node).any_of = self.nodes(value, at),
            "oneOf" => limits(node).one_of = self.nodes(value, at),
            "allOf" => limits(node).all_of = self.nodes(value, at),
            "not" => limits(node).not = Some(self.node(value, at, false)),
            // The API server drops keywords that it does not know, and CRDs in use have some.
            _ => {}
        }
    }

    fn list_kind(&mut self, schema: &Value, at: &Trail) -> Option<ListKind> {
        const TYPE: &Text = &Text::const_new("x-kubernetes-list-type");
        const KEYS: &Text = &Text::const_new("x-kubernetes-list-map-keys");
        match (&schema[TYPE.as_str()], &schema[KEYS.as_str()]) {
            (Value::Null, _) => {}
            (name, _) if name.text() == "atomic" => {}
            (name, _) if name.text() == "set" => return Some(ListKind::Set),
            (name, keys) if name.text() == "map" && !keys.items().is_empty() => {
                return Some(ListKind::Map(self.names(keys, &at.field(KEYS))));
            }
            (name, _) if name.text() == "map" => self.mistake(&at.field(TYPE), format!("a map list needs {KEYS}")),
            (name, _) => self.mistake(&at.field(TYPE), format!("{} is not atomic, set or map", show(name))),
        }
        None
    }

    fn default(&mut self, node: &Node, default: &Value, at: &Trail) -> Option<Box<DefaultValue>> {
        if default.is_null() {
            return None;
        }
        let mut value = default.clone();
        Filler::in_memory().fill(node, &mut value, &Trail::ROOT);
        let (keyword, mut findings) = (Text::const_new("default"), Findings::default());
        check_value(node, &value, &Trail::ROOT.field(&keyword), &mut findings);
        if let Some(finding) = findings.iter().next() {
            self.mistake(&at.field(&keyword), format!("the default breaks its own schema: {finding}"));
        }
        Some(Box::new(DefaultValue { size: value.weight(), value }))
    }

    fn type_named(&mut self, name: &Value, at: &Trail) -> Type {
        let known = Type::NAMED.into_iter().chain([Type::Any]).find(|type_| Some(type_.name()) == name.as_str());
        known.unwrap_or_else(|| {
            let names = Type::NAMED.map(Type::name);
            self.mistake(
                at,
                format!("{} is not one of {}{}", show(name), names.join(", "), did_you_mean(name.text(), names)),
            );
            Type::Any
        })
    }

    fn nodes(&mut self, value: &Value, at: &Trail) -> Vec<Node> {
        self.expect(value.as_list(), "a list of schemas", value, at);
        value.items().iter().enumerate().map(|(index, schema)| self.node(schema, &at.index(index), false)).collect()
    }

    fn names(&mut self, value: &Value, at: &Trail) -> Vec<Text> {
        let names = value.as_list().and_then(|names| names.iter().map(|name| name.as_str().map(Text::from)).collect());
        self.expect(names, "a list of field names", value, at).unwrap_or_default()
    }

    fn count(&mut self, value: &Value, at: &Trail) -> Option<usize> {
        let count = value.as_f64().filter(|count| *count >= 0.0 && count.fract() == 0.0);
        self.expect(count.map(|count| count as usize), "a whole number of 0 or more", value, at)
    }

    fn flag(&mut self, value: &Value, at: &Trail) -> bool {
        self.expect(value.as_bool(), "true or false", value, at).unwrap_or(false)
    }

    fn expect<T>(&mut self, read: Option<T>, wanted: &str, value: &Value, at: &Trail) -> Option<T> {
        if read.is_none() {
            self.mistake(at, format!("must be {wanted}, not {}", show(value)));
        }
        read
    }

    fn mistake(&mut self, at: &Trail, message: String) {
        self.mistakes.push(Diagnostic::malformed(at.path(), message));
    }
}

fn is_int_or_string(one_of: &Value) -> bool {
    let only =
        |name| one_of.items().iter().any(|choice| choice.entries().count() == 1 && choice["type"].text() == name);
    one_of.items().len() == 2 && only("string") && only("integer")
}

fn holds(node: &Node) -> Holds {
    let own = Holds {
        rules: node.rules.is_some(),
        keyed_lists: node.list_kind.is_some(),
        embedded_resources: node.is_embedded_resource,
    };
    node.properties.values().chain(node.values()).chain(node.items()).fold(own, |all, child| Holds {
        rules: all.rules || child.holds.rules,
        keyed_lists: all.keyed_lists || child.holds.keyed_lists,
        embedded_resources: all.embedded_resources || child.holds.embedded_resources,
    })
}
