use crdgate_core::engine::{Engine, Review};
use crdgate_core::finding::Action::{Deny, Warn};
use crdgate_core::policy::Accounts;

use crate::support::*;

const STRICT: &str = "
defaults: [{id: d, field: extra, value: 1}]
rules: [{id: r, operations: [CREATE, UPDATE, DELETE], rule: 'false', ratchet: false}]
overrides: [{rules: [p/r], action: deny}]";

fn restoring(user: &str) -> Accounts {
    Accounts { restorers: vec![user.into()], ..Accounts::default() }
}

#[test]
fn a_restore_user_gets_warnings_and_no_defaults() {
    let velero = "system:serviceaccount:velero:velero";
    for entry in [velero, "velero/velero", "system:serviceaccount:velero:*"] {
        let engine = engine_with_policy(STRICT).with_accounts(restoring(entry));
        for (user, action, fills) in [(velero, Warn, 0), ("system:serviceaccount:shop:velero", Deny, 1)] {
            assert_eq!(engine.actions(by(user, create("{}"))), [action], "{entry}");
            assert_eq!(engine.patches(by(user, create("{}"))).items().len(), fills, "{entry}");
        }
    }
}

#[test]
fn the_schema_still_judges_a_restore() {
    let engine = Engine::new(schemas_with_spec("{type: string}"), Vec::new()).with_accounts(restoring("velero"));
    assert_eq!(engine.actions(by("velero", create("spec: 1"))), [Deny]);
}

#[test]
fn the_marks_of_velero_and_clusterctl_are_believed_only_from_an_admin() {
    let (restored, moved) =
        ("metadata: {labels: {velero.io/restore-name: a}}", "metadata: {managedFields: [{manager: clusterctl}]}");
    let installed = "metadata: {labels: {clusterctl.cluster.x-k8s.io: ''}, managedFields: [{manager: clusterctl}]}";
    let leaving = "metadata: {annotations: {clusterctl.cluster.x-k8s.io/delete-for-move: ''}}";
    let engine = engine_with_policy(STRICT);
    for (write, action) in [
        (create(restored), Warn),
        (create(moved), Warn),
        (update(moved, "metadata: {managedFields: [{manager: kubectl}]}"), Warn),
        (update("metadata: {annotations: {owner: a}}", leaving), Warn),
        (review(None, Some(leaving)), Warn),
        (create("{}"), Deny),
        (create(installed), Deny),
        (update(restored, &format!("{{{restored}, spec: 1}}")), Deny),
        (update("{}", &format!("{{{leaving}, spec: 1}}")), Deny),
        (review(None, Some(restored)), Deny),
    ] {
        let in_group = |group| Review { user_info: yaml(&format!("groups: ['{group}']")), ..write.clone() };
        assert_eq!(engine.actions(in_group("kubeadm:cluster-admins")), [action], "{write:?}");
        assert_eq!(engine.actions(in_group("system:authenticated")), [Deny], "{write:?}");
    }
}

#[test]
fn a_controller_with_an_admins_rights_does_not_make_the_marks_of_others_count() {
    let engine = engine_with_policy(STRICT);
    for (user, manager, action) in [
        ("ada", "", Warn),
        ("ada", "kubectl-create", Warn),
        ("system:serviceaccount:backups:velero-server", "", Warn),
        ("system:serviceaccount:velero:default", "", Deny),
        ("system:serviceaccount:argocd:argocd-application-controller", "", Deny),
        ("an-iam-role", "argocd-controller", Deny),
    ] {
        let write = by(user, create("metadata: {labels: {velero.io/restore-name: a}}"));
        let write = Review { is_by_admin: true, field_manager: manager.into(), ..write };
        assert_eq!(engine.actions(write), [action], "{user} {manager}");
    }
}
