//! Writes out the local `$ref`s of a catalog schema, so that the compiler sees one tree.

use crate::diagnostic::Diagnostic;
use crate::json::{Map, Value};
use crate::path::FieldPath;

/// A few definitions that each use the next twice would otherwise fill the memory.
const MOST_VALUES: usize = 1_000_000;
const MOST_DEPTH: usize = 200;

/// A `$ref` that leads nowhere in this file stays, for the compiler to report.
pub fn inline(schema: &Value) -> Result<Value, Diagnostic> {
    Inliner { root: schema, entered: Vec::new(), values_left: MOST_VALUES }.copy(schema, 0).ok_or_else(|| {
        let message = format!("with its $refs written out, it has over {MOST_VALUES} values or {MOST_DEPTH} levels");
        Diagnostic::malformed(FieldPath::default(), message)
    })
}

struct Inliner<'s> {
    root: &'s Value,
    /// The references that lead to the value being copied.
    entered: Vec<&'s str>,
    values_left: usize,
}

impl<'s> Inliner<'s> {
    /// None past a limit.
    fn copy(&mut self, value: &'s Value, depth: usize) -> Option<Value> {
        self.values_left = self.values_left.checked_sub(1).filter(|_| depth < MOST_DEPTH)?;
        match value {
            Value::List(items) => {
                items.iter().map(|item| self.copy(item, depth + 1)).collect::<Option<_>>().map(Value::List)
            }
            Value::Map(fields) => {
                let reference = value["$ref"].text();
                let target = self.target_of(reference);
                let mut copy = target.map_or(Some(Map::default()), |target| self.follow(reference, target, depth))?;
                for (key, field) in fields.iter() {
                    let is_definitions = depth == 0 && matches!(key.as_str(), "definitions" | "$defs");
                    if !is_definitions && (key != "$ref" || target.is_none()) {
                        copy.insert(key.clone(), self.copy(field, depth + 1)?);
                    }
                }
                Some(Value::Map(copy))
            }
            scalar => Some(scalar.clone()),
        }
    }

    /// A definition that holds itself has no end, so there it takes any value.
    fn follow(&mut self, reference: &'s str, target: &'s Value, depth: usize) -> Option<Map> {
        if reference == "#" || self.entered.contains(&reference) {
            return Some(Map::from_iter([("x-kubernetes-preserve-unknown-fields", Value::Bool(true))]));
        }
        self.entered.push(reference);
        let copy = self.copy(target, depth + 1);
        self.entered.pop();
        copy?.as_map().cloned()
    }

    /// The schema at a JSON pointer such as `#/definitions/Port`.
    fn target_of(&self, reference: &str) -> Option<&'s Value> {
        let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
        let mut tokens = pointer.split('/');
        tokens.next().filter(|start| start.is_empty())?;
        let target = tokens.try_fold(self.root, |value, token| match value {
            Value::List(items) => items.get(token.parse::<usize>().ok()?),
            _ => value.get(&token.replace("~1", "/").replace("~0", "~")),
        });
        target.filter(|target| target.as_map().is_some())
    }
}
