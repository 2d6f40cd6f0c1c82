//! Watches that never give up: each failure is logged, counted and retried.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::api::{Failure, PAGE_SIZE};
use crate::replica::State;

/// One of the jobs that talk to the API server.
#[derive(Clone)]
pub struct Task {
    /// The label of its metric.
    pub name: &'static str,
    pub state: Arc<State>,
}

impl Task {
    pub fn new(name: &'static str, state: &Arc<State>) -> Task {
        Task { name, state: state.clone() }
    }

    /// Runs a job that never ends. Should it panic, reviews go on with what is known, and the alert keeps firing.
    pub fn supervise(self, job: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(async move {
            let _ = tokio::spawn(job).await;
            loop {
                self.failed("stopped following the cluster after an internal error: restart this pod");
                sleep(Duration::from_secs(60)).await;
            }
        });
    }

    pub fn failed(&self, problem: impl Display) {
        tracing::warn!(task = self.name, "{problem}");
        self.state.metrics.cluster_failed(self.name);
    }
}

/// Pauses that double while trouble lasts.
#[derive(Default)]
pub struct Backoff(Option<(Duration, Instant)>);

impl Backoff {
    pub const SHORTEST: Duration = Duration::from_millis(250);
    const LONGEST: Duration = Duration::from_secs(10);
    const CALM: Duration = Duration::from_secs(30);

    pub fn next(&mut self) -> Duration {
        let recent = self.0.filter(|(_, at)| at.elapsed() < Self::CALM);
        let pause = recent.map_or(Self::SHORTEST, |(pause, _)| (pause * 2).min(Self::LONGEST));
        self.0 = Some((pause, Instant::now()));
        pause
    }
}

/// Resolves at the next change, and never once the sender is gone.
pub async fn changed<T>(receiver: &mut watch::Receiver<T>) {
    if receiver.changed().await.is_err() {
        std::future::pending().await
    }
}

/// Tells the receivers, if the value is new.
pub fn publish<T: PartialEq>(sender: &watch::Sender<T>, value: T) -> bool {
    sender.send_if_modified(|current| {
        let differs = *current != value;
        *current = value;
        differs
    })
}

/// Sleeps for the time, or for ever.
pub async fn sleep_for(time: Option<Duration>) {
    match time {
        Some(time) => sleep(time).await,
        None => std::future::pending().await,
    }
}

pub trait Watchable: kube::Resource + Clone + DeserializeOwned + Debug + Send + 'static {}
impl<K: kube::Resource + Clone + DeserializeOwned + Debug + Send + 'static> Watchable for K {}

/// What to watch, and who answers for it.
pub struct Watch<K> {
    task: Task,
    what: String,
    api: Api<K>,
    config: watcher::Config,
}

/// What is kept of each object, by name. None until the first list has succeeded.
pub type Mirror<T> = watch::Receiver<Option<BTreeMap<String, T>>>;

impl<K: Watchable> Watch<K> {
    pub fn new(task: Task, what: impl Into<String>, api: Api<K>) -> Watch<K> {
        // A connection that died in silence is noticed only when the watch should have ended.
        let config = watcher::Config::default().page_size(PAGE_SIZE).timeout(60);
        Watch { task, what: what.into(), api, config }
    }

    /// RBAC that names an object allows a watch only with this selector.
    pub fn only(mut self, name: &str) -> Watch<K> {
        self.config = self.config.fields(&format!("metadata.name={name}"));
        self
    }

    pub fn page_size(mut self, size: u32) -> Watch<K> {
        self.config = self.config.page_size(size);
        self
    }

    /// Runs for ever. After a failure it lists again, so a success always follows as `InitDone`.
    pub async fn follow(self, mut handle: impl FnMut(Result<Event<K>, &Failure>)) {
        let mut backoff = Backoff::default();
        loop {
            let mut events = pin!(watcher(self.api.clone(), self.config.clone()));
            let failure = loop {
                match events.next().await {
                    Some(Ok(event)) => handle(Ok(event)),
                    Some(Err(error)) => break failure_of(error),
                    None => break Failure::new("the watch ended"),
                }
            };
            if !failure.is_gone() {
                self.task.failed(format_args!("cannot watch {}, and will try again: {failure}", self.what));
                handle(Err(&failure));
            }
            sleep(backoff.next()).await;
        }
    }

    /// Keeps a copy of what `keep` takes from each object. A resource that does not exist has no objects.
    pub fn mirror<T>(self, keep: impl Fn(K) -> T + Send + 'static) -> Mirror<T>
    where
        T: PartialEq + Send + Sync + 'static,
    {
        let (sender, mirror) = watch::channel(None);
        let (mut listed, mut missing_since) = (BTreeMap::new(), None);
        tokio::spawn(self.follow(move |event| match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(object)) => drop(listed.insert(object.name_any(), keep(object))),
            Ok(Event::InitDone) => {
                publish(&sender, Some(std::mem::take(&mut listed)));
                missing_since = None;
            }
            Ok(Event::Apply(object)) => sender.send_modify(|all| {
                all.get_or_insert_default().insert(object.name_any(), keep(object));
            }),
            Ok(Event::Delete(object)) => sender.send_modify(|all| {
                all.get_or_insert_default().remove(&object.name_any());
            }),
            // Once there were objects, believe it only if it lasts: an API server may have yet to load the CRD.
            Err(failure) if failure.is_not_found() => {
                let missing_for = missing_since.get_or_insert_with(Instant::now).elapsed();
                if sender.borrow().is_none() || missing_for > Duration::from_secs(5) {
                    publish(&sender, Some(BTreeMap::new()));
                }
            }
            Err(_) => missing_since = None,
        }));
        mirror
    }
}

fn failure_of(error: watcher::Error) -> Failure {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => error.into(),
        WatchError(status) => kube::Error::Api(status).into(),
        error => Failure::new(error.to_string()),
    }
}

/// The one object of a mirror made with [`Watch::only`]: None until listed, and then None if it does not exist.
pub fn sole<T: Clone>(mirror: &mut Mirror<T>) -> Option<Option<T>> {
    mirror.borrow_and_update().as_ref().map(|all| all.values().next().cloned())
}
