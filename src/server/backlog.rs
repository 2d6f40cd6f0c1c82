//! Lets reviews that are queued on one thread take each step together: all are read, then judged, then answered.
//!
//! Sending an answer leaves the processor's caches and predictors cold, which makes the next review a quarter dearer.

use std::cell::Cell;

thread_local! {
    static HAS_WORKED: Cell<bool> = const { Cell::new(false) };
}

/// For the runtime to call when a thread has nothing left to do.
pub fn thread_is_idle() {
    HAS_WORKED.set(false);
}

/// Whether a review had to wait for another.
#[derive(Clone, Copy)]
pub struct Backlog(bool);

impl Backlog {
    pub fn join() -> Backlog {
        Backlog(HAS_WORKED.replace(true))
    }

    /// Without a backlog nothing could catch up, and to yield would only wake another thread.
    pub async fn let_others_catch_up(self) {
        if self.0 {
            tokio::task::yield_now().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;

    #[tokio::test]
    async fn the_first_review_goes_straight_through_and_those_behind_it_keep_step() {
        let steps = Arc::new(Mutex::new(Vec::new()));
        let review = async |steps: Arc<Mutex<Vec<&str>>>| {
            let backlog = Backlog::join();
            for step in ["read", "judge", "answer"] {
                steps.lock().unwrap().push(step);
                backlog.let_others_catch_up().await;
            }
        };
        thread_is_idle();
        futures_util::future::join_all([(); 3].map(|()| tokio::spawn(review(steps.clone())))).await;
        assert_eq!(steps.lock().unwrap().join(" "), "read judge answer read read judge judge answer answer");
    }
}
