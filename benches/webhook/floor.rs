//! The least that a webhook on axum and rustls can do: find the uid, and allow. It logs and counts nothing.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};
use serde::Deserialize;

// The same as crdgate's, so that the allocator is no part of the difference.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize)]
struct Review<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: &'a str,
}

async fn allow(body: Bytes) -> impl axum::response::IntoResponse {
    let uid = serde_json::from_slice::<Review>(&body).unwrap().request.uid;
    let answer = format!(
        r#"{{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{{"uid":"{uid}","allowed":true}}}}"#
    );
    ([(CONTENT_TYPE, "application/json")], answer)
}

#[tokio::main]
pub async fn serve(address: &str) {
    let chain = vec![CertificateDer::from_pem_file("certs/tls.crt").unwrap()];
    let key = PrivateKeyDer::from_pem_file("certs/tls.key").unwrap();
    let settings = rustls::ServerConfig::builder_with_provider(crate::common::provider());
    let settings = settings.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let mut settings = settings.with_single_cert(chain, key).unwrap();
    settings.alpn_protocols = vec![b"http/1.1".to_vec()];
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(settings));
    let router = Router::new().route("/validate", post(allow)).route("/readyz", get(async || "ok")).with_state(());
    let listener = tokio::net::TcpListener::bind(address).await.unwrap();
    loop {
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).unwrap();
        let (handshake, service) = (tls.accept(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            let stream = TokioIo::new(handshake.await.ok()?);
            hyper::server::conn::http1::Builder::new().serve_connection(stream, service).await.ok()
        });
    }
}
