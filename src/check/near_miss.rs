//! Tells a mistyped kind from a real one that merely has no schema.

use crdgate_core::engine::Engine;
use crdgate_core::path::FieldPath;
use crdgate_core::schema::Gvk;
use crdgate_core::text;
use strsim::osa_distance;

/// No group or kind is longer, and distances take quadratic time.
const NAME_LIMIT: usize = 253;

/// The field to look at and what to say, if a kind with no schema is nearly one that the engine knows.
pub fn of(kind: &Gvk, engine: &Engine) -> Option<(FieldPath, String)> {
    let coverage = Some(engine.coverage(kind)).filter(|coverage| !coverage.has_schema)?;
    let targeted = if coverage.known { Vec::new() } else { named_by_policies(engine, &kind.version) };
    near_miss(kind, engine.schemas().names().chain(&targeted))
}

pub fn no_schema(kind: &Gvk, advice: &str) -> String {
    format!("there is no schema for {}; {advice}", text::clip(&kind.to_string(), 400))
}

/// The kinds that policies target by name, in `version` if they take that.
fn named_by_policies(engine: &Engine, version: &str) -> Vec<Gvk> {
    let targets = engine.policies().iter().flat_map(|policy| &policy.targets).filter(|target| !target.has_wildcard());
    let named = targets.map(|target| {
        let other_version = target.versions.first().filter(|_| !target.matches_version(version));
        Gvk::new(&target.group, other_version.map_or(version, |other| other), &target.kind)
    });
    named.collect()
}

fn near_miss<'k>(kind: &Gvk, known: impl Iterator<Item = &'k Gvk>) -> Option<(FieldPath, String)> {
    if kind.group.len().max(kind.kind.len()) > NAME_LIMIT {
        return None;
    }
    let candidates = known.filter_map(|known| Some((distance(kind, known)?, known)));
    let (_, meant) = candidates.min_by_key(|(distance, known)| (*distance, known.version != kind.version, *known))?;
    let (field, value) = match kind.api_version() == meant.api_version() || !kind.kind.eq_ignore_ascii_case(&meant.kind)
    {
        true => ("kind", meant.kind.to_string()),
        false => ("apiVersion", meant.api_version()),
    };
    Some((FieldPath::default().field(field), format!("did you mean {}?", text::quote(&value))))
}

fn distance(written: &Gvk, known: &Gvk) -> Option<usize> {
    if written.group == known.group {
        return kind_distance(&written.kind, &known.kind);
    }
    if !written.kind.eq_ignore_ascii_case(&known.kind) {
        return None;
    }
    // An apiVersion that lacks one of its halves reads as the core group, which has only v1.
    let is_half = written.version == known.group || (written.version == known.version && written.version != "v1");
    if written.group.is_empty() { is_half.then_some(1) } else { group_distance(&written.group, &known.group) }
}

/// Real siblings come close too: `OCIManagedCluster`, `TLSRoute` and `TCPRoute`, `IPv6Pool`, `DashboardV2`.
fn kind_distance(written: &str, known: &str) -> Option<usize> {
    let (written, known) = (written.to_lowercase(), known.to_lowercase());
    let has_same_digits = written.matches(char::is_numeric).eq(known.matches(char::is_numeric));
    // Crossplane names a composite after its claim, with an X in front.
    let is_composite = written.strip_prefix('x') == Some(&known) || known.strip_prefix('x') == Some(&written);
    let allowed = match known.len() {
        _ if !written.is_ascii() => NAME_LIMIT,
        _ if is_composite => 0,
        ..5 => usize::from(written.len() != known.len()),
        _ => 1,
    };
    Some(osa_distance(&written, &known)).filter(|distance| has_same_digits && *distance <= allowed)
}

/// Real siblings differ in a short first label, as `ecs` and `eks` do, or by a whole one, as Crossplane's `.m.`.
fn group_distance(written: &str, known: &str) -> Option<usize> {
    let written = written.to_lowercase();
    let distance = osa_distance(&written, known);
    let (mut ours, mut theirs) = (written.split('.'), known.split('.'));
    let is_other_service = ours.next().zip(theirs.next()).is_some_and(|(ours, theirs)| {
        ours != theirs && (theirs.len() < 5 || distance > 1 || ours.ends_with(char::is_numeric))
    });
    let is_other_letter = ours.clone().zip(theirs.clone()).any(|(ours, theirs)| ours != theirs && theirs.len() == 1);
    let is_other_scope = is_other_letter || (ours.count() != theirs.count() && distance > 1);
    (distance <= 2 && !is_other_service && !is_other_scope).then_some(distance)
}

#[cfg(test)]
mod tests {
    use super::*;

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
            "net.example.com/v1 Service",
        ];
        near_miss(&parse(written), known.map(parse).iter()).map(|(field, message)| format!("{field}: {message}"))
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
}
