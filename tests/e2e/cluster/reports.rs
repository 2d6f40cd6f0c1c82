//! PolicyReports, and the gauge of stored violations.

use super::*;
use crate::harness::{Release, without_schema};

const OLD_API: &str = "/apis/wgpolicyk8s.io/v1alpha2";
const NEW_API: &str = "/apis/openreports.io/v1alpha1";

fn install_report_crds(cluster: &Cluster, api: &str, kind: &str) {
    let (group, version) = api.trim_start_matches("/apis/").split_once('/').unwrap();
    for (scope, kind) in [("Namespaced", kind.to_owned()), ("Cluster", format!("Cluster{kind}"))] {
        let (mut crd, plural) = (without_schema(dial_crd()), kind.to_lowercase() + "s");
        crd["metadata"]["name"] = format!("{plural}.{group}").into();
        (crd["spec"]["group"], crd["spec"]["scope"]) = (group.into(), scope.into());
        (crd["spec"]["names"], crd["spec"]["versions"][0]["name"]) =
            (json!({"kind": kind, "plural": plural}), version.into());
        cluster.install_crd(&crd);
    }
}

/// `name policy/rule result` of each result in a collection of reports.
fn results(cluster: &Cluster, collection: &str) -> Vec<String> {
    let reports = cluster.get(collection);
    let results = reports["items"].as_array().unwrap().iter().flat_map(|report| report["results"].as_array().unwrap());
    results
        .map(|it| {
            format!("{} {}/{} {}", it["resources"][0]["name"], it["policy"], it["rule"], it["result"]).replace('"', "")
        })
        .collect()
}

#[test]
fn one_replica_keeps_the_reports_and_writes_only_what_has_changed() {
    let cluster = cluster_with_vendor_crds();
    cluster.install_crd(&dial_crd());
    cluster.create(STACKS, &stack("bad", "a-b")).ok();
    cluster.create(DIALS, &dial("plain", json!({}))).ok();
    cluster.create(&DIALS.replace("default", "kube-system"), &dial("exempt", json!({}))).ok();
    let release = Release::install(&cluster, &format!("reports: {{enabled: true, interval: 1s}}\n{READS_DIALS}"));
    let mut pods = Vec::from(release.start::<2>(&cluster));
    let violations = |pod: &Pod| pod.metric("crdgate_stored_violations", &["stack/slug-format", "deny"]);
    eventually_equal(|| pods.iter().map(violations).sum::<f64>(), 1.0);
    pods.sort_by_key(|pod| violations(pod) > 0.0);
    cluster.comes_to_deny(STACKS, &stack("worse", "a-b"), "[stack/slug-format]");

    cluster.put_in_force(&dial_policy("house", "id: sized, field: spec.size, required: true, action: warn"));
    eventually_equal(|| pods[1].metric("crdgate_stored_violations", &["house/sized", "warn"]), 1.0);
    install_report_crds(&cluster, OLD_API, "PolicyReport");
    eventually_equal(|| results(&cluster, &format!("{OLD_API}/clusterpolicyreports")), ["bad stack/slug-format fail"]);
    eventually_equal(|| results(&cluster, &format!("{OLD_API}/policyreports")), ["plain house/sized warn"]);
    assert_eq!(pods[1].log().matches("no reports are written").count(), 1);

    let calls = |verb: &str| {
        let metrics = cluster.request("GET", "/metrics", None).ok();
        let own = metrics
            .lines()
            .filter(|line| line.starts_with("apiserver_request_total{") && line.contains("wgpolicyk8s.io"));
        own.filter(|line| line.contains(verb))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap())
            .sum::<usize>()
    };
    let (lists, writes) = (calls("LIST"), calls("APPLY"));
    eventually_equal(|| calls("LIST") >= lists + 4, true);
    assert_eq!([writes, calls("APPLY")], [2, 2]);

    // The other replica takes over, prefers the newer API, and follows an object that is mended.
    pods.pop();
    install_report_crds(&cluster, NEW_API, "Report");
    cluster.patch(&format!("{DIALS}/plain"), json!({"spec": {"size": 1}})).ok();
    eventually_equal(|| results(&cluster, &format!("{NEW_API}/clusterreports")), ["bad stack/slug-format fail"]);
    for collection in
        [format!("{NEW_API}/reports"), format!("{OLD_API}/policyreports"), format!("{OLD_API}/clusterpolicyreports")]
    {
        eventually_equal(|| results(&cluster, &collection).len(), 0);
    }
    assert_eq!(violations(&pods[0]), 1.0);
}
