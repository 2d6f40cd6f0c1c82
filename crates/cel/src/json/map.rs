//! A map that keeps its keys in order.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::{Text, Value};

/// Up to this many keys, a scan beats hashing.
const SCAN_LIMIT: usize = 24;

#[derive(Clone, Debug, Default)]
pub struct Map {
    entries: Vec<(Text, Value)>,
    index: Option<Box<KeyIndex>>,
}

/// Positions in `entries`, by key.
#[derive(Clone, Debug, Default)]
struct KeyIndex {
    positions: HashTable<usize>,
    hasher: foldhash::fast::RandomState,
}

impl KeyIndex {
    #[inline(never)]
    fn find(&self, entries: &[(Text, Value)], key: &str) -> Option<usize> {
        self.positions.find(self.hasher.hash_one(key), |position| entries[*position].0 == key).copied()
    }

    fn add(&mut self, entries: &[(Text, Value)], position: usize) {
        let hash = |position: &usize| self.hasher.hash_one(entries[*position].0.as_str());
        self.positions.insert_unique(hash(&position), position, hash);
    }
}

impl Map {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The entries, in order.
    pub fn as_slice(&self) -> &[(Text, Value)] {
        &self.entries
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> {
        self.entries.iter().map(|(key, value)| (key, value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Value)> {
        self.entries.iter_mut().map(|(key, value)| (&*key, value))
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    #[inline(always)]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|position| &self.entries[position].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|position| &mut self.entries[position].1)
    }

    /// Sets a key and returns what it held. A new key goes last, and an old one keeps its place.
    pub fn insert(&mut self, key: impl Into<Text>, value: Value) -> Option<Value> {
        let key = key.into();
        if let Some(held) = self.get_mut(&key) {
            return Some(std::mem::replace(held, value));
        }
        self.entries.push((key, value));
        match &mut self.index {
            Some(index) => index.add(&self.entries, self.entries.len() - 1),
            None if self.entries.len() > SCAN_LIMIT => self.reindex(),
            None => {}
        }
        None
    }

    /// Takes time in proportion to the map's size: to remove many keys, use [`Map::retain`].
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let (_, value) = self.entries.remove(self.position(key)?);
        self.reindex();
        Some(value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &mut Value) -> bool) {
        let before = self.len();
        self.entries.retain_mut(|(key, value)| keep(key, value));
        if self.len() != before {
            self.reindex();
        }
    }

    pub fn reserve_one(&mut self) {
        self.entries.reserve_exact(1);
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.entries.shrink_to_fit();
    }

    #[inline(always)]
    fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            None => self.entries.iter().position(|(held, _)| held.as_str() == key),
            Some(index) => index.find(&self.entries, key),
        }
    }

    fn reindex(&mut self) {
        self.index = (self.len() > SCAN_LIMIT).then(|| {
            let mut index = Box::<KeyIndex>::default();
            (0..self.len()).for_each(|position| index.add(&self.entries, position));
            index
        });
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<K: Into<Text>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Map {
        // A map that grew would have room for four entries, and an object may hold a million maps of one.
        let entries = entries.into_iter();
        let (least, most) = entries.size_hint();
        let mut map = Map { entries: Vec::with_capacity(most.unwrap_or(least)), index: None };
        for (key, value) in entries {
            map.insert(key, value);
        }
        map
    }
}

impl IntoIterator for Map {
    type Item = (Text, Value);
    type IntoIter = std::vec::IntoIter<(Text, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}
