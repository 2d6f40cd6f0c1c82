//! Whether the replica should be sent reviews. /readyz and the metric `crdgate_ready` both read it here.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use prometheus_client::encoding::{EncodeMetric, MetricEncoder};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::gauge::ConstGauge;

#[derive(Clone, Debug, Default)]
pub struct Readiness {
    holds: Arc<AtomicUsize>,
    stopping: Arc<AtomicBool>,
}

/// Keeps the replica unready until it is dropped.
#[must_use]
pub struct ReadinessHold(Arc<AtomicUsize>);

impl Drop for ReadinessHold {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Release);
    }
}

impl Readiness {
    pub fn hold(&self) -> ReadinessHold {
        self.holds.fetch_add(1, Ordering::Release);
        ReadinessHold(self.holds.clone())
    }

    pub fn is_ready(&self) -> bool {
        self.holds.load(Ordering::Acquire) == 0 && !self.is_stopping()
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}

impl EncodeMetric for Readiness {
    fn encode(&self, encoder: MetricEncoder) -> fmt::Result {
        ConstGauge::new(i64::from(self.is_ready())).encode(encoder)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Gauge
    }
}
