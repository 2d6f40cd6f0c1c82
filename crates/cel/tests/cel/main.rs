//! Tests of the language, on one object that has a field of each shape.

#![allow(clippy::unwrap_used)]

mod compile;
mod evaluate;
mod limits;
mod patterns;

use std::sync::Arc;

use bumpalo::Bump;

use crdgate_cel::json::Value;
use crdgate_cel::*;

const OBJECT: &str = r#"{
    "name": "shop", "count": 3, "ratio": 2, "data": "aGk=", "nothing": null,
    "at": "2026-07-01T01:15:07+02:00", "day": "2026-02-03", "wait": "3 days",
    "a-b": 1, "a.b": 2, "if": 3, "x__y": 4,
    "ports": [80, "http"], "weights": [], "tags": ["a", "b"], "labels": {"a-b": "x", "none": null},
    "routes": [{"name": "a", "port": 1}, {"name": "b", "port": 2}]
}"#;

fn list_of(items: Shape, kind: ListKind) -> Shape {
    Shape::List { items: Arc::new(items), kind, rejects_null: true }
}

fn object_of(fields: impl IntoIterator<Item = (&'static str, Shape)>, open: bool) -> Shape {
    let mut fields: Vec<_> = fields.into_iter().map(|(name, shape)| (name.into(), Arc::new(shape))).collect();
    fields.sort_by(|a: &(Box<str>, _), b| a.0.cmp(&b.0));
    Shape::Object { fields, open }
}

fn shape() -> Shape {
    let route = object_of([("name", Shape::String), ("port", Shape::Int)], false);
    let fields = [
        ("ratio", Shape::Double),
        ("data", Shape::Bytes),
        ("at", Shape::Timestamp),
        ("day", Shape::Date),
        ("wait", Shape::Duration),
        ("ports", list_of(Shape::IntOrString, ListKind::Atomic)),
        ("weights", list_of(Shape::Double, ListKind::Atomic)),
        ("tags", list_of(Shape::String, ListKind::Set)),
        ("labels", Shape::Map(Arc::new(Shape::String))),
        ("routes", list_of(route, ListKind::Map(vec!["name".into()]))),
    ];
    let strings = ["name", "nothing", "unset"].map(|name| (name, Shape::String));
    let integers = ["count", "a-b", "a.b", "if", "x__y"].map(|name| (name, Shape::Int));
    object_of(fields.into_iter().chain(strings).chain(integers), false)
}

fn json(text: &str) -> Value {
    Value::from_json(text.as_bytes()).unwrap()
}

/// Compiles, checks and runs an expression, with `self` bound.
fn evaluate_in(dialect: Dialect, source: &str, value: &Value, shape: &Shape) -> Result<Value, String> {
    let program = Program::compile(source, &["self"], dialect)?;
    program.check(&[Declared::Value(shape)], Expect::Any).map_err(|error| error.to_string())?;
    let arena = Bump::new();
    let evaluator = Evaluator::new(&arena, REVIEW_BUDGET);
    let result = Val::json(value, shape, &arena).and_then(|value| evaluator.run(&program, &[value]));
    result.and_then(|value| value.to_json(&evaluator)).map_err(|error| error.to_string())
}

fn evaluate_on(source: &str, value: &Value, shape: &Shape) -> Result<Value, String> {
    evaluate_in(Dialect::Policy, source, value, shape)
}

fn evaluate(source: &str) -> Result<Value, String> {
    evaluate_on(source, &json(OBJECT), &shape())
}

/// The expressions of a table, each with the message after its `=>`.
fn cases(table: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let lines = table.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//"));
    lines.map(|line| line.split_once(" => ").map_or((line, None), |(source, message)| (source, Some(message))))
}

/// Each line must be true, or fail with the message after its `=>`.
fn assert_table(table: &str, run: impl Fn(&str) -> Result<Value, String>) {
    let wrong: Vec<_> = cases(table)
        .map(|(source, message)| (source, run(source), message.map_or(Ok(Value::Bool(true)), |text| Err(text.into()))))
        .filter(|(_, found, expected)| found != expected)
        .map(|(source, found, _)| format!("{source}\n    gave {found:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
