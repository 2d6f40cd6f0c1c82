//! The rules of the webhook configurations, and the schemas behind them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::*;
use crate::harness::{Proxy, Release, without_schema};

/// Each write that the entry is sent, as `OPERATION resource.group/version`, where it holds `words`.
fn calls(cluster: &Cluster, entry: &str, words: &str) -> Vec<String> {
    let configuration = cluster.get(if entry.contains("mutate") { MUTATING } else { VALIDATING });
    let entry =
        configuration["webhooks"].as_array().unwrap().iter().find(|it| it["name"] == format!("{entry}.crdgate.dev"));
    let mut calls = BTreeSet::new();
    for rule in entry.unwrap()["rules"].as_array().into_iter().flatten() {
        assert!(!rule.to_string().contains('*'), "{rule}");
        let [groups, versions, resources, operations] = ["apiGroups", "apiVersions", "resources", "operations"]
            .map(|key| serde_json::from_value::<Vec<String>>(rule[key].clone()).unwrap());
        for resource in &resources {
            calls.extend(
                operations.iter().map(|it| format!("{it} {resource}.{}/{}", groups.concat(), versions.concat())),
            );
        }
    }
    calls.into_iter().filter(|call| call.contains(words)).collect()
}

fn generations(cluster: &Cluster) -> [u64; 2] {
    [MUTATING, VALIDATING].map(|path| cluster.get(path)["metadata"]["generation"].as_u64().unwrap())
}

#[test]
fn rules_follow_crds_and_policies_and_are_put_back() {
    let cluster = Cluster::start();
    let release = Release::install(&cluster, "");
    let _pods: [_; 2] = release.start(&cluster);
    assert_eq!([calls(&cluster, "validate", ""), calls(&cluster, "mutate", "")], [[""; 0]; 2]);

    // A policy before its CRD, and one on a core kind.
    cluster.put_in_force(&dial_policy("dials", "id: sized, field: spec.size, required: true, operations: [CREATE]"));
    cluster.put_in_force(&policy(
        "maps",
        "{targets: [{group: '', kind: ConfigMap}], rules: [{id: filled, field: data, required: true}]}",
    ));
    cluster.install_crd(&dial_crd());
    let expected = ["CREATE configmaps./v1", "CREATE dials.example.com/v1", "UPDATE configmaps./v1"];
    eventually_equal(|| calls(&cluster, "validate", ""), expected);
    assert_eq!(calls(&cluster, "fail-open.validate", ""), ["UPDATE configmaps./v1"]);
    assert_eq!([calls(&cluster, "mutate", ""), calls(&cluster, "deletes.validate", "")], [[""; 0]; 2]);
    cluster.comes_to_deny(DIALS, &dial("a", json!({})), "[dials/sized]");
    let empty = json!({"metadata": {"name": "empty"}});
    cluster.comes_to_deny("/api/v1/namespaces/default/configmaps", &empty, "[maps/filled]");
    for exempt in ["crdgate", "kube-system"] {
        cluster.create(&format!("/api/v1/namespaces/{exempt}/configmaps"), &empty).ok();
    }

    // The server owns nothing else, so an upgrade has nothing to change.
    for path in [MUTATING, VALIDATING] {
        let stored = cluster.get(path);
        let side_effects = if path == MUTATING { "None" } else { "NoneOnDryRun" };
        assert!(stored["webhooks"].as_array().unwrap().iter().all(|entry| entry["sideEffects"] == side_effects));
        let ours = stored["metadata"]["managedFields"].as_array().unwrap().iter().find(|it| it["manager"] == "crdgate");
        let owned = ours.unwrap()["fieldsV1"].to_string();
        let fields: BTreeSet<_> = owned.split('"').filter_map(|word| word.strip_prefix("f:")).collect();
        assert!(fields.is_subset(&["webhooks", "rules", "clientConfig", "caBundle"].into()), "{fields:?}");
    }
    let before = generations(&cluster);
    cluster.helm_upgrade("");
    assert_eq!(generations(&cluster), before);

    let whole = cluster.get(VALIDATING)["webhooks"].take();
    let mut wiped = whole.clone();
    for entry in wiped.as_array_mut().unwrap() {
        (entry["rules"], entry["clientConfig"]["caBundle"]) = (json!([]), Value::Null);
    }
    let mut widened = whole.clone();
    widened[0]["rules"][0]["resources"] = json!(["*"]);
    for damaged in [wiped, widened] {
        cluster.patch(VALIDATING, json!({"webhooks": damaged})).ok();
        eventually_equal(|| cluster.get(VALIDATING)["webhooks"].take(), whole.clone());
    }

    cluster.delete(&format!("{POLICIES}/maps")).ok();
    cluster.delete(&format!("{CRDS}/dials.example.com")).ok();
    eventually_equal(|| calls(&cluster, "validate", ""), [""; 0]);

    // The built-in schema serves a CRD that has none, and gives way to one that has.
    let mut crd =
        builtin_crds().into_iter().find(|crd| crd["metadata"]["name"] == "stacks.cloud.grafana.crossplane.io").unwrap();
    cluster.install_crd(&without_schema(crd.clone()));
    let mut newer = stack("a", "shop");
    newer["spec"]["deletionPolicy"] = "Archive".into();
    cluster.comes_to_deny(STACKS, &newer, "Unsupported value");
    eventually_equal(
        || cluster.try_create(STACKS, &stack("a", "shop")).json()["spec"]["deletionPolicy"].take(),
        "Delete",
    );
    let spec = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    spec["properties"]["deletionPolicy"]["enum"] = json!(["Delete", "Orphan", "Archive"]);
    cluster.install_crd(&crd);
    cluster.comes_to_admit(STACKS, &newer);
    eventually_equal(|| calls(&cluster, "fail-open.validate", "status"), [""; 0]);

    // In a rollout, replicas can disagree for a long time. They take turns ever more slowly.
    cluster.helm_upgrade("guardrails: false");
    let (before, began) = (generations(&cluster)[1], Instant::now());
    let _other = release.launch(&cluster);
    eventually_equal(|| generations(&cluster)[1] >= before + 6, true);
    assert!(began.elapsed() > Duration::from_millis(1500), "six turns took {:?}", began.elapsed());
}

/// `CRDS=1000 scripts/e2e.sh untargeted --nocapture` prints the figure for a larger cluster.
#[test]
fn untargeted_crds_are_not_held_in_memory() {
    let count = std::env::var("CRDS").map_or(200, |count| count.parse().unwrap());
    let cluster = cluster_with_vendor_crds();
    let release = Release::install(&cluster, "");
    let without = release.start::<1>(&cluster)[0].peak_memory();
    let bulk = "x".repeat(250_000);
    for number in 0..count {
        let mut crd = dial_crd();
        let group = format!("g{}.example.com", number / 10);
        crd["metadata"] = json!({"name": format!("k{number}s.{group}"), "annotations": {"last-applied": bulk}});
        crd["spec"]["group"] = group.into();
        crd["spec"]["names"] = json!({"plural": format!("k{number}s"), "kind": format!("K{number}")});
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = bulk.as_str().into();
        cluster.create(CRDS, &crd).ok();
    }
    let [pod] = release.start(&cluster);
    cluster.put_in_force(&policy(
        "one",
        "{targets: [{group: '*', kind: K7}], rules: [{id: a, field: spec.size, required: true}]}",
    ));
    eventually_equal(|| calls(&cluster, "validate", "CREATE k"), ["CREATE k7s.g0.example.com/v1"]);
    let with = pod.peak_memory();
    println!("peak memory: {without} MiB, and {with} MiB beside {count} CRDs of 500 kB");
    assert!(with < without + 45, "{without} MiB grew to {with} MiB");
}

#[test]
fn a_kind_is_not_denied_for_a_field_that_it_lacks_while_the_crds_are_being_read() {
    let cluster = Cluster::start();
    cluster.install_crd(&dial_crd());
    for number in 10..60 {
        let mut crd = dial_crd();
        crd["metadata"]["name"] = format!("k{number}s.example.com").into();
        crd["spec"]["names"] = json!({"plural": format!("k{number}s"), "kind": format!("K{number}")});
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"] = json!({});
        cluster.install_crd(&crd);
    }
    let (release, proxy) = (Release::install(&cluster, ""), Proxy::start(&cluster));
    let mut pod = release.launch_with(&cluster, |command| proxy.reroute(command));
    pod.await_ready();

    proxy.delay("/customresourcedefinitions/", Duration::from_millis(400));
    let sized = "{targets: [{group: example.com, kind: '*'}], rules: [{id: a, field: spec.size, required: true}]}";
    cluster.create(POLICIES, &policy("sized", sized)).ok();
    cluster.comes_to_deny(DIALS, &dial("a", json!({})), "[sized/a]");
    let last = yaml("{apiVersion: example.com/v1, kind: K59, metadata: {name: a}, spec: {}}");
    cluster.try_create(&DIALS.replace("dials", "k59s"), &last).ok();
    assert_eq!(pod.metric("crdgate_reviews_total", &["K59"]), 1.0);
}

#[test]
fn policies_that_are_pinned_to_different_versions_all_judge_every_write() {
    let cluster = Cluster::start();
    let (mut crd, versions) = (dial_crd(), ["v1", "v2", "v3"]);
    crd["spec"]["versions"] = Value::from_iter(versions.map(|name| {
        let mut version = crd["spec"]["versions"][0].clone();
        (version["name"], version["storage"]) = (name.into(), (name == "v1").into());
        version
    }));
    cluster.install_crd(&crd);
    let [_pod] = Release::install(&cluster, "").start(&cluster);
    cluster.put_in_force(&dial_policy("any", "id: a, field: spec.size, rule: self != 0"));
    for (size, version) in (1..).zip(versions) {
        let spec = format!(
            "{{targets: [{{group: example.com, kind: Dial, versions: [{version}]}}], \
             defaults: [{{id: label, field: metadata.labels.{version}, value: seen}}], \
             rules: [{{id: a, field: spec.size, rule: self != {size}}}]}}"
        );
        cluster.put_in_force(&policy(version, &spec));
        for written in versions {
            let path = DIALS.replace("v1", written);
            let sized = |size: u8| {
                let mut object = dial("a", json!({"size": size}));
                object["apiVersion"] = format!("example.com/{written}").into();
                object
            };
            for (refused, policy) in (0..=size).zip(["any", "v1", "v2", "v3"]) {
                cluster.comes_to_deny(&path, &sized(refused), &format!("[{policy}/a]"));
            }
            let labels = || cluster.try_create(&path, &sized(9)).json()["metadata"]["labels"].take();
            eventually_equal(|| labels().as_object().map(serde_json::Map::len), Some(size.into()));
        }
    }
}
