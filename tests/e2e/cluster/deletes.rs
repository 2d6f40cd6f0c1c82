//! Deleting a CRD or a namespace.

use super::*;
use crate::harness::Release;

#[test]
fn a_crd_or_a_namespace_cannot_take_a_protected_object_with_it() {
    let cluster = cluster_with_vendor_crds();
    cluster.install_crd(&dial_crd());
    let release = Release::install(&cluster, "");
    let [pod] = release.start(&cluster);

    let (stacks, shop) = (format!("{CRDS}/stacks.cloud.grafana.crossplane.io"), format!("{STACKS}/shop"));
    let protection = |is_on| json!({"status": {"atProvider": {"deleteProtection": is_on}}});
    cluster.create(STACKS, &stack("shop", "shop")).ok();
    cluster.patch(&format!("{shop}/status"), protection(true)).ok();
    cluster.delete(&shop).denied("[stack/delete-protected]");
    cluster.delete(&stacks).denied("this also deletes Stack shop");
    cluster.delete(&format!("{CRDS}?fieldSelector=metadata.name%3Dstacks.cloud.grafana.crossplane.io")).denied("shop");
    cluster.patch(&format!("{shop}/status"), protection(false)).ok();
    cluster.patch(&shop, json!({"metadata": {"annotations": {"crossplane.io/external-name": "17"}}})).ok();
    cluster.delete(&stacks).warned("[stack/delete-destroys]");

    // The protected Dial is on the second page. One in an exempt namespace could be deleted by itself.
    let dials_in = |namespace| format!("/apis/example.com/v1/namespaces/{namespace}/dials");
    for namespace in ["team", "other"] {
        cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).ok();
    }
    for number in 0..110 {
        cluster.create(&dials_in("team"), &dial(&format!("d{number}"), json!({"colour": "blue"}))).ok();
    }
    for namespace in ["team", "kube-system"] {
        cluster.create(&dials_in(namespace), &dial("precious", json!({"colour": "gold"}))).ok();
    }
    let rule = "id: gold, field: spec.colour, rule: self != 'gold', operations: [DELETE], when: request.userInfo.username != 'owner'";
    cluster.put_in_force(&dial_policy("keep", rule));

    // Without the right to list them, it fails open and says so.
    let (team, dials) = ("/api/v1/namespaces/team?dryRun=All", format!("{CRDS}/dials.example.com?dryRun=All"));
    eventually_equal(|| cluster.delete(team).success().unwrap().messages.contains("could not check the dials"), true);
    pod.await_failure("deletes", "forbidden");

    cluster.helm_upgrade(READS_DIALS);
    eventually("the namespace is kept", || cluster.delete(team).denial("Dial team/precious"));
    cluster.delete(&dials).denied("[keep/gold]");
    cluster.request_as(Some("owner"), "DELETE", team, None).ok();
    cluster.delete("/api/v1/namespaces/other").ok();
    cluster.patch(&format!("{}/precious", dials_in("team")), json!({"spec": {"colour": "grey"}})).ok();
    cluster.delete(team).ok();
    cluster.delete(&dials).ok();
}
