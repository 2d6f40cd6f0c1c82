//! The names and scopes of Kubernetes' own kinds.

use super::{Definition, Origin, Summary, Version};

pub fn definitions() -> impl Iterator<Item = Definition> {
    include_str!("kubernetes.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(summary)
        .map(Definition::from)
}

fn summary(line: &str) -> Option<Summary> {
    let [group, kind, plural, scope, versions] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    Some(Summary {
        group: if group == "core" { "" } else { group }.into(),
        kind: kind.into(),
        ignores_case: false,
        plural: plural.into(),
        namespaced: Some(scope == "Namespaced"),
        categories: Vec::new(),
        versions: versions.split(',').map(|name| Version { name: name.into(), subresources: Vec::new() }).collect(),
        origin: Origin::Kubernetes,
    })
}
