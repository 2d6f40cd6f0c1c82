//! What the handlers read, and what reloads and the cluster change under them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use crdgate_core::engine::{Engine, Index, Review};
use crdgate_core::finding::Findings;
use futures_util::future::BoxFuture;

use super::certificate::{Facts, Pair, Served};
use super::metrics::Metrics;

/// Judges what the engine cannot without a cluster, such as a delete that takes other objects with it.
pub trait ClusterCheck: Send + Sync {
    /// Called for every review on /validate. None, at once, if this one is of no concern.
    fn check(&self, review: &Review) -> Option<BoxFuture<'static, Findings>>;
}

pub struct State {
    pub engine: ArcSwap<Engine>,
    pub index: Index,
    pub metrics: Metrics,
    pub cluster_check: OnceLock<Box<dyn ClusterCheck>>,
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
            cluster_check: OnceLock::new(),
            certificate: Arc::default(),
            holds: Arc::default(),
            stopping: AtomicBool::new(false),
        }
    }

    /// Gives new connections this certificate, or keeps the present one if the pair is broken.
    pub fn serve_certificate(&self, pair: &Pair) -> anyhow::Result<()> {
        let expiry = Facts::of(&pair.certificate)?.validity.end;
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
