//! Objects, policies and traffic that several files use.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ClientConfig;
use serde_json::{Value, json};

use crate::common::{Answer, Client, eventually, review};

pub const MIB: usize = 1 << 20;

pub fn stack(slug: &str) -> Value {
    json!({
        "apiVersion": "cloud.grafana.crossplane.io/v1alpha1", "kind": "Stack", "metadata": {"name": "shop"},
        "spec": {"managementPolicies": ["*"], "forProvider": {"name": "Shop", "slug": slug}},
    })
}

/// An object of a kind that has no schema.
pub fn widget(spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w", "namespace": "shop"}, "spec": spec})
}

/// The Policy `house`, with these rules for Widgets.
pub fn policy(rules: Value) -> String {
    let spec = json!({"targets": [{"group": "example.com", "kind": "Widget"}], "rules": rules});
    json!({"apiVersion": "crdgate.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "house"}, "spec": spec})
        .to_string()
}

pub fn create(object: &Value) -> Value {
    review(Some(object), None)
}

/// A valid update of a Stack, whose object and old object together have about this many bytes.
pub fn large_update(bytes: usize) -> Value {
    let mut object = stack("shop");
    object["spec"]["forProvider"]["description"] = "x".repeat(bytes / 2).into();
    review(Some(&object), Some(&object))
}

/// A CA that is not crdgate's own.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new(name: &str) -> Authority {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Authority(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate for 127.0.0.1 that ends as `year` begins, and its key.
    pub fn issue(&self, year: i32) -> (String, String) {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.not_after = rcgen::date_time_ymd(year, 1, 1);
        let key = KeyPair::generate().unwrap();
        (params.signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem())
    }
}

/// Clients that keep sending valid reviews, on old connections and new, and fail the test if one is not allowed.
pub struct Traffic {
    answered: Arc<AtomicUsize>,
    stopping: Arc<AtomicBool>,
    clients: Vec<JoinHandle<()>>,
}

impl Traffic {
    /// Each client ends when the server asks it to close, as if the Service had moved on.
    pub fn start(address: SocketAddr, trust: &Arc<ClientConfig>) -> Traffic {
        let (answered, stopping) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        let client = |reviews_a_connection: usize| {
            let (answered, stopping, trust) = (answered.clone(), stopping.clone(), trust.clone());
            let review = create(&stack("shop"));
            std::thread::spawn(move || {
                loop {
                    let mut client = Client::connect(address, trust.clone()).unwrap();
                    for _ in 0..reviews_a_connection {
                        let reply = client.post("/validate", review.to_string()).unwrap();
                        assert!(Answer::of(&review, &reply).allowed());
                        answered.fetch_add(1, Ordering::Relaxed);
                        if reply.asks_to_close() || stopping.load(Ordering::Relaxed) {
                            return;
                        }
                        // Leaves some of the machine to the other tests.
                        std::thread::sleep(Duration::from_millis(2));
                    }
                }
            })
        };
        let clients = [1, 10, usize::MAX].map(client).into();
        let traffic = Traffic { answered, stopping, clients };
        traffic.await_more();
        traffic
    }

    fn await_more(&self) {
        let goal = self.answered.load(Ordering::Relaxed) + 30;
        eventually("reviews are answered", || (self.answered.load(Ordering::Relaxed) >= goal).then_some(()));
    }

    pub fn stop(self) {
        self.await_more();
        self.stopping.store(true, Ordering::Relaxed);
        self.join();
    }

    pub fn join(self) {
        self.clients.into_iter().for_each(|client| client.join().expect("a review failed"));
    }
}
