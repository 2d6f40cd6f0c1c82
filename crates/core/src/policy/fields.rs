//! Looks a policy's field path up in a kind's schema.

use crate::near_miss::{closest, hint};
use crate::path::{Segment, Selector};
use crate::schema::{Kind, Node};
use crate::text::quote;

/// The point at which a schema is sure to lack a path.
pub struct Lack<'k> {
    /// How many of the path's segments the schema has.
    pub depth: usize,
    /// The schema after those segments.
    parent: &'k Node,
}

/// The schemas along a path, as far as they are known.
pub fn resolve<'k>(kind: &'k Kind, selector: &Selector) -> Result<Vec<&'k Node>, Lack<'k>> {
    let segments = selector.segments();
    let first = segments.first().and_then(Segment::name);
    let is_standard = first.is_some_and(|name| matches!(name.as_str(), "apiVersion" | "kind" | "metadata"));
    let (Some(mut node), mut nodes) = (kind.root().filter(|_| !is_standard), Vec::new()) else { return Ok(Vec::new()) };
    for (depth, segment) in segments.iter().enumerate() {
        match (segment.name(), segment.name().map_or(node.items().or(node.values()), |name| node.member(name))) {
            (_, Some(next)) => node = next,
            (Some(_), None) if node.is_list() => return Err(Lack { depth, parent: node }),
            _ if node.is_open() => break,
            (None, None) if node.property_names().next().is_some() => break,
            (_, None) => return Err(Lack { depth, parent: node }),
        }
        nodes.push(node);
    }
    Ok(nodes)
}

impl Lack<'_> {
    /// The field of the schema that the missing name is a slip for.
    fn near_name(&self, selector: &Selector) -> Option<&str> {
        closest(selector.segments().get(self.depth)?.name()?, self.parent.property_names())
    }

    pub fn describe(&self, kind: &Kind, selector: &Selector) -> String {
        let why = match selector.segments().get(self.depth).and_then(Segment::name) {
            Some(name) if self.parent.is_list() => format!("write [*] before {}, as that is in a list", quote(name)),
            Some(name) => format!("there is no {}{}", quote(name), hint(self.near_name(selector))),
            None => "[*] needs a list or a map".into(),
        };
        format!("{} is not in the schema of {}: {why}", quote(&selector.to_string()), kind.gvk.kind)
    }
}
