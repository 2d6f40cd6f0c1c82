//! Works out which write each object stands for: where it goes, and what it replaces.

use crdgate_core::engine::ObjectId;
use crdgate_core::finding::{Action, Reason};
use crdgate_core::json::Value;
use crdgate_core::path::FieldPath;
use crdgate_core::schema::Gvk;
use foldhash::HashMap;

use super::inputs::Object;

/// Gives an object the namespace that kubectl would send. Where nothing names one it stays unknown, for the rules.
pub fn settle_namespace(object: &mut Value, is_cluster_scoped: bool, fallback: Option<&str>) {
    let Some(Value::Map(metadata)) = object.get_mut("metadata") else { return };
    // One of another type, such as an unquoted `no`, is left for the engine to report.
    let own = metadata.get("namespace").filter(|own| !own.is_null()).map_or(Some(""), Value::as_str);
    match (own, fallback) {
        (Some(_), _) if is_cluster_scoped => drop(metadata.remove("namespace")),
        (Some(""), Some(fallback)) => drop(metadata.insert("namespace", fallback.into())),
        _ => {}
    }
}

/// What two versions of an object have in common. None for one with no name, which is never written twice.
fn identity(object: &Value) -> Option<ObjectId> {
    let mut id = ObjectId::of(object);
    if id.namespace.is_empty() {
        id.namespace = "default".into();
    }
    Some(id).filter(|id| !id.name.is_empty())
}

/// The old objects, by identity. Of two with the same, the later is the one that was stored.
pub struct OldSet {
    objects: Vec<Object>,
    by_identity: HashMap<ObjectId, usize>,
}

impl OldSet {
    pub fn new(objects: Vec<Object>) -> OldSet {
        let identities = objects.iter().enumerate().filter_map(|(index, old)| Some((identity(&old.value)?, index)));
        OldSet { by_identity: identities.collect(), objects }
    }

    /// The object that `new` replaces, as the API server would hand it over: in the version of the write.
    pub fn replaced_by(&self, new: &Value) -> Option<Value> {
        let mut old = self.find(new)?.clone();
        old.as_map_mut()?.insert("apiVersion", new["apiVersion"].clone());
        if let Some(namespace) = new["metadata"].get("namespace") {
            set_metadata(&mut old, "namespace", namespace.clone());
        }
        Some(old)
    }

    fn find(&self, new: &Value) -> Option<&Value> {
        self.objects.get(*self.by_identity.get(&identity(new)?)?).map(|old| &old.value)
    }

    /// Settles the identity of each new object, and returns the old objects that none of them replaces.
    pub fn pair<'n>(&self, new: impl Iterator<Item = &'n mut Object>, is_known: impl Fn(&Gvk) -> bool) -> Vec<&Object> {
        let mut seen = HashMap::<ObjectId, &mut Object>::default();
        for (number, object) in new.enumerate() {
            generate_name(object, number);
            let Some(id) = identity(&object.value) else { continue };
            if let Some(old) = self.find(&object.value) {
                settle_namespace(&mut object.value, false, old["metadata"]["namespace"].as_str());
            }
            if let Some(earlier) = seen.get_mut(&id).filter(|_| is_known(&object.kind)) {
                supersede(earlier, object);
            }
            seen.insert(id, object);
        }
        let mut left: Vec<_> =
            self.by_identity.iter().filter(|(id, _)| !seen.contains_key(id)).map(|(_, at)| *at).collect();
        left.sort_unstable();
        left.into_iter().filter_map(|index| self.objects.get(index)).collect()
    }
}

fn supersede(earlier: &mut Object, later: &mut Object) {
    earlier.is_superseded = true;
    let (file, line) = (&earlier.origin.file, earlier.origin.positions.line());
    let message = format!("this object is also at {file}:{line}, and whichever is applied last replaces the other");
    later.origin.note(Action::Warn, FieldPath::default().field("metadata").field("name"), Reason::Duplicate, &message);
    // If only one of them says `default`, the index would take each for the other's peer.
    settle_namespace(&mut later.value, false, earlier.value["metadata"]["namespace"].as_str());
    settle_namespace(&mut earlier.value, false, later.value["metadata"]["namespace"].as_str());
}

fn set_metadata(object: &mut Value, key: &str, value: Value) {
    if let Some(Value::Map(metadata)) = object.get_mut("metadata") {
        metadata.insert(key, value);
    }
}

/// The API server adds five characters to a `generateName`. These differ for each object, and not between runs.
fn generate_name(object: &mut Object, number: usize) {
    let metadata = &object.value["metadata"];
    let prefix = metadata["generateName"].text();
    if !prefix.is_empty() && (metadata["name"].is_null() || metadata["name"].as_str() == Some("")) {
        let name = format!("{}{:05x}", &prefix[..prefix.floor_char_boundary(58)], 0xfffff - number % 0x100000);
        set_metadata(&mut object.value, "name", name.as_str().into());
        object.has_generated_name = true;
    }
}
