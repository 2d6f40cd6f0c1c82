//! What deploy/ installs.

use super::*;
use crate::harness::{Release, helm, repository, run};

fn template(values: &str) -> Outcome {
    let mut command = helm();
    command.args(["template", "crdgate", "--namespace=crdgate", "-f", "-"]).arg(repository("deploy/chart"));
    run(&mut command, values)
}

fn find(manifest: &str, kind: &str, name: &str) -> Option<Value> {
    let objects: Vec<Value> = serde_saphyr::from_multiple(manifest).unwrap();
    objects.into_iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name)
}

#[test]
fn the_plain_manifest_is_the_chart_with_its_defaults() {
    let mut script = std::process::Command::new(repository("scripts/manifest.sh"));
    let generated = run(script.env("HELM", helm().get_program()).env("KUBECONFIG", "/dev/null"), "").ok();
    let committed = std::fs::read_to_string(repository("deploy/crdgate.yaml")).unwrap();
    let [generated, committed] =
        [generated, committed].map(|text| serde_saphyr::from_multiple::<Value>(&text).unwrap());
    assert!(generated == committed, "run scripts/manifest.sh > deploy/crdgate.yaml");
    let app_version = &yaml(&std::fs::read_to_string(repository("deploy/chart/Chart.yaml")).unwrap())["appVersion"];
    assert_eq!(app_version, env!("CARGO_PKG_VERSION"));
}

#[test]
fn wrong_values_are_refused_by_name() {
    for (values, words) in [
        ("replicas: 3", "replicas"),
        ("failurePolicy: ignore", "failurePolicy"),
        ("providerServiceAccounts: [\"a/b')||true\"]", "providerServiceAccounts"),
        ("rbac: {read: [{apiGroups: ['*.gcp.upbound.io'], resources: ['*']}]}", "rbac.clusterRoles"),
        ("rbac: {read: [{apiGroups: [a], resources: [b], verbs: [delete]}]}", "verbs"),
        ("exemptNamespaces: ['team-*']", "exemptNamespaces"),
        ("networkPolicy: {enabled: true}", "networkPolicy.from"),
        ("hostNetwork: true", "kubelet's 10250"),
        ("tls: {secretName: mine}", "tls.caBundle"),
        ("{tls: {secretName: mine}, certManager: {enabled: true}}", "not both"),
    ] {
        let outcome = template(values);
        assert!(outcome.code == 1 && outcome.messages.contains(words), "{values}: {outcome:?}");
    }
}

#[test]
fn on_the_host_network_a_rollout_needs_no_spare_node_unless_there_is_one_replica() {
    for (replicas, unavailable, surge) in [(2, 1, 0), (1, 0, 1)] {
        let manifest = template(&format!("{{hostNetwork: true, port: 9443, replicaCount: {replicas}}}")).ok();
        let strategy = &find(&manifest, "Deployment", "crdgate").unwrap()["spec"]["strategy"];
        assert_eq!(strategy["rollingUpdate"], json!({"maxUnavailable": unavailable, "maxSurge": surge}));
    }
}

#[test]
fn the_network_policy_opens_the_review_port_only_to_the_given_peers() {
    assert!(find(&template("").ok(), "NetworkPolicy", "crdgate").is_none());
    let manifest =
        template("{port: 9443, networkPolicy: {enabled: true, from: [{ipBlock: {cidr: 10.0.0.0/28}}]}}").ok();
    let spec = &find(&manifest, "NetworkPolicy", "crdgate").unwrap()["spec"];
    assert_eq!(spec["podSelector"], find(&manifest, "Deployment", "crdgate").unwrap()["spec"]["selector"]);
    assert_eq!(
        spec["ingress"],
        yaml("[{ports: [{port: 9443}], from: [{ipBlock: {cidr: 10.0.0.0/28}}]}, {ports: [{port: 8080}]}]")
    );
}

#[test]
fn the_chart_leaves_aks_and_openshift_nothing_to_edit_or_refuse() {
    let manifest = template("audit: {enabled: true}").ok();
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let annotations = &find(&manifest, kind, "crdgate").unwrap()["metadata"]["annotations"];
        assert_eq!(annotations["admissions.enforcer/disabled"], "true");
    }
    assert!(!manifest.contains("runAsUser"));
    // The kubelet can check `runAsNonRoot` only against a number.
    assert!(std::fs::read_to_string(repository("Dockerfile")).unwrap().contains("\nUSER 65532:65532\n"));
}

#[test]
fn the_values_that_name_namespaces_accounts_and_roles_take_effect() {
    let cluster = cluster_with_vendor_crds();
    cluster.install_crd(&dial_crd());
    let reader =
        "{metadata: {name: dial-view}, rules: [{apiGroups: [example.com], resources: [dials], verbs: [list]}]}";
    cluster.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", &yaml(reader)).ok();
    let values = "
exemptNamespaces: [sandbox]
restoreUsers: [velero/velero]
providerServiceAccounts: [clouds/grafana]
rbac: {clusterRoles: [dial-view]}";
    let [_pod] = Release::install(&cluster, values).start(&cluster);
    cluster.put_in_force(&dial_policy("dials", "id: never, rule: 'false', operations: [CREATE, DELETE]"));
    cluster.comes_to_deny(DIALS, &dial("a", json!({})), "[dials/never]");

    cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": "sandbox"}})).ok();
    cluster.create("/apis/example.com/v1/namespaces/sandbox/dials", &dial("a", json!({}))).ok();
    cluster.delete(&format!("{CRDS}/dials.example.com?dryRun=All")).ok();

    let velero = Some("system:serviceaccount:velero:velero");
    cluster.request_as(velero, "POST", DIALS, Some(&dial("a", json!({})))).warned("[dials/never]");

    let mut shop = stack("shop", "shop");
    shop["metadata"]["annotations"] = json!({"crossplane.io/external-name": "17"});
    cluster.create(STACKS, &shop).ok();
    let rule = "{id: none, field: spec.forProvider.description, rule: 'false'}";
    let stacks = format!("{{targets: [{{group: cloud.grafana.crossplane.io, kind: Stack}}], rules: [{rule}]}}");
    cluster.put_in_force(&policy("house", &stacks));
    let (path, fill) = (format!("{STACKS}/shop"), json!({"spec": {"forProvider": {"description": "a"}}}));
    cluster.patch(&path, fill.clone()).denied("[house/none]");
    cluster
        .request_as(Some("system:serviceaccount:clouds:grafana"), "PATCH", &path, Some(&fill))
        .warned("[house/none]");
    let labels = json!({"spec": {"forProvider": {"labels": {"a b": "v"}}}});
    cluster.patch(&path, labels.clone()).denied("[stack/labels-format]");
    cluster.request_as(Some("system:serviceaccount:clouds:grafana"), "PATCH", &path, Some(&labels)).ok();
}

#[test]
fn a_reinstall_elsewhere_keeps_the_policies_and_kubectl_still_finds_kyvernos() {
    let cluster = Cluster::start();
    let mut kyverno = dial_crd();
    kyverno["metadata"]["name"] = "policies.kyverno.io".into();
    kyverno["spec"]["group"] = "kyverno.io".into();
    kyverno["spec"]["names"] = json!({"plural": "policies", "singular": "policy", "kind": "Policy"});
    cluster.install_crd(&kyverno);
    cluster.apply(yaml("{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: theirs}}")).ok();
    cluster.helm_upgrade("");
    eventually("the CRD is served", || cluster.create(POLICIES, &dial_policy("ours", "id: a, rule: 'true'")).success());
    let names = |resource| cluster.kubectl(&["get", resource, "-o=name"]).output;
    eventually_equal(|| names("cgpol"), "policy.crdgate.dev/ours\n");
    assert_eq!(names("policy"), "policy.kyverno.io/theirs\n");
    assert_eq!([names("policy.crdgate.dev"), names("policies")], ["policy.crdgate.dev/ours\n"; 2]);

    cluster.helm(&["uninstall", "crdgate"]).ok();
    let chart = repository("deploy/chart");
    let elsewhere = ["upgrade", "--install", "gate", chart.to_str().unwrap(), "-n", "gate", "--create-namespace"];
    let notes = cluster.as_admin(helm(), &elsewhere, "").ok();
    let adoption = notes.lines().find_map(|line| line.strip_prefix("  kubectl annotate ")).unwrap();
    cluster.kubectl(&["annotate"].into_iter().chain(adoption.split(' ')).collect::<Vec<_>>()).ok();
    cluster.as_admin(helm(), &elsewhere, "").ok();
    let labels = &cluster.get(&format!("{CRDS}/policies.crdgate.dev"))["metadata"]["labels"];
    assert_eq!(labels["app.kubernetes.io/instance"], "gate");
    cluster.get(&format!("{POLICIES}/ours"));
}

#[test]
fn with_cert_manager_the_pods_mount_its_secret_and_may_read_none() {
    let manifest = template("certManager: {enabled: true}").ok();
    let certificate = &find(&manifest, "Certificate", "crdgate").unwrap()["spec"];
    assert_eq!(certificate["dnsNames"], json!(["crdgate.crdgate.svc"]));
    assert!(find(&manifest, "Issuer", certificate["issuerRef"]["name"].as_str().unwrap()).is_some());
    let pod = &find(&manifest, "Deployment", "crdgate").unwrap()["spec"]["template"]["spec"];
    assert_eq!(pod["volumes"][0]["secret"]["secretName"], certificate["secretName"]);
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let annotations = &find(&manifest, kind, "crdgate").unwrap()["metadata"]["annotations"];
        assert_eq!(annotations["cert-manager.io/inject-ca-from"], "crdgate/crdgate");
    }
    assert!(!manifest.contains("secrets"));
}

#[test]
fn the_plain_manifest_installs_restricted_pods_with_few_rights_and_uninstalls() {
    let cluster = cluster_with_vendor_crds();
    let applied = cluster.kubectl(&["apply", "-k", repository("deploy").to_str().unwrap()]).success().unwrap();
    assert_eq!(applied.messages, "");
    let pod = json!({"metadata": {"name": "a"}, "spec": cluster.pod_spec()});
    cluster.comes_to_admit("/api/v1/namespaces/crdgate/pods", &pod);
    let mut unrestricted = pod.clone();
    unrestricted["spec"]["securityContext"] = json!({});
    assert!(cluster.try_create("/api/v1/namespaces/crdgate/pods", &unrestricted).messages.contains("restricted"));

    let deployment = &cluster.get("/apis/apps/v1/namespaces/crdgate/deployments/crdgate")["spec"];
    assert_eq!(
        (&deployment["replicas"], &deployment["strategy"]["rollingUpdate"]["maxUnavailable"]),
        (&json!(2), &json!(0))
    );
    assert_eq!(pod["spec"]["containers"][0]["ports"][0]["containerPort"], 10250);
    let budget = cluster.get("/apis/policy/v1/namespaces/crdgate/poddisruptionbudgets/crdgate");
    let service = cluster.get("/api/v1/namespaces/crdgate/services/crdgate");
    let spread = &pod["spec"]["topologySpreadConstraints"][0]["labelSelector"];
    for selector in [&budget["spec"]["selector"]["matchLabels"], &service["spec"]["selector"], &spread["matchLabels"]] {
        assert_eq!(*selector, deployment["template"]["metadata"]["labels"]);
    }
    for (question, answer) in [
        ("patch secret/crdgate-ca", "yes"),
        ("get secret/other", "no"),
        ("create secrets", "no"),
        ("list secrets", "no"),
        ("patch validatingwebhookconfiguration/other", "no"),
        ("delete validatingwebhookconfiguration/crdgate", "no"),
        ("patch policies.crdgate.dev", "no"),
        ("update stacks", "no"),
        ("list pods", "no"),
    ] {
        let words = format!("auth can-i {question} -n crdgate --as system:serviceaccount:crdgate:crdgate");
        assert_eq!(cluster.kubectl(&words.split(' ').collect::<Vec<_>>()).output.trim(), answer, "{question}");
    }

    let [pod] = Release::installed(&cluster).start(&cluster);
    cluster.comes_to_deny(STACKS, &stack("a", "a-b"), "[stack/slug-format]");
    assert_eq!(pod.probe("livenessProbe"), Some(200));

    cluster.put_in_force(&dial_policy("mine", "id: a, field: spec.size, required: true"));
    eventually_equal(|| pod.metric("crdgate_policy_ready", &["mine"]), 1.0);

    // Each of our metrics that an alert reads exists. That of failures has no series until one happens.
    let manifest = template("{prometheusRule: {enabled: true}, serviceMonitor: {enabled: true}}").ok();
    let monitor = find(&manifest, "ServiceMonitor", "crdgate").unwrap();
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][1]["name"]);
    let alerts = find(&manifest, "PrometheusRule", "crdgate").unwrap()["spec"].to_string();
    let read: Vec<_> = regex::Regex::new(r"crdgate_\w+").unwrap().find_iter(&alerts).map(|it| it.as_str()).collect();
    assert!(read.len() >= 4);
    for metric in read.iter().filter(|metric| **metric != "crdgate_cluster_failures_total") {
        assert!(pod.metrics().contains(&format!("\n{metric}")), "{metric}");
    }
    assert_eq!(pod.metric("crdgate_reviews_total", &["Stack", "CREATE", "denied"]), 1.0);
    assert_eq!(pod.metric("crdgate_findings_total", &["stack/slug-format"]), 1.0);

    drop(pod);
    let plain = repository("deploy/crdgate.yaml");
    let selector = "app.kubernetes.io/component!=crd";
    cluster.kubectl(&["delete", "--wait=false", "-f", plain.to_str().unwrap(), "-l", selector]).ok();
    cluster.comes_to_admit(STACKS, &stack("a", "a-b"));
    cluster.get(&format!("{POLICIES}/mine"));
}
