//! The TLS settings, and the files that they come from.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use arc_swap::ArcSwap;
use jiff::Timestamp;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};

use crate::replica::State;
use crate::replica::certificate::{self, CertificateFacts, Pair};
use crate::replica::metrics::Reload;

pub struct PairFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// The settings for new connections.
pub type TlsSettings = Arc<ArcSwap<ServerConfig>>;

/// Keeps the certificate and the client CA in step with their files.
pub struct TlsFiles {
    state: Arc<State>,
    settings: TlsSettings,
    pair: Option<FollowedFiles<2>>,
    client_ca: Option<FollowedFiles<1>>,
}

impl TlsFiles {
    /// Without `pair`, the cluster's tasks supply the certificate.
    pub fn load(state: Arc<State>, pair: Option<PairFiles>, client_ca: Option<PathBuf>) -> anyhow::Result<TlsFiles> {
        let mut files = TlsFiles {
            settings: Arc::new(ArcSwap::from_pointee(server_config(&state, None)?)),
            state,
            pair: pair.map(|files| FollowedFiles { paths: [files.certificate, files.key], seen: None }),
            client_ca: client_ca.map(|path| FollowedFiles { paths: [path], seen: None }),
        };
        files.load_pair(Timestamp::MIN).transpose()?;
        files.load_client_ca().transpose()?;
        Ok(files)
    }

    pub fn settings(&self) -> TlsSettings {
        self.settings.clone()
    }

    pub fn has_client_ca(&self) -> bool {
        self.client_ca.is_some()
    }

    /// Takes up the files that have changed. What is broken is reported once, and the last good one stays.
    pub fn reload(&mut self) {
        for (what, outcome) in [("certificate", self.load_pair(Timestamp::now())), ("client CA", self.load_client_ca())]
        {
            match outcome {
                None => {}
                Some(Ok(())) => tracing::info!("reloaded the {what}"),
                Some(Err(error)) => {
                    self.state.metrics.reload_failed(Reload::Certificate);
                    tracing::error!(error = format!("{error:#}"), "keeping the last good {what}");
                }
            }
        }
    }

    /// Refuses a certificate that ended before `needed_at`.
    fn load_pair(&mut self, needed_at: Timestamp) -> Option<anyhow::Result<()>> {
        self.pair.as_mut()?.on_change(|[certificate, key]| {
            let expiry = CertificateFacts::of(&certificate)?.validity.end;
            anyhow::ensure!(needed_at < expiry, "the certificate expired at {expiry}");
            if expiry < Timestamp::now() {
                tracing::warn!(%expiry, "the certificate has expired");
            }
            self.state.serve_certificate(&Pair { certificate, key })
        })
    }

    fn load_client_ca(&mut self) -> Option<anyhow::Result<()>> {
        self.client_ca.as_mut()?.on_change(|[bundle]| {
            self.settings.store(Arc::new(server_config(&self.state, Some(&bundle))?));
            Ok(())
        })
    }
}

/// Files whose contents are compared, so that a change is noticed however it was made, even by kubelet's symlinks.
struct FollowedFiles<const N: usize> {
    paths: [PathBuf; N],
    seen: Option<[Result<String, String>; N]>,
}

impl<const N: usize> FollowedFiles<N> {
    fn on_change(&mut self, apply: impl FnOnce([String; N]) -> anyhow::Result<()>) -> Option<anyhow::Result<()>> {
        let texts = self.paths.each_ref().map(|path| read(path));
        if self.seen.as_ref() == Some(&texts) {
            return None;
        }
        self.seen = Some(texts.clone());
        if let Some(error) = texts.iter().find_map(|text| text.as_ref().err()) {
            return Some(Err(anyhow::anyhow!("{error}")));
        }
        let names = self.paths.each_ref().map(|path| path.display().to_string()).join(" and ");
        Some(apply(texts.map(Result::unwrap_or_default)).with_context(|| format!("cannot use {names}")))
    }
}

fn read(path: &Path) -> Result<String, String> {
    match fs::read(path) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}

fn server_config(state: &State, client_ca: Option<&str>) -> anyhow::Result<ServerConfig> {
    let provider = Arc::new(certificate::provider());
    let verifier = match client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(bundle) => {
            let mut roots = RootCertStore::empty();
            certificate::chain(bundle)?.into_iter().try_for_each(|root| roots.add(root))?;
            // Probes have no certificate, so it is the review routes that demand one.
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                .allow_unauthenticated()
                .build()?
        }
    };
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(state.certificate.clone());
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}
