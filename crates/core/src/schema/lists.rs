//! Set and map lists: no two items may be the same, or have the same keys.

use crdgate_cel::ListKind;
use foldhash::{HashMap, HashMapExt};

use super::Node;
use crate::finding::{Findings, Reason};
use crate::json::{Text, Value};
use crate::path::Trail;
use crate::text::show;

/// The items of a list, by the fields that tell them apart. Of several with one key, the first counts.
pub struct ItemsByKey<'a> {
    keys: &'a [Text],
    items: HashMap<Vec<&'a Value>, &'a Value>,
}

impl<'a> ItemsByKey<'a> {
    pub fn new(keys: &'a [Text], items: &'a [Value]) -> ItemsByKey<'a> {
        ItemsByKey {
            keys,
            items: items.iter().rev().filter_map(|item| Some((scalar_key(keys, item)?, item))).collect(),
        }
    }

    /// The item with the same key as `like`.
    pub fn get(&self, like: &'a Value) -> Option<&'a Value> {
        self.items.get(&scalar_key(self.keys, like)?).copied()
    }
}

fn scalar_key<'a>(keys: &[Text], item: &'a Value) -> Option<Vec<&'a Value>> {
    let is_scalar = |value: &&Value| !matches!(value, Value::Null | Value::List(_) | Value::Map(_));
    keys.iter().map(|key| item.get(key).filter(is_scalar)).collect()
}

pub fn check(node: &Node, value: &Value, at: &Trail, findings: &mut Findings) {
    if !node.holds.keyed_lists {
        return;
    }
    let items = value.items();
    match &node.list_kind {
        Some(ListKind::Set) => report_repeats(items.iter(), at, findings, |index| show(&items[index])),
        Some(ListKind::Map(keys)) => check_map_list(keys, items, at, findings),
        _ => {}
    }
    node.for_each_child(value, at, |node, value, at| check(node, value, at, findings));
}

fn check_map_list(keys: &[Text], items: &[Value], at: &Trail, findings: &mut Findings) {
    if let Some(index) = items.iter().position(|item| !matches!(item, Value::Map(_) | Value::Null)) {
        let detail = "must be an object for an array of list-type map";
        return findings.invalid(|| at.index(index).path(), &items[index], detail);
    }
    let item_keys = items.iter().map(|item| keys.iter().map(|key| item.get(key)).collect::<Vec<_>>());
    report_repeats(item_keys, at, findings, |index| {
        let mut keys = keys.to_vec();
        keys.sort();
        show(&keys.into_iter().filter_map(|key| Some((key.clone(), items[index].get(&key)?.clone()))).collect())
    });
}

/// Reports the second of equal keys, and no later one.
fn report_repeats<K: std::hash::Hash + Eq>(
    keys: impl ExactSizeIterator<Item = K>,
    at: &Trail,
    findings: &mut Findings,
    describe: impl Fn(usize) -> String,
) {
    if keys.len() < 2 {
        return;
    }
    let mut counts = HashMap::<K, usize>::new();
    for (index, key) in keys.enumerate() {
        let count = counts.entry(key).or_default();
        *count += 1;
        if *count == 2 {
            findings
                .deny(Reason::Duplicate, || (at.index(index).path(), format!("Duplicate value: {}", describe(index))));
        }
    }
}
