//! Runs the reviews that are too large or too costly for the threads that serve connections.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use crdgate_core::schema::Gvk;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refusal::Refusal;

/// For each lane. Threads, not cores: the kernel then shares the CPU, and a slow review delays no other by much.
const THREADS: usize = 4;
/// A body this large is judged alone. It can already hold as many values as the engine takes.
const SOLITARY: usize = 2 << 20;
/// A runaway rule belongs to a kind, which therefore must leave threads to the others.
const THREADS_A_KIND: usize = 2;
/// Callers name the kinds, so kinds share a fixed number of queues by their hash.
const KIND_QUEUES: usize = 256;
/// By then the API server has given up, at its default timeout.
const WAIT_LIMIT: Duration = Duration::from_secs(10);

/// Why a review is here. The two lanes do not wait for each other.
pub enum Lane {
    /// A body of this size. Parsed, it takes many times as much, so these take turns by weight.
    Large(usize),
    /// A small review whose rules need time.
    Costly(Gvk),
}

pub struct Pool {
    large_bytes: Arc<Semaphore>,
    costly_threads: Arc<Semaphore>,
    kinds: [Arc<Semaphore>; KIND_QUEUES],
}

impl Default for Pool {
    fn default() -> Pool {
        let room = |permits| Arc::new(Semaphore::new(permits));
        Pool {
            large_bytes: room(SOLITARY),
            costly_threads: room(THREADS),
            kinds: std::array::from_fn(|_| room(THREADS_A_KIND)),
        }
    }
}

impl Pool {
    /// Runs `work`, which parses a body and keeps none of it.
    pub async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let turn = tokio::time::timeout(WAIT_LIMIT, self.turn(lane)).await.ok().flatten().ok_or(Refusal::Overloaded)?;
        // The turn goes with the work, which carries on even if the caller hangs up.
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        task.await.map_err(|_| Refusal::Failed)
    }

    async fn turn(&self, lane: Lane) -> Option<Vec<OwnedSemaphorePermit>> {
        match lane {
            Lane::Large(size) => {
                let weight = size.clamp(SOLITARY / THREADS, SOLITARY) as u32;
                Some(vec![self.large_bytes.clone().acquire_many_owned(weight).await.ok()?])
            }
            Lane::Costly(kind) => {
                let queue = foldhash::quality::FixedState::default().hash_one(kind) as usize % KIND_QUEUES;
                let of_kind = self.kinds[queue].clone().acquire_owned().await.ok()?;
                Some(vec![of_kind, self.costly_threads.clone().acquire_owned().await.ok()?])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::poll;

    use super::*;
    use crate::server::body;

    fn costly(kind: &str) -> Lane {
        Lane::Costly(Gvk::new("", "v1", kind))
    }

    #[tokio::test]
    async fn large_bodies_take_turns_even_after_a_caller_has_hung_up() {
        let pool = Pool::default();
        let (release, released) = std::sync::mpsc::channel();
        assert!(poll!(Box::pin(pool.run(Lane::Large(body::SIZE_LIMIT), move || released.recv().is_ok()))).is_pending());
        let mut next = Box::pin(pool.turn(Lane::Large(1)));
        assert!(poll!(&mut next).is_pending());
        assert_eq!(pool.run(costly("Other"), || "passes").await, Ok("passes"));
        release.send(()).unwrap();
        assert!(next.await.is_some());
    }

    #[tokio::test]
    async fn the_costly_reviews_of_one_kind_hold_up_no_other_kind() {
        let pool = Pool::default();
        let mut runaways = [(); 2 * THREADS].map(|()| Box::pin(pool.turn(costly("Runaway"))));
        let mut turns = Vec::new();
        for runaway in &mut runaways {
            turns.push(poll!(runaway));
        }
        assert_eq!(turns.iter().filter(|turn| turn.is_ready()).count(), THREADS_A_KIND);
        assert!(poll!(Box::pin(pool.turn(costly("Other")))).is_ready());
    }
}
