//! Keeps the number of connections bounded, and drops those that stall.
//!
//! Each connection notes its phase and when that began, and one sweep a second does the rest: no request sets a timer.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use prometheus_client::metrics::gauge::Gauge;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::JoinHandle;

/// Above the 1,800 requests that three API servers have in flight at their default limits.
const CONNECTION_LIMIT: usize = 2048;
/// The API server's default timeout for a whole call.
const STALL_LIMIT: Duration = Duration::from_secs(10);
/// Go's client keeps an idle connection for 90 s. Closing it sooner would race with its next request.
const IDLE_LIMIT: Duration = Duration::from_secs(120);
/// A client that has been quiet for less than this is taken to be in the middle of something.
const MOMENT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Handshake,
    /// Waiting for the first request.
    Unused,
    Headers,
    /// Entered anew with each piece of the body.
    Body,
    Judging,
    Answering,
    Idle,
    /// Answered for the last time, and waiting for the client to hang up.
    Closing,
}

impl Phase {
    const ALL: [Phase; 8] = {
        use Phase::*;
        [Handshake, Unused, Headers, Body, Judging, Answering, Idle, Closing]
    };

    fn limit(self) -> Duration {
        match self {
            Phase::Unused | Phase::Idle | Phase::Judging => IDLE_LIMIT,
            _ => STALL_LIMIT,
        }
    }

    /// Who has to make room first, the highest first; None for a connection that is waiting for the server.
    fn expendability(self, lasted: Duration) -> Option<(u8, Duration)> {
        let rank = match self {
            Phase::Judging => return None,
            Phase::Idle | Phase::Closing if lasted >= MOMENT => 2,
            _ if lasted >= MOMENT => 3,
            Phase::Handshake | Phase::Unused | Phase::Headers | Phase::Closing => 1,
            Phase::Body | Phase::Answering | Phase::Idle => 0,
        };
        Some((rank, lasted))
    }

    /// Whether an exit now could fail a request.
    fn is_busy(self, lasted: Duration) -> bool {
        match self {
            Phase::Headers | Phase::Body | Phase::Judging | Phase::Answering => true,
            Phase::Handshake | Phase::Unused | Phase::Idle | Phase::Closing => lasted < MOMENT,
        }
    }
}

/// What one connection is doing.
pub struct Activity {
    opened: Instant,
    /// Microseconds from `opened` to the start of the phase, and the phase in the lowest three bits.
    state: AtomicU64,
}

impl Activity {
    pub fn new() -> Activity {
        Activity { opened: Instant::now(), state: AtomicU64::new(Phase::Handshake as u64) }
    }

    pub fn enter(&self, phase: Phase) {
        self.state.store((self.opened.elapsed().as_micros() as u64) << 3 | phase as u64, Ordering::Relaxed);
    }

    fn phase(&self) -> Phase {
        Phase::ALL[(self.state.load(Ordering::Relaxed) & 7) as usize]
    }

    /// The phase, and how long it has lasted.
    fn at(&self, now: Instant) -> (Phase, Duration) {
        let state = self.state.load(Ordering::Relaxed);
        let began = self.opened + Duration::from_micros(state >> 3);
        (Phase::ALL[(state & 7) as usize], now.saturating_duration_since(began))
    }
}

/// What it is doing, and the task that does it.
type Connection = (Arc<Activity>, JoinHandle<()>);

/// The open connections of all listeners, which share the process's file descriptors.
pub struct Connections {
    open: Mutex<HashMap<u64, Connection>>,
    next_id: AtomicU64,
    gauge: Gauge,
}

/// Strikes a connection off when its task ends, in whatever way.
struct Registration(Arc<Connections>, u64);

impl Drop for Registration {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
        self.0.gauge.dec();
    }
}

impl Connections {
    pub fn new(gauge: Gauge) -> Arc<Connections> {
        Arc::new(Connections { open: Mutex::default(), next_id: AtomicU64::new(0), gauge })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<u64, Connection>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `serve` as a task that is ended if `activity` stalls.
    pub fn spawn(self: &Arc<Self>, activity: Arc<Activity>, serve: impl Future<Output = ()> + Send + 'static) {
        let (connections, id) = (self.clone(), self.next_id.fetch_add(1, Ordering::Relaxed));
        // Holding the lock keeps a quick task from striking itself off before it is listed.
        let mut open = self.lock();
        let task = tokio::spawn(async move {
            connections.gauge.inc();
            let _registration = Registration(connections, id);
            serve.await;
        });
        open.insert(id, (activity, task));
    }

    pub fn is_full(&self) -> bool {
        self.lock().len() >= CONNECTION_LIMIT
    }

    /// Closes the connection that will be missed least. False if all of them are waiting for a verdict.
    pub async fn make_room(&self) -> bool {
        let now = Instant::now();
        let victim = {
            let mut open = self.lock();
            let ranked = open.iter().filter_map(|(id, (activity, _))| {
                let (phase, lasted) = activity.at(now);
                Some((phase.expendability(lasted)?, *id))
            });
            ranked.max().and_then(|(_, id)| open.remove(&id))
        };
        let Some((_, task)) = victim else { return false };
        task.abort();
        // Its file descriptor is free only once the task has gone.
        let _ = task.await;
        true
    }

    pub async fn sweep_forever(self: Arc<Self>) {
        loop {
            tokio::time::sleep(MOMENT).await;
            self.drop_stalled(Instant::now());
        }
    }

    fn drop_stalled(&self, now: Instant) {
        let has_stalled = |_: &u64, (activity, _): &mut Connection| {
            let (phase, lasted) = activity.at(now);
            lasted > phase.limit()
        };
        let stalled: Vec<_> = self.lock().extract_if(has_stalled).collect();
        stalled.iter().for_each(|(_, (_, task))| task.abort());
    }

    /// Waits until no request is under way.
    pub async fn drained(&self) {
        let is_busy = |(activity, _): &Connection| {
            let (phase, lasted) = activity.at(Instant::now());
            phase.is_busy(lasted)
        };
        while self.lock().values().any(is_busy) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

/// A stream that notes the two changes of phase that only it can see: a request's first byte, and an answer's last.
pub struct Observed<'a, S> {
    pub stream: &'a mut S,
    pub activity: &'a Activity,
}

impl<S: AsyncRead + Unpin> AsyncRead for Observed<'_, S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut *self.stream).poll_read(cx, buffer))?;
        if matches!(self.activity.phase(), Phase::Unused | Phase::Idle) {
            self.activity.enter(Phase::Headers);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Observed<'_, S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut *self.stream).poll_flush(cx))?;
        if self.activity.phase() == Phase::Answering {
            self.activity.enter(Phase::Idle);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(phases: &[Phase]) -> Arc<Connections> {
        let connections = Connections::new(Gauge::default());
        for phase in phases {
            let activity = Arc::new(Activity::new());
            activity.enter(*phase);
            connections.spawn(activity, std::future::pending());
        }
        connections
    }

    fn phases(connections: &Connections) -> Vec<Phase> {
        let mut phases: Vec<_> = connections.lock().values().map(|(activity, _)| activity.phase()).collect();
        phases.sort_by_key(|phase| *phase as u8);
        phases
    }

    #[tokio::test]
    async fn a_stalled_connection_goes_soon_and_an_idle_one_outlives_the_clients_ninety_seconds() {
        let connections = open(&Phase::ALL);
        for seconds in [11, 95] {
            connections.drop_stalled(Instant::now() + Duration::from_secs(seconds));
            assert_eq!(phases(&connections), [Phase::Unused, Phase::Judging, Phase::Idle]);
        }
        connections.drop_stalled(Instant::now() + Duration::from_secs(121));
        assert_eq!(phases(&connections), []);
    }

    #[tokio::test]
    async fn room_is_made_at_the_cost_of_strangers_first_and_never_of_a_verdict() {
        let connections = open(&[Phase::Judging, Phase::Idle, Phase::Handshake]);
        assert!(connections.make_room().await);
        assert_eq!(phases(&connections), [Phase::Judging, Phase::Idle]);
        assert!(connections.make_room().await);
        assert!(!connections.make_room().await);
        assert_eq!(phases(&connections), [Phase::Judging]);
    }
}
