//! The list libraries of Kubernetes and of cel-go (version 3), and cel-go's sets.

use std::cmp::Ordering;

use super::operators::{add, compare};
use super::{Library, NO_OVERLOAD, position};
use crate::collections::ListView;
use crate::equality::{Lookup, VALUE_DEPTH_LIMIT};
use crate::evaluator::STEP;
use crate::value::{Evaluated, Gathered, Kind};
use crate::{Error, Evaluator, ListKind, Shape, Val};

/// Up to this many items, comparing with each beats building an index.
const SCAN_LIMIT: usize = 8;
const BY_VALUE: &ListKind = &ListKind::Set;

pub const FUNCTIONS: Library = &[
    (&["(list).isSorted() -> bool"], is_sorted),
    (&["(list).sum() -> item"], sum),
    (&["(list).min() -> item"], |ev, arguments| {
        extreme(ev, sole_list(arguments)?, Ordering::Less)?.ok_or(Error::Message(&"min called on empty list"))
    }),
    (&["(list).max() -> item"], |ev, arguments| {
        extreme(ev, sole_list(arguments)?, Ordering::Greater)?.ok_or(Error::Message(&"max called on empty list"))
    }),
    (&["(list).indexOf(dyn) -> int"], |ev, arguments| match *arguments {
        [list, item] => ev.position(list.as_list()?, item).map(position),
        _ => NO_OVERLOAD,
    }),
    (&["(list).lastIndexOf(dyn) -> int"], last_index_of),
    (&["(list).slice(int, int) -> same"], slice),
    (&["(list).flatten() -> list", "(list).flatten(int) -> list"], flatten),
    (&["(list).distinct() -> same"], distinct),
    (&["(list).reverse() -> same"], |ev, arguments| {
        let list = sole_list(arguments)?;
        ev.build_list(list.len(), list.iter(ev).rev()).map(Val::List)
    }),
    (&["(list).sort() -> same"], |ev, arguments| match *arguments {
        [list] => sort_by(ev, list, &list.as_list()?.to_vec(ev)?),
        _ => NO_OVERLOAD,
    }),
    (&["lists.range(int) -> list<int>"], |ev, arguments| match *arguments {
        [Val::Int(end)] => {
            ev.build_list(usize::try_from(end).unwrap_or(0), (0..end).map(|n| Ok(Val::Int(n)))).map(Val::List)
        }
        _ => NO_OVERLOAD,
    }),
];

/// Kubernetes has this from 1.37. Policies do not, as people take it for a search in a string.
pub const KUBERNETES_FUNCTIONS: Library = &[(&["(dyn).includes(dyn) -> bool"], |ev, arguments| match *arguments {
    [target, item] => match target.as_list() {
        Ok(list) => ev.position(list, item).map(|found| Val::Bool(found.is_some())),
        Err(_) => ev.equal(target, item).map(Val::Bool),
    },
    _ => NO_OVERLOAD,
})];

pub const SET_FUNCTIONS: Library = &[
    (&["sets.contains(list, list) -> bool"], |ev, arguments| match *arguments {
        [a, b] => Ok(Val::Bool(!has_item(ev, b, a, false)?)),
        _ => NO_OVERLOAD,
    }),
    (&["sets.equivalent(list, list) -> bool"], |ev, arguments| match *arguments {
        [a, b] => Ok(Val::Bool(!has_item(ev, b, a, false)? && !has_item(ev, a, b, false)?)),
        _ => NO_OVERLOAD,
    }),
    (&["sets.intersects(list, list) -> bool"], |ev, arguments| match *arguments {
        [a, b] => has_item(ev, a, b, true).map(Val::Bool),
        _ => NO_OVERLOAD,
    }),
];

fn sole_list<'a>(arguments: &[Val<'a>]) -> Evaluated<'a, ListView<'a>> {
    if let [list] = arguments { list.as_list() } else { Err(Error::NoSuchOverload) }
}

/// Whether `list` has an item that `other` has too or, unless `shared`, one that it lacks.
fn has_item<'a>(ev: &Evaluator<'a>, list: Val<'a>, other: Val<'a>, shared: bool) -> Evaluated<'a, bool> {
    let (list, other) = (list.as_list()?, other.as_list()?);
    let indexed = if list.len().min(other.len()) > SCAN_LIMIT { Some(other.to_vec(ev)?) } else { None };
    let lookup = indexed.as_ref().map(|items| Lookup::new(ev, items, BY_VALUE)).transpose()?;
    for item in list.iter(ev) {
        let found = match &lookup {
            Some(lookup) => lookup.find(item?)?,
            None => ev.position(other, item?)?,
        };
        if found.is_some() == shared {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_sorted<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let mut previous = None;
    for item in sole_list(arguments)?.iter(ev) {
        let item = item?;
        ev.tick(STEP)?;
        if compare(ev, previous.replace(item).unwrap_or(item), item)?.is_gt() {
            return Ok(Val::Bool(false));
        }
    }
    Ok(Val::Bool(true))
}

fn sum<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let list = sole_list(arguments)?;
    let mut items = list.iter(ev);
    let first = items.next().unwrap_or(Ok(match list {
        ListView::Json { shape: Shape::Double, .. } => Val::Double(0.0),
        ListView::Json { shape: Shape::Duration, .. } => Val::Duration(0),
        _ => Val::Int(0),
    }))?;
    if !first.kind().is_number() && first.kind() != Kind::Duration {
        return NO_OVERLOAD;
    }
    items.try_fold(first, |sum, item| ev.tick(STEP).and_then(|()| add(ev, &[sum, item?])))
}

fn extreme<'a>(ev: &Evaluator<'a>, list: ListView<'a>, wanted: Ordering) -> Evaluated<'a, Option<Val<'a>>> {
    list.iter(ev).try_fold(None, |best, item| {
        let item = item?;
        ev.tick(STEP)?;
        let best = best.unwrap_or(item);
        Ok(Some(if compare(ev, item, best)? == wanted { item } else { best }))
    })
}

fn last_index_of<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let [list, wanted] = *arguments else { return NO_OVERLOAD };
    for (at, item) in list.as_list()?.iter(ev).enumerate().rev() {
        if ev.equal(item?, wanted)? {
            return Ok(position(Some(at)));
        }
    }
    Ok(position(None))
}

fn slice<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let [list, Val::Int(start), Val::Int(end)] = *arguments else { return NO_OVERLOAD };
    let list = list.as_list()?;
    let problem = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start > end => "start index must be less than or equal to end index".into(),
        (Ok(_), Ok(end)) if end > list.len() => format!("list is length {}", list.len()),
        (Ok(start), Ok(end)) => {
            return ev.build_list(end - start, (start..end).map(|at| list.get(ev, at))).map(Val::List);
        }
        _ => "negative indexes not supported".into(),
    };
    Err(ev.fail(format_args!("cannot slice({start}, {end}), {problem}")))
}

fn flatten<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let (list, levels) = match *arguments {
        [list] => (list, 1),
        [list, Val::Int(levels)] => {
            (list, usize::try_from(levels).map_err(|_| Error::Message(&"level must be non-negative"))?)
        }
        _ => return NO_OVERLOAD,
    };
    let mut flat = Gathered::new();
    let mut open = vec![list.as_list()?.iter(ev)];
    while let Some(items) = open.last_mut() {
        ev.tick(STEP * 3 / 2)?;
        let Some(item) = items.next().transpose()? else {
            open.pop();
            continue;
        };
        match item.as_list() {
            Ok(_) if open.len() > VALUE_DEPTH_LIMIT => return Err(Error::TOO_DEEP),
            Ok(inner) if open.len() <= levels => open.push(inner.iter(ev)),
            _ => flat.push(item),
        }
    }
    ev.list(&flat)
}

fn distinct<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let items = sole_list(arguments)?.to_vec(ev)?;
    let lookup = Lookup::new(ev, &items, BY_VALUE)?;
    let mut kept = Vec::new();
    for (at, item) in items.iter().enumerate() {
        if lookup.find(*item)?.is_none_or(|first| first == at) {
            kept.push(*item);
        }
    }
    ev.list(&kept)
}

/// The list in the order of the keys, of which there is one for each item.
pub fn sort_by<'a>(ev: &Evaluator<'a>, list: Val<'a>, keys: &[Val<'a>]) -> Evaluated<'a> {
    let list = list.as_list()?;
    let kind = keys.first().map_or(Kind::Int, |key| key.kind());
    if !kind.is_ordered() {
        return Err(Error::Message(&"list elements must be comparable"));
    }
    if keys.iter().any(|key| key.kind() != kind) {
        return Err(Error::Message(&"list elements must have the same type"));
    }
    ev.tick_each(keys.len() + 2, 2 * STEP)?;
    let mut order: Vec<_> = keys.iter().copied().zip(0..).collect();
    ev.sort_entries(&mut order)?;
    ev.build_list(order.len(), order.into_iter().map(|(_, at)| list.get(ev, at))).map(Val::List)
}
