//! Runs the reviews that are too large or too costly for the threads that serve connections.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::body;
use super::refusal::Refusal;

/// Threads, not cores: the kernel then shares the CPU, and one slow review delays no other by much.
const THREADS: usize = 8;
/// A parsed body takes many times its size, so those over this size take turns by weight.
const HEAVY: usize = 256 * 1024;
/// By then the API server has given up, at its default timeout.
const WAIT_LIMIT: Duration = Duration::from_secs(10);

pub struct Pool {
    threads: Arc<Semaphore>,
    heavy_bytes: Arc<Semaphore>,
}

impl Default for Pool {
    fn default() -> Pool {
        Pool { threads: Arc::new(Semaphore::new(THREADS)), heavy_bytes: Arc::new(Semaphore::new(body::SIZE_LIMIT)) }
    }
}

impl Pool {
    /// Runs `work`, which parses a body of `size` bytes and keeps none of it.
    pub async fn run<T: Send + 'static>(
        &self,
        size: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let weight = if size > HEAVY { size.min(body::SIZE_LIMIT) as u32 } else { 0 };
        let turn = async {
            let bytes = self.heavy_bytes.clone().acquire_many_owned(weight).await.ok()?;
            Some((bytes, self.threads.clone().acquire_owned().await.ok()?))
        };
        let turn = tokio::time::timeout(WAIT_LIMIT, turn).await.ok().flatten().ok_or(Refusal::Overloaded)?;
        // The turn goes with the work, which carries on even if the caller hangs up.
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        task.await.map_err(|_| Refusal::Failed)
    }
}
