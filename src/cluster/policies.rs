//! The cluster's Policy objects: which version of each is in force, and why.

use std::collections::BTreeMap;
use std::sync::Arc;

use crdgate_core::json::Value;
use crdgate_core::policy::Policy;
use crdgate_core::schema::{Gvk, Schemas};

use super::in_one_line;

pub const NAME_TAKEN: &str = "a built-in policy or a --policy file has this name: choose another";

#[derive(Default)]
pub struct ClusterPolicies(BTreeMap<String, Entry>);

struct Entry {
    uid: String,
    generation: i64,
    newest: Result<Version, String>,
    last_good: Option<Version>,
}

#[derive(Clone)]
pub struct Version {
    /// As JSON.
    pub spec: Arc<str>,
    pub policy: Arc<Policy>,
}

/// What became of one generation of a Policy.
#[derive(Clone)]
pub struct Verdict {
    pub uid: String,
    pub generation: i64,
    pub outcome: Outcome,
    pub in_force: Option<Version>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Loaded,
    /// It loaded once, and a CRD or another policy has changed under it.
    Outdated(String),
    Invalid(String),
    /// A built-in policy or a file has its name.
    NameTaken,
}

impl Verdict {
    /// What is wrong, if anything.
    pub fn problem(&self) -> Option<String> {
        match &self.outcome {
            Outcome::Loaded => None,
            Outcome::Outdated(mistakes) => Some(format!("in force, but {mistakes}")),
            Outcome::Invalid(mistakes) if self.in_force.is_some() => {
                Some(format!("{mistakes} (the last good version stays in force)"))
            }
            Outcome::Invalid(mistakes) => Some(mistakes.clone()),
            Outcome::NameTaken => Some(NAME_TAKEN.into()),
        }
    }
}

fn compile(object: &Value) -> Result<Version, String> {
    let policy = Policy::compile(object).map_err(|mistakes| in_one_line(&mistakes))?;
    Ok(Version { spec: object["spec"].to_string().into(), policy: Arc::new(policy) })
}

/// A broken Policy gets in only while no replica is up, so the last good version has to outlive them.
fn recorded_version(object: &Value) -> Option<Version> {
    let spec = Value::from_json(object["status"]["lastGoodSpec"].as_str()?.as_bytes()).ok()?;
    let kept = ["apiVersion", "kind", "metadata"].map(|key| (key, object[key].clone()));
    compile(&kept.into_iter().chain([("spec", spec)]).collect()).ok()
}

impl ClusterPolicies {
    /// Compiles what is new. True if anything is.
    pub fn update(&mut self, stored: &BTreeMap<String, Value>) -> bool {
        let before = self.0.len();
        self.0
            .retain(|name, entry| stored.get(name).is_some_and(|object| object["metadata"]["uid"].text() == entry.uid));
        let mut changed = self.0.len() != before;
        for (name, object) in stored {
            let generation = object["metadata"]["generation"].as_i64().unwrap_or_default();
            if self.0.get(name).is_some_and(|entry| entry.generation == generation) {
                continue;
            }
            let last_good = self.0.remove(name).and_then(|entry| entry.last_good).or_else(|| recorded_version(object));
            let uid = object["metadata"]["uid"].text().to_owned();
            self.0.insert(name.clone(), Entry { uid, generation, newest: compile(object), last_good });
            changed = true;
        }
        changed
    }

    /// Whether a version that may come into force targets the kind.
    pub fn may_target(&self, kind: &Gvk) -> bool {
        let mut versions = self.0.values().flat_map(|entry| entry.newest.iter().chain(&entry.last_good));
        versions.any(|version| version.policy.targets_kind(&kind.group, &kind.kind))
    }

    /// Decides on each Policy, beside the built-in policies and those from files.
    pub fn judge(&mut self, schemas: &Schemas, given: &[Arc<Policy>]) -> BTreeMap<String, Verdict> {
        let is_taken = |name: &str| given.iter().any(|policy| *policy.name == *name);
        let entries = self.0.iter().filter(|(name, _)| !is_taken(name));
        let newest = entries.filter_map(|(_, entry)| entry.newest.as_ref().ok().or(entry.last_good.as_ref()));
        let all: Vec<_> = given.iter().cloned().chain(newest.map(|version| version.policy.clone())).collect();
        let verdicts = self.0.iter_mut().map(|(name, entry)| {
            let outcome = if is_taken(name) { Outcome::NameTaken } else { entry.load(schemas, &all) };
            let in_force = entry.last_good.clone().filter(|_| outcome != Outcome::NameTaken);
            (name.clone(), Verdict { uid: entry.uid.clone(), generation: entry.generation, outcome, in_force })
        });
        verdicts.collect()
    }
}

impl Entry {
    fn load(&mut self, schemas: &Schemas, all: &[Arc<Policy>]) -> Outcome {
        let newest = match &self.newest {
            Ok(newest) => newest,
            Err(mistakes) => return Outcome::Invalid(mistakes.clone()),
        };
        let mistakes = newest.policy.mistakes_among(schemas, all);
        if mistakes.is_empty() {
            self.last_good = Some(newest.clone());
            Outcome::Loaded
        } else if self.last_good.as_ref().is_some_and(|good| good.spec == newest.spec) {
            Outcome::Outdated(in_one_line(&mistakes))
        } else {
            Outcome::Invalid(in_one_line(&mistakes))
        }
    }
}
