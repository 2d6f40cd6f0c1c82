//! What the static check knows of a value's type.

use std::fmt;
use std::rc::Rc;

use super::Shape;
use super::value::Kind;
use crate::json::Value;

#[derive(Clone, Debug)]
pub enum Type<'s> {
    /// Not known before run time.
    Dyn,
    /// Any kind but the four below.
    Plain(Kind),
    List(Rc<Type<'s>>),
    /// With the types of a key and of a value.
    Map(Rc<(Type<'s>, Type<'s>)>),
    /// With its [`Shape::Object`].
    Object(&'s Shape),
    Optional(Rc<Type<'s>>),
}

impl<'s> Type<'s> {
    pub const BOOL: Self = Type::Plain(Kind::Bool);
    pub const INT: Self = Type::Plain(Kind::Int);
    pub const STRING: Self = Type::Plain(Kind::String);

    pub fn list(item: Self) -> Self {
        Type::List(Rc::new(item))
    }

    pub fn map(key: Self, value: Self) -> Self {
        Type::Map(Rc::new((key, value)))
    }

    pub fn optional(value: Self) -> Self {
        Type::Optional(Rc::new(value))
    }

    pub fn of_kind(kind: Kind) -> Self {
        match kind {
            Kind::List => Type::list(Type::Dyn),
            Kind::Map => Type::map(Type::Dyn, Type::Dyn),
            Kind::Optional => Type::optional(Type::Dyn),
            _ => Type::Plain(kind),
        }
    }

    pub fn of_shape(shape: &'s Shape) -> Self {
        match shape {
            Shape::Any | Shape::IntOrString => Type::Dyn,
            Shape::Bool => Type::BOOL,
            Shape::Int => Type::INT,
            Shape::String => Type::STRING,
            Shape::Double => Type::Plain(Kind::Double),
            Shape::Bytes => Type::Plain(Kind::Bytes),
            Shape::Timestamp | Shape::Date => Type::Plain(Kind::Timestamp),
            Shape::Duration => Type::Plain(Kind::Duration),
            Shape::List { items, .. } => Type::list(Type::of_shape(items)),
            Shape::Map(values) => Type::map(Type::STRING, Type::of_shape(values)),
            Shape::Object { .. } => Type::Object(shape),
        }
    }

    /// Null is `dyn`, since it may stand for any type.
    pub fn of_json(value: &Value) -> Self {
        match value {
            Value::Null => Type::Dyn,
            Value::Bool(_) => Type::BOOL,
            Value::Int(_) => Type::INT,
            Value::Float(_) => Type::Plain(Kind::Double),
            Value::String(_) => Type::STRING,
            Value::List(items) => Type::list(Type::common(items.iter().map(Type::of_json))),
            Value::Map(map) => Type::map(Type::STRING, Type::common(map.iter().map(|(_, held)| Type::of_json(held)))),
        }
    }

    /// The result type that a signature names, given the type of the first argument.
    pub fn of_result(name: &str, first: &Self) -> Self {
        let inner = |rest: &str| Type::of_result(rest.strip_suffix('>').unwrap_or(rest), first);
        match name.split_once('<') {
            Some(("list", rest)) => Type::list(inner(rest)),
            Some(("map", rest)) => Type::map(Type::STRING, inner(rest)),
            Some((_, rest)) => Type::optional(inner(rest)),
            None => match (name, first) {
                ("same", _) => first.clone(),
                ("item", Type::List(item) | Type::Optional(item)) => Type::clone(item),
                _ => Kind::short_named(name).map_or(Type::Dyn, Type::of_kind),
            },
        }
    }

    /// None for `dyn`.
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Type::Dyn => None,
            Type::Plain(kind) => Some(*kind),
            Type::List(_) => Some(Kind::List),
            Type::Map(_) | Type::Object(_) => Some(Kind::Map),
            Type::Optional(_) => Some(Kind::Optional),
        }
    }

    pub fn may_be(&self, kind: Kind) -> bool {
        self.kind().is_none_or(|own| own == kind)
    }

    /// What is known of a value that has one of these types.
    pub fn common(types: impl IntoIterator<Item = Self>) -> Self {
        types.into_iter().reduce(|a, b| a.or(&b)).unwrap_or(Type::Dyn)
    }

    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            (Type::Plain(a), Type::Plain(b)) if a == b => self.clone(),
            (Type::Object(a), Type::Object(b)) if std::ptr::eq(*a, *b) => self.clone(),
            (Type::List(a), Type::List(b)) => Type::list(a.or(b)),
            (Type::Optional(a), Type::Optional(b)) => Type::optional(a.or(b)),
            (Type::Map(a), Type::Map(b)) => Type::map(a.0.or(&b.0), a.1.or(&b.1)),
            _ => Type::Dyn,
        }
    }

    /// Whether it makes sense to compare values of the two types.
    pub fn may_equal(&self, other: &Self) -> bool {
        match (self, other) {
            (Type::List(a), Type::List(b)) | (Type::Optional(a), Type::Optional(b)) => a.may_equal(b),
            (Type::Map(a), Type::Map(b)) => a.0.may_equal(&b.0) && a.1.may_equal(&b.1),
            _ => self.kind().zip(other.kind()).is_none_or(|(a, b)| a == b || (a.is_number() && b.is_number())),
        }
    }

    /// The type with all that lies more than `levels` deep forgotten. A map's key is plain, so the type is a chain.
    pub fn truncated(&self, levels: usize) -> Self {
        match self {
            Type::List(_) | Type::Optional(_) | Type::Map(_) if levels == 0 => Type::Dyn,
            Type::List(item) => Type::list(item.truncated(levels - 1)),
            Type::Optional(value) => Type::optional(value.truncated(levels - 1)),
            Type::Map(entry) => Type::map(entry.0.truncated(0), entry.1.truncated(levels - 1)),
            _ => self.clone(),
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Dyn => f.write_str("dyn"),
            Type::Plain(kind) => f.write_str(kind.short_name()),
            Type::List(item) => write!(f, "list({item})"),
            Type::Map(entry) => write!(f, "map({}, {})", entry.0, entry.1),
            Type::Object(_) => f.write_str("object"),
            Type::Optional(value) => write!(f, "optional({value})"),
        }
    }
}
