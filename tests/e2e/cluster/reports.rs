//! PolicyReports, and the gauge of stored violations.

use super::*;
use crate::harness::Release;

const OLD_API: &str = "/apis/wgpolicyk8s.io/v1alpha2";
const NEW_API: &str = "/apis/openreports.io/v1alpha1";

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
    cluster.install_report_crds(OLD_API.trim_start_matches("/apis/"), "PolicyReport");
    eventually_equal(|| results(&cluster, &format!("{OLD_API}/clusterpolicyreports")), ["bad stack/slug-format fail"]);
    eventually_equal(|| results(&cluster, &format!("{OLD_API}/policyreports")), ["plain house/sized warn"]);
    assert_eq!(pods[1].log().matches("no reports are written").count(), 1);

    let calls = |verb: &str| cluster.requests(&["wgpolicyk8s.io", verb]);
    let (lists, writes) = (calls("LIST"), calls("APPLY"));
    eventually_equal(|| calls("LIST") >= lists + 4, true);
    assert_eq!([writes, calls("APPLY")], [2, 2]);

    // The other replica takes over, prefers the newer API, and follows an object that is mended.
    pods.pop();
    cluster.install_report_crds(NEW_API.trim_start_matches("/apis/"), "Report");
    cluster.patch(&format!("{DIALS}/plain"), json!({"spec": {"size": 1}})).ok();
    eventually_equal(|| results(&cluster, &format!("{NEW_API}/clusterreports")), ["bad stack/slug-format fail"]);
    for collection in
        [format!("{NEW_API}/reports"), format!("{OLD_API}/policyreports"), format!("{OLD_API}/clusterpolicyreports")]
    {
        eventually_equal(|| results(&cluster, &collection).len(), 0);
    }
    assert_eq!(violations(&pods[0]), 1.0);
}
