//! The rules and defaults that apply to one kind, each with its overrides.

use std::sync::Arc;

use super::overrides::Overrides;
use super::{FieldDefault, Heading, Operation, Peers, Policy, Rule};
use crate::schema::Gvk;

#[derive(Default)]
pub struct RuleSet {
    pub(super) policies: Vec<Applied>,
}

pub(super) struct Applied {
    pub policy: Arc<Policy>,
    /// Positions in the policy, without what is always ignored.
    rules: Vec<(usize, Overrides)>,
    defaults: Vec<(usize, Overrides)>,
}

impl Applied {
    pub fn rules(&self) -> impl Iterator<Item = (&Rule, &Overrides)> {
        self.rules.iter().map(|(index, overrides)| (&self.policy.rules[*index], overrides))
    }

    pub fn defaults(&self) -> impl Iterator<Item = (&FieldDefault, &Overrides)> {
        self.defaults.iter().map(|(index, overrides)| (&self.policy.defaults[*index], overrides))
    }
}

impl RuleSet {
    /// `policies` are in order of name.
    pub fn new(gvk: &Gvk, policies: &[Arc<Policy>]) -> RuleSet {
        let overriding: Vec<_> = policies.iter().filter(|policy| !policy.overrides.is_empty()).cloned().collect();
        let in_force = |headings: Vec<&Heading>| {
            let overrides = headings.into_iter().map(|heading| Overrides::of(&heading.id, &overriding));
            overrides.enumerate().filter(|(_, overrides)| !overrides.always_ignores()).collect()
        };
        let targeting = policies.iter().filter(|policy| policy.applies_to(gvk));
        let applied = targeting.map(|policy| Applied {
            policy: policy.clone(),
            rules: in_force(policy.rules.iter().map(|rule| &rule.heading).collect()),
            defaults: in_force(policy.defaults.iter().map(|default| &default.heading).collect()),
        });
        RuleSet { policies: applied.collect() }
    }

    pub fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.policies.iter().map(|applied| &*applied.policy)
    }

    pub fn has_defaults(&self) -> bool {
        self.policies.iter().any(|applied| !applied.defaults.is_empty())
    }

    pub fn judges(&self, operation: Operation) -> bool {
        self.policies.iter().flat_map(Applied::rules).any(|(rule, _)| rule.operations.contains(&operation))
    }

    /// None if no rule has peers. When it changes, the index needs the kind's objects again.
    pub fn peer_fingerprint(&self) -> Option<u64> {
        self.peer_rules().map(|(_, _, peers)| peers.fingerprint).reduce(u64::wrapping_add)
    }

    pub(super) fn peer_rules(&self) -> impl Iterator<Item = (&Policy, &Rule, &Peers)> {
        self.policies.iter().flat_map(|applied| {
            applied.rules().filter_map(|(rule, _)| Some((&*applied.policy, rule, rule.peers.as_ref()?)))
        })
    }
}
