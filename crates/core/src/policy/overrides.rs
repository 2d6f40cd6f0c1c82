//! Overrides: the one way to exempt, roll out or tighten a rule.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::places::Place;
use super::scope::{Facts, Scope};
use super::target::glob_matches;
use super::{Expression, Policy};
use crate::finding::Action;
use crate::json::{Text, Value};
use crate::path::FieldPath;
use crate::text::show;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Deny,
    Warn,
    Ignore,
}

impl Effect {
    pub const ALL: [Effect; 3] = [Effect::Deny, Effect::Warn, Effect::Ignore];

    pub fn as_str(self) -> &'static str {
        self.action().map_or("ignore", Action::as_str)
    }

    pub fn action(self) -> Option<Action> {
        match self {
            Effect::Deny => Some(Action::Deny),
            Effect::Warn => Some(Action::Warn),
            Effect::Ignore => None,
        }
    }
}

#[derive(Debug)]
pub struct Override {
    /// Rule ids that may hold `*`, each with where the Policy says so.
    pub patterns: Vec<(Text, FieldPath)>,
    pub effect: Effect,
    pub when: Option<Expression>,
    pub until: Option<Until>,
    pub reason: Option<String>,
}

#[derive(Debug)]
pub struct Until {
    /// As it was written.
    pub text: Text,
    end: Timestamp,
}

impl Until {
    /// A date lasts to its end in UTC.
    pub(super) fn parse(value: &Value) -> Result<Until, String> {
        let text = value.text();
        let end_of_day = || {
            let last_moment = Date::strptime("%Y-%m-%d", text).ok()?.at(23, 59, 59, 999_999_999);
            // The last days of the year 9999 are no timestamps.
            Some(TimeZone::UTC.to_timestamp(last_moment).unwrap_or(Timestamp::MAX))
        };
        let end = text.parse().ok().or_else(end_of_day);
        end.map(|end| Until { text: text.into(), end }).ok_or_else(|| {
            format!("{} is not a date such as 2027-06-30, or a time such as 2027-06-30T18:00:00Z", show(value))
        })
    }
}

impl Override {
    pub fn names(&self, id: &str) -> bool {
        self.patterns.iter().any(|(pattern, _)| glob_matches(pattern, id))
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.until.as_ref().is_some_and(|until| now > until.end)
    }
}

/// The overrides that name one rule, from the one that wins down.
pub struct Overrides(Vec<(Arc<Policy>, usize)>);

impl Overrides {
    /// `policies` are in order of name.
    pub fn of(id: &str, policies: &[Arc<Policy>]) -> Overrides {
        let all = policies.iter().flat_map(|policy| (0..policy.overrides.len()).map(move |index| (policy, index)));
        let naming = all.filter(|(policy, index)| policy.overrides[*index].names(id));
        Overrides(naming.rev().map(|(policy, index)| (policy.clone(), index)).collect())
    }

    fn iter(&self) -> impl Iterator<Item = (&Policy, &Override)> {
        self.0.iter().map(|(policy, index)| (&**policy, &policy.overrides[*index]))
    }

    pub fn always_ignores(&self) -> bool {
        let first = self.iter().next();
        first.is_some_and(|(_, entry)| entry.effect == Effect::Ignore && entry.when.is_none() && entry.until.is_none())
    }

    pub fn vary_by_place(&self) -> bool {
        self.iter().any(|(_, entry)| entry.when.as_ref().is_some_and(|when| when.varies_by_place))
    }

    /// None if the rule is ignored. An override whose `when` fails to evaluate does not match.
    pub fn action<'a>(&'a self, own: Action, facts: &Facts<'a>, place: &Place<'a, '_>) -> Option<Action> {
        let matches = |(policy, entry): &(&'a Policy, &'a Override)| {
            !entry.has_expired(facts.request.now)
                && entry
                    .when
                    .as_ref()
                    .is_none_or(|when| Scope::new(facts, policy).test(when, place).is_ok_and(|holds| holds))
        };
        self.iter().find(matches).map_or(Some(own), |(_, entry)| entry.effect.action())
    }
}
