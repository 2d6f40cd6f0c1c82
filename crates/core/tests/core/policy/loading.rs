use std::sync::Arc;

use crdgate_core::engine::{Engine, Review};
use crdgate_core::policy::Policy;

use crate::support::*;

const SCHEMA: &str = "
type: object
properties:
  region: {type: string}
  mode: {type: string, default: a}
  owner: {type: object, default: {name: x}, properties: {name: {type: string}, team: {type: string}}}
  subnets: {type: array, items: {type: object, properties: {name: {type: string}}}}
  free: {type: object, x-kubernetes-preserve-unknown-fields: true}";

fn mistakes(spec: &str) -> Vec<String> {
    let mistakes = match Policy::compile(&policy_document("p", spec)).map(Arc::new) {
        Ok(policy) => policy.lint(&schemas_with_spec(SCHEMA), std::slice::from_ref(&policy)),
        Err(mistakes) => mistakes,
    };
    mistakes.iter().filter(|diagnostic| diagnostic.is_error()).map(ToString::to_string).collect()
}

#[test]
fn each_mistake_is_named_by_path_with_advice() {
    let rule = |body: &str| format!("rules: [{{id: r, {body}}}]");
    let default = |body: &str| format!("defaults: [{{id: d, {body}}}]");
    let override_ = |body: &str| format!("{{rules: [{{id: region, rule: 'true'}}], overrides: [{{{body}}}]}}");
    for (spec, path, advice) in [
        (rule("rule: 'true', mesage: x"), "rules[0].mesage", "did you mean \"message\"?"),
        (rule("rule: 'self =='"), "rules[0].rule", ""),
        (rule("rule: \"self.startWith('a')\""), "rules[0].rule", "did you mean \"startsWith\"?"),
        (rule("rule: request.usrInfo.username == ''"), "rules[0].rule", "did you mean \"userInfo\"?"),
        (rule("rule: \"'text'\""), "rules[0].rule", "bool"),
        (rule("rule: size(peers) == 0"), "rules[0].rule", "it needs `peers:"),
        (rule("field: spec.region, rule: key == ''"), "rules[0].rule", "it needs a field with [*]"),
        (rule("field: spec, rule: self.regoin == ''"), "rules[0].rule", "did you mean \"region\"?"),
        (rule("field: spec.regoin, required: true"), "rules[0].field", "did you mean \"region\"?"),
        (
            rule("field: [spec.region, spec.subnets.name], required: true"),
            "rules[0].field[1]",
            "write [*] before \"name\"",
        ),
        (rule("field: 'spec.region[*]', rule: 'true'"), "rules[0].field", "[*] needs a list or a map"),
        (rule("field: spec.region, schema: {patern: a}"), "rules[0].schema.patern", "did you mean \"pattern\"?"),
        (rule("field: spec.region, rule: self > 3"), "rules[0].rule", "no matching overload"),
        (rule("field: spec.region, rule: self"), "rules[0].rule", "bool"),
        (rule("rule: object.metadata.nmae != ''"), "rules[0].rule", "did you mean \"name\"?"),
        (rule("rule: size(namespaceObject.metadata.lables) > 0"), "rules[0].rule", "did you mean \"labels\"?"),
        (default("field: metadata.labels.a, value: 5"), "defaults[0].field", "must be of type string"),
        (default("field: spec.subnets, value: [{nmae: a}]"), "defaults[0].field", "did you mean \"name\"?"),
        (rule("field: spec.region"), "rules[0]", "at least one check"),
        (rule("fixed: true"), "rules[0]", "needs a `field`"),
        (rule("rule: 'true', action: block"), "rules[0].action", "one of deny, warn"),
        (rule("rule: 'true', operations: []"), "rules[0].operations", "must not be an empty list"),
        ("rules: [{id: r, rule: 'true'}, {id: r, rule: 'true'}]".into(), "rules[1].id", "used twice"),
        (
            "variables: [{name: a, expression: '1'}, {name: a, expression: '2'}]".into(),
            "variables[1].name",
            "defined twice",
        ),
        ("variables: [{name: a, expression: self}]".into(), "variables[0].expression", "start from `object`"),
        ("variables: [{name: a, expression: variables.a}]".into(), "variables[0].expression", "variables"),
        ("targets: [{group: apps/v1, kind: Deployment}]".into(), "targets[0].group", "write `group: apps`"),
        (default("field: spec.mode, value: b"), "defaults[0].field", "would never apply"),
        (default("field: spec.owner.name, value: b"), "defaults[0].field", "would never apply"),
        (default("field: spec.region, value: 1"), "defaults[0].field", "breaks the schema of Widget"),
        (default("field: spec.region"), "defaults[0]", "either `value`"),
        (override_("rules: [p/regoin], action: warn"), "overrides[0].rules[0]", "did you mean \"p/region\"?"),
        (override_("rules: [region], action: warn"), "overrides[0].rules[0]", "did you mean \"p/region\"?"),
        (override_("rules: [p/region], action: warn, until: 30.06.2027"), "overrides[0].until", "such as 2027-06-30"),
    ] {
        let mistakes = mistakes(&spec);
        assert!(
            mistakes.len() == 1 && mistakes[0].starts_with(&format!("spec.{path}: ")) && mistakes[0].contains(advice),
            "{spec}: {mistakes:?}"
        );
    }
}

#[test]
fn a_field_that_some_target_may_have_is_no_mistake() {
    for spec in [
        "rules: [{id: r, field: [spec.free.a.b, metadata.labels.a], required: true}]",
        "{targets: [{group: example.com, kind: '*'}], rules: [{id: r, field: spec.other, required: true}]}",
        "{targets: [{group: example.com, kind: Widget}, {kind: Pod}], rules: [{id: r, field: spec.other, required: true}]}",
        "defaults: [{id: d, field: spec.owner.team, value: a}]",
    ] {
        assert_eq!(mistakes(spec), NOTHING, "{spec}");
    }
}

#[test]
fn what_may_be_meant_is_only_doubted() {
    for (spec, doubt) in [
        ("targets: [{group: apps, kind: Deploymnet}]", "did you mean {group: apps, kind: Deployment}?"),
        ("targets: [{group: autoscaling, kind: '*', versions: [v1, v3]}]", "did you mean the version v2?"),
        ("targets: [{group: example.com, kind: Widget, versions: [v11]}]", "did you mean the version v1?"),
        ("rules: [{id: r, rule: object.spec == oldObject.spec}]", "add `operations: [UPDATE]`"),
        ("rules: [{id: r, rule: has(object.spec.newerThanOurSchema)}]", "newerThanOurSchema"),
    ] {
        assert_eq!(mistakes(spec), NOTHING);
        assert!(policy("p", spec).lint(&schemas_with_spec(SCHEMA), &[])[0].sentence().contains(doubt));
    }
}

#[test]
fn a_guard_of_old_object_is_told_from_text_that_only_looks_like_one() {
    for (rule, is_guarded) in [
        ("oldObject == null || oldObject.spec == object.spec", true),
        ("request.operation == 'CREATE' || oldObject.spec == object.spec", true),
        ("[1].all(n, !has( oldObject.spec ))", true),
        ("oldObject.?spec.hasValue()", true),
        ("oldObject.spec.region != 'null operation'", false),
    ] {
        let warnings =
            policy("p", &format!("rules: [{{id: r, rule: \"{rule}\"}}]")).lint(&schemas_with_spec(SCHEMA), &[]);
        assert_eq!(warnings.is_empty(), is_guarded, "{rule}: {warnings:?}");
    }
}

#[test]
fn a_policy_object_is_judged_by_the_compiler_and_by_no_policy() {
    let deny_all =
        "{targets: [{group: '*', kind: '*'}], rules: [{id: r, operations: [CREATE, UPDATE, DELETE], rule: 'false'}]}";
    let engine = Engine::new(Default::default(), vec![policy("all", deny_all)]);
    let [sound, broken] = ["{}", "rules: [{id: r}]"].map(|spec| Some(policy_document("p", spec)));
    let says = |object: &Option<_>, old: &Option<_>| {
        engine.says(Review::of(object.clone(), old.clone(), create("{}").now)).len()
    };
    assert_eq!([says(&sound, &None), says(&sound, &broken), says(&None, &broken), says(&broken, &broken)], [0; 4]);
    assert_eq!([says(&broken, &None), says(&broken, &sound)], [1; 2]);
}

#[test]
fn a_huge_policy_is_refused_before_it_is_compiled() {
    let with_choices = |count| {
        mistakes(&format!("rules: [{{id: r, field: spec.region, schema: {{enum: [{}]}}}}]", "a,".repeat(count)))
    };
    assert_eq!(with_choices(49_000), NOTHING);
    assert_eq!(with_choices(50_000), ["spec: it has over 50000 values: split it into several policies"]);
}
