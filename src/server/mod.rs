//! The admission webhook.

mod backlog;
mod body;
pub mod cert_dir;
pub mod certificate;
mod connections;
mod lifecycle;
mod listener;
mod log;
pub mod metrics;
mod pool;
mod refusal;
pub mod reload;
mod request;
mod response;
mod routes;
mod state;
mod tls;
mod webhook;

pub use lifecycle::Server;
pub use log::Log;
pub use state::{ClusterCheck, ReadinessHold, State};
pub use tls::{PairFiles, TlsFiles};
#[cfg(fuzzing)]
pub use {
    request::parse as parse_review,
    response::{Subject, encode as encode_answer},
};

/// The same as a main thread's, so that whatever `check` can judge, the server can. Unused pages cost nothing.
pub const STACK_SIZE: usize = 8 << 20;
/// Each thread costs memory, and four of them outrun any API server.
const WORKER_LIMIT: usize = 4;

/// Reads a flag's value as Go does.
pub fn duration_flag(text: &str) -> Result<std::time::Duration, &'static str> {
    let nanoseconds = crate::syntax::duration::parse_go(text).and_then(|nanoseconds| u64::try_from(nanoseconds).ok());
    nanoseconds.map(std::time::Duration::from_nanos).ok_or("write a duration such as 5s or 500ms")
}

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(WORKER_LIMIT);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .thread_stack_size(STACK_SIZE)
        .on_thread_park(backlog::thread_is_idle)
        .enable_all()
        .build()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Route {
    Mutate,
    Validate,
}

impl Route {
    fn as_str(self) -> &'static str {
        match self {
            Route::Mutate => "mutate",
            Route::Validate => "validate",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Allowed,
    Patched,
    Denied,
}

impl Verdict {
    fn as_str(self) -> &'static str {
        match self {
            Verdict::Allowed => "allowed",
            Verdict::Patched => "patched",
            Verdict::Denied => "denied",
        }
    }
}
