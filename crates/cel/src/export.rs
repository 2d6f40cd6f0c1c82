//! Turns a result into JSON.

use base64::Engine;

use super::equality::VALUE_DEPTH_LIMIT;
use super::evaluator::STEP;
use super::value::Evaluated;
use super::{Error, Evaluator, Val, library};
use crate::json::{Map, Value};

/// The ticks for one value or key: enough to bound the memory too.
const NODE: usize = 4 * STEP;

impl<'a> Val<'a> {
    /// The value as JSON, within the limit for one rule. What came from JSON goes back as it was written, bytes become
    /// base64, an empty optional null, and whatever else JSON lacks its canonical string.
    pub fn to_json(self, ev: &Evaluator<'a>) -> Result<Value, Error<'a>> {
        ev.as_rule(0, || export(ev, self, 0))
    }
}

fn export<'a>(ev: &Evaluator<'a>, value: Val<'a>, depth: usize) -> Evaluated<'a, Value> {
    enter(ev, depth)?;
    Ok(match value {
        Val::Null | Val::Optional(None) => Value::Null,
        Val::Bool(flag) => Value::Bool(flag),
        Val::Int(number) => Value::Int(number),
        Val::Uint(number) => i64::try_from(number).map_or(Value::Float(number as f64), Value::Int),
        Val::Double(number) if number.is_finite() => Value::Float(number),
        Val::Double(_) => return Err(Error::Message(&"JSON has no NaN or infinity")),
        Val::Bytes(bytes) => {
            ev.tick_each(bytes.len(), 2)?;
            Value::String(base64::engine::general_purpose::STANDARD.encode(bytes).into())
        }
        Val::Optional(Some(inner)) => export(ev, *inner, depth + 1)?,
        Val::JsonList(items, _) => pay_for_items(ev, items, depth).map(|()| Value::List(items.clone()))?,
        Val::JsonMap(map, _) => pay_for_entries(ev, map, depth).map(|()| Value::Map(map.clone()))?,
        Val::List(_) | Val::KeyedList(_) => {
            let mut items = Vec::new();
            for item in value.as_list()?.iter(ev) {
                items.push(export(ev, item?, depth + 1)?);
            }
            Value::List(items)
        }
        Val::Map(entries) => {
            let mut map = Map::default();
            for (key, held) in entries {
                map.insert(text(ev, *key)?, export(ev, *held, depth + 1)?);
            }
            Value::Map(map)
        }
        _ => text(ev, value)?.into(),
    })
}

fn enter<'a>(ev: &Evaluator<'a>, depth: usize) -> Evaluated<'a, ()> {
    if depth > VALUE_DEPTH_LIMIT { Err(Error::TOO_DEEP) } else { ev.tick(NODE) }
}

fn text<'a>(ev: &Evaluator<'a>, value: Val<'a>) -> Evaluated<'a, &'a str> {
    let text = library::text_of(ev, value)?;
    ev.tick(NODE + text.len()).map(|()| text)
}

fn pay_for<'a>(ev: &Evaluator<'a>, value: &Value, depth: usize) -> Evaluated<'a, ()> {
    enter(ev, depth)?;
    match value {
        Value::List(items) => pay_for_items(ev, items, depth),
        Value::Map(map) => pay_for_entries(ev, map, depth),
        _ => ev.tick(value.text().len()),
    }
}

fn pay_for_items<'a>(ev: &Evaluator<'a>, items: &[Value], depth: usize) -> Evaluated<'a, ()> {
    items.iter().try_for_each(|item| pay_for(ev, item, depth + 1))
}

fn pay_for_entries<'a>(ev: &Evaluator<'a>, map: &Map, depth: usize) -> Evaluated<'a, ()> {
    map.iter().try_for_each(|(key, value)| ev.tick(NODE / 2 + key.len()).and_then(|()| pay_for(ev, value, depth + 1)))
}
