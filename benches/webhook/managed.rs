//! The crossplane pack in a cluster with many providers: the start, the memory, the watches and the cost of a review.
//!
//! `CRDS` sets the number of managed kinds. Each has 20 objects.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use crate::common::Server;
use crate::harness::{Cluster, builtin_crds, repository};
use crate::load::{Job, compare};
use crate::{recorded, servers, table};

const FAMILY: &str = "cloud.upbound.io";
const KINDS_PER_GROUP: usize = 10;
const OBJECTS_PER_KIND: usize = 20;
const WRITERS: usize = 4;
const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/crdgate";

/// The first label of the group, and the kind.
fn names(number: usize) -> (String, String) {
    (format!("service{}", number / KINDS_PER_GROUP), format!("Thing{number}"))
}

/// A dozen words out of some thousands, so that a CRD compresses no better than a real one.
fn description(random: &mut fastrand::Rng) -> String {
    let word = |seed| {
        let mut letters = fastrand::Rng::with_seed(seed);
        String::from_iter((0..letters.usize(2..10)).map(|_| letters.lowercase()))
    };
    Vec::from_iter((0..12).map(|_| word(random.u64(..3000)))).join(" ")
}

/// About 1,000 described fields, laid out as upjet does: the same ones in forProvider, initProvider and atProvider.
fn crd(number: usize) -> Value {
    let (mut random, (label, kind)) = (fastrand::Rng::with_seed(number as u64), names(number));
    let object = |fields: Value| json!({"type": "object", "properties": fields});
    let mut strings = |count: usize| -> Map<_, _> {
        let field = |n| (format!("field{n}"), json!({"type": "string", "description": description(&mut random)}));
        (0..count).map(field).collect()
    };
    let mut fields = strings(20);
    fields.extend((0..15).map(|n| (format!("block{n}"), object(strings(20).into()))));
    let named = object(json!({"name": {"type": "string"}, "namespace": {"type": "string"}}));
    fields.insert("parent".into(), json!({"type": "string"}));
    fields.insert("parentRef".into(), named.clone());
    fields["parentRef"]["description"] = format!("Reference to a {kind} in {label} to populate parent.").into();
    let initial = object(fields.clone().into());
    fields.insert("region".into(), json!({"type": "string"}));
    let spec = object(json!({
        "forProvider": object(fields.clone().into()), "initProvider": initial,
        "deletionPolicy": {"type": "string"}, "managementPolicies": {"type": "array", "items": {"type": "string"}},
        "providerConfigRef": named, "writeConnectionSecretToRef": named,
    }));
    let root = object(json!({"spec": spec, "status": object(json!({"atProvider": object(fields.into())}))}));
    definition(&format!("{label}.{FAMILY}"), &kind, root)
}

fn definition(group: &str, kind: &str, root: Value) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
                          "schema": {"openAPIV3Schema": root}}],
        },
    })
}

/// The recorded create of a Stack, as a dry run, which writes no claim.
fn stack_review() -> Value {
    let mut review = recorded("stack-create");
    review["request"]["dryRun"] = true.into();
    review
}

/// The same review for a managed resource with as many fields, one of which refers to a stored object.
fn managed_review(number: usize, secret: &str) -> Value {
    let (mut review, (label, kind)) = (stack_review(), names(number));
    let (request, group) = (&mut review["request"], format!("{label}.{FAMILY}"));
    request["kind"] = json!({"group": group, "version": "v1", "kind": kind});
    request["resource"] = json!({"group": group, "version": "v1", "resource": format!("thing{number}s")});
    (request["requestKind"], request["requestResource"]) = (request["kind"].clone(), request["resource"].clone());
    let object = &mut request["object"];
    (object["apiVersion"], object["kind"]) = (format!("{group}/v1").into(), kind.into());
    object["spec"]["forProvider"] = json!({
        "region": "eu", "parentRef": {"name": "stored0"}, "field0": "Dashboards and alerts for the web shop",
        "field1": "shop", "field2": "10m", "block0": {"field0": "4711", "field1": "prod", "field2": "shop"},
    });
    object["spec"]["writeConnectionSecretToRef"]["name"] = secret.into();
    review
}

/// Every stored object has an external name and a connection Secret, so it is in both tables of peers.
fn fill(cluster: &Cluster, number: usize) {
    cluster.install_crd(&crd(number));
    let collection = format!("/apis/{}.{FAMILY}/v1/thing{number}s", names(number).0);
    let mut object = managed_review(number, "")["request"]["object"].take();
    for n in 0..OBJECTS_PER_KIND {
        let id = format!("thing-{number}-{n}");
        object["metadata"] = json!({"name": format!("stored{n}"), "annotations": {"crossplane.io/external-name": id}});
        object["spec"]["writeConnectionSecretToRef"]["name"] = id.into();
        cluster.request("POST", &collection, Some(&object)).ok();
    }
}

fn finds_collision(server: &Server, number: usize) -> bool {
    let review = managed_review(number, &format!("thing-{number}-0"));
    let reply = server.client().post("/validate", review.to_string()).unwrap();
    reply.status == 200 && String::from_utf8_lossy(reply.body.as_ref()).contains("[mr/secret-collision]")
}

pub fn run() {
    let count: usize = std::env::var("CRDS").map_or(1000, |count| count.parse().unwrap());
    let cluster = Cluster::start();
    builtin_crds().iter().for_each(|crd| cluster.install_crd(crd));
    cluster.install_crd(&definition(FAMILY, "ProviderConfig", json!({"type": "object"})));
    let config =
        json!({"apiVersion": format!("{FAMILY}/v1"), "kind": "ProviderConfig", "metadata": {"name": "default"}});
    cluster.apply(config).ok();
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            let cluster = &cluster;
            scope.spawn(move || (writer..count).step_by(WRITERS).for_each(|number| fill(cluster, number)));
        }
    });
    cluster.kubectl(&["apply", "-f", repository("deploy/crdgate.yaml").to_str().unwrap()]).ok();
    let serve = |flags: &[&str]| {
        servers::crdgate_with(&[&["--cluster", "--namespace=crdgate"], flags].concat(), |command| {
            command.env("KUBECONFIG", cluster.path("admin.kubeconfig"));
        })
    };

    let started = Instant::now();
    let server = serve(&["--pack=crossplane"]);
    let is_registered = || {
        let configuration = cluster.request("GET", VALIDATING, None).ok();
        (0..count).all(|number| configuration.contains(&format!("\"thing{number}s\"")))
    };
    // The rule is not run until every kind is listed.
    while !(is_registered() && finds_collision(&server, count - 1)) {
        assert!(started.elapsed() < Duration::from_secs(300), "the pack did not come into force: {}", server.log());
        thread::sleep(Duration::from_millis(200));
    }
    let in_force = started.elapsed().as_secs_f64();
    assert!((0..count).all(|number| finds_collision(&server, number)), "a kind is not guarded");
    let watches = cluster.watches(FAMILY);

    let without_pack = serve(&["--name=unregistered"]);
    let (stack, managed) = (stack_review(), managed_review(0, "free"));
    let figures = compare(&[Job::validate(&without_pack, &stack), Job::validate(&server, &managed)]);
    let (stack, managed) = (figures[0].cpu, figures[1].cpu);

    println!(
        "{count} managed kinds of {} kB each, and {} objects.\n",
        crd(0).to_string().len() / 1000,
        count * OBJECTS_PER_KIND
    );
    table(&["what", "measured", "goal"]);
    println!("| in force after | {in_force:.1} s | 30 s |");
    println!("| peak memory | {:.1} MiB | 200 MiB |", server.memory("VmHWM"));
    println!("| watches on the managed kinds and their config | {watches} | {} |", count + 1);
    println!("| CPU for a Stack's review, without the pack | {stack:.1} µs | |");
    println!("| CPU for a managed resource's review | {managed:.1} µs, {:.2} times | 1.5 times |", managed / stack);
}
