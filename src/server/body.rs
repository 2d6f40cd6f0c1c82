//! Reads request bodies, with a bound on the bytes that all of them hold together.
//!
//! A body is charged for what has arrived, not for what was announced, so silence reserves nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body;

use super::connections::{Activity, Phase};
use super::refusal::Refusal;

const MIB: usize = 1 << 20;

/// An object and an old object of 3 MiB, the API server's own limit, with room for the rest.
pub const SIZE_LIMIT: usize = 8 * MIB;
/// The longest timeout that a webhook can be registered with.
pub const TIME_LIMIT: Duration = Duration::from_secs(30);
/// A body up to this size is never refused for lack of room: the limit on connections bounds those.
pub const SMALL: usize = 32 * 1024;

const BUDGET: usize = 64 * MIB;
/// Bodies over [`LARGE`] may fill only this much of the budget, so that they cannot crowd out the others.
const LARGE_BUDGET: usize = 48 * MIB;
const LARGE: usize = MIB;
/// When room is short, a body that has been arriving for this long gives up its share.
const PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE_CHECK: Duration = Duration::from_millis(250);

/// The bytes in flight.
#[derive(Clone, Default)]
pub struct Budget(Arc<AtomicUsize>);

/// A part of the [`Budget`], given back on drop.
pub struct Share {
    budget: Budget,
    bytes: usize,
}

impl Share {
    /// Grows to `bytes`, as part of something that will be `total` long.
    fn grow(&mut self, bytes: usize, total: usize) -> Result<(), Refusal> {
        let more = bytes.saturating_sub(self.bytes);
        let ceiling = if total > LARGE { LARGE_BUDGET } else { BUDGET };
        let take = |used: usize| Some(used + more).filter(|used| *used <= ceiling);
        self.budget.0.try_update(Ordering::Relaxed, Ordering::Relaxed, take).map_err(|_| Refusal::NoRoom)?;
        self.bytes += more;
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// Bytes that stay charged for as long as anything refers to them.
struct Charged(Vec<u8>, Share);

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Budget {
    fn share(&self) -> Share {
        Share { budget: self.clone(), bytes: 0 }
    }

    fn is_short(&self) -> bool {
        self.0.load(Ordering::Relaxed) + SIZE_LIMIT > LARGE_BUDGET
    }

    /// Charges for an answer until it has been sent, as a client may be slow to read it.
    pub fn charge(&self, answer: Vec<u8>) -> Result<Bytes, Refusal> {
        if answer.len() <= SMALL {
            return Ok(answer.into());
        }
        let mut share = self.share();
        share.grow(answer.len(), 0)?;
        Ok(Bytes::from_owner(Charged(answer, share)))
    }

    /// Reads a body whose headers arrived at `started`.
    pub async fn read(
        &self,
        mut body: impl Body<Data = Bytes> + Unpin,
        activity: &Activity,
        started: Instant,
    ) -> Result<Bytes, Refusal> {
        let announced = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        if announced.is_some_and(|length| length > SIZE_LIMIT) {
            return Err(Refusal::TooLarge);
        }
        activity.enter(Phase::Body);
        let first = next_piece(&mut body).await?.unwrap_or_default();
        if announced == Some(first.len()) {
            return Ok(first);
        }
        let mut held = Charged(Vec::new(), self.share());
        held.append(&first, announced)?;
        drop(first);
        activity.enter(Phase::Body);
        loop {
            let is_charged = held.1.bytes > 0;
            let piece = if is_charged {
                tokio::time::timeout(PATIENCE_CHECK, next_piece(&mut body)).await.ok()
            } else {
                Some(next_piece(&mut body).await)
            };
            if let Some(piece) = piece {
                let Some(piece) = piece? else { return Ok(Bytes::from_owner(held)) };
                held.append(&piece, announced)?;
                activity.enter(Phase::Body);
            }
            match started.elapsed() {
                waited if waited > TIME_LIMIT => return Err(Refusal::TooSlow),
                waited if waited > PATIENCE && is_charged && self.is_short() => return Err(Refusal::NoRoom),
                _ => {}
            }
        }
    }
}

async fn next_piece(body: &mut (impl Body<Data = Bytes> + Unpin)) -> Result<Option<Bytes>, Refusal> {
    let frame = body.frame().await.transpose().map_err(|_| Refusal::Truncated)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

impl Charged {
    fn append(&mut self, piece: &[u8], announced: Option<usize>) -> Result<(), Refusal> {
        let Charged(bytes, share) = self;
        let length = bytes.len() + piece.len();
        if length > SIZE_LIMIT {
            return Err(Refusal::TooLarge);
        }
        if length > bytes.capacity() {
            let capacity = length.next_power_of_two().min(announced.unwrap_or(SIZE_LIMIT)).max(length);
            if capacity > SMALL {
                share.grow(capacity, announced.unwrap_or(capacity))?;
            }
            bytes.reserve_exact(capacity - bytes.len());
        }
        bytes.extend_from_slice(piece);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use futures_util::stream::{self, StreamExt};

    use super::*;

    fn pieces(length: usize) -> impl stream::Stream<Item = Result<Bytes, std::io::Error>> {
        let piece = Bytes::from(vec![b' '; 1024]);
        stream::repeat_with(move || Ok(piece.clone())).take(length / 1024)
    }

    async fn read(budget: &Budget, length: usize) -> Result<Bytes, Refusal> {
        budget.read(Body::from_stream(pieces(length)), &Activity::new(), Instant::now()).await
    }

    #[tokio::test]
    async fn large_bodies_leave_room_for_smaller_ones_and_give_their_own_back() {
        let budget = Budget::default();
        let mut held = Vec::new();
        for (length, fitting) in [(SIZE_LIMIT, 6), (LARGE, 16)] {
            for _ in 0..fitting {
                held.push(read(&budget, length).await.unwrap());
            }
            assert_eq!(read(&budget, length).await, Err(Refusal::NoRoom));
        }
        assert_eq!(read(&budget, SMALL).await.unwrap().len(), SMALL);
        assert_eq!(budget.charge(vec![0; LARGE]), Err(Refusal::NoRoom));
        held.clear();
        assert_eq!(budget.0.load(Ordering::Relaxed), 0);
    }

    #[tokio::test]
    async fn a_body_of_unannounced_length_has_the_same_limit() {
        assert_eq!(read(&Budget::default(), SIZE_LIMIT + 1024).await, Err(Refusal::TooLarge));
    }

    #[tokio::test]
    async fn a_slow_body_gives_way_when_room_is_short_and_ends_at_the_time_limit() {
        for (used, waited, refusal) in
            [(LARGE_BUDGET - MIB, PATIENCE, Refusal::NoRoom), (0, TIME_LIMIT, Refusal::TooSlow)]
        {
            let budget = Budget(Arc::new(used.into()));
            let stalling = Body::from_stream(pieces(LARGE).chain(stream::pending()));
            assert_eq!(budget.read(stalling, &Activity::new(), Instant::now() - waited).await, Err(refusal));
        }
    }
}
