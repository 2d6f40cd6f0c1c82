use crdgate_core::engine::{Engine, Review};
use crdgate_core::finding::Action::{Deny, Warn};
use crdgate_core::policy::Accounts;

use crate::support::*;

const PROVIDER: &str = "system:serviceaccount:crossplane-system:provider-gcp-4f2a";
const ON_SIZE: &str = "field: spec.forProvider.size, schema: {maximum: 5}";

fn rule(body: &str) -> Engine {
    engine_with_policy(&format!("rules: [{{id: r, {body}}}]"))
}

/// An update that also sets the external name, as a provider's first one does.
fn fill(old: &str, new: &str) -> Review {
    let metadata = "metadata: {annotations: {crossplane.io/external-name: a}}";
    update(&format!("spec: {{forProvider: {old}}}"), &format!("{{{metadata}, spec: {{forProvider: {new}}}}}"))
}

#[test]
fn a_denial_of_what_a_provider_fills_in_becomes_a_warning() {
    let whole = "rule: '!has(object.spec.forProvider.size)'";
    let in_list = "field: 'spec.forProvider.disks[*].size', schema: {maximum: 5}";
    for (body, old, new, action) in [
        (ON_SIZE, "{}", "{size: 9}", Warn),
        (ON_SIZE, "{zone: a}", "{zone: b, size: 9}", Warn),
        (ON_SIZE, "{size: 1}", "{size: 9, zone: a}", Deny),
        ("field: spec.forProvider.size, fixed: true", "{}", "{size: 9}", Warn),
        ("field: spec.forProvider.size, schema: {maximum: 5}, lateFill: deny", "{}", "{size: 9}", Deny),
        (whole, "{zone: a}", "{zone: a, size: 9}", Warn),
        (whole, "{zone: a}", "{zone: b, size: 9}", Deny),
        (in_list, "{}", "{disks: [{size: 9}]}", Warn),
        (in_list, "{disks: [{}]}", "{disks: [{size: 9}]}", Warn),
        (in_list, "{disks: [{}]}", "{disks: [{}, {size: 9}]}", Deny),
        ("field: 'metadata.annotations[*]', rule: self != 'a'", "{}", "{size: 9}", Deny),
    ] {
        assert_eq!(rule(body).actions(by(PROVIDER, fill(old, new))), [action], "{body}: {old} to {new}");
    }
}

#[test]
fn it_takes_an_update_of_an_object_with_an_external_name() {
    let unnamed = update("spec: {forProvider: {}}", "spec: {forProvider: {size: 9}}");
    let created = Review::of(fill("{}", "{size: 9}").object, None, unnamed.now);
    for review in [unnamed, created] {
        assert_eq!(rule(ON_SIZE).actions(by(PROVIDER, review)), [Deny]);
    }
}

#[test]
fn the_accounts_say_who_is_a_provider() {
    let grafana = "system:serviceaccount:crossplane-system:grafana";
    let listed = Accounts { providers: vec!["crossplane-system/grafana".into()], ..Accounts::default() };
    for (accounts, user, is_provider) in [
        (Accounts::default(), PROVIDER, true),
        (Accounts::default(), grafana, false),
        (Accounts::default(), "system:serviceaccount:provider-system:flux", false),
        (Accounts::default(), "a/provider", false),
        (listed.clone(), grafana, true),
        (listed, PROVIDER, false),
    ] {
        let write = || by(user, fill("{}", "{size: 9}"));
        let action = if is_provider { Warn } else { Deny };
        assert_eq!(rule(ON_SIZE).with_accounts(accounts.clone()).actions(write()), [action], "{user}");
        let asking = rule("rule: request.byProvider, ratchet: false").with_accounts(accounts);
        assert_eq!(asking.says(write()).is_empty(), is_provider, "{user}");
    }
}
