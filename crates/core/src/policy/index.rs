//! What policies know of other objects: peers and namespaces. Whoever calls the engine keeps it filled.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use foldhash::HashMap;

use super::LookupTables;
use crate::catalogue::Resource;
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

/// Clones share their contents. The locks are held for a lookup, never while a rule runs.
#[derive(Clone, Default)]
pub struct Index {
    /// By a rule's fingerprint.
    peers: Arc<RwLock<HashMap<u64, PeerTable>>>,
    namespaces: Arc<RwLock<HashMap<Text, Arc<Value>>>>,
    /// Which peers in other namespaces a finding may tell of. None stands for all.
    shown: Option<Arc<PeerFilter>>,
    lookups: LookupTables,
    /// See [`Index::remember`].
    before_change: OnceLock<Box<Index>>,
}

type PeerFilter = dyn Fn(&ObjectId) -> bool + Send + Sync;

/// Peers sort by the hash of their `peers.value` first, so that those with one value lie together.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Peer {
    value_hash: u64,
    id: Arc<ObjectId>,
    /// What a rule sees of it.
    view: Arc<Value>,
}

impl Peer {
    fn rank(&self) -> (u64, &ObjectId) {
        (self.value_hash, &self.id)
    }
}

/// Which of the peers under a key a rule gets.
#[derive(Clone, Copy)]
pub(super) enum PeerChoice {
    All,
    /// One for each value, and at most this many.
    Distinct(usize),
}

/// What a rule sees of the chosen peers other than `own`, in the order of their names.
fn choose(mut peers: &[Peer], own: &ObjectId, choice: PeerChoice) -> Vec<Arc<Value>> {
    let mut chosen = Vec::new();
    match choice {
        PeerChoice::All => chosen.extend(peers.iter().filter(|peer| *peer.id != *own)),
        PeerChoice::Distinct(limit) => {
            while let Some(first) = peers.first().filter(|_| chosen.len() < limit) {
                let alike;
                (alike, peers) = peers.split_at(peers.partition_point(|peer| peer.value_hash == first.value_hash));
                chosen.extend(alike.iter().find(|peer| *peer.id != *own));
            }
        }
    }
    chosen.sort_by_key(|peer| &peer.id);
    chosen.into_iter().map(|peer| Arc::clone(&peer.view)).collect()
}

/// The peers of one rule.
#[derive(Default)]
struct PeerTable {
    by_key: HashMap<Arc<Value>, Vec<Peer>>,
    /// Each key of an object, with its `value_hash` there.
    by_object: BTreeMap<Arc<ObjectId>, Vec<(Arc<Value>, u64)>>,
    /// In a table of the peers before a change: `by_key` as it is after that change.
    after_change: HashMap<Arc<Value>, Vec<Peer>>,
    /// Why the table may lack objects.
    unknown: Option<Arc<str>>,
}

impl PeerTable {
    /// The peers under a key, other than `own`.
    ///
    /// An old object that a change leaves with the same key and value also gets the peers that the change brings. A
    /// conflict with one of those then counts as its old fault, so only the one that arrives is denied, as in a cluster.
    fn others(&self, key: &Value, own: &ObjectId, choice: PeerChoice) -> Vec<Arc<Value>> {
        let peers = self.by_key.get(key).map_or(&[][..], Vec::as_slice);
        let is_own = |peer: &&Peer| *peer.id == *own;
        match self.after_change.get(key).filter(|later| later.iter().find(is_own) == peers.iter().find(is_own)) {
            None => choose(peers, own, choice),
            Some(later) => {
                let mut both = [peers, later].concat();
                both.sort_by(|one, other| one.rank().cmp(&other.rank()));
                both.dedup();
                choose(&both, own, choice)
            }
        }
    }

    fn remove(&mut self, id: &ObjectId) {
        for (key, value_hash) in self.by_object.remove(id).unwrap_or_default() {
            let Some(peers) = self.by_key.get_mut(&key) else { continue };
            if let Ok(position) = peers.binary_search_by(|peer| peer.rank().cmp(&(value_hash, id))) {
                peers.remove(position);
            }
            if peers.is_empty() {
                self.by_key.remove(&key);
            }
        }
    }

    fn insert(&mut self, id: &Arc<ObjectId>, key: Value, value: Value) {
        // This hasher has no random seed, so `peers[0]` is the same on every replica and run.
        let (key, value_hash) = (Arc::new(key), BuildHasherDefault::<DefaultHasher>::new().hash_one(&value));
        let view = [("name", id.name.as_str().into()), ("namespace", id.namespace.as_str().into()), ("value", value)];
        let peer = Peer { value_hash, id: Arc::clone(id), view: Arc::new(Value::from_iter(view)) };
        // Most keys belong to one object.
        let peers = self.by_key.entry(key.clone()).or_insert_with(|| Vec::with_capacity(1));
        peers.insert(peers.partition_point(|other| other.rank() < peer.rank()), peer);
        self.by_object.entry(id.clone()).or_insert_with(|| Vec::with_capacity(1)).push((key, value_hash));
    }
}

/// A resource to read, and the fingerprints of the rules whose peers it gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeerSource {
    pub resource: Resource,
    pub rules: Vec<u64>,
}

impl Index {
    /// Takes the peers as they were before a change of many objects, once this index has them as they will be.
    ///
    /// An old object is then judged among the old peers, so a rule that the change breaks by removing or changing a
    /// peer is not excused.
    pub fn remember(&self, former: Index) {
        let former = Index { lookups: self.lookups.clone(), ..former };
        write(&former.namespaces).clone_from(&read(&self.namespaces));
        for (rule, table) in read(&self.peers).iter() {
            write(&former.peers).entry(*rule).or_default().after_change = table.by_key.clone();
        }
        self.before_change.get_or_init(|| Box::new(former));
    }

    /// The index in which to look for an old object's excuses.
    pub(super) fn for_old_objects(&self) -> &Index {
        self.before_change.get().map_or(self, Box::as_ref)
    }

    pub fn lookups(&self) -> &LookupTables {
        &self.lookups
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

    pub fn retain_namespaces(&self, keep: impl Fn(&str) -> bool) {
        write(&self.namespaces).retain(|name, _| keep(name));
    }

    pub fn known_namespace(&self, name: &str) -> Option<Arc<Value>> {
        read(&self.namespaces).get(name).cloned()
    }

    /// The same index, but a finding tells of a peer in another namespace only if `is_shown` says so.
    pub fn showing(&self, is_shown: impl Fn(&ObjectId) -> bool + Send + Sync + 'static) -> Index {
        Index { shown: Some(Arc::new(is_shown)), ..self.clone() }
    }

    /// While there is a cause, the rule with this fingerprint is not run.
    pub fn set_unknown(&self, rule: u64, cause: Option<String>) {
        write(&self.peers).entry(rule).or_default().unknown = cause.map(Arc::from);
    }

    pub fn remove_from(&self, source: &PeerSource, id: &ObjectId) {
        self.replace(id.clone(), &source.rules, []);
    }

    /// Drops the objects of this source that are not to be kept.
    pub fn retain_from(&self, source: &PeerSource, keep: impl Fn(&ObjectId) -> bool) {
        let Gvk { group, kind, .. } = &source.resource.kind;
        let first = ObjectId { group: group.clone(), kind: kind.clone(), ..ObjectId::default() };
        let mut gone = Vec::new();
        for rule in &source.rules {
            let tables = read(&self.peers);
            let from_first = tables.get(rule).into_iter().flat_map(|it| it.by_object.range::<ObjectId, _>(&first..));
            let of_kind = from_first.map(|(id, _)| id).take_while(|id| id.group == group && id.kind == kind);
            gone.extend(of_kind.filter(|id| !keep(id)).cloned());
        }
        gone.iter().for_each(|id| self.remove_from(source, id));
    }

    pub fn retain_rules(&self, keep: impl Fn(u64) -> bool) {
        write(&self.peers).retain(|rule, _| keep(*rule));
    }

    /// The objects with any of these keys, in order.
    pub fn peer_ids(&self, keys: &[PeerKey]) -> Vec<ObjectId> {
        let mut ids = BTreeSet::new();
        keys.iter()
            .for_each(|key| self.with_peers(key, |peers| ids.extend(peers.iter().map(|peer| (*peer.id).clone()))));
        ids.into_iter().collect()
    }

    /// It changes when the peers under these keys do.
    pub fn digest(&self, keys: &[PeerKey]) -> u64 {
        let mut hasher = DefaultHasher::new();
        keys.iter().for_each(|key| self.with_peers(key, |peers| peers.hash(&mut hasher)));
        hasher.finish()
    }

    /// Makes these all the keys that an object has for `rules`, each with its `peers.value`.
    pub(crate) fn replace(&self, id: ObjectId, rules: &[u64], entries: impl IntoIterator<Item = (PeerKey, Value)>) {
        let (id, mut tables) = (Arc::new(id), write(&self.peers));
        for rule in rules {
            tables.entry(*rule).or_default().remove(&id);
        }
        for ((rule, key), value) in entries.into_iter().filter(|((rule, _), _)| rules.contains(rule)) {
            tables.entry(rule).or_default().insert(&id, key, value);
        }
    }

    fn with_peers<T>(&self, (rule, key): &PeerKey, look: impl FnOnce(&[Peer]) -> T) -> T {
        look(read(&self.peers).get(rule).and_then(|table| table.by_key.get(key)).map_or(&[], Vec::as_slice))
    }

    /// The objects with this key, other than `object`. An error says why they are not known.
    pub(super) fn peers(
        &self,
        (rule, key): &PeerKey,
        object: &Value,
        choice: PeerChoice,
    ) -> Result<Vec<Arc<Value>>, Arc<str>> {
        let tables = read(&self.peers);
        let Some(table) = tables.get(rule) else { return Ok(Vec::new()) };
        if let Some(cause) = &table.unknown {
            return Err(cause.clone());
        }
        if !table.by_key.contains_key(key) {
            return Ok(Vec::new());
        }
        Ok(table.others(key, &ObjectId::of(object), choice))
    }

    /// Those of [`Index::peers`] that a finding in `namespace` may tell of.
    pub(super) fn shown_peers(&self, key: &PeerKey, object: &Value, namespace: &str) -> Vec<Arc<Value>> {
        let (is_shown, own) =
            (|id: &ObjectId| self.shown.as_ref().is_none_or(|is_shown| is_shown(id)), ObjectId::of(object));
        self.with_peers(key, |peers| {
            let shown =
                peers.iter().filter(|Peer { id, .. }| **id != own && (id.namespace == namespace || is_shown(id)));
            choose(&Vec::from_iter(shown.cloned()), &own, PeerChoice::All)
        })
    }

    pub(super) fn hides_peers(&self) -> bool {
        self.shown.is_some()
    }

    pub(super) fn namespace(&self, name: &str) -> Arc<Value> {
        self.known_namespace(name).unwrap_or_else(|| Index::namespace_object(None))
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
