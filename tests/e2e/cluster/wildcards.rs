//! A policy on every kind, beside Kubernetes' own controllers.

use crdgate_core::policy::{CONTROL_PLANE_USERS, PEOPLE_IN_KUBE_SYSTEM};

use super::*;
use crate::harness::{Release, crdgate};

const NAMESPACES: &str = "/api/v1/namespaces";
const MAPS: &str = "/api/v1/namespaces/default/configmaps";

fn everything(name: &str, rest: &str) -> Value {
    policy(name, &format!("{{targets: [{{group: '*', kind: '*'}}], {rest}}}"))
}

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

fn labelled(name: &str) -> Value {
    json!({"metadata": {"name": name, "labels": {"team": "shop"}}})
}

/// Waits until the API server has read the configurations in which `condition` holds for a ConfigMap's create.
fn await_verdict(cluster: &Cluster, condition: impl Fn(Outcome) -> bool) {
    eventually_equal(|| condition(cluster.try_create(MAPS, &named("probe"))), true);
}

#[test]
fn a_wildcard_that_denies_stops_no_controller_and_no_restart_of_the_api_server() {
    let mut cluster = Cluster::start();
    let mut usages = dial_crd();
    usages["metadata"]["name"] = "providerconfigusages.example.com".into();
    usages["spec"]["names"] = json!({"plural": "providerconfigusages", "kind": "ProviderConfigUsage"});
    cluster.install_crd(&usages);
    let release = Release::install(&cluster, "");
    let [pod] = release.start(&cluster);
    let rules = "
defaults: [{id: tier, field: metadata.labels.tier, value: gold}],
rules: [
  {id: team, field: metadata.labels.team, required: true},
  {id: keep, field: metadata.labels.keep, rule: 'false', operations: [DELETE]}]";
    cluster.put_in_force(&everything("house", &rules.replace('\n', " ")));
    cluster.comes_to_deny(MAPS, &named("a"), "[house/team]");
    let people = PEOPLE_IN_KUBE_SYSTEM.map(|pattern| pattern.replace('*', ""));
    for user in &people {
        cluster.request_as(Some(user), "POST", MAPS, Some(&named("a"))).denied("[house/team]");
    }
    cluster.apply(yaml("{apiVersion: example.com/v1, kind: ProviderConfigUsage, metadata: {name: a}}")).ok();
    let controllers = cluster.start_controllers();

    cluster.create(NAMESPACES, &labelled("shop")).ok();
    for made in ["serviceaccounts/default", "configmaps/kube-root-ca.crt"] {
        eventually(made, || cluster.request("GET", &format!("{NAMESPACES}/shop/{made}"), None).success());
    }
    let mut service = labelled("web");
    service["spec"] = yaml("{selector: {app: web}, ports: [{port: 80}]}");
    assert!(cluster.create(&format!("{NAMESPACES}/shop/services"), &service).json()["spec"]["clusterIP"].is_string());
    let mut deployment = labelled("web");
    deployment["spec"] = yaml(
        "{selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}",
    );
    cluster.create("/apis/apps/v1/namespaces/shop/deployments", &deployment).ok();
    let pods = |cluster: &Cluster| cluster.get(&format!("{NAMESPACES}/shop/pods"))["items"].as_array().unwrap().len();
    eventually_equal(|| pods(&cluster), 1);

    // The audit leaves out what admission did. What remains was made by people before the policy.
    let report: Value =
        serde_json::from_str(&cluster.as_admin(crdgate(), &["audit", "--format=json"], "").output).unwrap();
    assert_eq!(
        super::audit::findings(&report),
        ["policies.crdgate.dev", "providerconfigusages.example.com", "crdgate", "crdgate"]
            .map(|name| format!("{name}: house/team"))
    );

    // The controllers' deletes are judged, so a protected object outlives its namespace's.
    let mut kept = labelled("kept");
    kept["metadata"]["labels"]["keep"] = "yes".into();
    let maps = format!("{NAMESPACES}/closing/configmaps");
    cluster.create(NAMESPACES, &labelled("closing")).ok();
    cluster.create(&maps, &kept).ok();
    cluster.delete(&format!("{NAMESPACES}/closing")).warned("will stay");
    eventually_equal(
        || cluster.get(&format!("{NAMESPACES}/closing"))["status"].to_string().contains("house/keep"),
        true,
    );

    // With no replica, people are blocked and the controllers go on.
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:heapster";
    cluster.delete(role).ok();
    drop(pod);
    assert!(is_blocked(cluster.create(MAPS, &labelled("a"))));
    for count in [3, 2] {
        cluster.patch("/apis/apps/v1/namespaces/shop/deployments/web/scale", json!({"spec": {"replicas": count}})).ok();
        eventually_equal(|| pods(&cluster), count);
    }
    for user in CONTROL_PLANE_USERS.map(|pattern| pattern.replace('*', "a")) {
        cluster.request_as(Some(&user), "POST", &format!("{MAPS}?dryRun=All"), Some(&named("a"))).ok();
    }
    for user in &people {
        assert!(is_blocked(cluster.request_as(Some(user), "POST", MAPS, Some(&labelled("a")))));
    }
    let sweeper = Some("system:serviceaccount:kube-system:namespace-controller");
    assert!(is_blocked(cluster.request_as(sweeper, "DELETE", &format!("{maps}/kept"), None)));
    cluster.create("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases", &named("node")).ok();

    // The API server has a role to make again when it starts.
    drop(controllers);
    cluster.stop_api_server();
    cluster.start_api_server();
    cluster.get(role);
    cluster.get(&format!("{maps}/kept"));
    await_verdict(&cluster, is_blocked);

    throw_emergency_switch(&cluster, "Ignore");
    cluster.comes_to_admit(MAPS, &named("a"));
    throw_emergency_switch(&cluster, "Fail");
    await_verdict(&cluster, is_blocked);
    cluster.helm(&["uninstall", "crdgate"]).ok();
    assert_eq!(cluster.request("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/crdgate", None).code, 404);
    cluster.comes_to_admit(MAPS, &named("a"));
}

#[test]
fn an_outage_blocks_a_kind_only_while_a_rule_could_deny_it() {
    let cluster = Cluster::start();
    cluster.install_crd(&dial_crd());
    let release = Release::install(&cluster, READS_DIALS);
    let [pod] = release.start(&cluster);
    let rule =
        "{id: team, field: metadata.labels.team, required: true, action: warn, operations: [CREATE, UPDATE, DELETE]}";
    cluster.put_in_force(&everything("house", &format!("rules: [{rule}]")));
    await_verdict(&cluster, |outcome| outcome.messages.contains("[house/team]"));
    cluster.create(DIALS, &dial("a", json!({}))).warned("[house/team]");

    drop(pod);
    cluster.try_create(MAPS, &named("a")).ok();
    cluster.patch(&format!("{DIALS}/a"), json!({"spec": {"size": 1}})).ok();
    cluster.delete(&format!("{CRDS}/dials.example.com?dryRun=All")).ok();

    // A rule that names its kind holds for the controllers too, from the moment that its override runs out.
    let [pod] = release.start(&cluster);
    let until = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(8);
    let spec = format!(
        "{{targets: [{{kind: ConfigMap}}], rules: [{{id: none, rule: 'false', operations: [CREATE]}}], \
         overrides: [{{rules: [maps/none], action: warn, until: '{until}', reason: rollout}}]}}"
    );
    cluster.put_in_force(&policy("maps", &spec));
    eventually_equal(|| cluster.get(VALIDATING)["webhooks"][0]["rules"].to_string().contains("configmaps"), true);
    let by_controller = || {
        cluster.request_as(
            Some("system:kube-controller-manager"),
            "POST",
            &format!("{MAPS}?dryRun=All"),
            Some(&named("a")),
        )
    };
    by_controller().denied("[maps/none]");
    drop(pod);
    eventually_equal(|| is_blocked(by_controller()), true);
}
