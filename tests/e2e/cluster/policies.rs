//! Policy objects in the cluster.

use std::time::Instant;

use super::*;
use crate::harness::Release;

#[test]
fn a_policy_comes_into_force_and_a_broken_one_does_no_harm() {
    let cluster = cluster_with_vendor_crds();
    cluster.install_crd(&dial_crd());
    let release = Release::install(&cluster, "");
    let [pod] = release.start(&cluster);
    let (large, small) = (dial("a", json!({"size": 9})), "id: small, field: spec.size, rule: self < 5");

    // No policy has had the schema of Dials fetched yet.
    cluster.apply(dial_policy("dials", "id: small, field: spec.sise, required: true")).denied("did you mean \"size\"");

    let began = Instant::now();
    cluster.create(POLICIES, &dial_policy("dials", small)).ok();
    cluster.comes_to_deny(DIALS, &large, "[dials/small]");
    println!("a Policy on a kind not yet registered was in force after {:?}", began.elapsed());
    cluster.await_reason("dials", "InForce");
    let table = cluster.kubectl(&["get", "cgpol"]).ok();
    assert!(["READY", "MESSAGE", "True", "in force for 1 kind"].iter().all(|word| table.contains(word)), "{table}");

    cluster.apply(dial_policy("dials", "id: small, field: spec.size, rule: self <")).denied("spec.rules[0].rule");
    cluster.apply(dial_policy("other", "id: small, feild: spec.size, required: true")).denied("did you mean \"field\"");
    cluster.apply(dial_policy("other", "id: small, field: spec.sise, required: true")).denied("did you mean \"size\"");
    cluster.apply(policy("other", "rules: 5")).denied("spec.rules");

    let impostor = dial_policy("stack", "id: never, rule: 'false'");
    cluster.apply(&impostor).denied("a built-in policy or a --policy file has this name");

    // A changed CRD unloads nothing, and a restart after it does not either.
    let mut crd = dial_crd();
    cluster.put_in_force(&dial_policy("colours", "id: needed, field: spec.colour, required: true, action: warn"));
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"] =
        json!({"size": {"type": "integer"}});
    cluster.install_crd(&crd);
    assert_eq!(cluster.await_reason("colours", "Outdated")["status"], "True");

    // In an outage a broken Policy gets in. Its last good version outlives the pods.
    drop(pod);
    cluster.apply(&impostor).ok();
    cluster.apply(dial_policy("dials", "id: small, field: spec.size, rule: self <")).ok();
    let [pod] = release.start(&cluster);
    let ready = cluster.await_reason("dials", "Invalid");
    assert!(ready["status"] == "False" && ready["message"].as_str().unwrap().contains("last good version"), "{ready}");
    assert_eq!(cluster.await_reason("stack", "NameTaken")["status"], "False");
    assert_eq!(pod.metric("crdgate_reload_failures_total", &["cluster"]), 2.0);
    cluster.try_create(STACKS, &stack("a", "a-b")).denied("[stack/slug-format]");
    cluster.try_create(DIALS, &large).denied("[dials/small]");
    cluster.try_create(DIALS, &dial("a", json!({}))).warned("[colours/needed]");
    cluster.put_in_force(&dial_policy("dials", "id: small, field: spec.size, rule: self < 10"));
    cluster.try_create(DIALS, &large).ok();

    // No policy can lock a Policy in.
    let everything = "{targets: [{group: '*', kind: '*'}], rules: [{id: all, rule: 'false', ratchet: false, operations: [CREATE, UPDATE, DELETE]}]}";
    cluster.apply(policy("lock", everything)).ok();
    cluster.comes_to_deny(DIALS, &large, "[lock/all]");
    cluster.put_in_force(&dial_policy("dials", small));
    cluster.delete(&format!("{POLICIES}/lock")).ok();
    cluster.comes_to_admit(DIALS, &dial("a", json!({})));
}

#[test]
fn a_rollout_warns_first_and_denies_rule_by_rule() {
    let cluster = cluster_with_vendor_crds();
    cluster.install_crd(&dial_crd());
    let release = Release::install(&cluster, "{warnOnly: true, policyConfigMap: files}");
    let files =
        |rule| json!({"metadata": {"name": "files"}, "data": {"a.yaml": dial_policy("file", rule).to_string()}});
    cluster.create("/api/v1/namespaces/crdgate/configmaps", &files("id: one, rule: 'false'")).ok();
    let _pods: [_; 1] = release.start(&cluster);
    cluster.try_create(STACKS, &stack("a", "a-b")).warned("[stack/slug-format]");
    cluster.try_create(DIALS, &dial("a", json!({}))).warned("[file/one]");

    cluster.put_in_force(&policy(
        "enforce",
        "overrides: [{rules: [stack/slug-format, file/*], action: deny, reason: clean}]",
    ));
    cluster.try_create(STACKS, &stack("a", "a-b")).denied("[stack/slug-format]");
    cluster.patch("/api/v1/namespaces/crdgate/configmaps/files", files("id: two, rule: 'false'")).ok();
    cluster.mount_volumes(&cluster.pod_spec());
    cluster.comes_to_deny(DIALS, &dial("a", json!({})), "[file/two]");
}

#[test]
fn a_policy_is_not_ready_while_its_kinds_are_not_registered() {
    let cluster = cluster_with_vendor_crds();
    cluster.install_crd(&dial_crd());
    let release = Release::install(&cluster, "");
    let _pods: [_; 1] = release.start(&cluster);

    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/crdgate";
    let rights = cluster.get(role)["rules"].take();
    let mut read_only = rights.clone();
    read_only[0]["verbs"] = json!(["list", "watch"]);
    cluster.patch(role, json!({"rules": read_only})).ok();
    let question = "auth can-i patch validatingwebhookconfiguration/crdgate --as system:serviceaccount:crdgate:crdgate";
    eventually_equal(|| cluster.kubectl(&question.split(' ').collect::<Vec<_>>()).output, "no\n");
    cluster.apply(dial_policy("dials", "id: sized, field: spec.size, required: true")).ok();
    let ready = cluster.await_reason("dials", "NotRegistered");
    assert!(ready["status"] == "False" && ready["message"].as_str().unwrap().contains("dials.example.com"), "{ready}");
    // One whose kinds are registered already is not held back.
    let stacks = "{targets: [{group: cloud.grafana.crossplane.io, kind: Stack}], rules: [{id: a, rule: 'true'}]}";
    cluster.put_in_force(&policy("stacks", stacks));
    cluster.patch(role, json!({"rules": rights})).ok();
    cluster.await_reason("dials", "InForce");

    cluster.delete(VALIDATING).ok();
    cluster.await_reason("dials", "NotRegistered");
    cluster.helm_upgrade("");
    cluster.await_reason("dials", "InForce");
    cluster.comes_to_deny(DIALS, &dial("a", json!({})), "[dials/sized]");
}
