//! Fields that the API server would prune.

use foldhash::HashMap;

use super::metadata;
use super::node::{Additional, Node};
use crate::finding::{Action, Finding, Findings, Reason, RuleId};
use crate::json::{Text, Value};
use crate::near_miss::did_you_mean;
use crate::path::{Step, Trail};
use crate::text::quote;

/// What an unknown field leads to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FieldValidation {
    Strict,
    #[default]
    Warn,
    Ignore,
}

/// How pruning treats the fields of one value.
#[derive(Clone, Copy)]
pub struct Pruning<'n> {
    /// None where nothing is described, so that every field is unknown.
    node: Option<&'n Node>,
    keeps_unknown: bool,
    is_root: bool,
}

enum Member<'n> {
    Unknown,
    KeptWhole,
    Described(Pruning<'n>),
}

impl<'n> Pruning<'n> {
    pub fn root(node: &'n Node) -> Pruning<'n> {
        Pruning { is_root: true, ..Pruning::of(Some(node)) }
    }

    pub fn of(node: Option<&'n Node>) -> Pruning<'n> {
        Pruning { node, keeps_unknown: node.is_some_and(|node| node.preserves_unknown), is_root: false }
    }

    fn member(self, key: &str) -> Member<'n> {
        let Some(node) = self.node else { return if self.keeps_unknown { Member::KeptWhole } else { Member::Unknown } };
        if self.is_root || node.is_embedded_resource {
            match key {
                "metadata" if !self.is_root => return Member::Described(Pruning::of(Some(metadata::schema()))),
                "apiVersion" | "kind" | "metadata" => return Member::KeptWhole,
                _ => {}
            }
        }
        match (node.member(key), &node.additional) {
            (None, Additional::Unsaid) if self.keeps_unknown => Member::KeptWhole,
            (None, Additional::Unsaid) => Member::Unknown,
            (member, _) => Member::Described(Pruning::of(member)),
        }
    }

    fn item(self) -> Pruning<'n> {
        let item = Pruning::of(self.node.and_then(Node::items));
        Pruning { keeps_unknown: item.keeps_unknown || self.keeps_unknown, ..item }
    }

    /// Calls `found` with each unknown field, and the schema of the object that holds it.
    fn visit<'v>(self, value: &'v Value, at: &Trail, found: &mut impl FnMut(&Trail, &Text, &'v Value, Option<&Node>)) {
        match value {
            Value::List(items) => {
                let scope = self.item();
                items.iter().enumerate().for_each(|(index, item)| scope.visit(item, &at.index(index), found));
            }
            Value::Map(map) => {
                for (key, value) in map.iter() {
                    match self.member(key) {
                        Member::Unknown => found(&at.field(key), key, value, self.node),
                        Member::KeptWhole => {}
                        Member::Described(scope) => scope.visit(value, &at.field(key), found),
                    }
                }
            }
            _ => {}
        }
    }

    /// A copy of the value as the API server would validate it.
    pub fn pruned(self, value: &Value) -> Value {
        match value {
            Value::List(items) => Value::List(items.iter().map(|item| self.item().pruned(item)).collect()),
            Value::Map(map) => {
                let kept = map.iter().filter_map(|(key, value)| match self.member(key) {
                    Member::Unknown => None,
                    Member::KeptWhole => Some((key.clone(), value.clone())),
                    Member::Described(scope) => Some((key.clone(), scope.pruned(value))),
                });
                kept.collect()
            }
            scalar => scalar.clone(),
        }
    }
}

/// Whether pruning is sure to leave alone a field that `node`, which is no embedded resource, does not describe.
pub fn is_kept_whole(node: &Node, key: &str, at: &Trail) -> bool {
    at.top_level_field().is_some_and(|name| name == "metadata")
        || matches!(Pruning { is_root: at.is_root(), ..Pruning::of(Some(node)) }.member(key), Member::KeptWhole)
}

/// The unknown fields of an old object. Each excuses one with the same value, even if its list has been reordered.
#[derive(Default)]
pub struct Inherited<'v>(HashMap<(Vec<Step>, &'v Value), usize>);

impl<'v> Inherited<'v> {
    pub fn from(scope: Pruning, old: &'v Value) -> Inherited<'v> {
        let mut inherited = Inherited::default();
        scope.visit(old, &Trail::ROOT, &mut |at, _, value, _| *inherited.0.entry((names(at), value)).or_default() += 1);
        inherited
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn excuses(&mut self, at: &Trail, value: &'v Value) -> bool {
        let left = if self.is_empty() { None } else { self.0.get_mut(&(names(at), value)) };
        left.filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    }
}

fn names(at: &Trail) -> Vec<Step> {
    at.path().0.into_iter().filter(|step| !matches!(step, Step::Index(_))).collect()
}

/// Denies the unknown fields of a value that has no past.
pub fn deny_unknown(node: &Node, value: &Value, at: &Trail, findings: &mut Findings) {
    let strict = Report { validation: FieldValidation::Strict, inherited: Inherited::default(), advice: "" };
    strict.check(Pruning::of(Some(node)), value, at, findings);
}

pub struct Report<'v> {
    pub validation: FieldValidation,
    pub inherited: Inherited<'v>,
    /// Ends each message.
    pub advice: &'static str,
}

impl<'v> Report<'v> {
    /// Returns whether the value has unknown fields, reported or not.
    pub fn check(mut self, scope: Pruning, value: &'v Value, at: &Trail, findings: &mut Findings) -> bool {
        let action = if self.validation == FieldValidation::Strict { Action::Deny } else { Action::Warn };
        let mut has_unknown = false;
        scope.visit(value, at, &mut |at, key, value, parent| {
            has_unknown = true;
            if self.validation == FieldValidation::Ignore || self.inherited.excuses(at, value) {
                return;
            }
            findings.push_with(action, || {
                let (field, hint) = (at.path(), did_you_mean(key, parent.into_iter().flat_map(Node::property_names)));
                let message = format!("unknown field {}{hint}{}", quote(&field.to_string()), self.advice);
                Finding::new(RuleId::Schema, action, field, Reason::UnknownField, &message)
            });
        });
        has_unknown
    }
}
