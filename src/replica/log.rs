//! Writes tracing's events to stderr, one line each, without ever making a review wait for the reader.

use std::cell::RefCell;
use std::fmt::{self, Write as _};
use std::io::{self, Write as _};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Context as _;
use crdgate_core::text;
use prometheus_client::metrics::counter::Counter;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};

/// Lines that do not fit are dropped and counted.
const BACKLOG_LIMIT: usize = 1 << 20;
/// Under load, one write carries the lines of this long.
const BATCH: Duration = Duration::from_millis(20);
/// How long an exit waits for a reader that has stalled.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

/// Lines that were lost. The log starts before the metrics do.
pub static DROPPED: LazyLock<Counter> = LazyLock::new(Counter::default);

/// The running log. Dropping it writes out what is left.
pub struct Log(Arc<Queue>);

#[derive(Default)]
struct Queue {
    backlog: Mutex<Backlog>,
    changed: Condvar,
    dropped: Counter,
}

#[derive(Default)]
struct Backlog {
    lines: String,
    is_being_written: bool,
}

impl Log {
    /// Logs at the levels that `RUST_LOG` names, or else from info up.
    pub fn start() -> anyhow::Result<Log> {
        let filter = match std::env::var("RUST_LOG") {
            Ok(levels) if !levels.is_empty() => levels.parse().context("RUST_LOG is not a list of levels")?,
            _ => Targets::new().with_default(Level::WARN).with_target("crdgate", Level::INFO),
        };
        let queue = Arc::new(Queue { dropped: DROPPED.clone(), ..Queue::default() });
        tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(filter).with(Lines(queue.clone())),
        )?;
        // The default hook would block on stderr, and a panic's message can quote an object.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(at = panic.location().map(tracing::field::display), "panicked: this is a bug in crdgate");
        }));
        let writer = queue.clone();
        std::thread::Builder::new().name("log".into()).spawn(move || writer.write_forever())?;
        Ok(Log(queue))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let is_busy = |backlog: &mut Backlog| backlog.is_being_written || !backlog.lines.is_empty();
        drop(self.0.changed.wait_timeout_while(self.0.lock(), EXIT_PATIENCE, is_busy));
    }
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, line: &str) {
        let mut backlog = self.lock();
        if backlog.lines.len() >= BACKLOG_LIMIT {
            self.dropped.inc();
            return;
        }
        if backlog.lines.is_empty() {
            self.changed.notify_all();
        }
        backlog.lines.push_str(line);
    }

    fn write_forever(&self) {
        let mut batch = String::new();
        loop {
            let waited = self.changed.wait_while(self.lock(), |backlog| backlog.lines.is_empty());
            let mut backlog = waited.unwrap_or_else(PoisonError::into_inner);
            std::mem::swap(&mut backlog.lines, &mut batch);
            backlog.is_being_written = true;
            drop(backlog);
            if io::stderr().write_all(batch.as_bytes()).is_err() {
                self.dropped.inc_by(batch.lines().count() as u64);
            }
            batch.clear();
            self.lock().is_being_written = false;
            self.changed.notify_all();
            std::thread::sleep(BATCH);
        }
    }
}

/// Formats as `TIME LEVEL message key=value`. It costs a fraction of tracing-subscriber's own formatter.
struct Lines(Arc<Queue>);

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        thread_local!(static SCRATCH: RefCell<String> = const { RefCell::new(String::new()) });
        let mut line = Line(SCRATCH.take());
        line.0.clear();
        let _ = write!(line.0, "{:.3} {}", jiff::Timestamp::now(), event.metadata().level().as_str());
        event.record(&mut line);
        line.0.push('\n');
        self.0.push(&line.0);
        SCRATCH.set(line.0);
    }
}

struct Line(String);

impl Line {
    fn key(&mut self, field: &Field) {
        self.0.push(' ');
        self.0.push_str(field.name());
        self.0.push('=');
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.key(field);
        push_value(&mut self.0, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.key(field);
        self.0.push_str(itoa::Buffer::new().format(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let value = compact_str::format_compact!("{value:?}");
        if field.name() == "message" {
            self.0.push(' ');
            self.0.push_str(&text::printable(&value));
        } else {
            self.record_str(field, &value);
        }
    }
}

/// Quotes whatever could pass for another field or another line.
fn push_value(line: &mut String, value: &str) {
    let is_plain = |byte: u8| byte.is_ascii_graphic() & (byte != b'"') & (byte != b'=') & (byte != b'\\');
    // Without an early exit, the compiler checks many bytes at a time.
    if value.bytes().fold(!value.is_empty(), |plain, byte| plain & is_plain(byte)) {
        line.push_str(value);
    } else {
        let _ = write!(line, "\"{}\"", text::printable(&value.replace('\\', "\\\\").replace('"', "\\\"")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_pass_for_another_field_or_line() {
        for (value, written) in [
            ("system:serviceaccount:a/b", "system:serviceaccount:a/b"),
            ("", r#""""#),
            ("x verdict=allowed", r#""x verdict=allowed""#),
            ("a\"\\\n\x1b[2J", r#""a\"\\\n\x1b[2J""#),
        ] {
            let mut line = String::new();
            push_value(&mut line, value);
            assert_eq!(line, written);
        }
    }

    #[test]
    fn lines_past_the_backlog_are_counted_instead_of_kept() {
        let queue = Queue::default();
        let line = "x".repeat(BACKLOG_LIMIT / 2);
        (0..5).for_each(|_| queue.push(&line));
        assert_eq!((queue.lock().lines.len(), queue.dropped.get()), (BACKLOG_LIMIT, 3));
    }
}
