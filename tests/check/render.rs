//! `crdgate render`.

use crate::*;

#[test]
fn defaults_follow_the_keys_that_were_written() {
    let run = piped(&cluster("name: a", 'a').replace("  project: shop-prod\n", ""), "render -");
    let expected = "\
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPManagedCluster
metadata:
  name: a
spec:
  region: europe-west4
  network:
    subnets:
    - name: net-a
      region: europe-west4
      cidrBlock: 10.0.0.0/20
      purpose: PRIVATE_RFC_1918
    mtu: 1460
    name: default
";
    assert_eq!((run.stdout.as_str(), run.code), (expected, 0));
    assert_eq!(piped(expected, "render -").stdout, expected);
}

#[test]
fn nothing_that_was_written_is_lost() {
    let other = r#"{"kind":"Other","apiVersion":"v1","z":null,"a":[9007199254740993,"yes","\u001b",0.5,{}]}"#;
    let input = format!("{}  unknown: 1\nstatus: {{b: 2}}\n---\n{other}", stack("a, namespace: stray", "shop"));
    let json = piped(&input, "render - --format json");
    json.says(r#""unknown":1"#).says(r#""status":{"b":2"#).says(r#""namespace":"stray""#);
    assert_eq!(json.stdout.lines().nth(1), Some(other));
    assert_eq!(piped(&piped(&input, "render -").stdout, "render - --format json").stdout, json.stdout);
}

#[test]
fn defaults_come_from_crds_and_policies_too() {
    let policy = config_map_policy("defaults: [{id: team, field: metadata.labels.team, value: shop}]");
    let repo =
        Repo::with(&[("m/a.yaml", DIAL), ("m/b.yaml", CONFIG_MAP), ("m/crd.yaml", &dial_crd(9)), ("p.yaml", &policy)]);
    repo.run("render m --policy p.yaml").says("size: 7\nunit: cm\n").says("  labels:\n    team: shop\n");
}

#[test]
fn trouble_goes_to_stderr() {
    let run = piped(&format!("a: b: c\n---\n{CONFIG_MAP}a: 1\na: 2"), "render - --format json");
    assert_eq!((run.json()["a"].as_i64(), run.code), (Some(2), 2));
    run.says("error[input]").says("warning[schema]: a: duplicate field");
}

#[test]
fn a_mistyped_kind_does_not_go_without_its_defaults_unseen() {
    piped(&stack("a", "shop").replace("Stack", "STACK"), "render -").says("did you mean \"Stack\"?");
}

#[test]
fn a_placeholder_keeps_its_quotes_or_stays_without() {
    let fields = "a: \"${A}\"\nb: ${B}\nc: '${C}'\nd:\n- \"$(D)\"\n- \"__E__\"\n- \"PORT\"\n- TCP\n- \"x${F}\"\n";
    assert!(piped(&format!("{DIAL}{fields}"), "render -").stdout.ends_with(fields));
    piped(&format!("{DIAL}a: >-\n  ${{A}}\n"), "render -").says("a: \"${A}\"\n");
    piped(r#"{"apiVersion": "example.com/v1", "kind": "Dial", "a": "${A}"}"#, "render -").says("a: \"${A}\"\n");
}

#[test]
fn defaults_see_the_namespace_that_the_api_server_would_send() {
    let default = "defaults: [{id: d, field: metadata.labels.in, expression: \"'x' + request.namespace\"}]";
    let policy = config_map_policy(default).replace("'', kind: ConfigMap", "'*', kind: '*'");
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: blog}}\n";
    let repo = Repo::with(&[
        ("p.yaml", &policy),
        ("a.yaml", &[CONFIG_MAP, namespace, &stack("a, namespace: stray", "shop")].join("---\n")),
    ]);
    let run = repo.run("render a.yaml --policy p.yaml --namespace shop --format json");
    run.says(r#"{"name":"settings","labels":{"in":"xshop"}}"#).says(r#"{"name":"blog","labels":{"in":"xblog""#);
    run.says(r#"{"name":"a","namespace":"stray","labels":{"in":"x"}}"#);
}
