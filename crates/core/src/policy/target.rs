//! The kinds that a policy is for.

use std::fmt;

use crate::json::Text;
use crate::schema::Gvk;

#[derive(Clone, Debug, Hash)]
pub struct Target {
    pub group: Text,
    pub kind: Text,
    /// Empty for every version.
    pub versions: Vec<Text>,
}

impl Target {
    pub fn matches(&self, gvk: &Gvk) -> bool {
        glob_matches(&self.group, &gvk.group)
            && glob_matches(&self.kind, &gvk.kind)
            && self.matches_version(&gvk.version)
    }

    pub fn matches_version(&self, version: &str) -> bool {
        self.versions.is_empty() || self.versions.iter().any(|pattern| glob_matches(pattern, version))
    }

    pub fn has_wildcard(&self) -> bool {
        self.group.contains('*') || self.kind.contains('*')
    }
}

/// `Kind.group`, as kubectl takes it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.kind, if self.group.is_empty() { "" } else { "." }, self.group)?;
        if self.versions.is_empty() { Ok(()) } else { write!(f, " ({})", self.versions.join(", ")) }
    }
}

/// `*` stands for any text, and nothing else is special.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((start, after)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = after.rsplit_once('*').unwrap_or(("", after));
    let between = text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    middle.split('*').fold(between, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::glob_matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, text, matches) in [
            ("*", "", true),
            ("*.io", "a.b.io", true),
            ("*.io", "io", false),
            ("a*a", "a", false),
            ("a*b*c*d", "a-b-c-d", true),
            ("a*c*b*d", "a-b-c-d", false),
            ("a.b", "axb", false),
        ] {
            assert_eq!(glob_matches(pattern, text), matches, "{pattern} on {text}");
        }
    }
}
