//! What policies know of other objects: peers and namespaces. Whoever calls the engine keeps it filled.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use foldhash::HashMap;

use crate::json::{Map, Text, Value};
use crate::schema::Gvk;

/// An object, in whatever version it is read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    pub group: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

impl ObjectId {
    pub fn of(object: &Value) -> ObjectId {
        let (Gvk { group, kind, .. }, metadata) = (Gvk::of(object), &object["metadata"]);
        ObjectId { group, kind, namespace: metadata["namespace"].text().into(), name: metadata["name"].text().into() }
    }
}

/// A rule's fingerprint, and a result of its `peers.key`.
pub type PeerKey = (u64, Value);

/// Its locks are held for a lookup, never while a rule runs.
#[derive(Default)]
pub struct Index {
    peers: RwLock<PeerTable>,
    namespaces: RwLock<HashMap<Text, Arc<Value>>>,
    /// See [`Index::remember`].
    past_and_present: OnceLock<Box<Index>>,
}

/// An object, and what a rule sees of it.
type Peer = (Arc<ObjectId>, Arc<Value>);

#[derive(Default)]
struct PeerTable {
    by_key: HashMap<Arc<PeerKey>, Vec<Peer>>,
    by_object: BTreeMap<Arc<ObjectId>, Vec<Arc<PeerKey>>>,
}

impl PeerTable {
    fn remove(&mut self, id: &ObjectId) {
        for key in self.by_object.remove(id).unwrap_or_default() {
            let Some(peers) = self.by_key.get_mut(&key) else { continue };
            if let Ok(position) = peers.binary_search_by(|(peer, _)| (**peer).cmp(id)) {
                peers.remove(position);
            }
            if peers.is_empty() {
                self.by_key.remove(&key);
            }
        }
    }
}

impl Index {
    /// Takes the peers as they were before a change of many objects, once this index has them as they will be.
    ///
    /// An old object is then judged among both. So a rule that the change breaks by removing a peer is not excused,
    /// and a peer that arrives gets the blame for a conflict alone, as in a cluster.
    pub fn remember(&self, former: Index) {
        write(&former.namespaces).clone_from(&read(&self.namespaces));
        let mut table = write(&former.peers);
        for (key, present) in &read(&self.peers).by_key {
            let peers = table.by_key.entry(key.clone()).or_default();
            peers.extend_from_slice(present);
            peers.sort_by(|one, other| one.0.cmp(&other.0));
            peers.dedup();
        }
        drop(table);
        self.past_and_present.get_or_init(|| Box::new(former));
    }

    /// The index in which to look for an old object's excuses.
    pub(super) fn for_old_objects(&self) -> &Index {
        self.past_and_present.get().map_or(self, Box::as_ref)
    }

    pub fn put_namespace(&self, namespace: &Value) {
        let name = namespace["metadata"]["name"].text().into();
        write(&self.namespaces).insert(name, Index::namespace_object(Some(namespace)));
    }

    /// A Namespace as rules see it, or a blank one.
    pub(super) fn namespace_object(namespace: Option<&Value>) -> Arc<Value> {
        static UNKNOWN: LazyLock<Arc<Value>> =
            LazyLock::new(|| Arc::new(Value::from_iter([("metadata", Value::Map(blank_metadata()))])));
        let Some(namespace) = namespace else { return UNKNOWN.clone() };
        let (metadata, mut kept) = (&namespace["metadata"], blank_metadata());
        for (key, value) in metadata.entries().filter(|(key, value)| *key != "managedFields" && !value.is_null()) {
            kept.insert(key.clone(), value.clone());
        }
        // The API server adds this label, which a file does not have.
        if let Some(Value::Map(labels)) = kept.get_mut("labels") {
            labels.insert("kubernetes.io/metadata.name", metadata["name"].clone());
        }
        let rest =
            namespace.entries().filter(|(key, _)| *key != "metadata").map(|(key, value)| (key.clone(), value.clone()));
        Arc::new(rest.chain([("metadata".into(), Value::Map(kept))]).collect())
    }

    pub fn remove_namespace(&self, name: &str) {
        write(&self.namespaces).remove(name);
    }

    pub fn remove(&self, id: &ObjectId) {
        write(&self.peers).remove(id);
    }

    pub fn retain(&self, mut keep: impl FnMut(&ObjectId) -> bool) {
        let gone: Vec<_> = read(&self.peers).by_object.keys().filter(|id| !keep(id)).cloned().collect();
        gone.iter().for_each(|id| self.remove(id));
    }

    /// Makes these all the keys of an object, each with its `peers.value`.
    pub(super) fn replace(&self, id: ObjectId, entries: impl IntoIterator<Item = (PeerKey, Value)>) {
        let (id, mut keys) = (Arc::new(id), Vec::new());
        let mut table = write(&self.peers);
        table.remove(&id);
        for (key, value) in entries {
            let peer =
                [("name", id.name.as_str().into()), ("namespace", id.namespace.as_str().into()), ("value", value)];
            let key = Arc::new(key);
            // Most keys belong to one object. The order makes `peers[0]` the same on every replica and run.
            let peers = table.by_key.entry(key.clone()).or_insert_with(|| Vec::with_capacity(1));
            peers.insert(peers.partition_point(|(peer, _)| *peer < id), (id.clone(), Arc::new(Value::from_iter(peer))));
            keys.push(key);
        }
        if !keys.is_empty() {
            table.by_object.insert(id, keys);
        }
    }

    /// The objects with this key, other than `object`.
    pub(super) fn peers(&self, key: &PeerKey, object: &Value) -> Vec<Arc<Value>> {
        let table = read(&self.peers);
        let Some(peers) = table.by_key.get(key) else { return Vec::new() };
        let own = ObjectId::of(object);
        peers.iter().filter(|(id, _)| **id != own).map(|(_, peer)| peer.clone()).collect()
    }

    pub(super) fn namespace(&self, name: &str) -> Arc<Value> {
        read(&self.namespaces).get(name).cloned().unwrap_or_else(|| Index::namespace_object(None))
    }
}

/// What a rule can count on in any `namespaceObject`.
fn blank_metadata() -> Map {
    Map::from_iter([
        ("name", "".into()),
        ("labels", Value::Map(Map::default())),
        ("annotations", Value::Map(Map::default())),
    ])
}

fn read<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}
