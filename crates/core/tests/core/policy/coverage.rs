use crdgate_core::engine::{Engine, Operation};
use crdgate_core::path::Selector;
use crdgate_core::policy::Reach;
use crdgate_core::schema::Gvk;
use jiff::Timestamp;

use crate::support::*;

fn widgets() -> Gvk {
    create("{}").kind
}

fn now() -> Timestamp {
    create("{}").now
}

#[test]
fn a_kind_can_be_denied_only_if_the_overrides_leave_a_way() {
    for (action, overrides, may_deny) in [
        ("deny", "", true),
        ("warn", "", false),
        ("deny", "{rules: [p/r], action: warn}", false),
        ("deny", "{rules: [p/r], action: warn, when: has(object.spec)}", true),
        ("deny", "{rules: [p/r], action: warn, until: 2027-06-30}", false),
        ("deny", "{rules: [p/r], action: warn, until: 2026-06-30}", true),
        ("warn", "{rules: [p/r], action: deny, when: has(object.spec)}", true),
        ("warn", "{rules: [p/r], action: deny, until: 2026-06-30}", false),
        ("warn", "{rules: [p/r], action: deny}, {rules: [p/r], action: warn}", false),
        ("warn", "{rules: [p/r], action: deny, priority: 1}, {rules: [p/r], action: warn}", true),
    ] {
        let rules = format!("rules: [{{id: r, action: {action}, rule: 'false'}}]");
        let engine = engine_with_policy(&format!("{{{rules}, overrides: [{overrides}]}}"));
        let expected = may_deny.then_some(Reach::Named);
        assert_eq!(engine.may_deny(&widgets(), Operation::Create, now()), expected, "{action}, {overrides}");
        assert_eq!(engine.may_deny(&widgets(), Operation::Delete, now()), None);
    }
}

#[test]
fn the_answer_changes_when_an_override_runs_out() {
    let entries = "defaults: [{id: d, field: spec, value: 1}], rules: [{id: r, rule: 'false'}]";
    let engine =
        engine_with_policy(&format!("{{{entries}, overrides: [{{rules: [p/*], action: ignore, until: 2027-06-30}}]}}"));
    let stakes = |time| [engine.may_deny(&widgets(), Operation::Update, time), engine.may_fill(&widgets(), time)];
    let end = engine.next_expiry(now()).unwrap();
    let after = end + jiff::SignedDuration::from_nanos(1);
    assert_eq!((stakes(end), stakes(after), engine.next_expiry(after)), ([None; 2], [Some(Reach::Named); 2], None));
}

#[test]
fn only_the_policies_that_can_deny_count_towards_the_reach() {
    let wide = "{targets: [{group: '*', kind: '*'}], rules: [{id: r, rule: 'false'}]}";
    for (action, reach) in [("warn", Reach::Wildcard), ("deny", Reach::Named)] {
        let named = policy("named", &format!("rules: [{{id: r, action: {action}, rule: 'false'}}]"));
        let engine = Engine::new(Default::default(), vec![policy("wide", wide), named]);
        assert_eq!(engine.may_deny(&widgets(), Operation::Create, now()), Some(reach));
    }
}

#[test]
fn a_rule_is_known_to_read_only_what_it_names() {
    let variables = "variables: [{name: a, expression: object.spec.replicas}, {name: b, expression: variables.a}]";
    for (rule, overrides, may_read) in [
        ("field: spec.replicas, schema: {maximum: 5}", "", true),
        ("field: spec.replicas, required: true", "", true),
        ("field: spec.paused, rule: self", "", false),
        ("field: spec, rule: self.replicas < 5", "", true),
        ("field: spec, rule: self.paused", "", false),
        ("field: spec, fixed: true", "", true),
        ("field: 'spec[*]', rule: self != 5", "", true),
        ("field: 'spec.items[*].a', rule: item.replicas < 5", "", false),
        ("rule: has(object.metadata.labels)", "", false),
        ("rule: \"object['spec'].?replicas.hasValue()\"", "", true),
        ("rule: 'object.spec[object.kind] < 5'", "", true),
        ("rule: size(object) < 5", "", true),
        ("rule: variables.b < 5", "", true),
        ("field: spec.paused, rule: self, when: variables.b < 5", "", true),
        ("field: spec.paused, rule: self", "{rules: [p/r], action: ignore, when: variables.b == 0}", true),
        ("rule: 'false', operations: [UPDATE]", "", true),
        ("field: spec.replicas, rule: self < 5, operations: [CREATE]", "", false),
    ] {
        let engine =
            engine_with_policy(&format!("{{{variables}, rules: [{{id: r, {rule}}}], overrides: [{overrides}]}}"));
        let reading =
            engine.policies_reading(&widgets(), Operation::Update, &Selector::parse("spec.replicas").unwrap());
        assert_eq!(reading.len(), usize::from(may_read), "{rule}");
    }
}
