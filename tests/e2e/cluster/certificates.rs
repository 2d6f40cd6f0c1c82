//! The replicas' own CA, given certificates, and the API server's.

use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::*;
use crate::harness::{Release, https_client, tls_provider};

pub const SECRET: &str = "/api/v1/namespaces/crdgate/secrets/crdgate-ca";
const SERVICE_NAME: &str = "crdgate.crdgate.svc";

fn decoded(field: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(field.as_str().unwrap_or_default()).unwrap()).unwrap()
}

fn bundle(cluster: &Cluster) -> String {
    decoded(&cluster.get(VALIDATING)["webhooks"][0]["clientConfig"]["caBundle"])
}

/// The certificate that a new connection gets, if the bundle vouches for it.
fn handshake(address: std::net::SocketAddr, bundle: &str) -> std::io::Result<Vec<u8>> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
    let config = rustls::ClientConfig::builder_with_provider(tls_provider());
    let config =
        config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    let mut connection = rustls::ClientConnection::new(Arc::new(config), SERVICE_NAME.try_into().unwrap()).unwrap();
    connection.complete_io(&mut TcpStream::connect(address)?)?;
    Ok(connection.peer_certificates().unwrap()[0].to_vec())
}

/// Repeats `check` for as long as `action` takes.
pub fn throughout<T>(check: impl Fn() + Sync, action: impl FnOnce() -> T) -> T {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                check();
            }
        });
        let _stop = Stop(&is_over);
        action()
    })
}

fn authority(days_left: i64) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "test CA");
    params.not_after = time::OffsetDateTime::now_utc() + time::Duration::days(days_left);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key, in PEM.
fn issue(authority: &CertifiedIssuer<KeyPair>, name: &str) -> (String, String) {
    let key = KeyPair::generate().unwrap();
    (CertificateParams::new([name.into()]).unwrap().signed_by(&key, authority).unwrap().pem(), key.serialize_pem())
}

#[test]
fn neither_a_ca_renewal_nor_a_rollout_fails_a_write() {
    let cluster = cluster_with_vendor_crds();
    let release = Release::install(&cluster, "extraArgs: [--ca-overlap=3s, --shutdown-delay=3s]");
    let pods: [_; 3] = release.start(&cluster);
    assert_eq!(pods.iter().filter(|pod| pod.log().contains("made a CA")).count(), 1);
    cluster.create(STACKS, &stack("shop", "shop")).ok();
    let write = || {
        let description = fastrand::u64(..).to_string();
        cluster.patch(&format!("{STACKS}/shop"), json!({"spec": {"forProvider": {"description": description}}})).ok();
    };
    // The API server keeps its connections, so new ones are tried beside it.
    let addresses = pods.each_ref().map(Pod::https_address);
    let write_and_connect = || {
        write();
        for address in addresses {
            handshake(address, &bundle(&cluster)).unwrap();
        }
    };
    let renews = |trigger: &dyn Fn() -> Outcome| {
        let old = bundle(&cluster);
        trigger().ok();
        eventually_equal(|| bundle(&cluster).matches("BEGIN CERTIFICATE").count(), 2);
        eventually_equal(|| bundle(&cluster).contains(&old), false);
        assert!(addresses.iter().all(|address| handshake(*address, &old).is_err()));
        let secret = cluster.get(SECRET);
        assert_eq!(secret["data"].as_object().unwrap().keys().collect::<Vec<_>>(), ["ca.crt", "ca.key"]);
        assert_eq!(decoded(&secret["data"]["ca.crt"]), bundle(&cluster));
    };
    throughout(write_and_connect, || {
        renews(&|| cluster.kubectl(&["-n", "crdgate", "annotate", "secret", "crdgate-ca", "crdgate.dev/renew=now"]));
        renews(&|| cluster.delete(SECRET));
    });
    let days_left = (pods[0].metric("crdgate_certificate_expiry_timestamp_seconds", &[])
        - jiff::Timestamp::now().as_second() as f64)
        / 86_400.0;
    assert_eq!(days_left.round(), 365.0);

    let before = bundle(&cluster);
    let successor = throughout(write, || {
        let mut successor = release.launch(&cluster);
        successor.await_ready();
        pods.into_iter().for_each(Pod::terminate);
        successor
    });
    assert!(successor.metric("crdgate_reviews_total", &["UPDATE"]) > 0.0);
    assert_eq!(bundle(&cluster), before);

    // A CA in its last months renews itself unasked.
    drop(successor);
    let aged = authority(30);
    cluster.patch(SECRET, json!({"stringData": {"ca.crt": aged.pem(), "ca.key": aged.key().serialize_pem()}})).ok();
    let _pods: [_; 1] = release.start(&cluster);
    throughout(write, || eventually_equal(|| decoded(&cluster.get(SECRET)["data"]["previous.crt"]), aged.pem()));
}

#[test]
fn given_certificates_are_reloaded_clients_are_checked_and_findings_are_audited() {
    let (servers, clients) = (authority(1000), authority(1000));
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, contents: Value| {
        std::fs::write(folder.path().join(name), contents.to_string()).unwrap();
        folder.path().join(name).to_str().unwrap().to_owned()
    };
    let (certificate, key) = issue(&clients, "kube-apiserver");
    let user = json!({"client-certificate-data": BASE64_STANDARD.encode(certificate), "client-key-data": BASE64_STANDARD.encode(key)});
    let users = json!([{"name": format!("{SERVICE_NAME}:10250"), "user": user}]);
    let kubeconfig = file("webhooks", json!({"apiVersion": "v1", "kind": "Config", "users": users}));
    let api_version = "apiserver.config.k8s.io/v1";
    let plugins = ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"].map(|name| {
        let kind = "WebhookAdmissionConfiguration";
        json!({"name": name, "configuration": {"apiVersion": api_version, "kind": kind, "kubeConfigFile": kubeconfig}})
    });
    let admission = json!({"apiVersion": api_version, "kind": "AdmissionConfiguration", "plugins": plugins});
    let audited =
        json!([{"level": "Metadata", "verbs": ["create"], "resources": [{"group": "cloud.grafana.crossplane.io"}]}]);
    let cluster = Cluster::start_with(&[
        format!("--admission-control-config-file={}", file("admission", admission)),
        format!(
            "--audit-policy-file={}",
            file("audit", json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": audited}))
        ),
        "--audit-log-path=audit.log".into(),
    ]);
    builtin_crds().iter().for_each(|crd| cluster.install_crd(crd));

    let values = json!({"tls": {"secretName": "given", "caBundle": servers.pem(), "clientCAConfigMap": "clients"}});
    let release = Release::install(&cluster, &values.to_string());
    let client_ca = json!({"metadata": {"name": "clients"}, "data": {"ca.crt": clients.pem()}});
    cluster.create("/api/v1/namespaces/crdgate/configmaps", &client_ca).ok();
    let give = |(certificate, key): (String, String)| {
        let metadata = json!({"name": "given", "namespace": "crdgate"});
        let files = json!({"tls.crt": certificate, "tls.key": key});
        cluster.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": files})).ok();
        cluster.mount_volumes(&cluster.pod_spec());
    };
    give(issue(&servers, SERVICE_NAME));
    let [pod] = release.start(&cluster);
    let served = || handshake(pod.https_address(), &servers.pem()).unwrap();

    let first = served();
    give((issue(&servers, SERVICE_NAME).0, KeyPair::generate().unwrap().serialize_pem()));
    eventually_equal(|| pod.metric("crdgate_reload_failures_total", &["certificate"]) > 0.0, true);
    assert_eq!(served(), first);
    let key = KeyPair::generate().unwrap();
    let names = [SERVICE_NAME.to_owned(), pod.https_address().ip().to_string()];
    let renewed = CertificateParams::new(names).unwrap().signed_by(&key, &servers).unwrap();
    give((renewed.pem(), key.serialize_pem()));
    eventually_equal(served, renewed.der().to_vec());
    assert_eq!(bundle(&cluster), servers.pem());
    assert_eq!(cluster.request("GET", SECRET, None).code, 404);

    let stranger = https_client(servers.pem().as_bytes()).post(format!("https://{}/validate", pod.https_address()));
    assert_eq!(stranger.send_json(json!({})).unwrap().status(), 403);

    let mut object = stack("a", "a-b");
    object["spec"]["forProvider"]["url"] = "example.com".into();
    cluster.create(STACKS, &object).denied("[stack/slug-format]");
    for (key, rule) in [("denials", "stack/slug-format"), ("warnings", "stack/url-format")] {
        eventually("the audit log has it", || {
            let log = std::fs::read_to_string(cluster.path("audit.log")).unwrap();
            let event: Value = serde_json::from_str(log.lines().last().unwrap_or_default()).unwrap_or_default();
            let annotation = &event["annotations"][format!("validate.crdgate.dev/{key}")];
            annotation.as_str().filter(|text| text.contains(rule)).map(drop).ok_or(log.clone())
        });
    }
}

#[test]
fn a_ca_renewal_does_not_wait_for_a_configuration_that_is_gone() {
    let cluster = Cluster::start();
    let release = Release::install(&cluster, "extraArgs: [--ca-overlap=1s]");
    let [pod] = release.start(&cluster);
    let old = bundle(&cluster);
    cluster.delete(MUTATING).ok();
    cluster.patch(SECRET, json!({"metadata": {"annotations": {"crdgate.dev/renew": "now"}}})).ok();
    eventually_equal(|| bundle(&cluster).contains(&old), false);
    handshake(pod.https_address(), &bundle(&cluster)).unwrap();
}

#[test]
fn the_source_of_certificates_changes_only_behind_the_emergency_switch() {
    let cluster = cluster_with_vendor_crds();
    let release = Release::install(&cluster, "");
    let [mut pod] = release.start(&cluster);
    let servers = authority(1000);
    let (certificate, key) = issue(&servers, SERVICE_NAME);
    let secret = json!({"metadata": {"name": "given"}, "stringData": {"tls.crt": certificate, "tls.key": key}});
    cluster.create("/api/v1/namespaces/crdgate/secrets", &secret).ok();
    let given = json!({"tls": {"secretName": "given", "caBundle": servers.pem()}}).to_string();

    for values in [given.as_str(), "tls: {}"] {
        let before = cluster.pod_spec();
        for refused in [values, "certManager: {enabled: true}"] {
            let outcome = cluster.try_helm_upgrade(refused, &["--force-conflicts"]);
            assert!(outcome.code == 1 && outcome.messages.contains("emergency switch"), "{outcome:?}");
        }
        assert_eq!(cluster.pod_spec(), before);

        throw_emergency_switch(&cluster, "Ignore");
        cluster.delete("/apis/apps/v1/namespaces/crdgate/deployments/crdgate").ok();
        drop(pod);
        cluster.comes_to_admit(STACKS, &stack("a", "shop"));
        cluster.try_helm_upgrade(values, &["--force-conflicts"]).ok();
        [pod] = release.start(&cluster);
        throw_emergency_switch(&cluster, "Fail");
        assert_eq!(bundle(&cluster) == servers.pem(), values == given);
        cluster.comes_to_deny(STACKS, &stack("a", "a-b"), "[stack/slug-format]");
        cluster.comes_to_admit(STACKS, &stack("a", "shop"));
        cluster.helm_upgrade(values);
    }
}
