//! Lookups, and targets by fields, among the inputs.

use super::*;

const POLICY: &str = "apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata: {name: disks}
spec:
  targets: [{fields: [spec.forProvider]}]
  lookups: [{name: zone, targets: [{group: example.com, kind: Zone}], value: object.spec.open}]
  rules: [{id: zone, field: spec.forProvider.zone, rule: lookups.zone(self).orValue(false)}]
";
const DISK: &str = "apiVersion: example.com/v1\nkind: Disk\nmetadata: {name: d}\nspec: {forProvider: {zone: a}}\n";

fn zone(name: &str, is_open: bool) -> String {
    format!("apiVersion: example.com/v1\nkind: Zone\nmetadata: {{name: {name}}}\nspec: {{open: {is_open}}}\n")
}

#[test]
fn a_lookup_is_answered_from_the_cluster_as_it_will_be() {
    let repo = Repo::with(&[("policy.yaml", POLICY), ("disk.yaml", DISK), ("open.yaml", &zone("a", true))]);
    repo.write("shut.yaml", zone("a", false).as_bytes());
    repo.write("other.yaml", zone("b", true).as_bytes());
    for (arguments, code) in [
        ("open.yaml", 0),
        ("shut.yaml", 1),
        ("other.yaml", 1),
        ("other.yaml --old open.yaml", 0),
        ("shut.yaml --old open.yaml", 1),
        ("--old open.yaml --prune", 1),
    ] {
        let run = repo.check(&format!("--policy policy.yaml disk.yaml {arguments}"));
        assert_eq!(run.code, code, "{arguments}: {run:?}");
        assert_eq!(run.json()["results"][0]["findings"].as_array().unwrap().len(), code as usize, "{arguments}");
    }
    let alone = repo.check("--policy policy.yaml disk.yaml");
    assert_eq!(alone.says("needs Zone.example.com, and the inputs hold none").code, 0);
}

#[test]
fn an_object_with_no_schema_and_without_the_fields_stays_skipped() {
    let repo = Repo::with(&[("policy.yaml", POLICY), ("zone.yaml", &zone("a", true))]);
    repo.check("--policy policy.yaml zone.yaml").gives(0, &["zone.yaml:1 skipped"]);
}
