//! When crdgate is down, and when it cannot get what it needs.

use super::*;
use crate::harness::{Release, repository};

const PROVIDER: &str = "system:serviceaccount:crossplane-system:provider-grafana-0a1b2c3d4e5f";

#[test]
fn an_outage_blocks_only_what_it_should_and_an_uninstall_nothing() {
    let cluster = cluster_with_vendor_crds();
    let release = Release::install(&cluster, "");
    let [pod] = release.start(&cluster);
    let shop = format!("{STACKS}/shop");
    let mut object = stack("shop", "shop");
    object["metadata"]["finalizers"] = json!(["example.com/hold"]);
    cluster.create(STACKS, &object).ok();
    let slug = |slug: &str| json!({"spec": {"forProvider": {"slug": slug}}});
    let label = |value: &str| json!({"metadata": {"labels": {"team": value}}});

    // While it is up, the writes that an outage lets through are judged like any other.
    let teams = "
targets: [{group: cloud.grafana.crossplane.io, kind: Stack}]
defaults: [{id: team, field: metadata.labels.team, value: none}]
rules: [{id: lower, field: metadata.labels.team, schema: {pattern: '^[a-z]+$'}}]";
    cluster.put_in_force(&policy("teams", teams));
    eventually("a label is judged", || {
        cluster.patch(&format!("{shop}?dryRun=All"), label("A")).denial("[teams/lower]")
    });
    eventually_equal(
        || cluster.try_create(STACKS, &stack("b", "blog")).json()["metadata"]["labels"]["team"].take(),
        "none",
    );
    cluster.request_as(Some(PROVIDER), "PATCH", &shop, Some(&slug("a-b"))).denied("[stack/slug-format]");

    drop(pod);
    assert!(is_blocked(cluster.create(STACKS, &stack("blog", "blog"))));
    assert!(is_blocked(cluster.patch(&shop, slug("store"))));
    assert!(is_blocked(cluster.delete(&shop)));
    assert!(is_blocked(cluster.request_as(Some(PROVIDER), "POST", STACKS, Some(&stack("blog", "blog")))));
    for other in
        ["system:serviceaccount:default:provider-grafana", "system:serviceaccount:crossplane-system:crossplane"]
    {
        assert!(is_blocked(cluster.request_as(Some(other), "PATCH", &shop, Some(&slug("store")))));
    }
    cluster.request_as(Some(PROVIDER), "PATCH", &shop, Some(&slug("store"))).ok();
    cluster.patch(&shop, json!({"metadata": {"annotations": {"crossplane.io/external-name": "17"}}})).ok();
    cluster.patch(&shop, json!({"metadata": {"finalizers": null}})).ok();
    cluster.patch(&format!("{shop}/status"), json!({"status": {"atProvider": {"id": "17"}}})).ok();
    cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": "unguarded"}})).ok();
    assert!(is_blocked(cluster.delete("/api/v1/namespaces/unguarded")));
    assert!(is_blocked(cluster.delete(&format!("{CRDS}/stacks.cloud.grafana.crossplane.io"))));
    cluster.patch(&format!("{POLICIES}/teams"), json!({"spec": {"defaults": null}})).ok();
    cluster.delete(&format!("{POLICIES}/teams?dryRun=All")).ok();

    // The API server counts those under the name that the alert reads.
    let counter = "apiserver_admission_webhook_fail_open_count{name=";
    assert!(std::fs::read_to_string(repository("deploy/chart/alerts.yaml")).unwrap().contains(counter));
    let metrics = cluster.kubectl(&["get", "--raw", "/metrics"]).ok();
    assert!(metrics.contains(&format!("{counter}\"fail-open.validate.crdgate.dev\"")));

    throw_emergency_switch(&cluster, "Ignore");
    cluster.comes_to_admit(STACKS, &stack("blog", "blog"));
    cluster.helm_upgrade("replicaCount: 3");
    cluster.try_create(STACKS, &stack("blog", "blog")).ok();
    throw_emergency_switch(&cluster, "Fail");
    eventually_equal(|| is_blocked(cluster.try_create(STACKS, &stack("blog", "blog"))), true);

    cluster.helm(&["uninstall", "crdgate"]).ok();
    cluster.comes_to_admit(STACKS, &stack("blog", "a-b"));
    cluster.delete(&shop).ok();
    cluster.helm_upgrade("");
    assert_eq!(cluster.get(&format!("{POLICIES}/teams"))["spec"]["rules"][0]["id"], "lower");
}

#[test]
fn a_replica_waits_for_its_policies_and_then_goes_on_without_peers_a_crd_or_the_api_server() {
    let mut cluster = cluster_with_vendor_crds();
    cluster.install_crd(&dial_crd());
    let release = Release::install(&cluster, "extraArgs: [--sync-timeout=3s]");
    let [first] = release.start(&cluster);
    cluster.put_in_force(&dial_policy("dials", "id: sized, field: spec.size, required: true"));
    cluster.create(STACKS, &stack("shop", "shop")).ok();
    drop(first);

    // It may read neither policies nor peers.
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/crdgate";
    let rights = cluster.get(role)["rules"].take();
    let grant_all_but = |resources: &[&str]| {
        let kept =
            rights.as_array().unwrap().iter().filter(|rule| !resources.iter().any(|it| rule["resources"][0] == *it));
        cluster.patch(role, json!({"rules": kept.collect::<Vec<_>>()})).ok();
    };
    grant_all_but(&["policies", "stacks"]);
    let mut pod = release.launch(&cluster);
    pod.await_failure("first-sync", "not ready");
    for (task, resource) in [("policies", "policies"), ("peers", "stacks")] {
        pod.await_failure(task, &format!("cannot watch {resource}"));
    }
    assert_eq!(pod.probe("readinessProbe"), Some(503));
    grant_all_but(&["stacks"]);
    pod.await_ready();
    cluster.comes_to_deny(STACKS, &stack("a", "a-b"), "[stack/slug-format]");
    assert_eq!(cluster.try_create(STACKS, &stack("copy", "shop")).success().unwrap().messages, "");
    assert!(cluster.get(VALIDATING).to_string().contains("dials"), "a replica that knows less took a rule away");
    cluster.patch(role, json!({"rules": rights})).ok();
    cluster.comes_to_deny(STACKS, &stack("copy", "shop"), "[stack/duplicate-slug]");
    cluster.comes_to_deny(DIALS, &dial("a", json!({})), "[dials/sized]");

    // A delete that it does not hear of is made up for when it lists again.
    let (account, binding) =
        (json!({"subjects": null}), "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/crdgate");
    let subjects = cluster.get(binding)["subjects"].take();
    cluster.patch(binding, account).ok();
    cluster.stop_api_server();
    pod.await_failure("registration", "cannot watch ValidatingWebhookConfiguration");
    assert_eq!(pod.probe("readinessProbe"), Some(200));
    cluster.start_api_server();
    cluster.comes_to_deny(STACKS, &stack("a", "a-b"), "[stack/slug-format]");
    cluster.delete(&format!("{STACKS}/shop")).ok();
    cluster.delete(&format!("{CRDS}/policies.crdgate.dev")).ok();
    cluster.patch(binding, json!({"subjects": subjects})).ok();
    cluster.comes_to_admit(DIALS, &dial("a", json!({})));
    cluster.create(STACKS, &stack("blog", "blog")).ok();
    cluster.comes_to_deny(STACKS, &stack("copy", "blog"), "[stack/duplicate-slug]");
    cluster.try_create(STACKS, &stack("copy", "shop")).ok();

    drop(pod);
    let mut pod = release.launch(&cluster);
    pod.await_ready();
    pod.await_failure("policies", "cannot watch policies.crdgate.dev");
    cluster.comes_to_deny(STACKS, &stack("a", "a-b"), "[stack/slug-format]");
    cluster.helm_upgrade("extraArgs: [--sync-timeout=3s]");
    eventually("the CRD is back", || cluster.request("GET", POLICIES, None).success());
    cluster.put_in_force(&dial_policy("again", "id: sized, field: spec.size, required: true"));
}

#[test]
fn after_the_emergency_switch_helm_takes_the_failure_policy_back_by_force() {
    let cluster = Cluster::start();
    cluster.helm_upgrade("");
    let positions = || [MUTATING, VALIDATING].map(|path| cluster.get(path)["webhooks"][0]["failurePolicy"].take());
    throw_emergency_switch(&cluster, "Ignore");
    throw_emergency_switch(&cluster, "Fail");
    assert!(cluster.try_helm_upgrade("failurePolicy: Ignore", &[]).messages.contains("conflict"));
    cluster.try_helm_upgrade("failurePolicy: Ignore", &["--force-conflicts"]).ok();
    assert_eq!(positions(), ["Ignore", "Ignore"]);
    for position in ["Fail", "Ignore"] {
        cluster.helm_upgrade(&format!("failurePolicy: {position}"));
        assert_eq!(positions(), [position, position]);
    }
}
