//! Keeps the engine's index of peers in step with the cluster, and knows when it is not.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crdgate_core::catalogue::Resource;
use crdgate_core::engine::{Engine, ObjectId, PeerSource};
use crdgate_core::json::{Text, Value};
use crdgate_core::schema::Gvk;
use foldhash::{HashMap, HashSet};
use kube::Client;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::api::{Failure, RawObject, Readable, version_of};
use super::watch::{Task, Watch, WatchNews, publish};
use crate::replica::State;

/// An API server that has just started refuses everything until it has read its roles.
const REFUSAL_DOUBT: Duration = Duration::from_secs(3);

/// How long a feed remembers that an object was written. A claim is forgotten sooner.
const RECENT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FeedState {
    Listing,
    Synced,
    Failing(Failure),
}

/// Each resource whose objects are peers, by its name.
pub type FeedStates = BTreeMap<String, (Resource, FeedState)>;

/// How far one feed has come.
pub struct FeedPosition {
    pub source: PeerSource,
    pub state: FeedState,
    /// crdgate may not read the resource, so there is nothing to wait for.
    pub is_refused: bool,
    /// The index has every write up to this resourceVersion.
    pub version: u64,
    /// The resourceVersion of each object that was written lately, by its uid.
    pub recent: HashMap<Text, (u64, Instant)>,
}

impl FeedPosition {
    pub fn new(source: PeerSource) -> FeedPosition {
        FeedPosition { source, state: FeedState::Listing, is_refused: false, version: 0, recent: HashMap::default() }
    }

    /// Whether the index may lack writes now, and will get them.
    pub fn is_behind(&self) -> bool {
        self.state != FeedState::Synced && !self.is_refused
    }

    pub fn serves_any(&self, rules: &[u64]) -> bool {
        self.source.rules.iter().any(|rule| rules.contains(rule))
    }

    fn why_unknown(&self) -> Option<String> {
        let name = self.source.resource.name();
        match &self.state {
            FeedState::Synced => None,
            FeedState::Listing => Some(format!("{name} are still being listed")),
            FeedState::Failing(failure) => Some(format!("{name} cannot be read: {failure}")),
        }
    }
}

/// By the kind and version that a feed reads.
pub type FeedPositions = BTreeMap<Gvk, FeedPosition>;

#[derive(Clone)]
struct FeedOutputs {
    state: Arc<State>,
    positions: watch::Sender<FeedPositions>,
    /// It changes far less often than the positions do.
    progress: watch::Sender<FeedStates>,
}

impl FeedOutputs {
    /// Changes the feeds' states. The index learns which rules cannot run before any review hears of the change.
    fn restate(&self, change: impl FnOnce(&mut FeedPositions)) {
        self.positions.send_modify(|feeds| {
            change(feeds);
            for rule in feeds.values().flat_map(|feed| &feed.source.rules) {
                let mut serving = feeds.values().filter(|feed| feed.source.rules.contains(rule));
                self.state.index.set_unknown(*rule, serving.find_map(FeedPosition::why_unknown));
            }
        });
        let mut states = FeedStates::new();
        for FeedPosition { source, state, .. } in self.positions.borrow().values() {
            // Of a resource's feeds in several versions, one that is not in step speaks for all.
            if *state != FeedState::Synced || !states.contains_key(&source.resource.name()) {
                states.insert(source.resource.name(), (source.resource.clone(), state.clone()));
            }
        }
        publish(&self.progress, states);
    }
}

pub struct PeerFeeds {
    client: Client,
    outputs: FeedOutputs,
    feeds: Vec<(PeerSource, AbortHandle)>,
}

impl PeerFeeds {
    pub fn new(client: Client, state: Arc<State>) -> PeerFeeds {
        let outputs = FeedOutputs { state, positions: watch::Sender::default(), progress: watch::Sender::default() };
        PeerFeeds { client, outputs, feeds: Vec::new() }
    }

    pub fn progress(&self) -> watch::Receiver<FeedStates> {
        self.outputs.progress.subscribe()
    }

    pub fn positions(&self) -> watch::Receiver<FeedPositions> {
        self.outputs.positions.subscribe()
    }

    /// Stores the engine, and starts and stops feeds to suit it. They run on this thread, so none runs in between.
    pub fn put_in_force(&mut self, engine: Arc<Engine>) {
        let (wanted, state) = (engine.peer_sources(), &self.outputs.state);
        let stopped: Vec<_> = self.feeds.extract_if(.., |(source, _)| !wanted.contains(source)).collect();
        stopped.iter().for_each(|(_, task)| task.abort());
        // A new rule is marked as unknown first, or a review could find it in force with no peers.
        self.outputs.restate(|feeds| {
            feeds.retain(|_, feed| wanted.contains(&feed.source));
            for source in &wanted {
                feeds.entry(source.resource.kind.clone()).or_insert_with(|| FeedPosition::new(source.clone()));
            }
        });
        state.engine.store(engine);
        stopped.iter().for_each(|(source, _)| state.index.retain_from(source, |_| false));
        state.index.retain_rules(|rule| wanted.iter().any(|source| source.rules.contains(&rule)));
        for source in wanted {
            if !self.feeds.iter().any(|(running, _)| *running == source) {
                self.feeds.push((source.clone(), self.start(source)));
            }
        }
    }

    fn start(&self, source: PeerSource) -> AbortHandle {
        let task = Task::new("peers", &self.outputs.state);
        let watch = Watch::new(task, source.resource.name(), source.resource.api(&self.client, None));
        let mut feed = Feed {
            source,
            outputs: self.outputs.clone(),
            listed: HashSet::default(),
            is_listing: true,
            has_listed: false,
            refused_since: None,
            pruned_at: Instant::now(),
        };
        tokio::spawn(watch.follow(move |news| feed.take(news))).abort_handle()
    }
}

/// Puts what one watch tells into the index.
struct Feed {
    source: PeerSource,
    outputs: FeedOutputs,
    listed: HashSet<ObjectId>,
    is_listing: bool,
    has_listed: bool,
    refused_since: Option<Instant>,
    pruned_at: Instant,
}

impl Feed {
    fn take(&mut self, news: WatchNews<RawObject>) {
        let (state, source) = (self.outputs.state.clone(), &self.source);
        match news {
            WatchNews::Listing => {
                self.listed.clear();
                self.is_listing = true;
                // A failure stays on show until a list succeeds.
                self.restate(|feed| {
                    feed.recent.clear();
                    if feed.state == FeedState::Synced {
                        feed.state = FeedState::Listing;
                    }
                });
            }
            WatchNews::Listed(object) => {
                let object = source.resource.complete(object);
                self.listed.insert(ObjectId::of(&object));
                self.put(&object);
            }
            WatchNews::ListDone => {
                let listed = std::mem::take(&mut self.listed);
                state.index.retain_from(source, |id| listed.contains(id));
                (self.has_listed, self.is_listing) = (true, false);
                self.restate(|feed| (feed.state, feed.is_refused) = (FeedState::Synced, false));
            }
            WatchNews::Applied(object) => self.put(&source.resource.complete(object)),
            WatchNews::Deleted(object) => {
                let object = source.resource.complete(object);
                state.index.remove_from(source, &ObjectId::of(&object));
                self.saw(&object);
            }
            WatchNews::Reached(version) => {
                // A list can succeed while every watch is refused.
                self.refused_since.take_if(|_| !self.is_listing);
                self.advance(|feed| feed.version = version);
                if self.pruned_at.elapsed() > RECENT {
                    self.pruned_at = Instant::now();
                    self.advance(|feed| {
                        feed.recent.retain(|_, (_, at)| at.elapsed() < RECENT);
                        feed.recent.shrink_to_fit();
                    });
                }
            }
            WatchNews::Failed(failure) => {
                self.refused_since = failure.is_refusal().then(|| self.refused_since.unwrap_or_else(Instant::now));
                let is_refused = self.refused_since.is_some_and(|at| !self.has_listed || at.elapsed() > REFUSAL_DOUBT);
                self.restate(|feed| (feed.state, feed.is_refused) = (FeedState::Failing(failure.clone()), is_refused));
            }
        }
    }

    fn put(&self, object: &Value) {
        let state = &self.outputs.state;
        state.index.put_from(&state.engine.load(), &self.source, object);
        self.saw(object);
    }

    fn saw(&self, object: &Value) {
        self.advance(|feed| {
            feed.recent.insert(object["metadata"]["uid"].text().into(), (version_of(object), Instant::now()));
        });
    }

    fn advance(&self, change: impl FnOnce(&mut FeedPosition)) {
        self.outputs.positions.send_modify(|feeds| self.change_own(feeds, change));
    }

    fn restate(&self, change: impl FnOnce(&mut FeedPosition)) {
        self.outputs.restate(|feeds| self.change_own(feeds, change));
    }

    fn change_own(&self, feeds: &mut FeedPositions, change: impl FnOnce(&mut FeedPosition)) {
        if let Some(feed) = feeds.get_mut(&self.source.resource.kind) {
            change(feed);
        }
    }
}
