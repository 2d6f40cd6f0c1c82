//! `crdgate check --old` on a dump gives a change the verdict that `kubectl apply` then gets from the cluster.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::*;

const OBJECTS_OF_EACH_KIND: usize = 25;
const ROUNDS: usize = 3;

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: dials, kind: Dial}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, maximum: 150}
                zone: {type: string}
                unit: {type: string, default: cm, x-kubernetes-validations: [{rule: self == oldSelf}]}
                tags: {type: object, additionalProperties: {type: string}}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}}}
";

/// Most of these rules depend on which fields an apply keeps.
const POLICIES: &str = "
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata: {name: dials}
spec:
  targets: [{group: example.com, kind: Dial}]
  defaults: [{id: size, field: spec.size, value: 100}]
  rules:
    - {id: grow, field: spec.size, rule: self >= oldSelf}
    - {id: zone, operations: [UPDATE], when: has(oldObject.spec.zone), field: spec.zone, fixed: true}
    - {id: owner, operations: [UPDATE], rule: 'object.spec.?tags.?owner.hasValue() || !oldObject.spec.?tags.?owner.hasValue()'}
    - {id: ports, field: spec.ports, rule: size(self) <= 2, identity: size(self)}
---
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata: {name: deployments}
spec:
  targets: [{group: apps, kind: Deployment}]
  rules:
    - {id: grow, field: spec.replicas, rule: self >= oldSelf}
    - {id: containers, field: spec.template.spec.containers, rule: size(self) <= 2, identity: size(self)}
";

/// A field of `spec`, and the values that a manifest may give it.
type Choices = (&'static str, &'static str);

struct GeneratedKind {
    api_version: &'static str,
    kind: &'static str,
    plural: &'static str,
    /// What every manifest has in its `spec`.
    base: &'static str,
    fields: &'static [Choices],
    /// Merge patches of `spec`, as a controller makes them.
    late_fills: &'static str,
}

const KINDS: [GeneratedKind; 2] = [
    GeneratedKind {
        api_version: "example.com/v1",
        kind: "Dial",
        plural: "dials",
        base: "{}",
        fields: &[
            ("size", "[20, 100, 120, 200]"),
            ("zone", "[a, b]"),
            ("unit", "[cm, mm]"),
            ("tags", "[{team: shop}, {owner: me}, {owner: me, team: shop}]"),
            ("ports", "[[{name: a}], [{name: a}, {name: b}], [{name: c}, {name: d}]]"),
        ],
        late_fills: "[{zone: a}, {tags: {owner: cloud}}, {ports: [{name: late}]}, {size: 110}]",
    },
    GeneratedKind {
        api_version: "apps/v1",
        kind: "Deployment",
        plural: "deployments",
        base: "{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: a}]}}}",
        fields: &[
            ("replicas", "[1, 2, 4]"),
            ("minReadySeconds", "[5, 700]"),
            ("progressDeadlineSeconds", "[300, 900]"),
            (
                "template",
                "[{metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: b}, {name: log, image: a}]}},
                  {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: a}]}}]",
            ),
        ],
        late_fills: "[{replicas: 3}, {progressDeadlineSeconds: 800},
            {template: {spec: {containers: [{name: proxy, image: p}, {name: app, image: a}]}}}]",
    },
];

fn pick(random: &mut Rng, choices: &str) -> Value {
    random.choice(yaml(choices).as_array().unwrap()).unwrap().clone()
}

impl GeneratedKind {
    /// It names no namespace, so `check` has to find its twin.
    fn manifest(&self, name: &str) -> Value {
        json!({"apiVersion": self.api_version, "kind": self.kind, "metadata": {"name": name}, "spec": yaml(self.base)})
    }

    /// Sets, changes or removes some fields, or none.
    fn edit(&self, manifest: &mut Value, random: &mut Rng) {
        for _ in 0..random.usize(..3) {
            let (field, choices) = *random.choice(self.fields).unwrap();
            if random.bool() || yaml(self.base).get(field).is_some() {
                manifest["spec"][field] = pick(random, choices);
            } else {
                manifest["spec"].as_object_mut().unwrap().remove(field);
            }
        }
    }
}

#[test]
fn check_on_a_dump_gives_the_verdicts_of_kubectl_apply() {
    let cluster = Cluster::start();
    cluster.install_crd(&yaml(CRD));
    let (policies, crd) = (cluster.write("policies.yaml", POLICIES), cluster.write("crd.yaml", CRD));
    let _server = cluster.serve(&["example.com", "apps"], &["--policy", &policies]);
    let sources = ["--policy", &policies, "--schema", &crd];
    compare(&cluster, "client-side", &[], &sources, &mut Rng::with_seed(1));
    compare(&cluster, "server-side", &["--server-side", "--force-conflicts"], &sources, &mut Rng::with_seed(2));
    check_warns_of_the_nulls_that_a_server_side_apply_refuses(&cluster, &sources);
}

fn compare(cluster: &Cluster, namespace: &str, apply_flags: &[&str], sources: &[&str], random: &mut Rng) {
    cluster.kubectl(&["create", "namespace", namespace]).ok();
    let named = |kind: &'static GeneratedKind| {
        (0..OBJECTS_OF_EACH_KIND).map(move |number| (kind, kind.manifest(&format!("{}-{number}", kind.plural))))
    };
    let (mut stored, mut denials): (Vec<_>, _) = (KINDS.iter().flat_map(named).collect(), 0);
    for round in 0..=ROUNDS {
        let mut changed = stored.clone();
        for (kind, manifest) in &mut changed {
            (0..if round == 0 { 3 } else { 1 }).for_each(|_| kind.edit(manifest, random));
        }
        let manifests: String = changed.iter().map(|(_, manifest)| format!("{manifest}\n")).collect();
        let kinds = "dials.example.com,deployments.apps";
        let dump = cluster.kubectl(&["get", kinds, "-n", namespace, "--show-managed-fields", "-o", "yaml"]).ok();
        let report = check(&manifests, &[&["--old", &cluster.write("dump.yaml", &dump)], sources].concat());
        let allowed = report.iter().filter(|result| result["verdict"] == "allowed");
        let allowed: BTreeSet<_> = allowed.map(|result| result["name"].as_str().unwrap()).collect();

        let apply = [&["apply", "-f", "-", "-n", namespace, "-o", "name"], apply_flags].concat();
        let applied = cluster.kubectl_with(&apply, &manifests);
        let admitted: BTreeSet<_> = applied.output.lines().map(|line| line.rsplit('/').next().unwrap()).collect();
        if let Some(name) = allowed.symmetric_difference(&admitted).next() {
            let result = report.iter().find(|result| result["name"] == *name).unwrap();
            panic!("{namespace}, round {round}: {result}\n{}\n{manifests}\n{dump}", applied.messages);
        }
        denials += changed.len() - admitted.len();

        for ((kind, manifest), (_, change)) in stored.iter_mut().zip(changed) {
            let name = change["metadata"]["name"].as_str().unwrap();
            let path = format!("/apis/{}/namespaces/{namespace}/{}/{name}", kind.api_version, kind.plural);
            if admitted.contains(name) {
                // The webhook may refuse a controller too, which leaves the object as it was.
                let _ = cluster.request("PATCH", &path, Some(&json!({"spec": pick(random, kind.late_fills)})));
                *manifest = change;
            }
        }
    }
    let writes = stored.len() * (ROUNDS + 1);
    assert!(
        (writes / 10..writes * 9 / 10).contains(&denials),
        "{denials} of {writes} were denied, which tests too little"
    );
}

fn check_warns_of_the_nulls_that_a_server_side_apply_refuses(cluster: &Cluster, sources: &[&str]) {
    for spec in ["{ports: null}", "{zone: null}", "{tags: null}", "{tags: {a: null}}", "{unit: null}", "{}"] {
        let mut manifest = KINDS[0].manifest("nulls");
        manifest["spec"] = yaml(spec);
        let applied = cluster.kubectl_with(&["apply", "--server-side", "--dry-run=server", "-f", "-"], &manifest);
        let findings = &check(&manifest.to_string(), sources)[0]["findings"];
        assert_eq!(findings.to_string().contains("refuses this null"), applied.code != 0, "{spec}: {applied:?}");
    }
}

fn check(manifests: &str, flags: &[&str]) -> Vec<Value> {
    let outcome = run(crdgate().args(["check", "-", "--format", "json"]).args(flags), manifests);
    assert!(outcome.code < 2, "{outcome:?}");
    serde_json::from_str::<Value>(&outcome.output).unwrap()["results"].as_array().unwrap().clone()
}
