//! `crdgate audit`

#[path = "../../common/secrets.rs"]
mod marker;

use std::net::Ipv4Addr;

use super::*;
use crate::harness::{crdgate, run};

/// `name: rule` of every finding, and the error of every result that has one.
pub fn findings(report: &Value) -> Vec<String> {
    let results = report["results"].as_array().unwrap().iter();
    let each = results.flat_map(|result| {
        let name = result["name"].as_str().unwrap_or_default();
        result["findings"].as_array().unwrap().iter().map(move |it| format!("{name}: {}", it["rule"].as_str().unwrap()))
    });
    each.collect()
}

#[test]
fn an_audit_judges_stored_objects_before_the_install_and_on_a_schedule() {
    let mut cluster = cluster_with_vendor_crds();
    cluster.install_crd(&dial_crd());
    for number in 0..120 {
        cluster.create(STACKS, &stack(&format!("s{number}"), &format!("s{number}"))).ok();
    }
    let unused_proxy = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let mut behind_a_proxy = crdgate();
    behind_a_proxy
        .env("HTTPS_PROXY", format!("http://{}", unused_proxy.local_addr().unwrap()))
        .env("NO_PROXY", "127.0.0.0/8");
    cluster.as_admin(behind_a_proxy, &["audit"], "").ok();

    cluster.create(STACKS, &stack("bad", "a-b")).ok();
    cluster.create(STACKS, &stack("copy", "s99")).ok();
    let outcome = cluster.as_admin(crdgate(), &["audit", "--format=json"], "");
    let report: Value = serde_json::from_str(&outcome.output).unwrap();
    assert_eq!(
        findings(&report),
        ["bad: stack/slug-format", "copy: stack/duplicate-slug", "s99: stack/duplicate-slug"]
    );
    assert_eq!(
        (outcome.code, &report["summary"]),
        (1, &json!({"allowed": 119, "denied": 3, "skipped": 0, "error": 0}))
    );
    for format in ["text", "sarif", "junit", "github"] {
        let outcome = cluster.as_admin(crdgate(), &["audit", "--format", format], "");
        assert!(outcome.code == 1 && outcome.output.contains("stack/slug-format"), "{outcome:?}");
    }

    // The CronJob's pod reads the cluster's policies, and namespaces for them.
    cluster.helm_upgrade("audit: {enabled: true, format: json}");
    cluster.create(DIALS, &dial("cold", json!({}))).ok();
    cluster.patch("/api/v1/namespaces/default", json!({"metadata": {"labels": {"frozen": "yes"}}})).ok();
    cluster
        .apply(dial_policy("frozen", "id: namespace, rule: '!namespaceObject.metadata.?labels.?frozen.hasValue()'"))
        .ok();
    let job = cluster.get("/apis/batch/v1/namespaces/crdgate/cronjobs/crdgate-audit");
    let mut scheduled =
        cluster.command_of(&job["spec"]["jobTemplate"]["spec"]["template"]["spec"], Ipv4Addr::LOCALHOST);
    let outcome = run(&mut scheduled, "");
    assert_eq!(outcome.code, 2);
    assert!(outcome.output.contains("cannot list dials.example.com") && outcome.output.contains("stack/slug-format"));
    cluster.helm_upgrade(&format!("audit: {{enabled: true}}\n{READS_DIALS}"));
    let outcome =
        eventually("it may list", || Some(run(&mut scheduled, "")).filter(|it| it.code == 1).ok_or("not yet"));
    assert!(findings(&serde_json::from_str(&outcome.output).unwrap()).contains(&"cold: frozen/namespace".into()));

    // The version that a policy targets is listed, also if it is not the preferred one.
    cluster.install_crd(&dial_crd_with_beta());
    cluster
        .patch(
            &format!("{POLICIES}/frozen"),
            json!({"spec": {"targets": [{"group": "example.com", "kind": "Dial", "versions": ["v1beta1"]}]}}),
        )
        .ok();
    eventually_equal(|| run(&mut scheduled, "").output.contains("example.com/v1beta1"), true);

    // Each policy has its say once, whichever version the others are pinned to.
    let audit = |args: &[&str]| {
        let outcome = cluster.as_admin(crdgate(), &[&["audit", "--format=json"], args].concat(), "");
        let mut found = findings(&serde_json::from_str(&outcome.output).unwrap());
        found.sort();
        found
    };
    let mut stable = dial_policy("stable", "id: coloured, field: spec.colour, required: true");
    stable["spec"]["targets"][0]["versions"] = json!(["v1"]);
    cluster.apply(stable).ok();
    cluster.apply(dial_policy("any", "id: sized, field: spec.size, required: true")).ok();
    assert_eq!(audit(&["-n", "default"]), ["cold: any/sized", "cold: frozen/namespace", "cold: stable/coloured"]);

    // Exempt namespaces are left out, for the CronJob and for an administrator who does not name them.
    cluster.helm_upgrade(&format!("exemptNamespaces: [legacy]\naudit: {{enabled: true, format: json}}\n{READS_DIALS}"));
    cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": "legacy"}})).ok();
    for namespace in ["legacy", "crdgate", "kube-system", "kube-public"] {
        cluster.create(&DIALS.replace("default", namespace), &dial(namespace, json!({"colour": "red"}))).ok();
    }
    let job = cluster.get("/apis/batch/v1/namespaces/crdgate/cronjobs/crdgate-audit");
    let pod = &job["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    let by_job = run(&mut cluster.command_of(pod, Ipv4Addr::LOCALHOST), "");
    assert_eq!(by_job.messages, "");
    for mut found in [audit(&[]), findings(&serde_json::from_str(&by_job.output).unwrap())] {
        found.retain(|finding| finding.ends_with("any/sized"));
        assert_eq!(found, ["cold: any/sized", "kube-public: any/sized"]);
    }
    for (namespace, words) in [("legacy", "is exempt"), ("nowhere", "has no namespace nowhere")] {
        let outcome = cluster.as_admin(crdgate(), &["audit", "-n", namespace], "");
        assert!(outcome.code == 2 && outcome.messages.contains(words), "{outcome:?}");
    }

    cluster.stop_api_server();
    let outcome = cluster.as_admin(crdgate(), &["audit"], "");
    assert!(outcome.code == 2 && outcome.messages.contains("cannot reach the cluster at https://127."), "{outcome:?}");
}

#[test]
fn an_audit_gives_each_object_a_place_in_sarif_and_shows_no_value_of_a_secret() {
    let cluster = cluster_with_vendor_crds();
    cluster.create("/api/v1/namespaces/default/secrets", &marker::secret(marker::ENCODED)).ok();
    let policy = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&policy, marker::POLICY).unwrap();
    let [.., sarif] = ["text", "json", "junit", "github", "sarif"].map(|format| {
        let outcome = cluster.as_admin(
            crdgate(),
            &["audit", "--format", format, "--policy", policy.path().to_str().unwrap()],
            "",
        );
        assert!(outcome.code == 1 && outcome.output.contains("use the vault"), "{outcome:?}");
        marker::assert_no_trace(&format!("{}{}", outcome.output, outcome.messages));
        outcome.output
    });
    let log: Value = serde_json::from_str(&sarif).unwrap();
    let place =
        json!({"artifactLocation": {"uri": "cluster/Secret/default/db"}, "region": {"startLine": 1, "startColumn": 1}});
    assert_eq!(log["runs"][0]["results"][0]["locations"][0]["physicalLocation"], place);
}

#[test]
fn with_no_cluster_configured_both_commands_say_so() {
    for args in [&["audit"][..], &["serve", "--cluster", "--listen=127.0.0.1:0"]] {
        let outcome = run(crdgate().args(args), "");
        assert!(outcome.code == 2 && outcome.messages.contains("found no cluster to use"), "{outcome:?}");
    }
}
