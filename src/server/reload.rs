//! Follows the files that the server was started with.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::tls::TlsFiles;
use crate::load::{Config, Reloader};
use crate::replica::State;
use crate::replica::metrics::Reload;

const INTERVAL: Duration = Duration::from_secs(1);

/// Polls on a thread of its own, as reading and compiling block. `apply` puts a new set in force.
pub fn follow(
    state: Arc<State>,
    mut tls: TlsFiles,
    mut reloader: Reloader,
    apply: impl Fn(Config) + Send + 'static,
) -> std::io::Result<()> {
    let follow = move || {
        let mut expired = HashSet::new();
        loop {
            expired = report_expired_overrides(&state, &expired);
            std::thread::sleep(INTERVAL);
            tls.reload();
            let poll = catch_unwind(AssertUnwindSafe(|| {
                reloader.poll().map(|config| {
                    config.map(|config| {
                        report_warnings(&config);
                        apply(config);
                    })
                })
            }));
            match poll.unwrap_or_else(|_| Some(Err(anyhow::anyhow!("loading them panicked")))) {
                None => {}
                Some(Ok(())) => tracing::info!("reloaded the schemas and policies"),
                Some(Err(error)) => {
                    state.metrics.reload_failed(Reload::Files);
                    tracing::error!(error = format!("{error:#}"), "keeping the last good schemas and policies");
                }
            }
        }
    };
    std::thread::Builder::new().name("reload".into()).stack_size(crate::replica::STACK_SIZE).spawn(follow).map(drop)
}

pub fn report_warnings(config: &Config) {
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
}

/// Logs each override once when it runs out, and returns those that have.
fn report_expired_overrides(state: &State, known: &HashSet<String>) -> HashSet<String> {
    let expired: HashSet<_> = state.engine.load().expired_overrides(Timestamp::now()).into_iter().collect();
    expired.difference(known).for_each(|notice| tracing::warn!("{notice}"));
    expired
}
