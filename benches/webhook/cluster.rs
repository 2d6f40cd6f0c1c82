//! What many stored Stacks cost a replica: as peers, and in reports.

use std::time::Instant;

use serde_json::{Value, json};

use crate::common::{Server, review};
use crate::harness::{Cluster, builtin_crds, eventually, without_schema};
use crate::load::{Job, compare};
use crate::scaling::print_slowdown;
use crate::{recorded, servers, table};

pub const STACKS: &str = "/apis/cloud.grafana.crossplane.io/v1alpha1/stacks";
const PEERS: usize = 10_000;

/// The recorded Stack under another name, which is also its slug and its Secret's.
pub fn stack(name: &str) -> Value {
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
    // A dry run writes no claim.
    let mut stack = recorded("stack-create");
    stack["request"]["dryRun"] = true.into();
    print_slowdown(
        "peers with other keys",
        [1, PEERS],
        &compare(&[Job::validate(&few, &stack), Job::validate(&many, &stack)]),
    );
    println!("\nPeak memory: {:.1} MiB and {:.1} MiB.", few.memory("VmHWM"), many.memory("VmHWM"));
}

/// `OBJECTS` sets how many Stacks are stored. Each breaks a rule, which is the most that the writer can have to hold.
pub fn reports() {
    let count: usize = std::env::var("OBJECTS").map_or(50_000, |count| count.parse().unwrap());
    let cluster = Cluster::start();
    builtin_crds().iter().for_each(|crd| cluster.install_crd(crd));
    cluster.install_report_crds("openreports.io/v1alpha1", "Report");
    let folder = tempfile::tempdir().unwrap();
    for n in 0..200 {
        let rule = json!({"id": "name", "field": "spec.forProvider.name", "rule": format!("size(self) < {}", 100 + n)});
        let spec = json!({"targets": [{"group": "cloud.grafana.crossplane.io", "kind": "Stack"}], "rules": [rule]});
        let policy = json!({"apiVersion": "crdgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": format!("p{n}")}, "spec": spec});
        std::fs::write(folder.path().join(format!("{n}.json")), policy.to_string()).unwrap();
    }
    let serve = |flags: &[&str]| {
        servers::crdgate_with(&[&["--cluster", "--namespace=default"], flags].concat(), |command| {
            command.env("KUBECONFIG", cluster.path("admin.kubeconfig"));
        })
    };
    let store = |numbers: std::ops::Range<usize>| {
        let create = |n| drop(cluster.request("POST", STACKS, Some(&stack(&format!("bad-{n}")))).ok());
        std::thread::scope(|scope| {
            (0..4).for_each(|it| {
                drop(scope.spawn({
                    let numbers = numbers.clone();
                    move || numbers.skip(it).step_by(4).for_each(create)
                }))
            })
        });
    };
    table(&["a replica with", "peak memory, MiB", "until the reports are whole, s"]);
    store(0..count / 10);
    let peak = serve(&["--policy", folder.path().to_str().unwrap()]).memory("VmHWM");
    println!("| {} Stacks and 200 Policies | {peak:.0} | |", count / 10);
    store(count / 10..count);
    println!("| {count} Stacks | {:.0} | |", serve(&[]).memory("VmHWM"));
    let (writer, started) = (serve(&["--reports"]), Instant::now());
    eventually("the reports are written", || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        let reports = cluster.get("/apis/openreports.io/v1alpha1/clusterreports");
        let failed: u64 =
            reports["items"].as_array().unwrap().iter().filter_map(|it| it["summary"]["fail"].as_u64()).sum();
        if failed == count as u64 { Ok(()) } else { Err(failed) }
    });
    println!(
        "| {count} Stacks, writing the reports | {:.0} | {:.0} |",
        writer.memory("VmHWM"),
        started.elapsed().as_secs_f64()
    );
}
