//! Decides whether an update left a value alone, in which case it may stay invalid.

use super::Node;
use super::lists::ItemsByKey;
use crate::json::Value;
use crate::path::Trail;

/// Equality as the API server ratchets: a map list may be reordered, and an object with a field that its schema does
/// not describe always counts as changed. So does the root, because of its metadata.
pub fn is_unchanged(node: &Node, new: &Value, old: &Value) -> bool {
    match (new, old, node.items().zip(node.map_keys())) {
        (Value::Map(new), Value::Map(old), _) => {
            new.len() == old.len()
                && new.iter().all(|(key, value)| {
                    node.member(key).zip(old.get(key)).is_some_and(|(member, old)| is_unchanged(member, value, old))
                })
        }
        (Value::List(new), Value::List(old), Some((item_node, keys))) => {
            let old_items = ItemsByKey::new(keys, old);
            new.len() == old.len()
                && new.iter().all(|item| old_items.get(item).is_some_and(|old| is_unchanged(item_node, item, old)))
        }
        _ => new == old,
    }
}

/// The object's own `apiVersion` and `kind` are never ratcheted.
pub fn reaches(at: &Trail) -> bool {
    !at.top_level_field().is_some_and(|name| name == "apiVersion" || name == "kind")
}

/// The old items of a map list. Those of other lists cannot be matched with new ones.
pub fn old_items<'a>(node: &'a Node, old: Option<&'a Value>) -> Option<ItemsByKey<'a>> {
    Some(ItemsByKey::new(node.map_keys()?, old?.as_list()?))
}
