//! What the engine is asked.

use jiff::Timestamp;

use super::Treatment;
use crate::json::{Text, Value};
use crate::policy::{Index, Operation, Request, Subject};
use crate::schema::{FieldValidation, Gvk};

/// The most that an object may [weigh](Value::weight). Judging takes some hundred bytes for each value, and what etcd
/// stores by default, 1.5 MiB, cannot hold this many.
pub const WEIGHT_LIMIT: usize = 800_000;

/// One write to judge. The engine fills defaults into `object` and `old_object` in place.
#[derive(Clone, Debug)]
pub struct Review {
    pub kind: Gvk,
    pub operation: Operation,
    /// Empty for the resource itself.
    pub sub_resource: Text,
    /// The request's namespace. The object's own is used where this is empty.
    pub namespace: Text,
    pub dry_run: bool,
    /// A map with `username` and `groups`, or null if unknown.
    pub user_info: Value,
    pub field_validation: FieldValidation,
    /// None on a delete.
    pub object: Option<Value>,
    /// None on a create.
    pub old_object: Option<Value>,
    /// Decides which overrides have run out.
    pub now: Timestamp,
}

impl Review {
    /// A strict write by an unknown user: a create, an update or a delete, by which objects are given.
    pub fn of(object: Option<Value>, old_object: Option<Value>, now: Timestamp) -> Review {
        let operation = match (&object, &old_object) {
            (_, None) => Operation::Create,
            (Some(_), Some(_)) => Operation::Update,
            (None, Some(_)) => Operation::Delete,
        };
        Review {
            kind: object.as_ref().or(old_object.as_ref()).map(Gvk::of).unwrap_or_default(),
            operation,
            sub_resource: Text::default(),
            namespace: Text::default(),
            dry_run: false,
            user_info: Value::Null,
            field_validation: FieldValidation::Strict,
            object,
            old_object,
            now,
        }
    }

    /// The object being written or deleted.
    pub fn subject(&self) -> Option<&Value> {
        self.object.as_ref().or(self.old_object.as_ref())
    }

    pub(super) fn is_too_heavy(&self) -> bool {
        self.object.iter().chain(&self.old_object).any(|object| object.weight() > WEIGHT_LIMIT)
    }

    pub(super) fn subject_for<'a>(&'a self, treatment: &'a Treatment, index: &'a Index) -> Subject<'a> {
        let Review { kind, operation, namespace, dry_run, user_info, now, .. } = self;
        let request = Request { kind, operation: *operation, namespace, dry_run: *dry_run, user_info, now: *now };
        Subject { request, old: self.old_object.as_ref(), kind: treatment.kind(), index }
    }

    /// The object's own name, as a collection delete sends none in the request.
    pub fn name(&self) -> &str {
        self.subject().map_or("", |object| object["metadata"]["name"].text())
    }

    pub fn namespace(&self) -> &str {
        match self.subject() {
            Some(object) if self.namespace.is_empty() => object["metadata"]["namespace"].text(),
            _ => &self.namespace,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::*;

    /// A Widget with these fields, and zeros up to this weight.
    fn weighing(weight: usize, fields: &str) -> Option<Value> {
        let mut object = widget(fields);
        let zeros = vec![Value::Int(0); weight - object.weight() - 1];
        object.as_map_mut()?.insert("zeros", Value::List(zeros));
        Some(object)
    }

    #[test]
    fn an_object_past_the_weight_limit_is_denied_unjudged_and_unpatched() {
        let engine = engine_with_policy(
            "{defaults: [{id: d, field: spec, value: 1}], rules: [{id: r, rule: 'false', message: judged}]}",
        );
        let review = |object, old| Review::of(object, old, Timestamp::UNIX_EPOCH);
        let (heavy, heaviest_judged) = (weighing(WEIGHT_LIMIT + 1, "{}"), weighing(WEIGHT_LIMIT, "{}"));
        assert_eq!(engine.says(review(heaviest_judged, None)), ["judged [p/r]"]);
        let too_many = ["Too many: an object with over 800000 values cannot be judged"];
        assert_eq!(engine.says(review(heavy.clone(), None)), too_many);
        assert_eq!(engine.says(review(Some(widget("{}")), heavy.clone())), too_many);
        let mutation = engine.mutate(&mut review(heavy.clone(), None), &Index::default());
        assert_eq!(mutation.patch, []);
        assert_eq!(lines(&mutation.warnings), ["the defaults were skipped, as the object has over 800000 values"]);

        let held = weighing(WEIGHT_LIMIT + 3, "metadata: {finalizers: [a]}");
        assert_eq!(engine.says(review(heavy.clone(), held)), NOTHING);
        assert_eq!(engine.says(review(None, heavy.clone())), NOTHING, "no rule is about deletes");
        assert_eq!(engine.says(Review { kind: Gvk::new("", "v1", "Other"), ..review(heavy, None) }), NOTHING);
    }
}
