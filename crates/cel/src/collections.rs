//! One view of lists and one of maps, whether they are JSON or were built by an expression.

use super::equality::Lookup;
use super::eval::Truth;
use super::evaluator::STEP;
use super::value::Evaluated;
use super::{Error, Evaluator, ListKind, Shape, Val};
use crate::json::{Map, Value};

const NULL_ITEM: Error = Error::Message(&"invalid data, got null for schema with nullable=false");

/// A built list that compares and adds as a set or a map list does.
#[derive(Clone, Copy, Debug)]
pub struct KeyedList<'a> {
    items: &'a [Val<'a>],
    kind: &'a ListKind,
}

#[derive(Clone, Copy)]
pub enum ListView<'a> {
    Built(&'a [Val<'a>]),
    Json { values: &'a [Value], shape: &'a Shape, rejects_null: bool },
}

#[derive(Clone, Copy)]
pub enum MapView<'a> {
    Built(&'a [(Val<'a>, Val<'a>)]),
    /// With the shape of the whole.
    Json(&'a Map, &'a Shape),
}

impl<'a> Val<'a> {
    #[inline]
    pub(super) fn as_list(self) -> Evaluated<'a, ListView<'a>> {
        match self {
            Val::List(items) | Val::KeyedList(&KeyedList { items, .. }) => Ok(ListView::Built(items)),
            Val::JsonList(values, Shape::List { items, rejects_null, .. }) => {
                Ok(ListView::Json { values, shape: items, rejects_null: *rejects_null })
            }
            Val::JsonList(values, _) => Ok(ListView::Json { values, shape: Shape::ANY, rejects_null: false }),
            _ => Err(Error::NoSuchOverload),
        }
    }

    #[inline]
    pub(super) fn as_map(self) -> Evaluated<'a, MapView<'a>> {
        match self {
            Val::Map(entries) => Ok(MapView::Built(entries)),
            Val::JsonMap(map, shape) => Ok(MapView::Json(map, shape)),
            _ => Err(Error::NoSuchOverload),
        }
    }

    pub(super) fn list_kind(self) -> &'a ListKind {
        const ATOMIC: &ListKind = &ListKind::Atomic;
        match self {
            Val::JsonList(_, Shape::List { kind, .. }) => kind,
            Val::KeyedList(list) => list.kind,
            _ => ATOMIC,
        }
    }
}

impl<'a> ListView<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            ListView::Built(items) => items.len(),
            ListView::Json { values, .. } => values.len(),
        }
    }

    #[inline]
    pub fn get(self, ev: &Evaluator<'a>, at: usize) -> Evaluated<'a> {
        const OUT_OF_BOUNDS: Error = Error::Message(&"index out of bounds");
        match self {
            ListView::Built(items) => items.get(at).copied().ok_or(OUT_OF_BOUNDS),
            ListView::Json { values, shape, rejects_null } => match values.get(at).ok_or(OUT_OF_BOUNDS)? {
                Value::Null if rejects_null => Err(NULL_ITEM),
                value => ev.read(value, shape),
            },
        }
    }

    /// The items, each paid for as it is reached.
    #[inline]
    pub fn iter(self, ev: &Evaluator<'a>) -> impl DoubleEndedIterator<Item = Evaluated<'a>> + ExactSizeIterator {
        (0..self.len()).map(move |at| ev.tick(STEP / 2).and_then(|()| self.get(ev, at)))
    }

    pub fn to_vec(self, ev: &Evaluator<'a>) -> Evaluated<'a, Vec<Val<'a>>> {
        ev.tick_each(self.len() + 2, STEP)?;
        self.iter(ev).collect()
    }
}

/// What a JSON map holds under a key, and its shape. An object hides null fields and, if closed, undeclared ones.
#[inline(always)]
pub fn member<'a>(map: &'a Map, shape: &'a Shape, key: &str) -> Option<(&'a Value, &'a Shape)> {
    let value = map.get(key)?;
    Some((value, visible(shape, key, value)?))
}

#[inline(always)]
fn visible<'a>(shape: &'a Shape, key: &str, value: &Value) -> Option<&'a Shape> {
    if value.is_null() && matches!(shape, Shape::Object { .. }) { None } else { shape.member(key) }
}

impl<'a> MapView<'a> {
    /// Counts hidden entries too, as the API server does.
    pub fn len(self) -> usize {
        match self {
            MapView::Built(entries) => entries.len(),
            MapView::Json(map, _) => map.len(),
        }
    }

    pub fn get(self, ev: &Evaluator<'a>, key: Val<'a>) -> Evaluated<'a, Option<Val<'a>>> {
        match (self, key) {
            (MapView::Built(entries), _) => {
                ev.tick_each(log2(entries.len()), STEP / 2 + key.byte_length() / 8)?;
                let found = entries.binary_search_by(|(held, _)| held.total_order(key));
                Ok(found.ok().and_then(|at| entries.get(at)).map(|(_, value)| *value))
            }
            (MapView::Json(map, shape), Val::Str(key)) => {
                // A small map is scanned, and all its keys may be as long as this one.
                ev.tick(2 * STEP + key.len() / 2)?;
                member(map, shape, key).map(|(value, shape)| ev.read(value, shape)).transpose()
            }
            (MapView::Json(..), _) => Ok(None),
        }
    }

    /// The key of the entry at a position, unless that is hidden.
    #[inline]
    pub fn key(self, ev: &Evaluator<'a>, at: usize) -> Evaluated<'a, Option<Val<'a>>> {
        ev.tick(if matches!(self, MapView::Json(_, Shape::Object { .. })) { 2 * STEP } else { STEP / 2 })?;
        Ok(match self {
            MapView::Built(entries) => entries.get(at).map(|(key, _)| *key),
            MapView::Json(map, shape) => {
                let entry = map.as_slice().get(at).filter(|(key, value)| visible(shape, key, value).is_some());
                entry.map(|(key, _)| Val::Str(key))
            }
        })
    }

    #[inline]
    pub fn value(self, ev: &Evaluator<'a>, at: usize) -> Evaluated<'a> {
        match self {
            MapView::Built(entries) => Ok(entries.get(at).map_or(Val::Null, |(_, value)| *value)),
            MapView::Json(map, shape) => match map.as_slice().get(at) {
                Some((key, value)) => ev.read(value, shape.member(key).unwrap_or(Shape::ANY)),
                None => Ok(Val::Null),
            },
        }
    }

    /// The entries that are not hidden.
    pub fn entries(self, ev: &Evaluator<'a>) -> Evaluated<'a, Vec<(Val<'a>, Val<'a>)>> {
        ev.tick_each(self.len() + 1, 4 * STEP)?;
        let mut entries = Vec::with_capacity(self.len());
        for at in 0..self.len() {
            if let Some(key) = self.key(ev, at)? {
                entries.push((key, self.value(ev, at)?));
            }
        }
        Ok(entries)
    }
}

/// The comparisons of a binary search among this many.
pub fn log2(count: usize) -> usize {
    (usize::BITS - count.leading_zeros()) as usize
}

impl<'a> Evaluator<'a> {
    /// `item in within`
    pub(super) fn contains(&self, within: Val<'a>, item: Val<'a>) -> Evaluated<'a, bool> {
        match within.as_list() {
            Ok(list) => Ok(self.position(list, item)?.is_some()),
            Err(_) => Ok(within.as_map()?.get(self, item)?.is_some()),
        }
    }

    /// An item that cannot be read is an error only if no other is equal.
    #[inline]
    pub(super) fn position(&self, list: ListView<'a>, item: Val<'a>) -> Evaluated<'a, Option<usize>> {
        if let (ListView::Json { values, shape: Shape::Any | Shape::String, rejects_null }, Val::Str(text)) =
            (list, item)
        {
            self.tick_each(values.len(), 4 + text.len() / 8)?;
            return match values.iter().position(|value| value.as_str() == Some(text)) {
                None if rejects_null && values.iter().any(Value::is_null) => Err(NULL_ITEM),
                found => Ok(found),
            };
        }
        let mut verdict = Truth::new(true);
        for at in 0..list.len() {
            let held = list.get(self, at).or_else(|error| self.tick(STEP).and(Err(error)));
            if verdict.is_decided_by(held.and_then(|held| self.equal(held, item)))? {
                return Ok(Some(at));
            }
        }
        verdict.undecided().map(|_| None)
    }

    /// A map of these entries, in which the last of equal keys wins.
    pub(super) fn map(&self, mut entries: Vec<(Val<'a>, Val<'a>)>) -> Evaluated<'a, &'a [(Val<'a>, Val<'a>)]> {
        entries.reverse();
        self.sort_entries(&mut entries)?;
        entries.dedup_by(|a, b| a.0.total_order(b.0).is_eq());
        self.keep_all(&entries)
    }

    /// A stable sort by key.
    pub(super) fn sort_entries<T>(&self, entries: &mut [(Val<'a>, T)]) -> Evaluated<'a, ()> {
        if !entries.iter().all(|(key, _)| key.kind().is_ordered()) {
            return Err(Error::Message(&"unsupported key type"));
        }
        let bytes = entries.iter().fold(0, |sum: usize, (key, _)| sum.saturating_add(key.byte_length()));
        self.tick_each(log2(entries.len()), entries.len() * STEP + bytes / 8)?;
        entries.sort_by(|a, b| a.0.total_order(b.0));
        Ok(())
    }

    /// `a + b`. A set takes only new items, and in a map list an item replaces the one with its key.
    pub(super) fn concatenate(&self, a: Val<'a>, b: Val<'a>) -> Evaluated<'a> {
        let (first, second) = (a.as_list()?, b.as_list()?);
        let kind = a.list_kind();
        if second.len() == 0 {
            return Ok(a);
        }
        if let ListKind::Atomic = kind {
            let items = first.iter(self).chain(second.iter(self));
            return self.build_list(first.len() + second.len(), items).map(Val::List);
        }
        let mut items = first.to_vec(self)?;
        let added = second.to_vec(self)?;
        let (held, repeated) = (Lookup::new(self, &items, kind)?, Lookup::new(self, &added, kind)?);
        let mut changes = Vec::new();
        for (at, item) in added.iter().enumerate() {
            match (kind, held.find(*item)?) {
                (ListKind::Map(_), place) => changes.push((place, *item)),
                (_, None) if repeated.find(*item)?.is_none_or(|first| first == at) => changes.push((None, *item)),
                _ => {}
            }
        }
        for (place, item) in changes {
            match place.and_then(|at| items.get_mut(at)) {
                Some(replaced) => *replaced = item,
                None => items.push(item),
            }
        }
        Ok(Val::KeyedList(self.keep(KeyedList { items: self.keep_all(&items)?, kind })?))
    }
}
