//! What the handlers read, and what reloads and the cluster change under them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use arc_swap::ArcSwap;
use crdgate_core::engine::{Engine, Index};

use super::certificate::{CertificateFacts, Pair, Served};
use super::checks::ClusterChecks;
use super::metrics::Metrics;

pub struct State {
    pub engine: ArcSwap<Engine>,
    pub index: Index,
    pub metrics: Metrics,
    pub cluster_checks: ClusterChecks,
    pub certificate: Arc<Served>,
    holds: Arc<AtomicUsize>,
    stopping: AtomicBool,
}

/// Keeps /readyz at 503 until it is dropped.
#[must_use]
pub struct ReadinessHold(Arc<AtomicUsize>);

impl Drop for ReadinessHold {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Release);
    }
}

impl State {
    pub fn new(engine: Arc<Engine>) -> State {
        State {
            engine: ArcSwap::new(engine),
            index: Index::default(),
            metrics: Metrics::default(),
            cluster_checks: ClusterChecks::default(),
            certificate: Arc::default(),
            holds: Arc::default(),
            stopping: AtomicBool::new(false),
        }
    }

    /// Gives new connections this certificate, or keeps the present one if the pair is broken.
    pub fn serve_certificate(&self, pair: &Pair) -> anyhow::Result<()> {
        let expiry = CertificateFacts::of(&pair.certificate)?.validity.end;
        self.certificate.set(pair)?;
        self.metrics.certificate_expires(expiry);
        Ok(())
    }

    pub fn hold_readiness(&self) -> ReadinessHold {
        self.holds.fetch_add(1, Ordering::Release);
        ReadinessHold(self.holds.clone())
    }

    pub fn is_ready(&self) -> bool {
        self.holds.load(Ordering::Acquire) == 0 && !self.is_stopping()
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    /// Whether a shutdown has begun.
    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}
