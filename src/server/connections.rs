//! Limits the number of open connections, and closes them at shutdown.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::timeout;

/// Above the 1,800 requests that three API servers have in flight at their default limits.
const CONNECTION_LIMIT: u32 = 2048;
/// How long to wait for a connection to close before asking again.
const EVICTION_RETRY: Duration = Duration::from_millis(20);
/// At shutdown, a client that has only just connected gets this long to send its request.
const LAST_CALL: Duration = Duration::from_secs(1);

/// The connections of all listeners, which share the process's file descriptors.
pub struct Connections {
    slots: Arc<Semaphore>,
    /// A connection waits on this whenever it waits for its client. Tokio wakes waiters in order, so one
    /// notification evicts the connection whose client has been silent the longest.
    eviction: Notify,
    /// Tokio passes an unused notification on to the next waiter. This flag voids it once any connection has closed.
    needs_room: AtomicBool,
    slot_freed: Notify,
    is_draining: watch::Sender<bool>,
    gauge: Gauge,
}

/// The right to keep one connection open.
pub struct ConnectionSlot {
    connections: Arc<Connections>,
    permit: Option<OwnedSemaphorePermit>,
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        self.connections.gauge.dec();
        self.permit = None;
        self.connections.needs_room.store(false, Ordering::SeqCst);
        self.connections.slot_freed.notify_waiters();
    }
}

impl Connections {
    pub fn new(gauge: Gauge) -> Arc<Connections> {
        Arc::new(Connections {
            slots: Arc::new(Semaphore::new(CONNECTION_LIMIT as usize)),
            eviction: Notify::new(),
            needs_room: AtomicBool::new(false),
            slot_freed: Notify::new(),
            is_draining: watch::Sender::new(false),
            gauge,
        })
    }

    pub fn free_slot(self: &Arc<Self>) -> Option<ConnectionSlot> {
        let permit = self.slots.clone().try_acquire_owned().ok()?;
        self.gauge.inc();
        Some(ConnectionSlot { connections: self.clone(), permit: Some(permit) })
    }

    /// Asks one connection to close, and waits briefly for it to do so.
    pub async fn evict_one(&self) {
        let slot_freed = self.slot_freed.notified();
        self.needs_room.store(true, Ordering::SeqCst);
        self.eviction.notify_one();
        let _ = timeout(EVICTION_RETRY, slot_freed).await;
    }

    /// Ends when the calling connection must close to make room for a new one.
    pub async fn evicted(&self) {
        loop {
            self.eviction.notified().await;
            if self.needs_room.swap(false, Ordering::SeqCst) {
                return;
            }
        }
    }

    /// Turns true when connections must finish their request and close. [`Self::drain`] waits until it is dropped.
    pub fn drain_signal(&self) -> watch::Receiver<bool> {
        self.is_draining.subscribe()
    }

    /// Closes the idle connections, and waits for the others to answer their request.
    pub async fn drain(&self) {
        let all_closed = self.slots.acquire_many(CONNECTION_LIMIT);
        let _ = timeout(LAST_CALL, all_closed).await;
        self.is_draining.send_replace(true);
        self.is_draining.closed().await;
    }
}
