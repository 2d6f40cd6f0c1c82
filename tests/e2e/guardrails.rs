//! The built-in policies, behind an API server with the full CRDs.

use serde_json::json;

use crate::harness::*;
use crate::webhook::{GROUPS, STACKS, gke, stack};

#[test]
fn the_guardrails_stop_what_the_crds_let_through() {
    let cluster = Cluster::start();
    builtin_crds().iter().for_each(|crd| cluster.install_crd(crd));
    let mistakes = repository("examples/manifests/mistakes.yaml");
    let try_mistakes = || cluster.kubectl(&["create", "--dry-run=server", "-f", &mistakes.to_string_lossy()]);
    try_mistakes().ok();
    let mut legacy = stack("legacy", "forProvider: {slug: my-legacy}");
    legacy["metadata"]["finalizers"] = json!(["finalizer.managedresource.crossplane.io"]);
    cluster.apply(legacy).ok();

    let _server = cluster.serve(&GROUPS, &[]);
    try_mistakes().denied("[stack/slug-format]");
    a_bad_slug_and_an_overlap_are_denied(&cluster);
    a_warning_reaches_kubectl(&cluster);
    a_protected_stack_cannot_be_moved_or_deleted(&cluster);
    an_invalid_stored_object_can_be_edited_elsewhere_and_lose_its_finalizer(&cluster);
}

fn a_bad_slug_and_an_overlap_are_denied(cluster: &Cluster) {
    cluster
        .apply(stack("shop", "forProvider: {slug: my-shop}"))
        .denied(r#"spec.forProvider.slug: "my-shop" is not a slug"#);
    let subnets = "network: {subnets: [
        {name: nodes, region: europe-west4, cidrBlock: 10.10.0.0/20},
        {name: backup, region: us-east1, cidrBlock: 10.10.8.0/24}]}";
    cluster.apply(gke("shop", subnets)).denied(r#"10.10.8.0/24 overlaps 10.10.0.0/20 (cidrBlock of subnet "nodes")"#);
}

fn a_warning_reaches_kubectl(cluster: &Cluster) {
    cluster.apply(stack("blog", "forProvider: {url: blog.example.com}")).warned("[stack/url-format]");
}

fn a_protected_stack_cannot_be_moved_or_deleted(cluster: &Cluster) {
    let in_region = |region: &str| {
        let mut stack = stack("prod", &format!("forProvider: {{regionSlug: {region}}}"));
        stack["metadata"]["annotations"] = json!({"crossplane.io/external-name": "prod"});
        stack
    };
    let observe = |protected: bool| {
        let status = json!({"status": {"atProvider": {"regionSlug": "eu", "deleteProtection": protected}}});
        cluster.request("PATCH", &format!("{STACKS}/prod/status"), Some(&status)).ok();
    };
    cluster.apply(in_region("eu")).ok();
    observe(true);
    cluster.apply(in_region("us")).denied("[stack/region-change]");
    cluster.kubectl(&["delete", "stack", "prod"]).denied("[stack/delete-protected]");
    cluster.request("DELETE", &format!("{STACKS}?fieldSelector=metadata.name%3Dprod"), None).denied(r#"Stack "prod""#);
    observe(false);
    cluster.kubectl(&["delete", "stack", "prod"]).warned("[stack/delete-destroys]");
}

fn an_invalid_stored_object_can_be_edited_elsewhere_and_lose_its_finalizer(cluster: &Cluster) {
    let patch = |patch: &str| cluster.kubectl(&["patch", "stack", "legacy", "--type=merge", "-p", patch]);
    patch("spec: {forProvider: {description: still here}}").ok();
    patch("spec: {forProvider: {slug: my-other}}").denied("[stack/slug-format]");
    cluster.kubectl(&["delete", "stack", "legacy", "--wait=false"]).ok();
    assert_eq!(cluster.get(&format!("{STACKS}/legacy"))["spec"]["forProvider"]["description"], "still here");
    patch("metadata: {finalizers: null}").ok();
    assert_eq!(cluster.request("GET", &format!("{STACKS}/legacy"), None).code, 404);
}
