//! How the cost of a review grows with the policies that are loaded, and with the object.

use serde_json::{Value, json};

use crate::common::review;
use crate::load::{Figures, Job, compare};
use crate::{recorded, servers, table};

/// Prints two measurements of the same review, and how much slower the second is.
pub fn print_slowdown(what: &str, counts: [usize; 2], figures: &[Figures]) {
    table(&[what, "CPU, µs", "slower by"]);
    println!("| {} | {:.1} | |", counts[0], figures[0].cpu);
    println!("| {} | {:.1} | {:.1}% |", counts[1], figures[1].cpu, (figures[1].cpu / figures[0].cpu - 1.0) * 100.0);
}

pub fn policies() {
    // One in ten has a wildcard in its target, which no lookup by name can rule out.
    let policy = |n: usize| {
        let kind = if n % 10 == 9 { "*".to_owned() } else { format!("Kind{n}") };
        let rule = json!({"id": "size", "field": "spec.size", "rule": format!("self <= {n}"), "message": "too large"});
        let spec = json!({"targets": [{"group": format!("g{n}.example.com"), "kind": kind}], "rules": [rule]});
        json!({"apiVersion": "crdgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": format!("p{n}")}, "spec": spec})
    };
    let folder = tempfile::tempdir().unwrap();
    (0..1000).for_each(|n| std::fs::write(folder.path().join(format!("{n}.json")), policy(n).to_string()).unwrap());
    let (few, many) = (servers::crdgate(&[]), servers::crdgate(&["--policy", folder.path().to_str().unwrap()]));
    let large =
        json!({"apiVersion": "g999.example.com/v1", "kind": "Any", "metadata": {"name": "a"}, "spec": {"size": 1000}});
    assert!(many.client().validate(&review(Some(&large), None)).message().ends_with("[p999/size]"));

    let stack = recorded("stack-create");
    print_slowdown(
        "policies on other kinds",
        [0, 1000],
        &compare(&[Job::validate(&few, &stack), Job::validate(&many, &stack)]),
    );
}

/// The recorded GCPManagedCluster, with another value at this place in its spec.
fn cluster_with(pointer: &str, value: Value) -> Value {
    let mut review = recorded("gcpmanagedcluster-create");
    *review["request"]["object"]["spec"].pointer_mut(pointer).unwrap() = value;
    review
}

fn with_labels(count: usize) -> Value {
    cluster_with("/additionalLabels", (0..count).map(|n| (format!("label-{n}"), json!("value"))).collect())
}

/// Subnets of three ranges each, none of which overlap.
pub fn with_subnets(count: usize) -> Value {
    let subnet = |n: usize| {
        let range = |part: usize| format!("10.{}.{}.{}/26", n / 256, n % 256, part * 64);
        json!({"name": format!("s{n}"), "region": "europe-west4", "purpose": "PRIVATE_RFC_1918", "cidrBlock": range(0),
               "secondaryCidrBlocks": {"pods": range(1), "services": range(2)}})
    };
    cluster_with("/network/subnets", (0..count).map(subnet).collect())
}

pub fn sizes() {
    const COUNTS: [usize; 4] = [10, 100, 1000, 10_000];
    table(&["what grows", "count", "CPU, µs", "× the row above"]);
    for (what, flags, reviews) in [
        ("labels, with guardrails", &[][..], COUNTS.map(with_labels)),
        ("subnets, schema alone", &["--no-guardrails"], COUNTS.map(with_subnets)),
    ] {
        let server = servers::crdgate(flags);
        let figures =
            compare(&reviews.each_ref().map(|review| Job { connections: 4, ..Job::validate(&server, review) }));
        for (row, count) in COUNTS.iter().enumerate() {
            let growth = row.checked_sub(1).map(|above| format!("{:.1}", figures[row].cpu / figures[above].cpu));
            println!("| {what} | {count} | {:.1} | {} |", figures[row].cpu, growth.unwrap_or_default());
        }
    }
}

pub fn subnets() {
    let server = servers::crdgate(&[]);
    let create = with_subnets(100);
    let mut update = review(Some(&create["request"]["object"]), Some(&with_subnets(99)["request"]["object"]));
    update["request"]["oldObject"]["status"] = json!({"ready": true});
    for valid in [&create, &update] {
        let mut overlapping = valid.clone();
        overlapping["request"]["object"]["spec"]["network"]["subnets"][99]["cidrBlock"] = "10.0.0.64/27".into();
        let answer = server.client().validate(&overlapping);
        let is_overlap = |cause: &Value| cause["message"].as_str().unwrap().ends_with("[gcp/cidr-overlap]");
        assert!(
            !answer.allowed() && answer.causes().iter().all(is_overlap) && !answer.message().contains("cost"),
            "{answer:?}"
        );
    }
    table(&["100 subnets of 3 ranges, one review at a time", "CPU, ms", "p50, ms", "p99, ms"]);
    let figures = compare(&[&create, &update].map(|review| Job { connections: 1, ..Job::validate(&server, review) }));
    for (operation, own) in ["create", "update"].iter().zip(figures) {
        println!("| {operation} | {:.2} | {:.2} | {:.2} |", own.cpu / 1e3, own.p50 / 1e3, own.p99 / 1e3);
    }
}
