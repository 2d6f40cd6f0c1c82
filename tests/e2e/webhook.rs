//! The schema layer, behind an API server whose CRDs have no schema of their own.

use serde_json::{Value, json};

use crate::harness::*;

pub const GROUPS: [&str; 2] = ["cloud.grafana.crossplane.io", "infrastructure.cluster.x-k8s.io"];
pub const STACKS: &str = "/apis/cloud.grafana.crossplane.io/v1alpha1/stacks";
pub const CLUSTERS: &str = "/apis/infrastructure.cluster.x-k8s.io/v1beta1/namespaces/default/gcpmanagedclusters";

/// The least that makes a Stack, with `patch` merged into its spec.
pub fn stack(name: &str, patch: &str) -> Value {
    let spec = json!({"forProvider": {"name": name, "slug": name}});
    object("cloud.grafana.crossplane.io/v1alpha1", "Stack", name, spec, patch)
}

/// The same for a GCPManagedCluster.
pub fn gke(name: &str, patch: &str) -> Value {
    let spec = json!({"project": "shop-prod-1", "region": "europe-west4"});
    object("infrastructure.cluster.x-k8s.io/v1beta1", "GCPManagedCluster", name, spec, patch)
}

fn object(api_version: &str, kind: &str, name: &str, mut spec: Value, patch: &str) -> Value {
    json_patch::merge(&mut spec, &yaml(patch));
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

#[test]
fn the_built_in_kinds_are_defaulted_and_validated() {
    let cluster = Cluster::start();
    builtin_crds().into_iter().for_each(|crd| cluster.install_crd(&without_schema(crd)));
    let _server = cluster.serve(&GROUPS, &[]);
    minimal_objects_are_stored_with_their_defaults(&cluster);
    kubectl_prints_why_an_object_is_denied(&cluster);
    crossplane_is_denied_as_invalid_and_others_as_forbidden(&cluster);
    the_count_of_omitted_warnings_reaches_the_client(&cluster);
    client_side_apply_updates(&cluster);
    server_side_apply_creates_and_updates(&cluster);
    a_dry_run_is_judged_and_stores_nothing(&cluster);
    a_status_write_is_judged(&cluster);
    objects_can_be_deleted(&cluster);
    valid_objects_pass_with_the_full_crds(&cluster);
}

fn minimal_objects_are_stored_with_their_defaults(cluster: &Cluster) {
    cluster.apply(stack("shop", "{}")).ok();
    let defaults = "{deletionPolicy: Delete, managementPolicies: ['*'], providerConfigRef: {name: default}}";
    assert_eq!(cluster.get(&format!("{STACKS}/shop"))["spec"], stack("shop", defaults)["spec"]);
    cluster.apply(gke("shop", "{}")).ok();
    let defaults = "network: {name: default, mtu: 1460}";
    assert_eq!(cluster.get(&format!("{CLUSTERS}/shop"))["spec"], gke("shop", defaults)["spec"]);
}

fn kubectl_prints_why_an_object_is_denied(cluster: &Cluster) {
    cluster.apply(stack("bad", "forProvider: {slug: null}")).denied("spec.forProvider.slug is a required parameter");
    cluster.apply(gke("bad", "network: {mtu: 9000}")).denied("spec.network.mtu: Invalid value: 9000");
    let tags = "resourceManagerTags: [{parentID: shop-prod-1, key: -env, value: prod}]";
    cluster.apply(gke("bad", tags)).denied(r#"spec.resourceManagerTags[0].key: Invalid value: "-env""#);
    assert_eq!(cluster.request("GET", &format!("{CLUSTERS}/bad"), None).code, 404);
}

fn crossplane_is_denied_as_invalid_and_others_as_forbidden(cluster: &Cluster) {
    let bad = stack("bad", "deletionPolicy: Keep");
    let account = "system:serviceaccount:platform:renamed";
    for (user, code, reason) in
        [("system:serviceaccount:crossplane-system:crossplane", 422, "Invalid"), (account, 403, "Forbidden")]
    {
        let outcome = cluster.request_as(Some(user), "POST", STACKS, Some(&bad));
        assert!(outcome.code == code && outcome.messages.contains("crdgate.dev\" denied"), "{outcome:?}");
        assert_eq!(serde_json::from_str::<Value>(&outcome.output).unwrap()["reason"], reason);
    }
    // Crossplane uses server-side apply, with a field manager for each composite.
    let composer = "--field-manager=apiextensions.crossplane.io/composed/5f3a";
    let apply = ["apply", "--server-side", composer, "--as", account, "--as-group=system:masters", "-f", "-"];
    let outcome = cluster.kubectl_with(&apply, bad);
    assert!(outcome.messages.contains("is invalid") && outcome.messages.contains("Keep"), "{outcome:?}");
}

fn the_count_of_omitted_warnings_reaches_the_client(cluster: &Cluster) {
    let mut object = stack("wordy", "{}");
    (0..90).for_each(|number| object["spec"][format!("{number:x>80}")] = true.into());
    let outcome = cluster.request("POST", &format!("{STACKS}?dryRun=All"), Some(&object));
    let shown = outcome.messages.matches("unknown field").count();
    outcome.warned(&format!("and {} more warnings", 90 - shown));
}

fn client_side_apply_updates(cluster: &Cluster) {
    let subnet = "network: {subnets: [{name: nodes, region: europe-west4, cidrBlock: 10.10.0.0/20}]}";
    let stored = cluster.apply(gke("shop", subnet)).json();
    assert_eq!(stored["spec"]["network"]["subnets"][0]["purpose"], "PRIVATE_RFC_1918");
    let again = cluster.apply(gke("shop", subnet)).json();
    assert_eq!(again["metadata"]["generation"], stored["metadata"]["generation"], "the defaults must not flap");
    cluster.apply(gke("shop", "network: {mtu: 9000}")).denied("less than or equal to 8896");
}

fn server_side_apply_creates_and_updates(cluster: &Cluster) {
    let apply =
        |patch| cluster.kubectl_with(&["apply", "--server-side", "-f", "-", "-o", "json"], stack("blog", patch));
    assert_eq!(apply("{}").json()["spec"]["deletionPolicy"], "Delete");
    // A default belongs to no field manager, so to set the field later is no conflict.
    let spec = &apply("deletionPolicy: Orphan").json()["spec"];
    assert_eq!([&spec["deletionPolicy"], &spec["providerConfigRef"]["name"]], ["Orphan", "default"]);
    apply("deletionPolicy: Keep").denied(r#"spec.deletionPolicy: Unsupported value: "Keep""#);
}

fn a_dry_run_is_judged_and_stores_nothing(cluster: &Cluster) {
    let try_out =
        |patch| cluster.kubectl_with(&["apply", "--dry-run=server", "-f", "-", "-o", "json"], gke("trial", patch));
    assert_eq!(try_out("{}").json()["spec"]["network"]["mtu"], 1460);
    try_out("network: {mtu: 9000}").denied("spec.network.mtu");
    assert_eq!(cluster.request("GET", &format!("{CLUSTERS}/trial"), None).code, 404);
}

fn a_status_write_is_judged(cluster: &Cluster) {
    let write = |ready| {
        let patch = json!({"status": {"ready": ready}}).to_string();
        cluster.kubectl(&["patch", "gcpmanagedcluster", "shop", "--subresource=status", "--type=merge", "-p", &patch])
    };
    write(json!(true)).ok();
    write(json!("soon")).denied("must be of type boolean");
    assert_eq!(cluster.get(&format!("{CLUSTERS}/shop"))["status"], json!({"ready": true}));
}

fn objects_can_be_deleted(cluster: &Cluster) {
    cluster.kubectl(&["delete", "gcpmanagedcluster", "shop"]).ok();
    // A collection delete sends no name in its reviews.
    cluster.request("DELETE", STACKS, None).ok();
    assert_eq!(cluster.kubectl(&["get", "stacks,gcpmanagedclusters", "-o", "name"]).ok(), "");
}

fn valid_objects_pass_with_the_full_crds(cluster: &Cluster) {
    builtin_crds().iter().for_each(|crd| cluster.install_crd(crd));
    for (path, invalid) in
        [(STACKS, stack("bad", "deletionPolicy: Keep")), (CLUSTERS, gke("bad", "network: {mtu: 9000}"))]
    {
        eventually("the API server refuses by the schema itself", || {
            let outcome = cluster.request("POST", path, Some(&invalid));
            if outcome.code == 422 { Ok(()) } else { Err(outcome) }
        });
    }
    for name in ["stack", "cluster"] {
        let outcome =
            cluster.apply(std::fs::read_to_string(repository(&format!("examples/manifests/{name}.yaml"))).unwrap());
        assert_eq!(outcome.messages, "");
        outcome.ok();
    }
    cluster.apply(stack("minimal", "{}")).ok();
    assert_eq!(cluster.apply(gke("minimal", "{}")).json()["spec"]["network"], json!({"name": "default", "mtu": 1460}));
}
