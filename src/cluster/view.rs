//! Puts what files and the cluster hold together into one engine. The server and the audit share it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crdgate_core::engine::Engine;

use super::api::Resource;
use super::policies::{ClusterPolicies, Verdict};
use super::schemas::LiveSchemas;
use crate::load::Config;

pub struct View {
    /// The built-in schemas and policies, and those from files.
    given: Engine,
    pub resources: Arc<[Resource]>,
    pub policies: ClusterPolicies,
    pub schemas: LiveSchemas,
}

pub struct Assembly {
    pub engine: Engine,
    pub verdicts: BTreeMap<String, Verdict>,
    pub warnings: BTreeSet<String>,
}

impl View {
    pub fn new(config: &Config) -> View {
        View {
            given: Engine::new(config.schemas.clone(), config.policies.clone()),
            resources: Arc::default(),
            policies: ClusterPolicies::default(),
            schemas: LiveSchemas::default(),
        }
    }

    pub fn reconfigure(&mut self, config: &Config) {
        self.given = View::new(config).given;
    }

    /// The names of the CRDs whose schemas are needed.
    pub fn targeted_crds(&self) -> BTreeSet<String> {
        let custom = self.resources.iter().filter(|resource| resource.may_be_custom());
        let targeted = custom.filter(|it| self.given.coverage(&it.kind).known || self.policies.may_target(&it.kind));
        targeted.map(Resource::name).collect()
    }

    pub fn assemble(&mut self) -> Assembly {
        let schemas = self.schemas.over(self.given.schemas());
        let given = self.given.policies();
        let verdicts = self.policies.judge(&schemas, given);
        let in_force = verdicts.values().filter_map(|verdict| Some(verdict.in_force.as_ref()?.policy.clone()));
        let policies: Vec<_> = given.iter().cloned().chain(in_force).collect();

        let problems =
            verdicts.iter().filter_map(|(name, verdict)| Some(format!("Policy {name}: {}", verdict.problem()?)));
        let misfits = given.iter().flat_map(|policy| {
            let mistakes = policy.mistakes_among(&schemas, &policies).into_iter();
            mistakes.map(|mistake| format!("policy {} does not fit the cluster's CRDs: {mistake}", policy.name))
        });
        let warnings = problems.chain(misfits).collect();
        Assembly { engine: Engine::new(schemas, policies), verdicts, warnings }
    }
}
