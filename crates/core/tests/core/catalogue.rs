use crdgate_core::catalogue::{Catalogue, Definition, Origin, Summary, Version};
use crdgate_core::engine::Engine;
use crdgate_core::schema::Gvk;

use crate::support::*;

#[test]
fn the_highest_origin_gives_the_schema_and_then_the_last() {
    let with_field = |field: &str| format!("{{type: object, properties: {{{field}: {{type: string}}}}}}");
    let bare = "{type: object, x-kubernetes-preserve-unknown-fields: true}".to_owned();
    let mut catalogue = Catalogue::default();
    for (root, origin, winner) in [
        (with_field("built"), Origin::BuiltIn, "built"),
        (with_field("given"), Origin::Given, "given"),
        (with_field("old"), Origin::Old, "given"),
        (with_field("later"), Origin::Given, "later"),
        (bare, Origin::Cluster, "later"),
        (with_field("live"), Origin::Cluster, "live"),
    ] {
        catalogue.add(Definition::of_crd(&widget_crd(&root), origin).unwrap());
        let kind = catalogue.schema(&create("{}").kind).unwrap().unwrap();
        assert_eq!(kind.root().unwrap().property_names().collect::<Vec<_>>(), [winner]);
    }
}

#[test]
fn the_scopes_of_kubernetes_own_kinds_are_known() {
    let catalogue = Catalogue::default();
    for (group, kind, namespaced) in [
        ("", "Namespace", Some(false)),
        ("rbac.authorization.k8s.io", "ClusterRole", Some(false)),
        ("apps", "Deployment", Some(true)),
        ("example.k8s.io", "Node", None),
    ] {
        let gvk = Gvk::new(group, "v1", kind);
        assert_eq!((catalogue.is_namespaced(&gvk), catalogue.is_native(&gvk)), (namespaced, namespaced.is_some()));
    }
}

#[test]
fn a_kind_is_read_in_the_most_preferred_version_that_a_policy_targets() {
    let mut catalogue = Catalogue::default();
    let versions = ["v3", "v2", "v1"].map(|name| Version { name: name.into(), subresources: Vec::new() }).into();
    catalogue.add(Definition::from(Summary { versions, ..Summary::named(&create("{}").kind, Origin::Discovery) }));
    for (pinned, read) in [("['*']", Some("v3")), ("[v1, v2]", Some("v2")), ("[v9]", None)] {
        let spec = format!("targets: [{{group: example.com, kind: Widget, versions: {pinned}}}]");
        let engine = Engine::new(catalogue.clone(), vec![policy("p", &spec)]);
        let resources = engine.resources_to_read(|coverage| coverage.has_policy("p"));
        assert_eq!(resources.iter().map(|it| it.kind.version.as_str()).collect::<Vec<_>>(), read.as_slice());
    }
}
