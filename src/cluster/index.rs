//! Keeps the engine's index of peers and namespaces in step with the cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use crdgate_core::catalogue::Resource;
use crdgate_core::engine::{Engine, ObjectId};
use foldhash::HashSet;
use kube::Client;
use kube::runtime::watcher::Event;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::api::{self, Failure, Readable};
use super::watch::{Task, Watch};
use crate::replica::State;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FeedState {
    Listing,
    Synced,
    Failing(Failure),
}

/// Each resource whose objects are peers, by its name.
pub type FeedStates = BTreeMap<String, (Resource, FeedState)>;

pub struct PeerFeeds {
    client: Client,
    state: Arc<State>,
    feeds: BTreeMap<String, Feed>,
    pub progress: watch::Sender<FeedStates>,
}

struct Feed {
    resource: Resource,
    /// Stands for the expressions that objects are indexed by.
    keys: u64,
    task: AbortHandle,
}

/// The resources whose objects must be indexed.
pub fn with_peers(engine: &Engine) -> Vec<Resource> {
    engine.resources_to_read(|coverage| coverage.peers.is_some())
}

fn is_of(id: &ObjectId, resource: &Resource) -> bool {
    id.group == resource.kind.group && id.kind == resource.kind.kind
}

impl PeerFeeds {
    pub fn new(client: Client, state: Arc<State>) -> PeerFeeds {
        PeerFeeds { client, state, feeds: BTreeMap::new(), progress: watch::Sender::default() }
    }

    /// Starts and stops watches, after the engine was stored. They run on this thread, so a stopped one is silent at once.
    pub fn follow(&mut self, engine: &Engine) {
        let wanted: BTreeMap<_, _> =
            with_peers(engine).into_iter().map(|resource| (resource.name(), resource)).collect();
        let keys_of = |resource: &Resource| engine.coverage(&resource.kind).peers.unwrap_or_default();
        self.feeds.retain(|name, feed| {
            let is_current = wanted.get(name).is_some_and(|it| *it == feed.resource && keys_of(it) == feed.keys);
            if !is_current {
                feed.task.abort();
            }
            // A feed that starts anew replaces its objects as it goes, so that the other rules' peers are never missing.
            if !wanted.contains_key(name) {
                self.state.index.retain(|id| !is_of(id, &feed.resource));
                self.progress.send_modify(|all| drop(all.remove(name)));
            }
            is_current
        });
        for (name, resource) in wanted {
            if !self.feeds.contains_key(&name) {
                let task = self.start(resource.clone());
                self.feeds.insert(name, Feed { keys: keys_of(&resource), resource, task });
            }
        }
    }

    fn start(&self, resource: Resource) -> AbortHandle {
        let (state, sender, subject) = (self.state.clone(), self.progress.clone(), resource.clone());
        let report = move |progress| {
            let now = (subject.clone(), progress);
            sender.send_if_modified(|all| all.insert(subject.name(), now.clone()) != Some(now));
        };
        report(FeedState::Listing);
        let watch = Watch::new(Task::new("peers", &state), resource.name(), resource.api(&self.client, None));
        let mut listed = HashSet::default();
        let feed = watch.follow(move |event| match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(object)) => {
                let object = resource.complete(object);
                listed.insert(ObjectId::of(&object));
                state.index.put(&state.engine.load(), &object);
            }
            Ok(Event::InitDone) => {
                let listed = std::mem::take(&mut listed);
                state.index.retain(|id| !is_of(id, &resource) || listed.contains(id));
                report(FeedState::Synced);
            }
            Ok(Event::Apply(object)) => state.index.put(&state.engine.load(), &resource.complete(object)),
            Ok(Event::Delete(object)) => state.index.remove(&ObjectId::of(&resource.complete(object))),
            Err(failure) => report(FeedState::Failing(failure.clone())),
        });
        tokio::spawn(feed).abort_handle()
    }
}

/// Namespaces are always followed: a new policy that read them before they were listed could deny wrongly.
pub fn follow_namespaces(client: &Client, state: Arc<State>) -> watch::Receiver<bool> {
    let (sender, synced) = watch::channel(false);
    let resource = api::namespaces();
    let watch = Watch::new(Task::new("namespaces", &state), resource.name(), resource.api(client, None));
    let (mut known, mut unlisted) = (HashSet::<String>::default(), HashSet::default());
    tokio::spawn(watch.follow(move |event| match event {
        Ok(Event::Init) => unlisted = known.clone(),
        Ok(Event::InitApply(object) | Event::Apply(object)) => {
            let name = kube::ResourceExt::name_any(&object);
            state.index.put_namespace(&resource.complete(object));
            unlisted.remove(&name);
            known.insert(name);
        }
        Ok(Event::Delete(object)) => {
            let name = kube::ResourceExt::name_any(&object);
            state.index.remove_namespace(&name);
            known.remove(&name);
        }
        Ok(Event::InitDone) => {
            for name in unlisted.drain() {
                state.index.remove_namespace(&name);
                known.remove(&name);
            }
            sender.send_replace(true);
        }
        Err(_) => {}
    }));
    synced
}
