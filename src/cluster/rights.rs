//! What a policy needs crdgate to read, and whether RBAC allows that.

use std::collections::{BTreeMap, BTreeSet};

use crdgate_core::catalogue::Resource;
use crdgate_core::engine::{Engine, Operation};
use crdgate_core::json::Text;
use k8s_openapi::api::authorization::v1::{ResourceRule, SelfSubjectRulesReview, SelfSubjectRulesReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client};

use super::subresources;

/// A wildcard can need a thousand resources, and a message must stay readable.
const RULES_SHOWN: usize = 8;
const RESOURCES_SHOWN: usize = 12;

/// A right without which a policy cannot be enforced in full.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    pub policy: Text,
    resource: Resource,
    verb: &'static str,
    /// Completes "crdgate cannot".
    purpose: &'static str,
}

pub fn needs(engine: &Engine, is_custom: impl Fn(&Resource) -> bool) -> Vec<Need> {
    let mut needs = Vec::new();
    for resource in engine.catalogue().served() {
        let mut add = |policies: Vec<Text>, verb, purpose| {
            needs.extend(policies.into_iter().map(|policy| Need { policy, resource: resource.clone(), verb, purpose }));
        };
        let coverage = engine.coverage(&resource.kind);
        if coverage.peers.is_some() {
            let policies = engine.policies().iter().filter(|it| it.uses_peers() && coverage.has_policy(&it.name));
            let names: Vec<_> = policies.map(|policy| policy.name.clone()).collect();
            ["list", "watch"].into_iter().for_each(|verb| add(names.clone(), verb, "read peers"));
        }
        if is_custom(&resource) {
            add(engine.policies_judging(&resource.kind, Operation::Delete), "list", "judge the delete of a CRD");
        }
        for (operation, purpose) in [(Operation::Update, "judge a scale"), (Operation::Delete, "judge an eviction")] {
            let judged = subresources::judged_as(engine, &resource, operation);
            for subresource in judged.iter().filter(|subresource| subresource.needs_parent()) {
                add(subresource.policies(engine, &resource), "get", purpose);
            }
        }
    }
    needs
}

/// What RBAC allows crdgate in every namespace.
pub struct Grants(Vec<ResourceRule>);

impl Grants {
    /// One call, however many resources are in question.
    pub async fn ask(client: &Client) -> kube::Result<Grants> {
        // No namespace can have this name, so the answer holds only what is granted for the whole cluster.
        let spec = SelfSubjectRulesReviewSpec { namespace: Some("all.namespaces".into()) };
        let question = SelfSubjectRulesReview { spec, ..SelfSubjectRulesReview::default() };
        let answer = Api::all(client.clone()).create(&PostParams::default(), &question).await?;
        Ok(Grants(answer.status.map(|status| status.resource_rules).unwrap_or_default()))
    }

    fn allow(&self, need: &Need) -> bool {
        let has = |listed: &[String], wanted: &str| listed.iter().any(|it| it == "*" || it == wanted);
        self.0.iter().filter(|rule| rule.resource_names.as_ref().is_none_or(Vec::is_empty)).any(|rule| {
            has(&rule.verbs, need.verb)
                && has(rule.api_groups.as_deref().unwrap_or_default(), &need.resource.kind.group)
                && has(rule.resources.as_deref().unwrap_or_default(), &need.resource.plural)
        })
    }

    /// What a policy lacks and how to grant it. None if it has every right that it needs.
    pub fn lacking(&self, needs: &[Need], policy: &str) -> Option<String> {
        let missing: Vec<_> = needs.iter().filter(|need| need.policy == policy && !self.allow(need)).collect();
        let purposes = Vec::from_iter(missing.iter().map(|need| need.purpose).collect::<BTreeSet<_>>());
        let remedy = remedy(missing.iter().map(|need| (&need.resource, need.verb)));
        (!missing.is_empty()).then(|| format!("crdgate has no right to {}: {remedy}", purposes.join(" or ")))
    }
}

/// The RBAC rules that grant each verb on its resource, as they can be pasted into the chart's values or a ClusterRole.
pub fn remedy<'r>(wanted: impl IntoIterator<Item = (&'r Resource, &'r str)>) -> String {
    let mut groups = BTreeMap::<&str, (BTreeSet<&str>, BTreeSet<&str>)>::new();
    for (resource, verb) in wanted {
        let (plurals, verbs) = groups.entry(&resource.kind.group).or_default();
        plurals.insert(&resource.plural);
        verbs.insert(verb);
    }
    let listed = |words: &BTreeSet<&str>| Vec::from_iter(words.iter().copied()).join(", ");
    let rules = groups.iter().take(RULES_SHOWN).map(|(group, (plurals, verbs))| {
        let group = if group.is_empty() { "''" } else { group };
        let resources = if plurals.len() > RESOURCES_SHOWN { "'*'".into() } else { listed(plurals) };
        format!("{{apiGroups: [{group}], resources: [{resources}], verbs: [{}]}}", listed(verbs))
    });
    let rules = Vec::from_iter(rules).join(", ");
    match groups.len().saturating_sub(RULES_SHOWN) {
        0 => format!("add {rules} to the chart's rbac.read"),
        more => format!("add {rules} and {more} more to the chart's rbac.read, or bind a role with rbac.clusterRoles"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::fixtures::engine_with;

    fn lacking(target: &str, rule: &str, granted: &str) -> Option<String> {
        let engine = engine_with(&[&format!("{{targets: [{target}], rules: [{{id: a, {rule}}}]}}")]);
        let grants = Grants(serde_saphyr::from_str(granted).unwrap());
        grants.lacking(&needs(&engine, Resource::may_be_custom), &engine.policies()[0].name)
    }

    #[test]
    fn the_missing_rule_is_printed_with_what_it_is_for() {
        assert_eq!(
            lacking("{group: example.com, kind: '*'}", "rule: 'false', operations: [DELETE]", "[]").unwrap(),
            "crdgate has no right to judge the delete of a CRD: \
             add {apiGroups: [example.com], resources: [dials, zones], verbs: [list]} to the chart's rbac.read"
        );
        let evictions = lacking("{kind: Pod}", "rule: 'false', operations: [DELETE]", "[]").unwrap();
        assert!(
            evictions.contains("an eviction: add {apiGroups: [''], resources: [pods], verbs: [get]}"),
            "{evictions}"
        );
        assert_eq!(lacking("{group: example.com, kind: Dial}", "field: spec.a, required: true", "[]"), None);
    }

    #[test]
    fn a_grant_counts_only_as_rbac_reads_it() {
        for (granted, is_enough) in [
            ("{apiGroups: [example.com], resources: [dials], verbs: [list, watch]}", true),
            ("{apiGroups: ['*'], resources: ['*'], verbs: ['*']}", true),
            ("{apiGroups: [example.com], resources: [dials], verbs: [list]}", false),
            ("{apiGroups: ['*.com'], resources: [dials], verbs: ['*']}", false),
            ("{apiGroups: [example.com], resources: [dials], verbs: ['*'], resourceNames: [one]}", false),
        ] {
            let rule = "peers: {key: '1'}, rule: size(peers) == 0";
            let lacking = lacking("{group: example.com, kind: Dial}", rule, &format!("[{granted}]"));
            assert_eq!(lacking.is_none(), is_enough, "{granted}");
        }
    }
}
