//! Equality, order, and finding equal items among many.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use super::collections::{ListView, MapView, log2};
use super::evaluator::STEP;
use super::value::Evaluated;
use super::{Error, Evaluator, ListKind, Shape, Val, library};
use crate::json::{MAX_DEPTH, Map, Value};

/// How deep a value may be to be compared, printed or exported: any JSON, inside a few lists that a rule built.
pub const VALUE_DEPTH_LIMIT: usize = MAX_DEPTH + 32;

impl<'a> Val<'a> {
    /// What `<` goes by. None for different types, except among numbers, and for NaN.
    #[inline]
    pub(super) fn order(self, other: Val<'a>) -> Option<Ordering> {
        match (self, other) {
            (Val::Int(a), Val::Int(b)) | (Val::Duration(a), Val::Duration(b)) => Some(a.cmp(&b)),
            (Val::Str(a), Val::Str(b)) => Some(a.cmp(b)),
            (Val::Uint(a), Val::Uint(b)) => Some(a.cmp(&b)),
            (Val::Int(a), Val::Uint(b)) => Some(i128::from(a).cmp(&b.into())),
            (Val::Uint(a), Val::Int(b)) => Some(i128::from(a).cmp(&b.into())),
            (Val::Bool(a), Val::Bool(b)) => Some(a.cmp(&b)),
            (Val::Bytes(a), Val::Bytes(b)) => Some(a.cmp(b)),
            (Val::Timestamp(a), Val::Timestamp(b)) => Some(a.nanos().cmp(&b.nanos())),
            _ => self.as_f64()?.partial_cmp(&other.as_f64()?),
        }
    }

    /// An order of all keys, for sorting. Unlike [`Val::order`] it is transitive also above 2^53.
    #[inline]
    pub(super) fn total_order(self, other: Val<'a>) -> Ordering {
        let exact = |number| match number {
            Val::Int(number) => i128::from(number),
            Val::Uint(number) => i128::from(number),
            _ => number.as_f64().unwrap_or_default() as i128,
        };
        match (self, other) {
            (Val::Str(a), Val::Str(b)) => a.cmp(b),
            (Val::Int(a), Val::Int(b)) => a.cmp(&b),
            _ => match (self.as_f64(), other.as_f64()) {
                // Adding zero turns -0.0 into 0.0.
                (Some(a), Some(b)) => (a + 0.0).total_cmp(&(b + 0.0)).then_with(|| exact(self).cmp(&exact(other))),
                _ => self.order(other).unwrap_or_else(|| self.kind().cmp(&other.kind())),
            },
        }
    }

    pub(super) fn as_f64(self) -> Option<f64> {
        match self {
            Val::Int(number) => Some(number as f64),
            Val::Uint(number) => Some(number as f64),
            Val::Double(number) => Some(number),
            _ => None,
        }
    }

    /// The bytes that a comparison may have to read.
    #[inline]
    pub(super) fn byte_length(self) -> usize {
        match self {
            Val::Str(text) => text.len(),
            Val::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }
}

impl<'a> Evaluator<'a> {
    #[inline]
    pub(super) fn equal(&self, a: Val<'a>, b: Val<'a>) -> Evaluated<'a, bool> {
        self.equal_at(a, b, 0)
    }

    #[inline]
    fn equal_at(&self, a: Val<'a>, b: Val<'a>, depth: usize) -> Evaluated<'a, bool> {
        self.tick(STEP)?;
        match (a, b) {
            (Val::Str(a), Val::Str(b)) => Ok(a.len() == b.len() && self.skim(a.len()).map(|()| a == b)?),
            (Val::Int(a), Val::Int(b)) => Ok(a == b),
            _ => self.equal_rest(a, b, depth),
        }
    }

    fn equal_rest(&self, a: Val<'a>, b: Val<'a>, depth: usize) -> Evaluated<'a, bool> {
        if depth > VALUE_DEPTH_LIMIT {
            return Err(Error::TOO_DEEP);
        }
        match (a, b) {
            (Val::JsonMap(a, of_a), Val::JsonMap(b, of_b)) => self.equal_json_maps((a, of_a), (b, of_b), depth + 1),
            (Val::Map(_) | Val::JsonMap(..), _) => self.equal_maps(a, b, depth + 1),
            (Val::List(_) | Val::JsonList(..) | Val::KeyedList(_), _) => self.equal_lists(a, b, depth + 1),
            (Val::Optional(Some(a)), Val::Optional(Some(b))) => self.equal_at(*a, *b, depth + 1),
            (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => Ok(true),
            (Val::Type(a), Val::Type(b)) => Ok(a == b),
            (Val::Ip(a), Val::Ip(b)) => Ok(a == b),
            (Val::Cidr(a), Val::Cidr(b)) => Ok(a == b),
            (Val::Format(a), Val::Format(b)) => Ok(a.name == b.name),
            (Val::Url(_), Val::Url(_)) => Ok(library::text_of(self, a)? == library::text_of(self, b)?),
            (Val::Semver(a), Val::Semver(b)) => library::compare_versions(self, a, b).map(Ordering::is_eq),
            (Val::Quantity(a), Val::Quantity(b)) => a.compare(self, b).map(Ordering::is_eq),
            _ => self.skim(a.byte_length().min(b.byte_length())).map(|()| a.order(b) == Some(Ordering::Equal)),
        }
    }

    /// The left list's kind decides whether order matters.
    fn equal_lists(&self, a: Val<'a>, b: Val<'a>, depth: usize) -> Evaluated<'a, bool> {
        let (Ok(left), Ok(right)) = (a.as_list(), b.as_list()) else { return Ok(false) };
        if left.len() != right.len() {
            return Ok(false);
        }
        self.tick(STEP)?;
        let same = self.common_prefix(left, right, depth)?;
        if same == left.len() || matches!(a.list_kind(), ListKind::Atomic) {
            return Ok(same == left.len());
        }
        let items = left.to_vec(self)?;
        let lookup = Lookup { depth, ..Lookup::new(self, &items, a.list_kind())? };
        for at in same..right.len() {
            let item = right.get(self, at)?;
            match lookup.find(item)?.and_then(|at| items.get(at)) {
                Some(held) if self.equal_at(*held, item, depth)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// How many items of two lists of one length are equal, from the start.
    fn common_prefix(&self, left: ListView<'a>, right: ListView<'a>, depth: usize) -> Evaluated<'a, usize> {
        for at in 0..left.len() {
            let quick = match (left, right) {
                (ListView::Json { values: a, shape: of_a, .. }, ListView::Json { values: b, shape: of_b, .. }) => {
                    self.equal_scalars((&a[at], of_a), (&b[at], of_b))?
                }
                _ => None,
            };
            if !quick.map_or_else(|| self.equal_at(left.get(self, at)?, right.get(self, at)?, depth), Ok)? {
                return Ok(at);
            }
        }
        Ok(left.len())
    }

    /// Compares plain strings and integers, which most of an object is, without making values of them.
    #[inline(always)]
    fn equal_scalars(&self, a: (&Value, &Shape), b: (&Value, &Shape)) -> Evaluated<'a, Option<bool>> {
        self.tick(STEP * 3 / 4)?;
        Ok(match (a, b) {
            ((Value::String(a), Shape::Any | Shape::String), (Value::String(b), Shape::Any | Shape::String)) => {
                self.skim(a.len().min(b.len())).map(|()| Some(a == b))?
            }
            ((Value::Int(a), Shape::Any | Shape::Int), (Value::Int(b), Shape::Any | Shape::Int)) => Some(a == b),
            _ => None,
        })
    }

    fn equal_maps(&self, a: Val<'a>, b: Val<'a>, depth: usize) -> Evaluated<'a, bool> {
        let (entries, other) = match (a, b) {
            (Val::Map(entries), other) | (other, Val::Map(entries)) => (entries, other.as_map()),
            _ => return Ok(false),
        };
        let Some(other) = other.ok().filter(|other| other.len() == entries.len()) else { return Ok(false) };
        for (key, value) in entries {
            match other.get(self, *key)? {
                Some(held) if self.equal_at(*value, held, depth)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    fn equal_json_maps(
        &self,
        (a, shape_a): (&'a Map, &'a Shape),
        (b, shape_b): (&'a Map, &'a Shape),
        depth: usize,
    ) -> Evaluated<'a, bool> {
        if a.len() != b.len() {
            return Ok(false);
        }
        for ((key, left), (facing_key, facing)) in a.iter().zip(b.iter()) {
            self.tick(2 * STEP + key.len() / 8)?;
            let declared = shape_a.member(key);
            let right =
                if key == facing_key { Some(facing) } else { self.tick(STEP + key.len()).map(|()| b.get(key))? };
            let Some(right) = right else {
                // The API server compares a hidden field only if both objects have it.
                if shape_a.is_closed() && (declared.is_none() || left.is_null()) {
                    continue;
                }
                return Ok(false);
            };
            let other = if std::ptr::eq(shape_a, shape_b) { declared } else { shape_b.member(key) };
            let (of_left, of_right) = (declared.unwrap_or(Shape::ANY), other.unwrap_or(Shape::ANY));
            let in_full = || self.equal_at(self.read(left, of_left)?, self.read(right, of_right)?, depth);
            if !self.equal_scalars((left, of_left), (right, of_right))?.map_or_else(in_full, Ok)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A hash that equal values share. It looks `levels` deep, and not at the order of items.
    fn fingerprint(&self, value: Val<'a>, levels: usize) -> Evaluated<'a, u64> {
        let hasher = foldhash::quality::FixedState::default();
        self.tick(STEP + value.byte_length() / 8)?;
        let mut sum = value.kind() as u64;
        match value {
            Val::Str(text) => return Ok(hasher.hash_one(text)),
            Val::Bytes(bytes) => return Ok(hasher.hash_one(bytes)),
            Val::Int(_) | Val::Uint(_) | Val::Double(_) => sum = value.as_f64().map_or(0, |n| (n + 0.0).to_bits()),
            Val::Bool(flag) => sum = flag.into(),
            Val::Duration(nanos) => sum = nanos as u64,
            Val::Timestamp(time) => sum = time.nanos() as u64,
            Val::Ip(address) => sum = hasher.hash_one(address),
            Val::Cidr(range) => sum = hasher.hash_one(range),
            _ if levels == 0 => {}
            Val::Optional(Some(inner)) => sum = self.fingerprint(*inner, levels - 1)?,
            Val::List(_) | Val::JsonList(..) | Val::KeyedList(_) => {
                for item in value.as_list()?.iter(self) {
                    sum = sum.wrapping_add(self.fingerprint(item?, levels - 1)?);
                }
            }
            Val::Map(_) | Val::JsonMap(..) => {
                for (key, held) in value.as_map()?.entries(self)? {
                    let entry = (self.fingerprint(key, 0)?, self.fingerprint(held, levels - 1)?);
                    sum = sum.wrapping_add(if matches!(held, Val::Null) { 0 } else { hasher.hash_one(entry) });
                }
            }
            _ => {}
        }
        Ok(hasher.hash_one(sum))
    }
}

/// Finds the first item that equals a given one or, in a map list, has its key, without comparing it to all.
pub struct Lookup<'l, 'a> {
    ev: &'l Evaluator<'a>,
    items: &'l [Val<'a>],
    kind: &'a ListKind,
    /// The fingerprint and position of each item, sorted.
    index: Vec<(u64, usize)>,
    depth: usize,
}

impl<'l, 'a> Lookup<'l, 'a> {
    pub fn new(ev: &'l Evaluator<'a>, items: &'l [Val<'a>], kind: &'a ListKind) -> Evaluated<'a, Self> {
        ev.tick_each(items.len() + 1, 2 * log2(items.len()) + STEP)?;
        let mut lookup = Lookup { ev, items, kind, index: Vec::with_capacity(items.len()), depth: 0 };
        for (at, item) in items.iter().enumerate() {
            lookup.index.push((lookup.fingerprint(*item)?, at));
        }
        lookup.index.sort_unstable();
        Ok(lookup)
    }

    pub fn find(&self, item: Val<'a>) -> Evaluated<'a, Option<usize>> {
        self.ev.tick(4 * log2(self.index.len()))?;
        let wanted = self.fingerprint(item)?;
        let start = self.index.partition_point(|(fingerprint, _)| *fingerprint < wanted);
        for (_, at) in self.index.iter().skip(start).take_while(|(fingerprint, _)| *fingerprint == wanted) {
            if let Some(held) = self.items.get(*at)
                && self.same(*held, item)?
            {
                return Ok(Some(*at));
            }
        }
        Ok(None)
    }

    fn fingerprint(&self, item: Val<'a>) -> Evaluated<'a, u64> {
        let ListKind::Map(keys) = self.kind else { return self.ev.fingerprint(item, 3) };
        let mix = |sum: u64, key| Ok(sum.rotate_left(7) ^ self.ev.fingerprint(self.key_field(item, key)?, 0)?);
        keys.iter().map(|key| key.as_str()).try_fold(0, mix)
    }

    fn same(&self, a: Val<'a>, b: Val<'a>) -> Evaluated<'a, bool> {
        let ListKind::Map(keys) = self.kind else { return self.ev.equal_at(a, b, self.depth) };
        for key in keys {
            if !self.ev.equal_at(self.key_field(a, key)?, self.key_field(b, key)?, self.depth)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn key_field(&self, item: Val<'a>, key: &'a str) -> Evaluated<'a> {
        let map: MapView = item.as_map()?;
        Ok(map.get(self.ev, Val::Str(key))?.unwrap_or(Val::Null))
    }
}
