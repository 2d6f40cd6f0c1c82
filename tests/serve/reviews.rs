//! Verdicts, as the API server receives them.

use serde_json::{Value, json};

use crate::common::{Server, repository, review};
use crate::fixtures::*;

fn example(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repository("examples/reviews").join(name)).unwrap()).unwrap()
}

#[test]
fn one_example_gets_a_patch_and_the_other_a_denial() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let (object, answer) = client.admit(&example("defaulted.json"));
    assert_eq!(object["spec"]["deletionPolicy"], "Delete");
    assert_eq!(answer.0, json!({"uid": "example-1", "allowed": true}));
    assert_eq!(client.mutate(&create(&object)).patch(), None);

    let answer = client.validate(&example("denied.json"));
    assert_eq!((&answer.0["status"]["code"], &answer.0["status"]["reason"]), (&json!(403), &json!("Forbidden")));
    assert!(answer.message().starts_with("Stack \"shop\" has 1 problem:\n* spec.forProvider.slug: "), "{answer:?}");
    assert_eq!(answer.0["auditAnnotations"], json!({"denials": "spec.forProvider.slug [stack/slug-format]"}));
    assert!(client.mutate(&example("denied.json")).allowed());
}

#[test]
fn only_crossplane_is_denied_with_422() {
    let server = Server::start(&[]);
    let composer = "apiextensions.crossplane.io/composed/5f3a";
    for (user, field_manager, code, reason) in [
        ("system:serviceaccount:crossplane-system:crossplane", "", 422, "Invalid"),
        ("system:serviceaccount:upbound-system:crossplane", "crossplane", 422, "Invalid"),
        ("system:serviceaccount:platform:renamed", composer, 422, "Invalid"),
        ("system:serviceaccount:crossplane-system:crossplane", "kustomize-controller", 403, "Forbidden"),
        ("system:serviceaccount:crossplane-system:provider-grafana", "", 403, "Forbidden"),
        ("system:serviceaccount:flux-system:crossplane", "", 403, "Forbidden"),
        ("crossplane-system:crossplane", composer, 403, "Forbidden"),
    ] {
        let mut review = create(&stack("my-shop"));
        review["request"]["userInfo"]["username"] = user.into();
        review["request"]["options"]["fieldManager"] = field_manager.into();
        let status = &server.client().validate(&review).0["status"];
        assert_eq!((&status["code"], &status["reason"]), (&json!(code), &json!(reason)), "{user} {field_manager}");
    }
}

#[test]
fn without_guardrails_only_the_schema_denies() {
    let server = Server::start(&["--no-guardrails"]);
    assert!(server.client().validate(&create(&stack("my-shop"))).allowed());
    let mut object = stack("shop");
    object["spec"]["deletionPolicy"] = "Keep".into();
    let answer = server.client().validate(&create(&object));
    assert_eq!(answer.causes()[0]["field"], "spec.deletionPolicy");
    assert_eq!(answer.causes()[0]["reason"], "FieldValueNotSupported");
}

#[test]
fn a_kind_that_nothing_covers_is_admitted_untouched() {
    let server = Server::start(&[]);
    let mut namesake = stack("my-shop");
    namesake["apiVersion"] = "example.com/v1alpha1".into();
    let (object, answer) = server.client().admit(&create(&namesake));
    assert_eq!((object, answer.allowed()), (namesake, true));
}

#[test]
fn an_unknown_field_follows_the_requests_field_validation() {
    let server = Server::start(&[]);
    let mut object = stack("shop");
    object["spec"]["colour"] = "red".into();
    for (options, allowed, warnings) in [
        (json!({"fieldValidation": "Strict"}), false, 0),
        (json!({"fieldValidation": "Ignore"}), true, 0),
        (json!({"fieldValidation": "Warn"}), true, 1),
        (json!(null), true, 1),
    ] {
        let mut review = create(&object);
        review["request"]["options"] = options;
        let answer = server.client().validate(&review);
        assert_eq!((answer.allowed(), answer.warnings().len()), (allowed, warnings), "{answer:?}");
    }
}

#[test]
fn a_delete_is_named_after_its_object_and_gets_no_patch() {
    let rules = policy(json!([{"id": "keep", "operations": ["DELETE"], "rule": "false", "message": "it stays"}]));
    let server = Server::with_files(&[("house.json", &rules)], &["--policy", "house.json"]);
    let answer = server.client().validate(&review(None, Some(&widget(json!({})))));
    assert_eq!(answer.message(), "Widget \"w\" has 1 problem:\n* it stays [house/keep]");
    assert_eq!(server.client().mutate(&review(None, Some(&stack("shop")))).patch(), None);
}

#[test]
fn neither_a_rule_nor_a_value_can_tell_flux_to_recreate_the_object() {
    let message = "'it is immutable: ' + self";
    let rules = policy(json!([{"id": "fixed", "field": "spec.size", "rule": "false", "messageExpression": message}]));
    let server = Server::with_files(&[("house.json", &rules)], &["--policy", "house.json"]);
    let answer = server.client().validate(&create(&widget(json!({"size": "Immutable Field"}))));
    assert_eq!(answer.causes()[0]["message"], "it cannot be changed: unchangeable Field [house/fixed]");
    assert!(!answer.0.to_string().to_lowercase().contains("immutable"));
}

#[test]
fn a_large_object_with_a_large_old_object_is_ordinary() {
    let server = Server::start(&[]);
    let (object, answer) = server.client().admit(&large_update(6 * MIB));
    assert!(answer.allowed());
    assert_eq!(object["spec"]["deletionPolicy"], "Delete");
}

#[test]
fn a_hundred_thousand_faults_get_a_short_answer() {
    let server = Server::start(&[]);
    let mut object = stack("shop");
    let mut faults = vec![json!("Guess"); 100_000];
    faults[0] = "x".repeat(100_000).into();
    object["spec"]["managementPolicies"] = faults.into();
    let answer = server.client().validate(&create(&object));
    assert_eq!(answer.causes().len(), 100);
    let rest: usize = answer.message().rsplit(' ').nth(1).unwrap().parse().unwrap();
    assert!(rest >= 99_900 && answer.0.to_string().len() < 64 * 1024, "{answer:?}");
}
