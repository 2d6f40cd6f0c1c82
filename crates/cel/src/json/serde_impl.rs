//! Reads and writes [`Value`] through serde, with a limit on nesting.

use std::fmt;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Map, Text, Value};

/// Every walk over a value recurses, so this bounds the stack.
pub const MAX_DEPTH: usize = 128;

/// Containers below this depth, and those of one item, give back their spare room: `[[[[0]]]]` would otherwise take
/// 64 times its text.
const SHALLOW: usize = 8;

fn deeper<E: Error>(depth: usize) -> Result<usize, E> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(E::custom(format_args!("it nests deeper than {MAX_DEPTH}"))) }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        Builder::<false>(0, ObjectPart::Other).deserialize(deserializer)
    }
}

/// Reads a Kubernetes object that lies inside `depth` lists and maps, and skips its `metadata.managedFields`. Those are
/// often half of the object, and whoever may patch it can nest them to any depth.
pub fn read_object<'de, D: Deserializer<'de>>(depth: usize, deserializer: D) -> Result<Value, D::Error> {
    Builder::<false>(depth, ObjectPart::Root).deserialize(deserializer)
}

/// Reads a value that lies inside `depth` lists and maps. Whatever nests past the limit becomes null.
pub fn read_cut<'de, D: Deserializer<'de>>(depth: usize, deserializer: D) -> Result<Value, D::Error> {
    Builder::<true>(depth, ObjectPart::Other).deserialize(deserializer)
}

/// Where in an object [`read_object`] is.
#[derive(Clone, Copy)]
enum ObjectPart {
    Root,
    Metadata,
    Other,
}

/// Reads a value that lies inside this many lists and maps.
#[derive(Clone, Copy)]
struct Builder<const CUTS: bool>(usize, ObjectPart);

impl<'de, const CUTS: bool> DeserializeSeed<'de> for Builder<CUTS> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if CUTS && self.0 >= MAX_DEPTH {
            return IgnoredAny::deserialize(deserializer).map(|_| Value::Null);
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de, const CUTS: bool> Visitor<'de> for Builder<CUTS> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Int(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or(Value::Float(number as f64), Value::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let inner = Self(deeper(self.0)?, ObjectPart::Other);
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(inner)? {
            items.push(item);
        }
        if self.0 > SHALLOW || items.len() == 1 {
            items.shrink_to_fit();
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let depth = deeper(self.0)?;
        let mut map = Map::default();
        while let Some(key) = entries.next_key::<Text>()? {
            let part = match (self.1, key.as_str()) {
                (ObjectPart::Root, "metadata") => ObjectPart::Metadata,
                (ObjectPart::Metadata, "managedFields") => {
                    entries.next_value::<IgnoredAny>()?;
                    continue;
                }
                _ => ObjectPart::Other,
            };
            map.insert(key, entries.next_value_seed(Self(depth, part))?);
        }
        if self.0 > SHALLOW || map.len() == 1 {
            map.shrink_to_fit();
        }
        Ok(Value::Map(map))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Int(number) => serializer.serialize_i64(*number),
            Value::Float(number) => serializer.serialize_f64(*number),
            Value::String(text) => serializer.serialize_str(text),
            Value::List(items) => serializer.collect_seq(items),
            Value::Map(map) => serializer.collect_map(map.iter()),
        }
    }
}
