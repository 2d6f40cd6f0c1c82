//! How a schema types JSON.

use std::sync::Arc;

use crate::json::Text;

/// The CEL type of a JSON value, as its schema gives it.
#[derive(Clone, Debug)]
pub enum Shape {
    /// Typed by the JSON itself.
    Any,
    Bool,
    Int,
    Double,
    String,
    Bytes,
    Timestamp,
    Date,
    Duration,
    IntOrString,
    List {
        items: Arc<Shape>,
        kind: ListKind,
        /// Whether to read a null item is an error. Ratcheting lets such an item reach a rule.
        rejects_null: bool,
    },
    Map(Arc<Shape>),
    Object {
        /// By raw name, sorted. A scan reads the length of a boxed name faster than that of a [`Text`].
        fields: Vec<(Box<str>, Arc<Shape>)>,
        /// Whether other fields are visible, as [`Shape::Any`].
        open: bool,
    },
}

/// `x-kubernetes-list-type`, which decides what `==` and `+` do.
#[derive(Clone, Debug)]
pub enum ListKind {
    Atomic,
    Set,
    /// With the names of the key fields.
    Map(Vec<Text>),
}

impl Shape {
    pub const ANY: &'static Shape = &Shape::Any;

    /// The shape of what a map or an object holds under `key`, or none if that is hidden.
    #[inline(always)]
    pub fn member(&self, key: &str) -> Option<&Shape> {
        /// Up to here a scan, which mostly compares lengths, beats a binary search.
        const SCAN_LIMIT: usize = 24;
        match self {
            Shape::Object { fields, open } => {
                let field = if fields.len() <= SCAN_LIMIT {
                    fields.iter().find(|(name, _)| **name == *key)
                } else {
                    search(fields, key)
                };
                field.map(|(_, shape)| &**shape).or(open.then_some(Shape::ANY))
            }
            Shape::Map(values) => Some(values),
            _ => Some(Shape::ANY),
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self, Shape::Object { open: false, .. })
    }
}

#[inline(never)]
fn search<'f, T>(fields: &'f [(Box<str>, T)], key: &str) -> Option<&'f (Box<str>, T)> {
    fields.get(fields.binary_search_by(|(name, _)| (**name).cmp(key)).ok()?)
}

/// The property that an escaped name such as `a__dash__b` or `__if__` stands for. None if it holds no escape.
pub(super) fn unescape(name: &str) -> Option<Text> {
    const RESERVED: &str = "true false null in as break const continue else for function if import let loop package namespace return var \
         void while";
    const ESCAPES: [(&str, &str); 4] =
        [("__underscores__", "__"), ("__dot__", "."), ("__dash__", "-"), ("__slash__", "/")];

    if !name.contains("__") {
        return None;
    }
    let inner = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    if let Some(word) = RESERVED.split(' ').find(|word| Some(*word) == inner) {
        return Some(word.into());
    }
    let mut property = Text::default();
    let mut rest = name.chars();
    loop {
        let escape = ESCAPES.iter().find_map(|(escape, plain)| Some((rest.as_str().strip_prefix(escape)?, plain)));
        if let Some((after, plain)) = escape {
            property.push_str(plain);
            rest = after.chars();
        } else if let Some(c) = rest.next() {
            property.push(c);
        } else {
            return (property != name).then_some(property);
        }
    }
}
