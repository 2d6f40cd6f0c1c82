//! An object must always be able to finish being deleted, however invalid it is.

use crate::json::Value;

/// Whether an update removes at least one finalizer and changes nothing else.
pub fn are_all_that_changed(object: &Value, old: &Value) -> bool {
    let (metadata, old_metadata) = (&object["metadata"], &old["metadata"]);
    let (left, before) = (metadata["finalizers"].items(), old_metadata["finalizers"].items());
    left.len() < before.len()
        && {
            let before: foldhash::HashSet<_> = before.iter().collect();
            left.iter().all(|finalizer| before.contains(finalizer))
        }
        && agree(object, old, &["metadata"])
        // The API server raises the generation when a default is filled into an object stored without it.
        && agree(metadata, old_metadata, &["finalizers", "managedFields", "generation"])
}

/// Whether two maps are equal, apart from the keys in `aside`.
pub(super) fn agree(one: &Value, other: &Value, aside: &[&str]) -> bool {
    one.entries().chain(other.entries()).all(|(key, _)| aside.contains(&key.as_str()) || one.get(key) == other.get(key))
}
