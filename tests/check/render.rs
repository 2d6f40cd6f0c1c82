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
