//! The API server's arithmetic for `type: integer`, bounds, `multipleOf` and `enum`.

use std::cmp::Ordering;

use super::node::Limits;
use crate::json::Value;
use crate::text::go_float;

/// Whether a float passes for an integer: it is within 2^53, and above a whole number by a rounding error at most.
pub fn is_whole(number: f64) -> bool {
    let whole = number.trunc();
    number.abs() < 2f64.powi(53) && (number == whole || whole > 0.0 && (number - whole) / (number + whole) < 1e-9)
}

/// What is wrong with a number, as the ends of sentences that start with its field. A bound is not broken by
/// a number that is less far past it than `baseline`.
pub fn faults(limits: &Limits, value: &Value, baseline: Option<&Value>) -> impl Iterator<Item = String> {
    let multiple = limits.multiple_of.and_then(|factor| multiple_fault(value, factor));
    let bound = |bound: Option<f64>, is_exclusive: bool, beyond: Ordering, words: &str| {
        let old_order = baseline.and_then(|old| old.as_f64()?.partial_cmp(&value.as_f64()?));
        let bound = bound.filter(|_| old_order != Some(beyond))?;
        // An integer is compared with the bound's whole part.
        let order = match value {
            Value::Int(number) => number.cmp(&(bound as i64)),
            _ => value.as_f64()?.partial_cmp(&bound)?,
        };
        (order == beyond || is_exclusive && order.is_eq()).then(|| {
            format!("should be {words}{} {}", if is_exclusive { "" } else { " or equal to" }, like(value, bound))
        })
    };
    let minimum = bound(limits.minimum, limits.exclusive_minimum, Ordering::Less, "greater than");
    let maximum = bound(limits.maximum, limits.exclusive_maximum, Ordering::Greater, "less than");
    [multiple, minimum, maximum].into_iter().flatten()
}

fn multiple_fault(value: &Value, factor: f64) -> Option<String> {
    let is_multiple = match *value {
        Value::Int(_) if factor < 1.0 => {
            return Some(format!(
                "is a whole number, which the API server refuses under multipleOf {}",
                go_float(factor)
            ));
        }
        Value::Int(number) => number % factor as i64 == 0,
        Value::Float(number) if factor < 1.0 => factor > 0.0 && is_whole(1.0 / factor * number),
        _ => is_whole(value.as_f64()? / factor),
    };
    (!is_multiple).then(|| format!("should be a multiple of {}", like(value, factor)))
}

/// A limit, written in the type of the value that broke it.
fn like(value: &Value, limit: f64) -> String {
    if let Value::Int(_) = value { (limit as i64).to_string() } else { go_float(limit) }
}

/// The API server converts a value to the type of each `enum` entry before it compares them.
pub fn matches_entry(value: &Value, entry: &Value) -> bool {
    match (value, entry) {
        (Value::Null, _) => false,
        (Value::Int(number), Value::Float(entry)) => *number as f64 == *entry,
        (Value::Float(number), Value::Int(entry)) => *number as i64 == *entry,
        _ => value == entry,
    }
}
