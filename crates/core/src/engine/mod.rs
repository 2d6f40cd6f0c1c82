//! Runs the schema layer and the policies on one review. An [`Engine`] does no I/O and never changes: a reload
//! makes a new one.

mod coverage;
mod finalizers;
mod mutate;
mod offline;
mod review;
mod validate;

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;
use jiff::Timestamp;

pub use coverage::Coverage;
pub use mutate::Mutation;
pub use review::{Review, WEIGHT_LIMIT};

use crate::policy::{self, Plan, Policy};
pub use crate::policy::{Index, ObjectId, Operation};
pub use crate::schema::{FieldValidation, PatchOp};
use crate::schema::{Gvk, Kind, Origin, Schemas, Write};

/// Callers name the kinds, so what is remembered of them must be bounded.
const REMEMBERED_KINDS: usize = 4096;
const REMEMBERED_NAME_BYTES: usize = 512;

pub struct Engine {
    schemas: Schemas,
    /// In order of name.
    policies: Vec<Arc<Policy>>,
    /// Worked out on first use, so that a review costs nothing for the policies of other kinds.
    kinds: RwLock<HashMap<Gvk, Arc<Treatment>>>,
}

/// What applies to one kind.
struct Treatment {
    /// An error says why its schema is broken.
    schema: Result<Option<Arc<Kind>>, String>,
    plan: Plan,
}

impl Treatment {
    fn kind(&self) -> Option<&Kind> {
        self.schema.as_ref().ok()?.as_deref()
    }

    /// The schema, unless the API server enforces it itself.
    fn enforced_kind(&self) -> Option<&Kind> {
        self.kind().filter(|kind| kind.origin != Origin::Cluster)
    }

    /// The schema to enforce on a write, and the part of the object that the write can change.
    fn schema_for(&self, sub_resource: &str) -> Option<(&Kind, Write)> {
        self.enforced_kind().and_then(|kind| Some((kind, kind.write_to(sub_resource)?)))
    }
}

impl Engine {
    pub fn new(schemas: Schemas, mut policies: Vec<Arc<Policy>>) -> Engine {
        policies.sort_by(|one, other| one.name.cmp(&other.name));
        Engine { schemas, policies, kinds: RwLock::default() }
    }

    pub fn schemas(&self) -> &Schemas {
        &self.schemas
    }

    /// In order of name.
    pub fn policies(&self) -> &[Arc<Policy>] {
        &self.policies
    }

    /// A line for the log about each override that is past its `until`.
    pub fn expired_overrides(&self, now: Timestamp) -> Vec<String> {
        let overrides =
            self.policies.iter().flat_map(|policy| policy.overrides.iter().map(move |entry| (policy, entry)));
        let lines = overrides.filter(|(_, entry)| entry.has_expired(now)).filter_map(|(policy, entry)| {
            let rules: Vec<_> = entry.patterns.iter().map(|(pattern, _)| pattern.as_str()).collect();
            let until = &entry.until.as_ref()?.text;
            let line = format!(
                "the override of {} in policy {} expired after {until}, and does nothing",
                rules.join(", "),
                policy.name
            );
            Some(crate::text::printable(&line).into_owned())
        });
        lines.collect()
    }

    fn remembered(&self, gvk: &Gvk) -> Option<Arc<Treatment>> {
        self.kinds.read().unwrap_or_else(PoisonError::into_inner).get(gvk).cloned()
    }

    /// None if a schema may have to be read and compiled first.
    fn at_hand(&self, gvk: &Gvk) -> Option<Arc<Treatment>> {
        self.remembered(gvk).or_else(|| (!self.schemas.may_be_deferred(gvk)).then(|| self.treatment(gvk)))
    }

    /// The first call for a kind may compile its schema.
    fn treatment(&self, gvk: &Gvk) -> Arc<Treatment> {
        self.remembered(gvk).unwrap_or_else(|| {
            // No policy applies to a Policy, so that none can keep itself from being fixed.
            let treatment = Arc::new(match policy::is_policy(gvk) {
                true => Treatment { schema: Ok(None), plan: Plan::default() },
                false => Treatment { schema: self.schemas.get(gvk), plan: Plan::new(gvk, &self.policies) },
            });
            if gvk.group.len() + gvk.version.len() + gvk.kind.len() <= REMEMBERED_NAME_BYTES {
                let mut kinds = self.kinds.write().unwrap_or_else(PoisonError::into_inner);
                if kinds.len() >= REMEMBERED_KINDS {
                    kinds.clear();
                }
                kinds.insert(gvk.clone(), treatment.clone());
            }
            treatment
        })
    }
}
