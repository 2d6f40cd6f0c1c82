//! Puts what files and the cluster hold together into one engine. The server and the audit share it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crdgate_core::assembly::{Assembly, Candidate, assemble};
use crdgate_core::catalogue::Summary;
use crdgate_core::diagnostic::{Code, Diagnostic};
use crdgate_core::engine::Engine;
use crdgate_core::schema::Gvk;

use super::policies::{ClusterPolicies, PolicyState};
use super::schemas::LiveSchemas;

pub struct View {
    /// The built-in schemas and policies, and those from files.
    pub given: Arc<Engine>,
    pub served: Arc<[Summary]>,
    pub policies: ClusterPolicies,
    pub schemas: LiveSchemas,
}

pub struct ClusterAssembly {
    pub engine: Engine,
    /// Of each Policy in the cluster, by name.
    pub states: BTreeMap<String, PolicyState>,
    pub warnings: BTreeSet<Diagnostic>,
}

impl View {
    pub fn new(given: Arc<Engine>) -> View {
        View { given, served: Arc::default(), policies: ClusterPolicies::default(), schemas: LiveSchemas::default() }
    }

    /// The names of the CRDs whose schemas are needed.
    pub fn targeted_crds(&self) -> BTreeSet<String> {
        let is_targeted = |kind: &Gvk| {
            let mut in_cluster = self.policies.candidates().flat_map(Candidate::versions);
            self.given.coverage(kind).is_known() || in_cluster.any(|policy| policy.applies_to(kind))
        };
        let resources = self.served.iter().flat_map(Summary::resources);
        resources.filter(|it| it.may_be_custom() && is_targeted(&it.kind)).map(|it| it.name()).collect()
    }

    pub fn assemble(&mut self) -> ClusterAssembly {
        let mut catalogue = self.given.catalogue().clone();
        self.served.iter().for_each(|summary| catalogue.add(Arc::new(summary.clone().into())));
        self.schemas.add_to(&mut catalogue);
        let given = self.given.policies().iter().cloned().map(Candidate::in_force);
        let candidates: Vec<_> = given.chain(self.policies.candidates().cloned()).collect();
        let Assembly { engine, mut rulings } = assemble(catalogue, &candidates);
        let states = self.policies.record(rulings.split_off(self.given.policies().len()));

        let problems = states.iter().filter_map(|(name, state)| {
            Some(Diagnostic::warning(Code::Malformed, state.problem()?).in_source(format!("Policy {name}")))
        });
        let misfits = rulings.iter().flat_map(|ruling| {
            let source = format!("policy {} does not fit the cluster's CRDs", ruling.name);
            ruling.errors().map(move |error| error.clone().into_warning().in_source(source.as_str()))
        });
        let warnings = problems.chain(misfits).collect();
        ClusterAssembly { engine, states, warnings }
    }
}
