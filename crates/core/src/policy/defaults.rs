//! Fills in the defaults of a kind's policies.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::places::{Past, Place};
use super::rule_set::Terms;
use super::scope::{EvalFailure, Facts, Scope, Store};
use super::{Context, FieldDefault, Filling, Operation, RuleSet};
use crate::finding::{Action, Finding, Findings, Reason, RuleId};
use crate::json::Value;
use crate::path::{FieldPath, Step};
use crate::schema::Filler;

impl RuleSet {
    /// Runs each default once, in order, so that a later one sees an earlier one's value. Returns the ids of those that
    /// filled a field, and spends from `budget`.
    pub fn fill_defaults(
        &self,
        context: Context,
        object: &mut Value,
        filler: &mut Filler,
        budget: &mut u64,
        warnings: &mut Findings,
    ) -> Vec<Arc<str>> {
        let mut filled = Vec::new();
        for applied in self.policies_for(context.request) {
            for (default, terms) in applied.defaults() {
                let store = Store::default();
                let facts = Facts::new(context, object, &store, *budget);
                let values = default.values(terms, &Scope::new(&facts, &applied.policy), filler, warnings);
                *budget = facts.evaluator.remaining();
                if values.into_iter().filter_map(|(path, value)| add(object, path, value, filler)).count() > 0 {
                    filled.push(default.heading.id.clone());
                }
            }
        }
        filled
    }
}

impl FieldDefault {
    /// What goes where.
    fn values<'a>(
        &'a self,
        terms: &'a Terms,
        scope: &Scope<'_, 'a>,
        filler: &mut Filler,
        warnings: &mut Findings,
    ) -> Vec<(FieldPath, Value)> {
        let (facts, mut values) = (scope.facts, Vec::new());
        let mut fields = self.heading.fields.iter().enumerate().filter(|(index, _)| !terms.lacks_field(*index));
        let _ = fields.try_for_each(|(_, field)| {
            // Apply replaces a list whole, so its items need their defaults on each update.
            let only_restores = facts.request.operation == Operation::Update && !field.selector.has_wildcard();
            let past = if only_restores { Past::Paired } else { Past::Ignored };
            facts.root.walk(field.selector.segments(), past, &mut |place| {
                if !place.is_vacant
                    || only_restores && place.old.is_none()
                    || terms.overrides.action(Action::Deny, facts, place).is_none()
                {
                    return ControlFlow::Continue(());
                }
                match self.value(scope, place, only_restores) {
                    Ok(Value::Null) => {}
                    Ok(value) if filler.make_room(&value) => values.push((place.trail.path(), value)),
                    Ok(_) => return ControlFlow::Break(()),
                    Err(failure) => {
                        warnings.push_with(Action::Warn, || {
                            let message = format!("the default was skipped, as it could not be evaluated: {failure}");
                            Finding::new(
                                RuleId::Policy(self.heading.id.clone()),
                                Action::Warn,
                                place.trail.path(),
                                Reason::Invalid,
                                &message,
                            )
                            .or_without_values("the default was skipped, as it could not be evaluated")
                        });
                        if failure.is_cost_limit() {
                            return ControlFlow::Break(());
                        }
                    }
                }
                ControlFlow::Continue(())
            })
        });
        values
    }

    /// Null for none.
    fn value<'a>(
        &'a self,
        scope: &Scope<'_, 'a>,
        place: &Place<'a, '_>,
        only_restores: bool,
    ) -> Result<Value, EvalFailure<'a>> {
        if !self.heading.when.as_ref().map_or(Ok(true), |when| scope.test(when, place))? {
            return Ok(Value::Null);
        }
        match &self.filling {
            _ if only_restores => Ok(place.old.cloned().unwrap_or_default()),
            Filling::Value(value) => Ok(value.clone()),
            Filling::Expression(expression) => scope.json(expression, place),
        }
    }
}

/// Adds a value and its missing parents, in one operation. None if the place is no longer free.
fn add(object: &mut Value, mut path: FieldPath, value: Value, filler: &mut Filler) -> Option<()> {
    let mut parent = object;
    for depth in 0..path.0.len() {
        parent = match (&path.0[depth], parent) {
            (Step::Index(index), Value::List(items)) => items.get_mut(*index)?,
            (Step::Field(name) | Step::Key(name), Value::Map(map)) => {
                if map.get(name).is_some_and(|held| !held.is_null()) {
                    map.get_mut(name)?
                } else {
                    let name = name.clone();
                    let value = path.0.drain(depth + 1..).rev().try_fold(value, |inner, step| match step {
                        Step::Field(name) | Step::Key(name) => Some(Value::from_iter([(name, inner)])),
                        Step::Index(_) => None,
                    })?;
                    filler.record_add(&path, &value);
                    map.insert(name, value);
                    return Some(());
                }
            }
            _ => return None,
        };
    }
    None
}
