use crdgate_core::engine::{Engine, Review};

use crate::support::*;

const EVERYTHING: &str = "{group: '*', kind: '*'}";

/// An engine that denies every write to these targets, and fills in a label.
fn strict(targets: &str) -> Engine {
    let rule = "{id: r, operations: [CREATE, UPDATE, DELETE], rule: 'false', ratchet: false}";
    let default = "{id: d, field: metadata.labels.a, value: b}";
    engine_with_policy(&format!("{{targets: [{targets}], rules: [{rule}], defaults: [{default}]}}"))
}

fn of_kind(kind: &str, review: Review) -> Review {
    Review { kind: gvk(kind), ..review }
}

#[test]
fn the_machinery_of_a_cluster_is_matched_only_by_name() {
    for kind in [
        "v1 Node",
        "v1 Event",
        "events.k8s.io/v1 Event",
        "coordination.k8s.io/v1 Lease",
        "networking.k8s.io/v1 IPAddress",
        "discovery.k8s.io/v1 EndpointSlice",
        "authorization.k8s.io/v1 SubjectAccessReview",
        "apps/v1 ControllerRevision",
        "gcp.upbound.io/v1beta1 ProviderConfigUsage",
        "pkg.crossplane.io/v1 ProviderRevision",
        "apiextensions.crossplane.io/v1 CompositionRevision",
    ] {
        let name = gvk(kind);
        for (targets, denials) in [
            (EVERYTHING.to_owned(), 0),
            (format!("{{group: '{}', kind: '*'}}", name.group), 0),
            (format!("{{group: '{}', kind: {}}}", name.group, name.kind), 1),
            (format!("{{group: '*', kind: {}}}", name.kind), 1),
        ] {
            assert_eq!(strict(&targets).says(of_kind(kind, create("{}"))).len(), denials, "{kind} under {targets}");
        }
    }
    for kind in ["rbac.authorization.k8s.io/v1 RoleBinding", "example.com/v1 Node", "pkg.crossplane.io/v1 Provider"] {
        assert!(strict(EVERYTHING).coverage(&gvk(kind)).has_policy("p"), "{kind}");
    }
}

#[test]
fn exclude_takes_kinds_out_of_its_own_target() {
    let exclude = "[{kind: Secret}, {group: '*.io', kind: '*'}, {group: example.com, kind: Widget, versions: [v2]}]";
    let engine = strict(&format!("{{group: '*', kind: '*', exclude: {exclude}}}, {{group: a.io, kind: Kept}}"));
    for (kind, is_matched) in [
        ("v1 Secret", false),
        ("v1 ConfigMap", true),
        ("a.io/v1 Other", false),
        ("a.io/v1 Kept", true),
        ("example.com/v2 Widget", false),
        ("example.com/v1 Widget", true),
    ] {
        assert_eq!(engine.coverage(&gvk(kind)).has_policy("p"), is_matched, "{kind}");
    }
}

#[test]
fn a_wildcard_leaves_kubernetes_to_make_and_change_its_own_kinds() {
    let (controller, account) = ("system:serviceaccount:kube-system:service-account-controller", "v1 ServiceAccount");
    for (targets, kind, user, is_judged) in [
        (EVERYTHING, account, controller, false),
        (EVERYTHING, account, "system:kube-controller-manager", false),
        (EVERYTHING, "rbac.authorization.k8s.io/v1 ClusterRole", "system:apiserver", false),
        (EVERYTHING, "v1 Pod", "system:node:a", false),
        (EVERYTHING, account, "system:serviceaccount:shop:service-account-controller", true),
        (EVERYTHING, account, "", true),
        (EVERYTHING, "example.com/v1 Widget", controller, true),
        ("{group: '*', kind: '*'}, {kind: ServiceAccount}", account, controller, true),
    ] {
        let (engine, write) = (strict(targets), |review| by(user, of_kind(kind, review)));
        let effects = [
            engine.says(write(create("{}"))).len(),
            engine.says(write(update("{}", "spec: 1"))).len(),
            engine.patches(write(create("{}"))).items().len(),
        ];
        assert_eq!(effects, [usize::from(is_judged); 3], "{kind} by {user} under {targets}");
        assert_eq!(engine.says(write(review(None, Some("{}")))).len(), 1, "a delete is always judged");
    }
}

#[test]
fn a_wildcard_asks_a_native_kind_only_for_the_fields_that_it_has() {
    let rules = "rules: [{id: r, field: [spec.forProvider.tags.x, spec.replicas], required: true}]";
    let engine = engine_with_policy(&format!("{{targets: [{EVERYTHING}], {rules}}}"));
    assert_eq!(engine.says(of_kind("v1 ConfigMap", create("{}"))), NOTHING);
    assert_eq!(engine.says(of_kind("apps/v1 Deployment", create("{}"))), ["spec.replicas: Required value [p/r]"]);
}

#[test]
fn a_default_and_a_required_skip_a_kind_whose_schema_lacks_the_field() {
    let entries =
        "defaults: [{id: d, field: spec.tags.x, value: a}], rules: [{id: r, field: spec.tags.x, required: true}]";
    for targets in [EVERYTHING, "{group: example.com, kind: Widget}, {group: example.com, kind: Gadget}"] {
        for (tags, effects) in [
            ("tags: {type: object, additionalProperties: {type: string}}", 1),
            ("tags: {type: array, items: {type: string}}", 0),
            ("tags: {type: string}", 0),
            ("other: {type: string}", 0),
        ] {
            let schemas = schemas_with_spec(&format!("{{type: object, properties: {{{tags}}}}}"));
            let engine = Engine::new(schemas, vec![policy("p", &format!("{{targets: [{targets}], {entries}}}"))]);
            let found = [engine.says(create("spec: {}")).len(), engine.patches(create("spec: {}")).items().len()];
            assert_eq!(found, [effects; 2], "{tags} under {targets}");
        }
    }
}
