//! The threads of a run.

use rayon::ThreadPoolBuilder;

/// Runs a job with a thread for each core. Where the system allows no more threads, the job has only this one.
pub fn with_threads<T: Send>(job: impl FnOnce() -> anyhow::Result<T> + Send) -> anyhow::Result<T> {
    let alone = |_| ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
    ThreadPoolBuilder::new().build().or_else(alone)?.install(job)
}
