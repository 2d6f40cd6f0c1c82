//! The server's own certificate, given ones, and those of clients.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};

use crate::common::{Client, Server, eventually, trusting};
use crate::fixtures::*;

#[test]
fn the_certificate_that_it_makes_is_private_good_for_localhost_and_reused() {
    let first = Server::start(&[]);
    assert_eq!(fs::metadata(first.path("certs/tls.key")).unwrap().permissions().mode() & 0o777, 0o600);
    let second = Server::start(&["--cert-dir", first.path("certs").to_str().unwrap()]);
    assert!(!second.log().contains("made a certificate"));

    let mut socket = std::net::TcpStream::connect(second.address).unwrap();
    let mut session = rustls::ClientConnection::new(first.trust(), "localhost".try_into().unwrap()).unwrap();
    session.complete_io(&mut socket).unwrap();
}

fn trust(authorities: &[&Authority]) -> Arc<ClientConfig> {
    let mut settings =
        trusting(&authorities.iter().map(|authority| authority.pem()).collect::<String>()).with_no_client_auth();
    settings.resumption = rustls::client::Resumption::disabled();
    Arc::new(settings)
}

#[test]
fn given_files_are_swapped_under_load_and_a_broken_pair_keeps_the_last_good_one() {
    let (old, new) = (Authority::new("old"), Authority::new("new"));
    let (certificate, key) = old.issue(2100);
    let server =
        Server::with_files(&[("a.crt", &certificate), ("a.key", &key)], &["--tls-cert", "a.crt", "--tls-key", "a.key"]);
    assert!(!server.path("certs").exists());
    let traffic = Traffic::start(server.address, &trust(&[&old, &new]));
    let metrics =
        |authority| Some(Client::connect(server.address, trust(&[authority])).ok()?.get("/metrics").unwrap().body);

    for ((certificate, key), why) in [
        ((new.issue(2100).0, key), "the key does not belong to the certificate"),
        (new.issue(2001), "the certificate expired at 2001"),
        (Default::default(), "no PEM certificate"),
    ] {
        server.write("a.crt", &certificate);
        server.write("a.key", &key);
        server.await_log(why);
        let page = metrics(&old).unwrap();
        assert!(page.contains("crdgate_certificate_expiry_timestamp_seconds 4102444800\n"), "{page}");
        assert!(!page.contains("crdgate_reload_failures_total{source=\"certificate\"} 0\n"));
    }

    let (certificate, key) = new.issue(9999);
    server.write("a.crt", &format!("\u{feff}{}", certificate.replace('\n', "\r\n")));
    server.write("a.key", &key);
    eventually("the new certificate is served", || metrics(&new));
    traffic.stop();
}

#[test]
fn a_client_ca_is_demanded_for_reviews_but_not_for_probes_and_is_reloaded() {
    let (ours, other) = (Authority::new("ours"), Authority::new("other"));
    let server = Server::with_files(&[("clients.crt", &ours.pem())], &["--client-ca", "clients.crt"]);
    let body = create(&stack("shop")).to_string();
    let status_as = |authority: &Authority| {
        let (certificate, key) = authority.issue(2100);
        let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
        let settings = trusting(&fs::read_to_string(server.path("certs/ca.crt")).unwrap());
        let settings = settings.with_client_auth_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap());
        let mut client = Client::connect(server.address, Arc::new(settings.unwrap())).ok()?;
        Some(client.post("/validate", &body).ok()?.status)
    };
    assert_eq!((status_as(&ours), status_as(&other)), (Some(200), None));
    for route in ["/mutate", "/validate"] {
        assert_eq!(server.client().post(route, &body).unwrap().status, 403);
    }
    for probe in ["/healthz", "/readyz", "/metrics"] {
        assert_eq!(server.client().get(probe).unwrap().status, 200);
    }

    server.write("clients.crt", &other.pem());
    server.await_log("reloaded the client CA");
    assert_eq!((status_as(&ours), status_as(&other)), (None, Some(200)));
}
