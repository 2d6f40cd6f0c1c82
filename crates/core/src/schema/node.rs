//! A compiled schema.

use crdgate_cel::ListKind;
use indexmap::IndexMap;

use super::later_formats::LaterFormat;
use super::rules::Rules;
use crate::json::{Text, Value};
use crate::path::Trail;
use crate::pattern::Pattern;
use crate::syntax::format::Format;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Type {
    #[default]
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
}

impl Type {
    /// Those that the `type` keyword can name.
    pub const NAMED: [Type; 6] = [Type::Object, Type::Array, Type::String, Type::Integer, Type::Number, Type::Boolean];

    pub fn name(self) -> &'static str {
        match self {
            Type::Any => "",
            Type::Object => "object",
            Type::Array => "array",
            Type::String => "string",
            Type::Integer => "integer",
            Type::Number => "number",
            Type::Boolean => "boolean",
            Type::IntOrString => "integer,string",
        }
    }
}

/// What `additionalProperties` says.
#[derive(Debug, Default)]
pub enum Additional {
    #[default]
    Unsaid,
    Allowed,
    Forbidden,
    Schema(Box<Node>),
}

#[derive(Debug, Default)]
pub struct Node {
    pub(super) type_: Type,
    /// With its white space collapsed.
    pub(super) description: Box<str>,
    pub(super) nullable: bool,
    pub(super) preserves_unknown: bool,
    pub(super) is_embedded_resource: bool,
    pub(super) default: Option<Box<DefaultValue>>,
    pub(super) properties: IndexMap<Text, Node, foldhash::fast::RandomState>,
    pub(super) additional: Additional,
    pub(super) required: Vec<Text>,
    pub(super) items: Option<Box<Node>>,
    pub(super) list_kind: Option<ListKind>,
    /// Boxed, as most nodes have none.
    pub(super) limits: Option<Box<Limits>>,
    pub(super) later_format: Option<LaterFormat>,
    pub(super) rules: Option<Box<Rules>>,
    /// The positions in `properties` of those with a default.
    pub(super) defaulted: Vec<usize>,
    pub(super) holds: Holds,
}

/// A default, with the defaults below it already filled in.
#[derive(Debug)]
pub struct DefaultValue {
    pub value: Value,
    /// How many JSON values it is made of.
    pub size: usize,
}

/// What there is at or below a node, so that a pass can leave out a branch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Holds {
    pub rules: bool,
    pub keyed_lists: bool,
    pub embedded_resources: bool,
}

/// The keywords that restrict a value beyond its type.
#[derive(Debug, Default)]
pub struct Limits {
    pub allowed: Vec<Value>,
    /// A format that the API server checks, and its name as written.
    pub format: Option<(Format, Text)>,
    pub pattern: Option<Pattern>,
    pub length: Range,
    pub item_count: Range,
    pub property_count: Range,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub exclusive_minimum: bool,
    pub exclusive_maximum: bool,
    pub multiple_of: Option<f64>,
    pub any_of: Vec<Node>,
    pub one_of: Vec<Node>,
    pub all_of: Vec<Node>,
    pub not: Option<Node>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Range {
    pub min: Option<usize>,
    pub max: Option<usize>,
}

impl Range {
    pub(super) fn widened_to(self, count: Option<usize>) -> Range {
        let Some(count) = count else { return self };
        Range { min: self.min.map(|min| min.min(count)), max: self.max.map(|max| max.max(count)) }
    }
}

impl Node {
    /// The schema of a map's value under `key`.
    pub fn member(&self, key: &str) -> Option<&Node> {
        self.properties.get(key).or_else(|| self.values())
    }

    /// The schema of a field that is spelt out.
    pub fn property(&self, name: &str) -> Option<&Node> {
        self.properties.get(name)
    }

    pub fn type_name(&self) -> &'static str {
        self.type_.name()
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    /// The schema that all values of a map share.
    pub fn values(&self) -> Option<&Node> {
        if let Additional::Schema(node) = &self.additional { Some(node) } else { None }
    }

    pub fn items(&self) -> Option<&Node> {
        self.items.as_deref()
    }

    pub fn default_value(&self) -> Option<&Value> {
        self.default.as_ref().map(|default| &default.value)
    }

    pub fn property_names(&self) -> impl Iterator<Item = &str> {
        self.properties.keys().map(Text::as_str)
    }

    /// Whether it, or a schema inside it, describes a field of this name.
    pub fn has_property_anywhere(&self, name: &str) -> bool {
        let mut inner = self.properties.values().chain(self.items()).chain(self.values());
        self.properties.contains_key(name) || inner.any(|node| node.has_property_anywhere(name))
    }

    /// Whether a value may hold more than the schema spells out.
    pub fn is_open(&self) -> bool {
        self.preserves_unknown
            || self.is_embedded_resource
            || self.type_ == Type::Any
            || matches!(self.additional, Additional::Allowed)
    }

    pub fn is_nullable(&self) -> bool {
        self.nullable
    }

    pub fn is_list(&self) -> bool {
        self.type_ == Type::Array
    }

    /// A map's value under `key`: its schema, and its place as all but the keyword checks write it.
    pub(super) fn member_at<'t>(&self, key: &'t Text, at: &'t Trail) -> Option<(&Node, Trail<'t>)> {
        self.properties.get(key).map(|node| (node, at.field(key))).or_else(|| Some((self.values()?, at.key(key))))
    }

    /// Visits the items or fields of a value that have a schema.
    pub(super) fn for_each_child(&self, value: &Value, at: &Trail, mut visit: impl FnMut(&Node, &Value, &Trail)) {
        if let Some(node) = self.items() {
            value.items().iter().enumerate().for_each(|(index, item)| visit(node, item, &at.index(index)));
        }
        for (key, value) in value.entries() {
            if let Some((node, at)) = self.member_at(key, at) {
                visit(node, value, &at);
            }
        }
    }

    /// The fields that tell the items of a map list apart.
    pub(super) fn map_keys(&self) -> Option<&[Text]> {
        if let Some(ListKind::Map(keys)) = &self.list_kind { Some(keys) } else { None }
    }
}
