//! Policies among the inputs, and what rules see of a request.

use crate::*;

const SMALL: &str = "rules: [{id: small, field: size, schema: {maximum: 5}}]";

fn overriding(rules: &str, action: &str) -> String {
    format!(
        "{{apiVersion: crdgate.dev/v1alpha1, kind: Policy, metadata: {{name: zz}},
        spec: {{overrides: [{{rules: ['{rules}'], action: {action}, priority: 9}}]}}}}"
    )
}

#[test]
fn a_policy_among_the_inputs_is_in_force_as_long_as_the_cluster_will_have_it() {
    let loose = dial_policy("p", &SMALL.replace('5', "9"));
    let repo = Repo::with(&[("a.yaml", DIAL), ("p.yaml", &dial_policy("p", SMALL)), ("loose.yaml", &loose)]);
    for (arguments, code) in [
        ("p.yaml", 1),
        ("--old p.yaml", 1),
        ("--old p.yaml --prune", 0),
        ("loose.yaml --old p.yaml", 0),
        ("p.yaml --old loose.yaml", 1),
    ] {
        let run = repo.check(&format!("a.yaml {arguments}"));
        assert_eq!((run.code, run.stdout.contains("[p/small]")), (code, code == 1), "{arguments}");
    }
    repo.write("d.yaml", dial_policy("d", "defaults: [{id: unit, field: unit, value: mm}]").as_bytes());
    repo.run("render a.yaml d.yaml").says("size: 7\nunit: mm\n");
}

#[test]
fn a_policy_among_the_inputs_cannot_open_the_gate() {
    let repo =
        Repo::with(&[("a.yaml", DIAL), ("s.yaml", &stack("a", "my-shop")), ("p.yaml", &dial_policy("p", SMALL))]);
    for (attempt, words) in [
        (overriding("*", "ignore"), "cannot relax"),
        (overriding("stack/slug-format", "warn"), "cannot relax stack/slug-format"),
        (overriding("p/*", "ignore"), "cannot relax p/small"),
        (dial_policy("p", "rules: []"), "cannot replace"),
        (dial_policy("stack", "rules: []"), "cannot replace"),
    ] {
        repo.write("attempt.yaml", attempt.as_bytes());
        for side in ["", "--old"] {
            let run = repo.run(&format!("check a.yaml s.yaml --policy p.yaml {side} attempt.yaml"));
            run.says(words).says("error[p/small]").says("error[stack/slug-format]");
        }
    }
    assert_eq!(repo.check("a.yaml p.yaml --policy p.yaml").stderr, "");
}

#[test]
fn a_policy_among_the_inputs_that_cannot_work_is_never_silent() {
    let repo = Repo::with(&[
        ("a.yaml", DIAL),
        ("broken.yaml", &dial_policy("p", &SMALL.replace("field", "feild"))),
        ("misfit.yaml", &dial_policy("p", SMALL).replace("group: example.com, ", "")),
        ("kind.yaml", &dial_policy("p", SMALL).replace("Policy", "Polcy")),
        ("group.yaml", &dial_policy("p", SMALL).replace("crdgate.dev", "crdgate.io")),
        ("taken.yaml", &dial_policy("stack", SMALL)),
    ]);
    for (arguments, code, words) in [
        ("render a.yaml broken.yaml", 2, "did you mean \"field\"?"),
        ("render a.yaml misfit.yaml", 2, "has no kind Dial"),
        ("check broken.yaml --old broken.yaml", 0, "warning[schema]: spec.rules[0].feild"),
        ("check misfit.yaml --old misfit.yaml", 0, "warning[schema]: spec.targets[0]"),
        ("check misfit.yaml --old broken.yaml", 1, "1 denied, 0 skipped; 0 creates, 1 update, 0 deletes\n"),
        ("check kind.yaml", 0, "did you mean a Policy of crdgate.dev/v1alpha1?"),
        ("check group.yaml", 0, "did you mean a Policy of crdgate.dev/v1alpha1?"),
        ("check taken.yaml", 1, "a built-in policy has the name \"stack\""),
        ("check taken.yaml --no-guardrails", 0, "1 allowed"),
    ] {
        assert_eq!(repo.run(arguments).says(words).code, code, "{arguments}");
    }
}

#[test]
fn a_policy_among_the_inputs_may_relax_another_and_tighten_any() {
    let repo = Repo::with(&[
        ("a.yaml", DIAL),
        ("p.yaml", &dial_policy("p", SMALL)),
        ("s.yaml", &(stack("a", "shop") + "    url: example.com\n")),
        ("relax.yaml", &overriding("p/*", "warn")),
        ("tighten.yaml", &overriding("stack/url-format", "deny")),
    ]);
    assert_eq!(repo.run("check a.yaml p.yaml relax.yaml").says("warning[p/small]").code, 0);
    assert_eq!(repo.run("check s.yaml tighten.yaml").says("error[stack/url-format]").code, 1);
}

#[test]
fn an_old_file_has_the_defaults_of_the_policies_that_were_in_force() {
    let body =
        "defaults: [{id: d, field: size, value: 100}]\n  rules: [{id: grow, field: size, rule: self >= oldSelf}]";
    let repo = Repo::with(&[
        ("p.yaml", &dial_policy("p", body)),
        ("lower.yaml", &dial_policy("p", &body.replace("100", "1"))),
        ("a.yaml", DIAL),
        ("bare.yaml", &DIAL.replace("size: 7\n", "")),
        ("dump.yaml", &DIAL.replace("size: 7\n", "").replace("name: a", "name: a, uid: 1-2")),
    ]);
    for (arguments, code) in [
        ("a.yaml --old bare.yaml --policy p.yaml", 1),
        ("a.yaml lower.yaml --old bare.yaml --old p.yaml", 1),
        ("a.yaml p.yaml --old bare.yaml", 0),
        ("bare.yaml --old bare.yaml --policy p.yaml", 0),
        ("a.yaml --old dump.yaml --policy p.yaml", 0),
    ] {
        let run = repo.check(arguments);
        assert_eq!((run.code, run.stdout.contains("[p/grow]")), (code, code == 1), "{arguments}");
    }
}

#[test]
fn only_a_policy_that_names_a_kind_stands_in_for_its_schema() {
    for (target, code) in [("example.com, kind: Dial", 0), ("example.com, kind: '*'", 1), ("'*', kind: '*'", 1)] {
        let policy = dial_policy("p", "rules: [{id: r, rule: 'true'}]").replace("example.com, kind: Dial", target);
        let run = Repo::with(&[("a.yaml", DIAL), ("p.yaml", &policy)]).check("a.yaml --policy p.yaml --require-schema");
        assert_eq!((run.code, run.stdout.contains("there is no schema")), (code, code == 1), "{target}");
    }
}

#[test]
fn the_settings_of_a_tool_are_no_objects_whatever_schema_or_wildcard_there_is() {
    let policy = config_map_policy("rules: [{id: r, rule: 'false'}]").replace("'', kind: ConfigMap", "'*', kind: '*'");
    let repo = Repo::with(&[
        ("p.yaml", &policy),
        ("catalog/kustomize.config.k8s.io/kustomization_v1beta1.json", r#"{"properties": {"a": {"pattern": "("}}}"#),
        (
            "m/kustomization.yaml",
            "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, metadata: {name: a}}",
        ),
        ("m/bare/kustomization.yaml", "resources: []"),
        ("m/prefix.yaml", "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: a}}"),
        ("m/kind.yaml", "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster}"),
        ("m/a.yaml", CONFIG_MAP),
    ]);
    for paths in ["m", "m/a.yaml m/kustomization.yaml m/bare/kustomization.yaml"] {
        repo.check(&format!("{paths} --policy p.yaml --schema catalog")).gives(1, &["m/a.yaml:1 denied house/r@1:1"]);
    }
}

#[test]
fn a_namespace_is_its_own_request_namespace_and_sees_its_stored_self() {
    let rule = "rules: [{id: r, ratchet: false, rule: \"request.namespace == 'shop' && !('new' in namespaceObject.metadata.labels) \
        && ('old' in namespaceObject.metadata.labels) == (oldObject != null)\"}]";
    let labelled =
        |label| format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{{label}: a}}}}}}");
    let policy = config_map_policy(rule).replace("ConfigMap", "Namespace");
    let repo = Repo::with(&[("p.yaml", &policy), ("a.yaml", &labelled("new")), ("old.yaml", &labelled("old"))]);
    for arguments in ["", "--namespace other", "--old old.yaml"] {
        repo.check(&format!("a.yaml --policy p.yaml {arguments}")).gives(0, &["a.yaml:1 allowed"]);
    }
}

#[test]
fn a_policy_with_too_many_unicode_classes_is_refused_before_it_is_compiled() {
    let with_rules = |count: usize| {
        let rules = (0..count).map(|n| format!(r"{{id: r{n}, field: data.a, schema: {{pattern: '(?i)\pL\pN'}}}}, "));
        check(&config_map_policy(&format!("rules: [{}]", String::from_iter(rules))), "")
    };
    assert_eq!(with_rules(5).code, 0);
    assert_eq!(with_rules(500).says("too many Unicode classes").code, 1);
}
