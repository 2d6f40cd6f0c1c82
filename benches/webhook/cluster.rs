//! What needs a real API server: peers, and the time that a whole write takes.

use std::time::Instant;

use serde_json::{Value, json};

use crate::common::{Server, review};
use crate::harness::{Cluster, builtin_crds, eventually, without_schema, yaml};
use crate::load::{Job, compare};
use crate::scaling::print_slowdown;
use crate::{quantile, recorded, servers, table};

const GROUP: &str = "cloud.grafana.crossplane.io";
const STACKS: &str = "/apis/cloud.grafana.crossplane.io/v1alpha1/stacks";
const PEERS: usize = 10_000;
const WRITES: usize = 1500;

/// The recorded Stack under another name, which is also its slug and its Secret's.
fn stack(name: &str) -> Value {
    let mut stack = recorded("stack-create")["request"]["object"].take();
    stack["metadata"] = json!({"name": name});
    stack["spec"]["forProvider"]["slug"] = name.into();
    stack["spec"]["writeConnectionSecretToRef"]["name"] = name.into();
    stack
}

/// A server that has indexed `count` Stacks, and the cluster that holds them.
fn server_with_peers(count: usize) -> (Server, Cluster) {
    let cluster = Cluster::start();
    // Without a schema in the cluster, crdgate has its own to check.
    builtin_crds().into_iter().for_each(|crd| cluster.install_crd(&without_schema(crd)));
    (0..count).for_each(|n| drop(cluster.request("POST", STACKS, Some(&stack(&format!("peer{n}")))).ok()));
    let server = servers::crdgate_with(&["--cluster", "--namespace=default"], |command| {
        command.env("KUBECONFIG", cluster.path("admin.kubeconfig"));
    });
    for peer in [0, count - 1] {
        let mut twin = stack(&format!("peer{peer}"));
        twin["metadata"]["name"] = "twin".into();
        eventually("a duplicate is denied", || {
            let answer = server.client().validate(&review(Some(&twin), None));
            if answer.message().contains("[stack/duplicate-slug]") { Ok(()) } else { Err(answer) }
        });
    }
    (server, cluster)
}

pub fn peers() {
    let [(few, _small_cluster), (many, _large_cluster)] = [1, PEERS].map(server_with_peers);
    let stack = recorded("stack-create");
    print_slowdown(
        "peers with other keys",
        [1, PEERS],
        &compare(&[Job::validate(&few, &stack), Job::validate(&many, &stack)]),
    );
    println!("\nPeak memory: {:.1} MiB and {:.1} MiB.", few.memory("VmHWM"), many.memory("VmHWM"));
}

/// Four of the guardrails, for the Stacks with the label `judge: policy`.
fn install_admission_policy(cluster: &Cluster) {
    let policy = yaml(include_str!("../reviews/stack-policy.yaml"));
    let selected = json!({"objectSelector": {"matchLabels": {"judge": "policy"}}});
    let binding = json!({"metadata": {"name": "stack"},
                         "spec": {"policyName": "stack", "validationActions": ["Deny"], "matchResources": selected}});
    for (resource, object) in [("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)]
    {
        cluster.request("POST", &format!("/apis/admissionregistration.k8s.io/v1/{resource}"), Some(&object)).ok();
    }
}

pub fn writes() {
    let cluster = Cluster::start();
    builtin_crds().iter().for_each(|crd| cluster.install_crd(crd));
    install_admission_policy(&cluster);
    let _server = cluster.serve(&[GROUP], &[]);
    let selector =
        json!([{"op": "add", "path": "/webhooks/0/objectSelector", "value": {"matchLabels": {"judge": "crdgate"}}}]);
    for kind in ["mutatingwebhookconfiguration", "validatingwebhookconfiguration"] {
        cluster.kubectl(&["patch", kind, "crdgate", "--type=json", "--patch", &selector.to_string()]).ok();
    }
    let labelled = |name: &str, judge: &str| {
        let mut stack = stack(name);
        stack["metadata"]["labels"] = json!({"judge": judge});
        stack
    };
    let judges = [
        ("none", "nothing"),
        ("policy", "a ValidatingAdmissionPolicy of four rules"),
        ("crdgate", "crdgate, on both routes"),
    ];
    for (judge, _) in judges {
        eventually("a bad slug gets past no judge", || {
            let outcome = cluster.request("POST", &format!("{STACKS}?dryRun=All"), Some(&labelled("bad-slug", judge)));
            let is_denied = outcome.messages.contains("denied") && outcome.messages.contains("Grafana Cloud");
            let is_right = if judge == "none" { outcome.code == 201 } else { is_denied };
            if is_right { Ok(()) } else { Err(outcome) }
        });
    }

    let mut times = judges.map(|_| Vec::new());
    for n in 0..WRITES {
        for ((judge, _), times) in judges.iter().zip(&mut times) {
            let (stack, started) = (labelled(&format!("{judge}{n}"), judge), Instant::now());
            cluster.request("POST", STACKS, Some(&stack)).ok();
            times.push(started.elapsed().as_secs_f64() * 1e3);
        }
    }
    table(&["a create judged by", "p50, ms", "p99, ms", "added to p50, ms"]);
    let figures = times.map(|mut times| (quantile(&mut times, 0.5), quantile(&mut times, 0.99)));
    for ((_, judge), (p50, p99)) in judges.iter().zip(figures) {
        println!("| {judge} | {p50:.2} | {p99:.2} | {:.2} |", p50 - figures[0].0);
    }
}
