//! What the engine does for a kind, so that callers know what to send it.

use std::sync::Arc;

use super::{Engine, Operation, Treatment};
use crate::catalogue::Resource;
use crate::json::Text;
use crate::policy;
use crate::schema::Gvk;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub has_schema: bool,
    /// Whether it is in a group of Kubernetes itself, and so is decoded or refused where there is no API server.
    pub is_native: bool,
    /// The names of the policies that apply to it.
    pub policies: Vec<Text>,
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

impl Coverage {
    /// Whether anything judges it.
    pub fn is_known(&self) -> bool {
        self.has_schema || self.broken.is_some() || !self.policies.is_empty()
    }

    /// Whether [`Engine::admit`] judges it.
    pub fn is_judged_offline(&self) -> bool {
        self.is_known() || self.is_native
    }

    pub fn has_policy(&self, name: &str) -> bool {
        self.policies.iter().any(|policy| policy == name)
    }
}

impl Engine {
    pub fn coverage(&self, gvk: &Gvk) -> Arc<Coverage> {
        let treatment = self.treatment(gvk);
        treatment.coverage.get_or_init(|| Arc::new(self.work_out_coverage(gvk, &treatment))).clone()
    }

    /// The cluster's resources whose coverage is `wanted`, each kind in the version to read it in.
    pub fn resources_to_read(&self, wanted: impl Fn(&Coverage) -> bool) -> Vec<Resource> {
        self.catalogue.to_read(|resource| wanted(&self.coverage(&resource.kind)))
    }

    fn work_out_coverage(&self, gvk: &Gvk, treatment: &Treatment) -> Coverage {
        let writes = || vec![Operation::Create, Operation::Update];
        if policy::is_policy(gvk) {
            return Coverage { has_schema: true, namespaced: Some(false), validate: writes(), ..Coverage::default() };
        }
        let (kind, rules) = (treatment.kind(), &treatment.rules);
        let broken = treatment.schema.as_ref().err().cloned();
        let enforced = treatment.enforced_kind().filter(|kind| kind.root().is_some());
        let checks_schema = |operation| (enforced.is_some() || broken.is_some()) && operation != Operation::Delete;
        Coverage {
            has_schema: kind.is_some(),
            is_native: self.catalogue.kubernetes.serves(gvk) || self.catalogue.objection(gvk).is_some(),
            policies: rules.policies().map(|policy| policy.name.clone()).collect(),
            namespaced: self.catalogue.is_namespaced(gvk),
            mutate: if enforced.is_some() || rules.has_defaults() { writes() } else { Vec::new() },
            validate: Operation::WRITES
                .into_iter()
                .filter(|operation| checks_schema(*operation) || rules.judges(*operation))
                .collect(),
            status_writes: enforced.is_some_and(|kind| kind.has_status_subresource),
            peers: rules.peer_fingerprint(),
            broken,
        }
    }

    /// The kind as a schema or a policy spells it. There are only so many of these, whatever callers send.
    pub fn kind_name(&self, gvk: &Gvk) -> Option<Text> {
        let treatment = self.treatment(gvk);
        let mut targets = treatment.rules.policies().flat_map(|policy| &policy.targets);
        let is_named =
            policy::is_policy(gvk) || targets.any(|target| target.kind == gvk.kind && !target.kind.contains('*'));
        if is_named { Some(gvk.kind.clone()) } else { treatment.kind().map(|kind| kind.gvk.kind.clone()) }
    }
}
