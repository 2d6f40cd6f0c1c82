//! `crdgate test`

use crate::{HOUSE, Run, run};

/// The first case is on line 5.
fn test_file(cases: &str) -> String {
    format!(
        "apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{size: small}}}}
cases:
{cases}
"
    )
}

fn run_cases(cases: &str) -> Run {
    run(&[("house.yaml", HOUSE), ("t.yaml", &test_file(cases))], "test house.yaml t.yaml")
}

#[test]
fn it_prints_each_difference_and_what_no_case_made_fire() {
    run_cases(
        "- {name: passes}
- name: differs
  object: {data: {size: huge}}
  expect: {warn: house/small, messages: [too small], defaults: {data.tier: gold, data.size: null, 'data[*]': [huge, bronze]}}",
    )
    .prints(
        1,
        r#"FAIL t.yaml:6: differs
  missing warning: house/small
  unexpected denial: data.size: too large [house/small]
  missing message: "too small"
    found: data.size: too large [house/small]
  data.tier: expected "gold", found "bronze"
  data.size: expected nothing, found "huge"
No case made these fire:
  house/gold
  house/calm
2 cases: 1 passed, 1 failed
"#,
    );
}

#[test]
fn verbose_shows_the_findings_of_a_case_that_passes_as_text() {
    let file = test_file(r#"- {name: "a\e[2J", object: {data: {mood: x}}, expect: {warn: [house/calm]}}"#);
    run(&[("house.yaml", HOUSE), ("t.yaml", &file)], "test -v t.yaml --policy house.yaml")
        .says(0, "ok   t.yaml:5: a\\x1b[2J\n  warn: data.mood: calm down [house/calm]\n");
}

#[test]
fn a_case_gives_the_whole_request() {
    let policy = "
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata: {name: echo}
spec:
  targets: [{kind: ConfigMap}]
  rules:
    - id: all
      operations: [CREATE, UPDATE, DELETE]
      ratchet: false
      peers: {key: request.namespace}
      rule: 'false'
      messageExpression: >-
        '<%s by %s %s, dry %s, in %s %s %s, peers %s, data %s, old %s>'.format([request.operation,
        request.userInfo.username, request.userInfo.groups, request.dryRun, request.namespace,
        namespaceObject.metadata.labels.?env.orValue('-'), namespaceObject.metadata.annotations.?owner.orValue('-'),
        peers.map(p, p.name), object.data.map(k, k), oldObject.?data.?size.orValue('-')])
        .replace('\"', '')";
    for (case, seen) in [
        ("dryRun: false", "CREATE by  [], dry false, in  - -, peers [], data [size], old -"),
        ("user: ann, groups: [a, b], dryRun: true", "CREATE by ann [a, b], dry true,"),
        ("namespace: shop, peers: [{metadata: {name: b}}, {metadata: {namespace: other}}]", "in shop - -, peers [b],"),
        ("namespace: {labels: {env: prod}, annotations: {owner: ann}}", "in default prod ann,"),
        ("namespace: {labels: {env: prod}}, object: {metadata: {namespace: shop}}", "in shop prod -,"),
        ("oldObject: {data: {size: was}}, object: {data: {size: null, new: x}}", "data [new], old was"),
        ("oldObject: {}", "UPDATE"),
        ("operation: DELETE, object: {data: {size: last}}", "DELETE"),
    ] {
        let file = test_file(&format!("- {{name: a, {case}, expect: {{deny: [echo/all], messages: ['{seen}']}}}}"));
        run(&[("echo.yaml", policy), ("t.yaml", &file)], "test .").prints(0, "1 case: 1 passed, 0 failed\n");
    }
}

#[test]
fn a_mistake_in_a_case_is_refused_with_its_place_and_what_to_write() {
    for (case, message) in [
        ("{name: a, expcet: {}}", r#"t.yaml:5:13: cases[0].expcet: unknown key "expcet"; did you mean "expect"?"#),
        ("{name: a, expect: {denied: []}}", "the keys here are deny, warn, messages, defaults"),
        ("{name: a, expect: {deny: [house/smal]}}", r#"t.yaml:5:29: cases[0].expect.deny[0]: no loaded rule"#),
        ("{name: a, expect: {deny: [small]}}", r#"did you mean "house/small"?"#),
        ("{name: a, expect: {deny: [other/thing]}}", "or with --policy"),
        ("{name: a, expect: {defaults: {'data[0]': x}}}", "is not a field path"),
        ("{name: a, expect: {defaults: [house/gold]}}", "must be a map"),
        ("{name: a, name: b}", "t.yaml:5:13: cases[0].name: this key is given twice"),
        ("{object: {}}", r#""name" is missing"#),
        ("{name: a, object: a.yaml}", "must be a map"),
        ("{name: a, object: {kind: null}}", "needs an `apiVersion` and a `kind`"),
        ("{name: a, operation: UPDATE}", "needs an `oldObject`"),
        ("{name: a, operation: DELETE, oldObject: {}}", "`object` is the one that is deleted"),
        ("{name: a, operation: delete}", "one of CREATE, UPDATE, DELETE"),
        ("{name: a, time: tomorrow}", "is not a date"),
        ("{name: a, peers: [{data: {size: other}}]}", "a `metadata.name` of its own"),
        ("{name: a, namespace: {labels: {prod: yes}}}", "must be a string, not true"),
        ("{name: a, namespace: one, object: {metadata: {namespace: two}}}", "name the namespace once"),
        (
            "{name: a, namespace: a, object: {apiVersion: cloud.grafana.crossplane.io/v1alpha1, kind: Stack}}",
            "cluster-scoped",
        ),
        ("{name: a", "t.yaml:"),
    ] {
        run_cases(&format!("- {case}")).says(2, message);
    }
}

#[test]
fn a_test_cannot_vanish_through_a_slip() {
    let good = test_file("- {name: a}");
    for (right, wrong) in
        [("PolicyTest", "PolicyTests"), ("PolicyTest", "Test"), ("crdgate.dev", "crdgate.io"), ("- {name: a}", " []")]
    {
        run(&[("good.yaml", &good), ("slip.yaml", &good.replace(right, wrong))], "test .").says(2, "slip.yaml:");
    }
    run(&[("house.yaml", HOUSE)], "test .").says(2, "no test case was found");
    run(&[], "test missing").says(2, "missing: ");
}

#[test]
fn policies_and_crds_among_the_paths_are_loaded_once() {
    let crd = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: dials, kind: Dial}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]";
    let cases = test_file("- {name: a, object: {apiVersion: example.com/v1, kind: Dial}, expect: {deny: [schema]}}");
    let all = [HOUSE, crd, &cases].join("\n---\n");
    run(&[("all.yaml", &all), ("values.yaml", "replicas: 2")], "test . all.yaml --policy .")
        .says(0, "1 case: 1 passed");
    run(&[("all.yaml", &all.replace("rule: self", "rule: slef"))], "test all.yaml").says(2, r#"did you mean "self""#);
}

#[test]
fn built_in_rules_are_listed_as_unfired_only_when_they_are_what_is_tested() {
    let stack = "{apiVersion: cloud.grafana.m.crossplane.io/v1alpha1, kind: Stack, data: null, spec: {forProvider: {name: a, slug: A}}}";
    let file = test_file(&format!("- {{name: a, object: {stack}, expect: {{deny: [stack/slug-format]}}}}"));
    let alone = run(&[("t.yaml", &file)], "test .");
    assert!(!alone.says(0, "\n  stack/name-empty\n").text.contains("gcp/"), "{alone:#?}");
    let beside_own = run(&[("house.yaml", HOUSE), ("t.yaml", &file)], "test .");
    assert!(!beside_own.says(0, "\n  house/small\n").text.contains("stack/"), "{beside_own:#?}");
}

#[test]
fn a_case_on_a_mistyped_kind_gets_a_warning() {
    let slip = "object: {kind: ConfigMpa}";
    run_cases(&format!("- {{name: a, {slip}}}\n- {{name: b, {slip}}}\n- {{name: c, object: {{kind: Secret}}}}"))
        .prints(
            0,
            r#"warning: t.yaml:5: there is no schema for v1 ConfigMpa; did you mean "ConfigMap"?
No case made these fire:
  house/gold
  house/bronze
  house/small
  house/calm
3 cases: 3 passed, 0 failed
"#,
        );
}

#[test]
#[cfg(unix)]
fn one_pipe_can_hold_the_cases_and_their_policy() {
    use std::io::Write;

    let cases = test_file("- {name: huge, object: {data: {size: huge}}, expect: {deny: house/small}}");
    // The second is a pipe with a path, as the shell's `<(...)` is.
    for path in ["-", "/dev/stdin"] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        write!(writer, "{HOUSE}---\n{cases}").unwrap();
        drop(writer);
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_crdgate"));
        let output = command.args(["test", path]).stdin(reader).output().unwrap();
        assert!(output.stdout.ends_with(b"1 case: 1 passed, 0 failed\n"), "{output:?}");
    }
}
