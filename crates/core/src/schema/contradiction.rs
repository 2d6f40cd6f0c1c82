//! Tells when the keywords of a policy's `schema` check cannot fit the type of its field.

use super::node::{Limits, Node, Range, Type};
use crate::json::Value;
use crate::near_miss::{closest, question};
use crate::text::quote;

/// Why `check` would always fail on a value of `field`, or why one of its keywords would do nothing.
pub fn contradiction(check: &Node, field: &Node) -> Option<String> {
    let actual = field.type_;
    let clashes = |wanted: Type| !can_be_both(wanted, actual);
    let the_field = || format!("the field is of type {}", actual.name());
    if clashes(check.type_) {
        return Some(format!("it asks for the type {}, and {}", check.type_.name(), the_field()));
    }
    if let Some((keyword, wanted)) = typed_keywords(check).find(|(_, wanted)| clashes(*wanted)) {
        return Some(format!("`{keyword}` is for the type {}, and {}", wanted.name(), the_field()));
    }
    let allowed = check.limits.as_ref().map_or(&[][..], |limits| &limits.allowed);
    if !allowed.is_empty() && allowed.iter().all(|entry| clashes(type_of(entry))) {
        return Some(format!("no value of its `enum` can occur, as {}", the_field()));
    }
    let named = check.properties.keys().chain(&check.required);
    let mut unknown = named.filter(|name| field.member(name).is_none() && !field.is_open());
    if let Some((name, near)) = unknown.find_map(|name| Some((name, closest(name, field.property_names())?))) {
        return Some(format!("it names {}, which the field does not have; {}", quote(name), question(near)));
    }
    let members = check.properties.iter().map(|(name, inner)| (Some(inner), field.member(name)));
    let mut inner = members.chain([(check.items(), field.items()), (check.values(), field.values())]);
    inner.find_map(|(check, field)| contradiction(check?, field?))
}

fn can_be_both(one: Type, other: Type) -> bool {
    let is_number = |type_| matches!(type_, Type::Integer | Type::Number | Type::IntOrString);
    let is_text = |type_| matches!(type_, Type::String | Type::IntOrString);
    let both = [one, other];
    one == other || both.contains(&Type::Any) || both.into_iter().all(is_number) || both.into_iter().all(is_text)
}

fn type_of(value: &Value) -> Type {
    match value {
        Value::Null => Type::Any,
        Value::Bool(_) => Type::Boolean,
        Value::Int(_) | Value::Float(_) => Type::Number,
        Value::String(_) => Type::String,
        Value::List(_) => Type::Array,
        Value::Map(_) => Type::Object,
    }
}

/// The keywords of `check` that look only at values of one type.
fn typed_keywords(check: &Node) -> impl Iterator<Item = (&'static str, Type)> {
    let none = Limits::default();
    let limits = check.limits.as_deref().unwrap_or(&none);
    let range = |range: Range, min, max, type_| [(range.min.is_some(), min, type_), (range.max.is_some(), max, type_)];
    let keywords = [
        [(limits.minimum.is_some(), "minimum", Type::Number), (limits.maximum.is_some(), "maximum", Type::Number)],
        [
            (limits.multiple_of.is_some(), "multipleOf", Type::Number),
            (limits.pattern.is_some(), "pattern", Type::String),
        ],
        [
            (!check.required.is_empty(), "required", Type::Object),
            (!check.properties.is_empty(), "properties", Type::Object),
        ],
        [
            (check.items.is_some(), "items", Type::Array),
            (check.values().is_some(), "additionalProperties", Type::Object),
        ],
        range(limits.length, "minLength", "maxLength", Type::String),
        range(limits.item_count, "minItems", "maxItems", Type::Array),
        range(limits.property_count, "minProperties", "maxProperties", Type::Object),
    ];
    keywords.into_iter().flatten().filter(|(is_set, ..)| *is_set).map(|(_, keyword, type_)| (keyword, type_))
}
