//! Values at run time.

use std::net::IpAddr;

use bumpalo::Bump;
use ipnet::IpNet;

use super::collections::KeyedList;
use super::library::{NamedFormat, Quantity, Time};
use super::{Error, Shape};
use crate::json::{Map, Value};
use crate::syntax;

pub(super) type Evaluated<'a, T = Val<'a>> = Result<T, Error<'a>>;

/// Values on their way into a list. A list that grew in the arena would leave each of its earlier sizes behind.
pub(super) type Gathered<'a> = smallvec::SmallVec<[Val<'a>; 8]>;

/// A value. It borrows from the object, the program or the arena, which runs no destructors, and so owns nothing.
#[derive(Clone, Copy, Debug)]
// With a whole word for the tag, a copy is three aligned moves.
#[repr(u64)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(&'a str),
    Bytes(&'a [u8]),
    Timestamp(Time),
    /// In nanoseconds.
    Duration(i64),
    List(&'a [Val<'a>]),
    /// JSON items, with the shape of the list.
    JsonList(&'a Vec<Value>, &'a Shape),
    /// The sum of a set or map list and another list.
    KeyedList(&'a KeyedList<'a>),
    /// Sorted by key.
    Map(&'a [(Val<'a>, Val<'a>)]),
    /// JSON entries, with the shape of the map or object.
    JsonMap(&'a Map, &'a Shape),
    Optional(Option<&'a Val<'a>>),
    Type(Kind),
    Ip(&'a IpAddr),
    Cidr(&'a IpNet),
    /// Text that is known to parse.
    Url(&'a str),
    /// Text that is known to parse.
    Semver(&'a str),
    Quantity(&'a Quantity<'a>),
    Format(&'static NamedFormat),
}

const _: () = assert!(size_of::<Evaluated>() <= 24);

impl<'a> Val<'a> {
    /// JSON as its shape types it. What a list or a map holds is read only when it is used.
    #[inline(always)]
    pub fn json(value: &'a Value, shape: &'a Shape, arena: &'a Bump) -> Result<Val<'a>, Error<'a>> {
        Val::in_place(value, shape).map_or_else(|| Val::decoded(value, shape, arena), Ok)
    }

    pub fn optional(value: Option<Val<'a>>, arena: &'a Bump) -> Val<'a> {
        Val::Optional(value.map(|value| &*arena.alloc(value)))
    }

    pub fn list(items: &'a [Val<'a>]) -> Val<'a> {
        Val::List(items)
    }

    /// The value, unless it must be decoded or does not fit its shape.
    #[inline(always)]
    pub(super) fn in_place(value: &'a Value, shape: &'a Shape) -> Option<Val<'a>> {
        Some(match (value, shape) {
            (Value::String(text), Shape::Any | Shape::String | Shape::IntOrString) => Val::Str(text),
            (Value::Map(map), Shape::Any | Shape::Object { .. } | Shape::Map(_)) => Val::JsonMap(map, shape),
            (Value::List(items), Shape::Any | Shape::List { .. }) => Val::JsonList(items, shape),
            (Value::Bool(flag), Shape::Any | Shape::Bool) => Val::Bool(*flag),
            (Value::Int(number), Shape::Any | Shape::Int | Shape::IntOrString) => Val::Int(*number),
            (Value::Int(number), Shape::Double) => Val::Double(*number as f64),
            (Value::Float(number), Shape::Any | Shape::Double) => Val::Double(*number),
            (Value::Null, _) => Val::Null,
            _ => return None,
        })
    }

    #[cold]
    pub(super) fn decoded(value: &'a Value, shape: &'a Shape, arena: &'a Bump) -> Evaluated<'a> {
        let text = value.as_str();
        let (decoded, problem) = match shape {
            Shape::Bytes => (
                text.and_then(syntax::bytes::decode_base64).map(|bytes| Val::Bytes(arena.alloc_slice_copy(&bytes))),
                &"invalid data, expected a byte formatted string",
            ),
            Shape::Timestamp => (
                text.and_then(Time::from_date_time).map(Val::Timestamp),
                &"invalid data, expected a date-time formatted string",
            ),
            Shape::Date => {
                (text.and_then(Time::from_date).map(Val::Timestamp), &"invalid data, expected a date formatted string")
            }
            Shape::Duration => (
                text.and_then(syntax::duration::parse_format).map(Val::Duration),
                &"invalid data, expected a duration formatted string",
            ),
            Shape::Bool => (None, &"invalid data, expected bool"),
            Shape::Int => (None, &"invalid data, expected int"),
            Shape::Double => (None, &"invalid data, expected float"),
            Shape::String => (None, &"invalid data, expected string"),
            Shape::IntOrString => (None, &"invalid data, expected a string or an integer"),
            Shape::List { .. } => (None, &"invalid data, expected an array"),
            Shape::Any | Shape::Map(_) | Shape::Object { .. } => (None, &"invalid data, expected a map"),
        };
        decoded.ok_or(Error::Message(problem))
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Val::Null => Kind::Null,
            Val::Bool(_) => Kind::Bool,
            Val::Int(_) => Kind::Int,
            Val::Uint(_) => Kind::Uint,
            Val::Double(_) => Kind::Double,
            Val::Str(_) => Kind::String,
            Val::Bytes(_) => Kind::Bytes,
            Val::Timestamp(_) => Kind::Timestamp,
            Val::Duration(_) => Kind::Duration,
            Val::List(_) | Val::JsonList(..) | Val::KeyedList(_) => Kind::List,
            Val::Map(_) | Val::JsonMap(..) => Kind::Map,
            Val::Optional(_) => Kind::Optional,
            Val::Type(_) => Kind::Type,
            Val::Ip(_) => Kind::Ip,
            Val::Cidr(_) => Kind::Cidr,
            Val::Url(_) => Kind::Url,
            Val::Semver(_) => Kind::Semver,
            Val::Quantity(_) => Kind::Quantity,
            Val::Format(_) => Kind::Format,
        }
    }
}

/// The type of a value, as `type()` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Timestamp,
    Duration,
    List,
    Map,
    Optional,
    Type,
    Ip,
    Cidr,
    Url,
    Semver,
    Quantity,
    Format,
}

/// Each kind, with its name in CEL and its short name in signatures and messages.
const KINDS: [(Kind, &str, &str); 19] = [
    (Kind::Null, "null_type", "null"),
    (Kind::Bool, "bool", "bool"),
    (Kind::Int, "int", "int"),
    (Kind::Uint, "uint", "uint"),
    (Kind::Double, "double", "double"),
    (Kind::String, "string", "string"),
    (Kind::Bytes, "bytes", "bytes"),
    (Kind::Timestamp, "google.protobuf.Timestamp", "timestamp"),
    (Kind::Duration, "google.protobuf.Duration", "duration"),
    (Kind::List, "list", "list"),
    (Kind::Map, "map", "map"),
    (Kind::Optional, "optional_type", "optional"),
    (Kind::Type, "type", "type"),
    (Kind::Ip, "net.IP", "ip"),
    (Kind::Cidr, "net.CIDR", "cidr"),
    (Kind::Url, "kubernetes.URL", "url"),
    (Kind::Semver, "kubernetes.Semver", "semver"),
    (Kind::Quantity, "kubernetes.Quantity", "quantity"),
    (Kind::Format, "kubernetes.NamedFormat", "format"),
];

impl Kind {
    pub(super) fn name(self) -> &'static str {
        KINDS.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.1)
    }

    pub(super) fn short_name(self) -> &'static str {
        KINDS.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.2)
    }

    pub(super) fn named(name: &str) -> Option<Kind> {
        KINDS.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    pub(super) fn short_named(name: &str) -> Option<Kind> {
        KINDS.iter().find(|entry| entry.2 == name).map(|entry| entry.0)
    }

    pub(super) fn is_number(self) -> bool {
        matches!(self, Kind::Int | Kind::Uint | Kind::Double)
    }

    /// Whether `<` applies.
    pub(super) fn is_ordered(self) -> bool {
        self.is_number() || matches!(self, Kind::Bool | Kind::String | Kind::Bytes | Kind::Timestamp | Kind::Duration)
    }
}
