//! Which writes each entry of the webhook configurations should be sent.

use std::collections::{BTreeMap, BTreeSet};

use crdgate_core::catalogue::Resource;
use crdgate_core::engine::{Engine, Operation};
use k8s_openapi::api::admissionregistration::v1::RuleWithOperations;

use super::api;

/// A set of writes, which is equal however its rules were grouped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WriteSet(BTreeMap<(GroupVersion, String), BTreeSet<String>>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct GroupVersion {
    group: String,
    version: String,
    scope: Option<String>,
}

impl WriteSet {
    fn add(&mut self, resource: &Resource, suffix: &str, operations: &[Operation]) {
        let place = GroupVersion {
            group: resource.kind.group.to_string(),
            version: resource.kind.version.to_string(),
            scope: Some(if resource.namespaced { "Namespaced" } else { "Cluster" }.into()),
        };
        for operation in operations {
            let key = (place.clone(), format!("{}{suffix}", resource.plural));
            self.0.entry(key).or_default().insert(operation.as_str().into());
        }
    }

    /// These and the stored ones.
    pub fn with(mut self, stored: &[RuleWithOperations]) -> WriteSet {
        for rule in stored {
            for group in rule.api_groups.iter().flatten() {
                for version in rule.api_versions.iter().flatten() {
                    for resource in rule.resources.iter().flatten() {
                        let place =
                            GroupVersion { group: group.clone(), version: version.clone(), scope: rule.scope.clone() };
                        let operations = rule.operations.iter().flatten().cloned();
                        self.0.entry((place, resource.clone())).or_default().extend(operations);
                    }
                }
            }
        }
        self
    }

    /// The group, the version and the plural of each resource with a write that `other` lacks.
    pub fn beyond<'a>(&'a self, other: &WriteSet) -> Vec<[&'a str; 3]> {
        let lacking = self.0.iter().filter(|(key, ours)| other.0.get(key).is_none_or(|theirs| !ours.is_subset(theirs)));
        lacking.map(|((place, path), _)| [&place.group, &place.version, path.trim_end_matches("/status")]).collect()
    }

    /// One rule for all the resources of a version that have the same operations.
    pub fn to_list(&self) -> Vec<RuleWithOperations> {
        let mut grouped = BTreeMap::<_, Vec<_>>::new();
        for ((place, resource), operations) in &self.0 {
            grouped.entry((place, operations)).or_default().push(resource.clone());
        }
        let rules = grouped.into_iter().map(|((place, operations), resources)| RuleWithOperations {
            api_groups: Some(vec![place.group.clone()]),
            api_versions: Some(vec![place.version.clone()]),
            operations: Some(operations.iter().cloned().collect()),
            resources: Some(resources),
            scope: place.scope.clone(),
        });
        rules.collect()
    }
}

/// The rules of each entry that the chart has, by its name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RegistrationPlan {
    pub entries: BTreeMap<&'static str, WriteSet>,
    /// Without the cluster's resources and policies, a replica may add to the rules but take nothing away.
    pub is_complete: bool,
}

impl RegistrationPlan {
    pub fn new(engine: &Engine, is_custom: impl Fn(&Resource) -> bool, is_complete: bool) -> RegistrationPlan {
        let [mut mutate, mut mutate_open, mut validate, mut validate_open, mut policies, mut deletes] =
            std::array::from_fn(|_| WriteSet::default());
        policies.add(&api::policies(), "", &[Operation::Create, Operation::Update]);
        for resource in &engine.catalogue().served().collect::<Vec<_>>() {
            let coverage = engine.coverage(&resource.kind);
            for (closed, open, operations) in [
                (&mut mutate, &mut mutate_open, &coverage.mutate),
                (&mut validate, &mut validate_open, &coverage.validate),
            ] {
                closed.add(resource, "", operations);
                // Only an update can meet the match condition of an entry that fails open, and a /status write always does.
                if operations.contains(&Operation::Update) {
                    open.add(resource, "", &[Operation::Update]);
                }
                if coverage.status_writes && resource.has_subresource("status") {
                    open.add(resource, "/status", &[Operation::Update]);
                }
            }
            if coverage.validate.contains(&Operation::Delete) {
                if is_custom(resource) {
                    deletes.add(&api::crds(), "", &[Operation::Delete]);
                }
                if resource.namespaced {
                    deletes.add(&api::namespaces(), "", &[Operation::Delete]);
                }
            }
        }
        let entries = [
            ("mutate.crdgate.dev", mutate),
            ("fail-open.mutate.crdgate.dev", mutate_open),
            ("validate.crdgate.dev", validate),
            ("fail-open.validate.crdgate.dev", validate_open),
            ("policies.validate.crdgate.dev", policies),
            ("deletes.validate.crdgate.dev", deletes),
        ];
        RegistrationPlan { entries: entries.into(), is_complete }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::fixtures::{assembled, candidate};

    fn stored(rules: &str) -> WriteSet {
        WriteSet::default().with(&serde_saphyr::from_str::<Vec<_>>(rules).unwrap())
    }

    /// Each write as `entry OPERATION resource`, apart from those of Policies.
    fn planned(spec: &str) -> Vec<String> {
        let plan = RegistrationPlan::new(&assembled(candidate(spec)).engine, Resource::may_be_custom, true);
        let mut lines = Vec::new();
        for (entry, writes) in plan.entries.iter().filter(|(entry, _)| !entry.starts_with("policies.")) {
            for ((_, resource), operations) in &writes.0 {
                let entry = entry.trim_end_matches(".crdgate.dev");
                lines.extend(operations.iter().map(|operation| format!("{entry} {operation} {resource}")));
            }
        }
        lines
    }

    #[test]
    fn rules_are_equal_however_they_are_grouped() {
        let together = stored("[{apiGroups: [a], apiVersions: [v1], resources: [x, z], operations: [UPDATE, CREATE]}]");
        let apart = stored(
            "
- {apiGroups: [a], apiVersions: [v1], resources: [z, x], operations: [CREATE]}
- {apiGroups: [a], apiVersions: [v1], resources: [x, z], operations: [UPDATE]}",
        );
        assert_eq!(together, apart);
        assert_eq!(apart.to_list().len(), 1);
        assert_eq!(WriteSet::default().with(&apart.to_list()), apart);
    }

    #[test]
    fn only_the_writes_that_a_rule_or_a_default_needs_are_planned() {
        let dials = "targets: [{group: example.com, kind: Dial}]";
        let on_create = format!("{{{dials}, rules: [{{id: a, field: spec.a, required: true, operations: [CREATE]}}]}}");
        assert_eq!(planned(&on_create), ["validate CREATE dials"]);
        assert_eq!(
            planned(&format!("{{{dials}, defaults: [{{id: a, field: spec.a, value: 1}}]}}")),
            ["fail-open.mutate UPDATE dials", "mutate CREATE dials", "mutate UPDATE dials"]
        );
    }

    #[test]
    fn a_rule_on_deletes_also_guards_what_would_take_its_objects_along() {
        let guarded = |target: &str| {
            let lines =
                planned(&format!("{{targets: [{target}], rules: [{{id: a, rule: 'false', operations: [DELETE]}}]}}"));
            ["customresourcedefinitions", "namespaces"].map(|holder| lines.iter().any(|line| line.ends_with(holder)))
        };
        assert_eq!(guarded("{group: example.com, kind: Dial}"), [true, true]);
        assert_eq!(guarded("{group: example.com, kind: Zone}"), [true, false]);
        assert_eq!(guarded("{kind: ConfigMap}"), [false, true]);
    }
}
