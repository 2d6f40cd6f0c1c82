//! The packs in a cluster with real CRDs. The test plays the providers, and Crossplane's RBAC manager.

use std::net::Ipv4Addr;

use super::*;
use crate::harness::{Release, run, without_schema};

const PROVIDER: Option<&str> = Some("system:serviceaccount:crossplane-system:provider-gcp-compute-5f1c2a");
const EXTERNAL_NAME: &str = "crossplane.io/external-name";
const NETWORKS: &str = "/apis/compute.gcp.upbound.io/v1beta1/networks";
const SUBNETWORKS: &str = "/apis/compute.gcp.upbound.io/v1beta2/subnetworks";
const BUCKETS: &str = "/apis/storage.gcp.m.upbound.io/v1beta1/namespaces/default/buckets";

/// What a provider and a user do to one managed resource.
struct LifeCycle {
    collection: &'static str,
    object: Value,
    /// What the provider copies from the cloud into `forProvider`.
    late_fill: Value,
    /// What the user changes there later.
    edit: Value,
}

/// The CRDs in ../shared/packs/schemas whose file names have these words. There are none if it does not lie there.
fn published_crds(words: &str) -> Vec<Value> {
    let files = std::fs::read_dir(repository("../shared/packs/schemas")).into_iter().flatten();
    let files = files.map(|entry| entry.unwrap()).filter(|file| file.file_name().to_str().unwrap().contains(words));
    let files = files.map(|file| file.path()).filter(|path| path.is_file());
    files.map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()).collect()
}

/// A ProviderConfig kind that holds nothing, for a provider whose own is not at hand.
fn config_crd(group: &str, kind: &str) -> Value {
    let (mut crd, plural) = (without_schema(dial_crd()), format!("{}s", kind.to_lowercase()));
    crd["metadata"]["name"] = format!("{plural}.{group}").into();
    (crd["spec"]["group"], crd["spec"]["scope"]) = (group.into(), "Cluster".into());
    crd["spec"]["names"] = json!({"kind": kind, "plural": plural});
    crd
}

impl Cluster {
    /// Installs the CRDs, and adds their kinds to the role that Crossplane keeps for viewers.
    fn install_provider(&self, crds: &[Value]) {
        crds.iter().for_each(|crd| self.install_crd(crd));
        let rule = |crd: &Value| {
            let (group, plural) = (&crd["spec"]["group"], &crd["spec"]["names"]["plural"]);
            json!({"apiGroups": [group], "resources": [plural], "verbs": ["get", "list", "watch"]})
        };
        let all = self.get(CRDS)["items"].take();
        let all = all.as_array().unwrap().iter().filter(|crd| crd["spec"]["group"] != "crdgate.dev");
        let role = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
            "metadata": {"name": "crossplane-view"}, "rules": Vec::from_iter(all.map(rule)),
        });
        self.apply(role).ok();
    }

    /// Waits until the pack judges this kind, and has seen all that the object refers to.
    fn await_judged(&self, collection: &str, object: &Value) {
        let mut unsupported = object.clone();
        unsupported["spec"]["managementPolicies"] = json!(["Delete"]);
        self.comes_to_deny(collection, &unsupported, "/policies-supported]");
        eventually_equal(|| self.try_create(collection, object).messages, "");
    }

    /// Up to the delete, with neither a refusal nor a warning. It gives the object's path.
    fn bring_to_life(&self, LifeCycle { collection, object, late_fill, edit }: &LifeCycle) -> String {
        self.await_judged(collection, object);
        let name = object["metadata"]["name"].as_str().unwrap();
        let path = format!("{collection}/{name}");
        let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
        let ready = json!({"type": "Ready", "status": "True", "reason": "Available", "lastTransitionTime": "2030-01-01T00:00:09Z"});
        assert_eq!(self.create(collection, object).success().unwrap().messages, "");
        for (user, subresource, patch) in [
            (PROVIDER, "", json!({"metadata": {"finalizers": ["finalizer.managedresource.crossplane.io"]}})),
            (PROVIDER, "", annotated(EXTERNAL_NAME, name)),
            (PROVIDER, "", annotated("crossplane.io/external-create-pending", "2030-01-01T00:00:00Z")),
            // The cloud chooses the final name.
            (PROVIDER, "", annotated(EXTERNAL_NAME, &format!("{name}4711"))),
            (PROVIDER, "", json!({"spec": {"forProvider": late_fill}})),
            (PROVIDER, "/status", json!({"status": {"atProvider": {"id": "4711"}, "conditions": [ready]}})),
            (None, "", json!({"spec": {"forProvider": edit}})),
        ] {
            let outcome = self.request_as(user, "PATCH", &format!("{path}{subresource}"), Some(&patch));
            // The API server has a warning of its own about the name of Crossplane's finalizer.
            let is_quiet = outcome.messages.lines().all(|line| line.contains("domain-qualified finalizer"));
            assert!(outcome.code == 200 && is_quiet, "{patch}: {outcome:?}");
        }
        path
    }

    fn bring_to_an_end(&self, path: &str) {
        self.delete(path).warned("/delete-destroys]");
        let finalized = json!({"metadata": {"finalizers": []}});
        assert_eq!(self.request_as(PROVIDER, "PATCH", path, Some(&finalized)).success().unwrap().messages, "");
        assert_eq!(self.request("GET", path, None).code, 404);
    }
}

fn managed(api_version: &str, kind: &str, name: &str, wanted: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": {"forProvider": wanted}})
}

fn with_secret(mut object: Value, name: &str) -> Value {
    object["spec"]["writeConnectionSecretToRef"] = json!({"name": name, "namespace": "default"});
    object
}

#[test]
fn a_provider_goes_through_its_whole_life_cycle_with_no_refusal() {
    let cluster = Cluster::start();
    let release = Release::install(&cluster, "{packs: [crossplane, capi], audit: {enabled: true}}");
    let [pod] = release.start(&cluster);

    cluster.install_provider(&[builtin_crds(), vec![config_crd("grafana.crossplane.io", "ProviderConfig")]].concat());
    let shop = with_secret(stack("shop", "shop"), "shop");
    eventually_equal(|| cluster.try_create(STACKS, &shop).messages.contains("[mr/ref-missing]"), true);
    cluster.apply("{apiVersion: grafana.crossplane.io/v1, kind: ProviderConfig, metadata: {name: default}}").ok();
    let shop = cluster.bring_to_life(&LifeCycle {
        collection: STACKS,
        object: shop,
        late_fill: json!({"regionSlug": "eu", "url": "https://shop.grafana.net"}),
        edit: json!({"description": "For the web shop"}),
    });

    let gcp = published_crds("gcp.");
    if gcp.is_empty() {
        eprintln!("../shared/packs does not lie beside the checkout, so only the Stack was played");
    } else {
        play_gcp(&cluster, gcp);
    }

    let job = cluster.get("/apis/batch/v1/namespaces/crdgate/cronjobs/crdgate-audit");
    let job = &job["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    assert!(job["containers"][0]["args"].as_array().unwrap().contains(&"--pack=crossplane".into()));
    run(&mut cluster.command_of(job, Ipv4Addr::LOCALHOST), "").ok();
    let is_unready = |line: &str| line.starts_with("crdgate_policy_ready{") && line.ends_with(" 0");
    eventually_equal(|| pod.metrics().lines().find(|line| is_unready(line)).map(String::from), None);
    cluster.bring_to_an_end(&shop);

    // In an outage the provider can still record what it has made, and a user can change nothing.
    cluster.create(STACKS, &stack("blog", "blog")).ok();
    drop(pod);
    let (blog, filled) = (format!("{STACKS}/blog"), json!({"spec": {"forProvider": {"regionSlug": "eu"}}}));
    assert!(is_blocked(cluster.patch(&blog, filled.clone())));
    cluster.request_as(PROVIDER, "PATCH", &blog, Some(&filled)).ok();
}

/// A second provider arrives while crdgate runs, and leaves again.
fn play_gcp(cluster: &Cluster, mut crds: Vec<Value>) {
    crds.push(config_crd("gcp.m.upbound.io", "ClusterProviderConfig"));
    cluster.install_provider(&crds);
    let spec = "spec: {projectID: shop, credentials: {source: InjectedIdentity}}";
    cluster
        .apply(format!(
            "{{apiVersion: gcp.upbound.io/v1beta1, kind: ProviderConfig, metadata: {{name: default}}, {spec}}}"
        ))
        .ok();
    cluster.apply("{apiVersion: gcp.m.upbound.io/v1, kind: ClusterProviderConfig, metadata: {name: default}}").ok();

    let wanted = json!({"region": "europe-west4", "ipCidrRange": "10.0.0.0/24", "networkRef": {"name": "main"}});
    let subnetwork = managed("compute.gcp.upbound.io/v1beta2", "Subnetwork", "nodes", wanted);
    let network = managed("compute.gcp.upbound.io/v1beta1", "Network", "main", json!({}));
    eventually_equal(|| cluster.try_create(SUBNETWORKS, &subnetwork).messages.contains("there is no Network"), true);
    cluster.comes_to_deny(NETWORKS, &with_secret(network.clone(), "shop"), "[mr/secret-collision]");

    let paths = [
        LifeCycle {
            collection: NETWORKS,
            object: with_secret(network, "main"),
            late_fill: json!({"project": "shop", "routingMode": "REGIONAL"}),
            edit: json!({"mtu": 1500}),
        },
        LifeCycle {
            collection: SUBNETWORKS,
            object: subnetwork,
            late_fill: json!({"network": "main4711", "project": "shop", "stackType": "IPV4_ONLY"}),
            edit: json!({"privateIpGoogleAccess": true}),
        },
        LifeCycle {
            collection: BUCKETS,
            object: managed("storage.gcp.m.upbound.io/v1beta1", "Bucket", "pictures", json!({"location": "EU"})),
            late_fill: json!({"project": "shop", "storageClass": "STANDARD"}),
            edit: json!({"labels": {"team": "shop"}}),
        },
    ]
    .map(|life| cluster.bring_to_life(&life));
    let moved = json!({"spec": {"forProvider": {"region": "us-east1"}}});
    cluster.patch(&format!("{}?dryRun=All", paths[1]), moved).warned("[mr/identifier-change]");
    paths.iter().rev().for_each(|path| cluster.bring_to_an_end(path));

    crds.iter()
        .for_each(|crd| drop(cluster.delete(&format!("{CRDS}/{}", crd["metadata"]["name"].as_str().unwrap())).ok()));
    eventually_equal(|| cluster.get(VALIDATING).to_string().contains("upbound.io\""), false);
    eventually_equal(|| cluster.watches("upbound.io\""), 0);
}
