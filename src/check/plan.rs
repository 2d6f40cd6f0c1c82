//! Works out which write each object stands for: where it goes, and what it replaces. It needs only the entries.

use crdgate_core::json::Value;
use foldhash::HashMap;

use super::context::Surroundings;
use super::inventory::{Entry, Inventory};

pub struct Plan {
    /// For each new object, by its number.
    pub writes: Vec<PlannedWrite>,
    /// For each old object, by its number: whether it is stored, and no new object replaces it.
    pub is_only_old: Vec<bool>,
}

#[derive(Clone, Copy, Default)]
pub struct PlannedWrite {
    /// The number of the old object that it replaces.
    pub twin: Option<usize>,
    /// The number of an earlier new object with the same identity.
    pub repeats: Option<usize>,
    /// A later new object has the same identity.
    pub is_superseded: bool,
}

impl Plan {
    /// It also gives each entry the namespace that kubectl would send. Where nothing names one it stays unknown.
    pub fn of(new: &mut Inventory, old: &mut Inventory, surroundings: &Surroundings, fallback: Option<&str>) -> Plan {
        for entry in old.entries.iter_mut().chain(&mut new.entries) {
            match (surroundings.facts(entry).coverage.namespaced, fallback) {
                (Some(false), _) => entry.namespace.clear(),
                (_, Some(fallback)) if entry.namespace.is_empty() => entry.namespace = fallback.into(),
                _ => {}
            }
        }
        let plan = Plan::pair(new, old, surroundings);
        for (number, write) in plan.writes.iter().enumerate() {
            // If only one of two says `default`, the index would take each for the other's peer.
            let (twin, earlier) = (write.twin.map(|it| &old.entries[it]), write.repeats.map(|it| &new.entries[it]));
            let alike = [Some(&new.entries[number]), twin, earlier].into_iter().flatten();
            let named = alike.map(|entry| &entry.namespace).find(|namespace| !namespace.is_empty()).cloned();
            if let Some(namespace) = named {
                write.repeats.into_iter().chain([number]).for_each(|it| new.entries[it].namespace = namespace.clone());
            }
        }
        plan
    }

    fn pair(new: &Inventory, old: &Inventory, surroundings: &Surroundings) -> Plan {
        // Of two old objects with one identity, the later is the one that was stored.
        let stored: HashMap<_, _> = old.objects().filter_map(|(number, it)| Some((identity(it)?, number))).collect();
        let (mut writes, mut seen) = (vec![PlannedWrite::default(); new.entries.len()], HashMap::default());
        for (number, entry) in new.objects() {
            let Some(identity) = identity(entry) else { continue };
            writes[number].twin = stored.get(&identity).copied();
            if let Some(earlier) = seen.insert(identity, number)
                && surroundings.facts(entry).coverage.is_judged_offline()
            {
                (writes[number].repeats, writes[earlier].is_superseded) = (Some(earlier), true);
            }
        }
        let mut is_only_old = vec![false; old.entries.len()];
        stored.iter().for_each(|(identity, number)| is_only_old[*number] = !seen.contains_key(identity));
        Plan { writes, is_only_old }
    }
}

/// What two versions of an object have in common. None for one with no name, which is never written twice.
fn identity(entry: &Entry) -> Option<[&str; 4]> {
    let namespace = if entry.namespace.is_empty() { "default" } else { &entry.namespace };
    (!entry.name.is_empty()).then_some([&entry.kind.group, &entry.kind.kind, namespace, &entry.name])
}

/// Writes the namespace that the plan has settled on into the object.
pub fn settle_namespace(object: &mut Value, entry: &Entry) {
    let Some(Value::Map(metadata)) = object.get_mut("metadata") else { return };
    // One of another type, such as an unquoted `no`, is left for the engine to report.
    if metadata.get("namespace").is_none_or(|own| own.is_null() || own.as_str().is_some()) {
        match entry.namespace.as_str() {
            "" => metadata.remove("namespace"),
            namespace => metadata.insert("namespace", namespace.into()),
        };
    }
}

/// The API server adds five characters to a `generateName`. These differ for each object, and not between runs.
pub fn generate_name(object: &mut Value, number: usize) {
    let metadata = &object["metadata"];
    let prefix = metadata["generateName"].text();
    if !prefix.is_empty() && (metadata["name"].is_null() || metadata["name"].as_str() == Some("")) {
        let name = format!("{}{:05x}", &prefix[..prefix.floor_char_boundary(58)], 0xfffff - number % 0x100000);
        if let Some(Value::Map(metadata)) = object.get_mut("metadata") {
            metadata.insert("name", name.as_str().into());
        }
    }
}
