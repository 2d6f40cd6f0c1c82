use std::sync::Arc;

use crdgate_core::catalogue::{Catalogue, Definition, Origin, Summary};
use crdgate_core::engine::Engine;
use crdgate_core::schema::Gvk;

fn suggestion(written: &str) -> Option<String> {
    let parse = |text: &str| {
        let (api_version, kind) = text.split_once(' ').unwrap();
        Gvk::of(&[("apiVersion", api_version.into()), ("kind", kind.into())].into_iter().collect())
    };
    let known = [
        "cloud.grafana.crossplane.io/v1alpha1 Stack",
        "infrastructure.cluster.x-k8s.io/v1beta1 GCPManagedCluster",
        "eks.aws.upbound.io/v1 Cluster",
        "net.example.com/v1 TCPRoute",
        "net.example.com/v1 IPv4Pool",
        "net.example.com/v1 Role",
        "net.example.com/v2 Role",
        "net.example.com/v2beta1 Role",
        "net.example.com/v1 Service",
    ];
    let mut catalogue = Catalogue::default();
    for gvk in known.map(parse) {
        catalogue.add(Definition { summary: Summary::named(&gvk, Origin::Given), schemas: Some(Arc::new(Vec::new())) });
    }
    let finding = Engine::new(catalogue, Vec::new()).mistyped_kind(&parse(written))?;
    Some(format!("{}: {}", finding.field, finding.message.split_once("; ").unwrap().1))
}

#[test]
fn a_slip_gets_a_suggestion() {
    let (stack, cluster) = ("cloud.grafana.crossplane.io/v1alpha1", "infrastructure.cluster.x-k8s.io/v1beta1");
    for (written, field, meant) in [
        (format!("{stack} stack"), "kind", "Stack"),
        (format!("{stack} Stakc"), "kind", "Stack"),
        (format!("{stack} Ｓｔａｃｋ"), "kind", "Stack"),
        (format!("{stack} Stacks"), "kind", "Stack"),
        (format!("{cluster} GcpManagedCluster"), "kind", "GCPManagedCluster"),
        (format!("{cluster} GCPMangedCluster"), "kind", "GCPManagedCluster"),
        ("cloud.grafana.crossplane.io/v1beta1 Stack".into(), "apiVersion", stack),
        ("cloud.grafana.crosplane.io/v1alpha1 Stack".into(), "apiVersion", stack),
        ("cloud.grafana.crossplane.io Stack".into(), "apiVersion", stack),
        ("net.example.com/v3 Role".into(), "apiVersion", "net.example.com/v2"),
        ("v1alpha1 Stack".into(), "apiVersion", stack),
        ("infrastructure.cluster.k8s.io/v1beta1 GCPManagedCluster".into(), "apiVersion", cluster),
    ] {
        assert_eq!(suggestion(&written), Some(format!("{field}: did you mean \"{meant}\"?")), "{written}");
    }
}

#[test]
fn a_real_sibling_gets_none() {
    for written in [
        "infrastructure.cluster.x-k8s.io/v1beta1 GCPManagedClusterTemplate",
        "infrastructure.cluster.x-k8s.io/v1beta1 GCPCluster",
        "infrastructure.cluster.x-k8s.io/v1beta1 AWSManagedCluster",
        "infrastructure.cluster.x-k8s.io/v1beta1 OCIManagedCluster",
        "cloud.grafana.m.crossplane.io/v1alpha1 Stack",
        "cloud.grafana.crossplane.io/v1alpha1 XStack",
        "pulumi.com/v1 Stack",
        "ecs.aws.upbound.io/v1 Cluster",
        "net.example.com/v1 TLSRoute",
        "net.example.com/v1 IPv6Pool",
        "net.example.com/v1 Rule",
        "v1 Service",
    ] {
        assert_eq!(suggestion(written), None, "{written}");
    }
}
