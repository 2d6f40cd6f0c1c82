//! What the engine does for a kind, so that callers know what to send it.

use super::{Engine, Operation};
use crate::json::Text;
use crate::policy;
use crate::schema::Gvk;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// It has a schema or a policy, or is the Policy kind itself.
    pub known: bool,
    pub has_schema: bool,
    /// Why its schema could not be loaded.
    pub broken: Option<String>,
    pub namespaced: Option<bool>,
    pub mutate: Vec<Operation>,
    pub validate: Vec<Operation>,
    /// Writes to /status need both routes.
    pub status_writes: bool,
    /// Some if its objects belong in the index. When it changes, they must be put there again.
    pub peers: Option<u64>,
}

impl Engine {
    pub fn coverage(&self, gvk: &Gvk) -> Coverage {
        let writes = || vec![Operation::Create, Operation::Update];
        if policy::is_policy(gvk) {
            return Coverage {
                known: true,
                has_schema: true,
                namespaced: Some(false),
                validate: writes(),
                ..Coverage::default()
            };
        }
        let treatment = self.treatment(gvk);
        let (kind, plan) = (treatment.kind(), &treatment.plan);
        let broken = treatment.schema.as_ref().err().cloned();
        let enforced = treatment.enforced_kind().filter(|kind| kind.root().is_some());
        let checks_schema = |operation| (enforced.is_some() || broken.is_some()) && operation != Operation::Delete;
        Coverage {
            known: kind.is_some() || broken.is_some() || plan.policies().next().is_some(),
            has_schema: kind.is_some(),
            namespaced: kind.and_then(|kind| kind.namespaced),
            mutate: if enforced.is_some() || plan.has_defaults() { writes() } else { Vec::new() },
            validate: Operation::WRITES
                .into_iter()
                .filter(|operation| checks_schema(*operation) || plan.judges(*operation))
                .collect(),
            status_writes: enforced.is_some_and(|kind| kind.has_status_subresource),
            peers: plan.peer_fingerprint(),
            broken,
        }
    }

    /// The kind as a schema or a policy spells it. There are only so many of these, whatever callers send.
    pub fn kind_name(&self, gvk: &Gvk) -> Option<Text> {
        let treatment = self.treatment(gvk);
        let mut targets = treatment.plan.policies().flat_map(|policy| &policy.targets);
        let is_named =
            policy::is_policy(gvk) || targets.any(|target| target.kind == gvk.kind && !target.kind.contains('*'));
        if is_named { Some(gvk.kind.clone()) } else { treatment.kind().map(|kind| kind.gvk.kind.clone()) }
    }
}
