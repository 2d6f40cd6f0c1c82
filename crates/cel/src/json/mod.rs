//! JSON values as the API server holds them.
//!
//! `serde_json::Value` would do, but here short strings are inline and small maps are plain vectors, which keeps
//! allocation off the request path. Maps keep their order, and a number is an `i64` or an `f64`, as in Go.

mod map;
mod serde_impl;

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

pub use map::Map;
pub use serde_impl::{MAX_DEPTH, read_cut, read_object};

/// A string that needs no allocation up to 24 bytes.
pub type Text = compact_str::CompactString;

/// A JSON value. `1` and `1.0` differ, and the order of a map's keys does not matter.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Text),
    List(Vec<Value>),
    Map(Map),
}

static NULL: Value = Value::Null;

impl Value {
    /// Parses JSON text that nests no deeper than [`MAX_DEPTH`].
    pub fn from_json(json: &[u8]) -> serde_json::Result<Value> {
        let mut parser = serde_json::Deserializer::from_slice(json);
        parser.disable_recursion_limit();
        let value = serde::Deserialize::deserialize(&mut parser)?;
        parser.end()?;
        Ok(value)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.as_map_mut()?.get_mut(key)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Value::Int(number) = self { Some(*number) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Value::Int(number) => Some(*number as f64),
            Value::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Value::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    /// The string, or `""` for anything else.
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// The list's items, or none for anything else.
    pub fn items(&self) -> &[Value] {
        self.as_list().unwrap_or_default()
    }

    /// The map's entries, or none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.as_map().into_iter().flat_map(Map::iter)
    }

    /// A count of JSON values, in which a long string weighs as much as the values that would take its room.
    pub fn weight(&self) -> usize {
        1 + match self {
            Value::String(text) => text.len() / size_of::<Value>(),
            Value::List(items) => items.iter().map(Value::weight).sum(),
            Value::Map(map) => map.iter().map(|(_, value)| value.weight()).sum(),
            _ => 0,
        }
    }

    /// The name that OpenAPI gives this value's type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Int(_) => "integer",
            Value::Float(_) => "number",
            Value::String(_) => "string",
            Value::List(_) => "array",
            Value::Map(_) => "object",
        }
    }
}

/// `object["metadata"]["name"]` is null where a key is missing.
impl std::ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NULL)
    }
}

// JSON has no NaN.
impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Value::Null => {}
            Value::Bool(flag) => flag.hash(state),
            Value::Int(number) => number.hash(state),
            // Adding zero turns -0.0 into 0.0, which it equals.
            Value::Float(number) => (number + 0.0).to_bits().hash(state),
            Value::String(text) => text.hash(state),
            Value::List(items) => items.hash(state),
            Value::Map(map) => {
                let unordered = foldhash::quality::FixedState::default();
                map.iter().fold(0, |sum: u64, entry| sum.wrapping_add(unordered.hash_one(entry))).hash(state);
            }
        }
    }
}

/// Compact JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::String(text.into())
    }
}

impl<K: Into<Text>> FromIterator<(K, Value)> for Value {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Value {
        Value::Map(entries.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(json: &str) -> Value {
        Value::from_json(json.as_bytes()).unwrap()
    }

    #[test]
    fn numbers_are_read_as_go_reads_them() {
        assert_eq!(parse("9007199254740993"), Value::Int(9_007_199_254_740_993));
        assert_eq!(parse("9223372036854775808"), Value::Float(9_223_372_036_854_775_808.0));
        assert_eq!(parse("1.0"), Value::Float(1.0));
    }

    #[test]
    fn maps_of_any_size_keep_their_order_and_the_last_duplicate() {
        for size in [3, 100] {
            let entries: Vec<_> = (0..size).rev().map(|n| format!("\"k{n}\":{n}")).collect();
            let value = parse(&format!("{{{},\"k0\":-1}}", entries.join(",")));
            assert_eq!(value.to_string(), format!("{{{},\"k0\":-1}}", entries[..size - 1].join(",")));
        }
    }

    #[test]
    fn key_order_changes_neither_equality_nor_the_hash() {
        let (one, other) = (parse(r#"{"a":1,"b":[0.0]}"#), parse(r#"{"b":[-0.0],"a":1}"#));
        let state = foldhash::fast::RandomState::default();
        assert_eq!(one, other);
        assert_eq!(state.hash_one(&one), state.hash_one(&other));
        assert_ne!(one, parse(r#"{"a":1,"c":[0.0]}"#));
    }

    #[test]
    fn no_key_has_a_special_meaning() {
        let json = r#"{"$serde_json::private::RawValue":"[1]"}"#;
        assert_eq!(parse(json).to_string(), json);
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert!(Value::from_json(nested(MAX_DEPTH).as_bytes()).is_ok());
        for depth in [MAX_DEPTH + 1, 1_000_000] {
            let error = Value::from_json(nested(depth).as_bytes()).unwrap_err();
            assert!(error.to_string().contains("nests deeper than 128"), "{error}");
        }
    }
}
