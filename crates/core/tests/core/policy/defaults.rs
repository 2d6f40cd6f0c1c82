use crdgate_core::engine::{Engine, Index};

use crate::support::*;

#[test]
fn a_default_makes_its_parents_and_gets_their_schema_defaults() {
    let schema = "{type: object, properties: {a: {type: object, properties: {b: {type: string}, c: {type: integer, default: 1}}}}}";
    let engine = Engine::new(
        schemas_with_spec(schema),
        vec![policy("p", "defaults: [{id: d, field: spec.a.b, expression: request.namespace}]")],
    );
    assert_eq!(
        engine.patches(create("spec: {}")),
        yaml("[{op: add, path: /spec/a, value: {b: shop}}, {op: add, path: /spec/a/c, value: 1}]")
    );
    assert_eq!(engine.patches(create("spec: {a: {b: '', c: 2}}")), yaml("[]"));
    assert_eq!(engine.patches(create("spec: {a: wrong}")), yaml("[]"));
}

#[test]
fn on_update_a_default_only_puts_back_what_was_dropped() {
    let engine = engine_with_policy("defaults: [{id: d, field: spec.a, value: new}]");
    assert_eq!(engine.patches(update("spec: {}", "spec: {b: 1}")), yaml("[]"));
    assert_eq!(engine.patches(update("spec: {a: old}", "spec: {}")), yaml("[{op: add, path: /spec/a, value: old}]"));
}

#[test]
fn under_a_wildcard_it_fills_on_update_too_unless_that_only_removes_a_finalizer() {
    let engine = engine_with_policy(
        r#"defaults: [{id: d, field: "spec[*].alias", when: "item.name != 'b'", expression: item.name}]"#,
    );
    let spec = "spec: [{name: a}, {name: b}]";
    assert_eq!(engine.patches(update("spec: []", spec)), yaml("[{op: add, path: /spec/0/alias, value: a}]"));
    assert_eq!(engine.patches(update(&format!("{{{spec}, metadata: {{finalizers: [f]}}}}"), spec)), yaml("[]"));
}

#[test]
fn a_default_that_fails_is_skipped_with_one_warning() {
    let engine = engine_with_policy(
        "defaults: [{id: d, field: spec.a, expression: object.spec.none}, {id: e, field: spec.b, value: 1}]",
    );
    let mutation = engine.mutate(&mut create("spec: {}"), &Index::default());
    assert_eq!(mutation.patch.len(), 1);
    assert_eq!(
        lines(&mutation.warnings),
        ["spec.a: the default was skipped, as it could not be evaluated: no such key: none [p/d]"]
    );
}
