//! Finds the mistakes in a policy that show only beside the schemas and the other policies.

use std::sync::Arc;

use crdgate_cel::Shape;

use super::expression::{Shapes, Slot};
use super::places::{item_shape, member_shape};
use super::target::glob_matches;
use super::{Effect, Expression, Field, FieldDefault, Filling, Operation, Policy, Rule, Target};
use crate::finding::{Findings, Mistake};
use crate::json::Value;
use crate::path::{FieldPath, Segment, Selector, Trail};
use crate::schema::{Filler, Gvk, Kind, Node, Schemas, check_value, deny_unknown, described_shape, metadata_schema};
use crate::text::{closest, did_you_mean, quote};

impl Policy {
    /// What must stop it from loading. `all` holds this policy too.
    pub fn mistakes_among(&self, schemas: &Schemas, all: &[Arc<Policy>]) -> Vec<Mistake> {
        let mut mistakes = self.mistakes_against(schemas);
        mistakes.extend(self.override_mistakes(all));
        mistakes
    }

    pub fn mistakes_against(&self, schemas: &Schemas) -> Vec<Mistake> {
        let mut mistakes = Vec::new();
        for kinds in self.targets.iter().map(|target| kinds_of(target, schemas)) {
            mistakes.extend(self.defaults.iter().flat_map(|default| default_mistakes(default, &kinds)));
        }
        mistakes.sort_by(|one, other| one.path.cmp(&other.path));
        mistakes.dedup_by(|one, other| one.path == other.path);
        mistakes.extend(self.defaults.iter().flat_map(metadata_default_mistakes));
        mistakes.extend(self.type_errors(schemas).into_iter().filter(|error| !may_be_newer(error)));
        let Some(kinds) = self.all_kinds(schemas) else { return mistakes };
        for field in self.headings().flat_map(|heading| &heading.fields) {
            let lacks = kinds.iter().map(|kind| resolve(kind, &field.selector).err());
            mistakes.extend(first_if_all(lacks).map(|message| Mistake::new(field.source.clone(), message)));
        }
        mistakes
    }

    /// What is probably wrong, but may be meant.
    pub fn doubts_among(&self, schemas: &Schemas) -> Vec<Mistake> {
        let targets = self.targets.iter().enumerate().filter_map(|(index, target)| {
            let at = FieldPath::default().field("spec").field("targets").index(index);
            Some(Mistake::new(at, format!("{target} is no known kind; did you mean {}?", near_miss(target, schemas)?)))
        });
        let type_errors = self.type_errors(schemas).into_iter().filter(may_be_newer);
        targets.chain(type_errors).chain(self.rules.iter().filter_map(unguarded_old_object)).collect()
    }

    pub fn override_mistakes(&self, all: &[Arc<Policy>]) -> Vec<Mistake> {
        let ids = || all.iter().flat_map(|policy| policy.headings()).map(|heading| &*heading.id);
        let is_default =
            |id: &str| all.iter().flat_map(|policy| &policy.defaults).any(|default| *default.heading.id == *id);
        let patterns =
            self.overrides.iter().flat_map(|entry| entry.patterns.iter().map(move |pattern| (entry, pattern)));
        let mistakes = patterns.filter_map(|(entry, (pattern, at))| {
            let message = if entry.effect != Effect::Ignore && is_default(pattern) {
                format!("{} is a default, which an override can only `ignore`", quote(pattern))
            } else if matches!(pattern.as_str(), "*" | "*/*") || ids().any(|id| glob_matches(pattern, id)) {
                return None;
            } else {
                let whole_policies: Vec<_> = all.iter().map(|policy| format!("{}/*", policy.name)).collect();
                let whole_policy = whole_policies.iter().find(|id| id.strip_suffix("/*") == Some(pattern));
                let near = whole_policy.map(String::as_str).or_else(|| closest_id(pattern, all));
                let advice = match near.or_else(|| closest(pattern, whole_policies.iter().map(String::as_str))) {
                    Some(near) => format!("did you mean {}?", quote(near)),
                    None => "`crdgate rules` lists the ids".into(),
                };
                format!("{} matches no known rule; {advice}", quote(pattern))
            };
            Some(Mistake::new(at.clone(), message))
        });
        mistakes.collect()
    }

    /// None unless every target's schema is known.
    fn all_kinds(&self, schemas: &Schemas) -> Option<Vec<Arc<Kind>>> {
        let kinds = self.targets.iter().map(|target| Some(kinds_of(target, schemas)).filter(|kinds| !kinds.is_empty()));
        Some(kinds.collect::<Option<Vec<_>>>()?.concat()).filter(|kinds| !kinds.is_empty())
    }

    /// Expressions that cannot work on any of the kinds, at any of their fields.
    fn type_errors(&self, schemas: &Schemas) -> Vec<Mistake> {
        let objects = match self.all_kinds(schemas) {
            Some(kinds) => kinds.iter().map(|kind| described_shape(kind.root())).collect(),
            None => vec![described_shape(None)],
        };
        let error = |(expression, fields): (&Expression, &[Field])| {
            let errors = objects.iter().flat_map(|object| {
                let anywhere = fields.is_empty().then_some(Shapes { object, this: Shape::ANY, item: Shape::ANY });
                fields.iter().map(move |field| shapes_at(object, &field.selector)).chain(anywhere)
            });
            first_if_all(errors.map(|shapes| expression.check(shapes).err()))
                .map(|message| Mistake::new(expression.at.clone(), message))
        };
        self.expressions().filter_map(error).collect()
    }
}

/// The id of the rule or default that `word` is a slip for, or is without its policy's name.
pub fn closest_id<'p>(word: &str, policies: &'p [Arc<Policy>]) -> Option<&'p str> {
    let ids = || policies.iter().flat_map(|policy| policy.headings()).map(|heading| &*heading.id);
    let own_part = |id: &'p str| id.rsplit('/').next().unwrap_or(id);
    closest(word, ids()).or_else(|| {
        let near = closest(word.rsplit('/').next()?, ids().map(own_part))?;
        ids().find(|id| own_part(id) == near)
    })
}

/// A field that a schema lacks may be in a newer CRD, unless it is nearly the name of another.
fn may_be_newer(error: &Mistake) -> bool {
    error.message.starts_with("undefined field") && !error.message.contains("did you mean")
}

/// `oldObject` is null on a create, so a rule that reads it with no sign of a guard denies every create.
fn unguarded_old_object(rule: &Rule) -> Option<Mistake> {
    let expressions = || rule.heading.when.iter().chain(&rule.rule);
    let signs = ["null", "operation", "variables.", "oldObject.?", "has(oldObject"];
    let is_guarded = expressions().any(|expression| signs.iter().any(|sign| expression.source.contains(sign)));
    let reader = expressions().find(|expression| expression.uses(Slot::OldObject))?;
    (rule.operations.contains(&Operation::Create) && !rule.is_transition && !is_guarded).then(|| {
        Mistake::new(
            reader.at.clone(),
            "`oldObject` is null on a create, where this would fail: add `operations: [UPDATE]`",
        )
    })
}

fn first_if_all(errors: impl Iterator<Item = Option<String>>) -> Option<String> {
    errors.collect::<Option<Vec<_>>>()?.into_iter().next()
}

/// The schemas of a target's versions. Empty if any of them cannot be known.
fn kinds_of(target: &Target, schemas: &Schemas) -> Vec<Arc<Kind>> {
    let versions = match target.versions.is_empty() {
        true => schemas.versions(&target.group, &target.kind),
        false => target.versions.iter().collect(),
    };
    let kind = |version| {
        schemas.get(&Gvk::new(&target.group, version, &target.kind)).ok()?.filter(|kind| kind.root().is_some())
    };
    versions.into_iter().map(|version| kind(version.as_str())).collect::<Option<_>>().unwrap_or_default()
}

fn near_miss(target: &Target, schemas: &Schemas) -> Option<String> {
    if matches!(target.group.as_str(), "core" | "v1") {
        return Some(format!("{{kind: {}}}, as the core group has no name", target.kind));
    }
    let versions = schemas.versions(&target.group, &target.kind);
    if target.has_wildcard() || versions.iter().any(|version| target.matches_version(version)) {
        return None;
    } else if let Some(version) = versions.last() {
        return Some(format!("the version {version}"));
    }
    let is_slip = |typed: &str, known: &str| strsim::osa_distance(&typed.to_lowercase(), &known.to_lowercase()) <= 1;
    let is_near = |gvk: &&Gvk| match (gvk.group == target.group, gvk.kind == target.kind) {
        (true, _) => is_slip(&target.kind, &gvk.kind),
        (_, true) => target.group.is_empty() || is_slip(&target.group, &gvk.group),
        _ => false,
    };
    schemas.names().filter(is_near).min().map(|gvk| format!("{{group: {}, kind: {}}}", gvk.group, gvk.kind))
}

/// The schemas along a path, as far as they are known. An error says where the kind is sure to lack it.
fn resolve<'k>(kind: &'k Kind, selector: &Selector) -> Result<Vec<&'k Node>, String> {
    let segments = selector.segments();
    let is_standard = segments
        .first()
        .and_then(Segment::name)
        .is_some_and(|name| matches!(name.as_str(), "apiVersion" | "kind" | "metadata"));
    let (Some(mut node), mut nodes) = (kind.root().filter(|_| !is_standard), Vec::new()) else { return Ok(Vec::new()) };
    for segment in segments {
        let why =
            match (segment.name(), segment.name().map_or(node.items().or(node.values()), |name| node.member(name))) {
                (_, Some(next)) => {
                    node = next;
                    nodes.push(next);
                    continue;
                }
                (Some(name), None) if node.is_list() => {
                    format!("write [*] before {}, as that is in a list", quote(name))
                }
                _ if node.is_open() => break,
                (Some(name), None) => {
                    format!("there is no {}{}", quote(name), did_you_mean(name, node.property_names()))
                }
                (None, None) if node.property_names().next().is_some() => break,
                (None, None) => "[*] needs a list or a map".into(),
            };
        return Err(format!("{} is not in the schema of {}: {why}", quote(&selector.to_string()), kind.gvk.kind));
    }
    Ok(nodes)
}

/// The mistakes that hold for all of one target's versions.
fn default_mistakes<'d>(default: &'d FieldDefault, kinds: &'d [Arc<Kind>]) -> impl Iterator<Item = Mistake> {
    default.heading.fields.iter().filter_map(move |field| {
        let segments = field.selector.segments();
        let why = |kind: &Arc<Kind>| {
            let nodes = resolve(kind, &field.selector).ok()?;
            let is_in_default = |(depth, node): (usize, &&Node)| {
                let below = |value| {
                    segments[depth + 1..].iter().try_fold(value, |value: &Value, segment| value.get(segment.name()?))
                };
                segments[depth] != Segment::Each && node.default_value().and_then(below).is_some()
            };
            if nodes.iter().enumerate().any(is_in_default) {
                let (kind, field) = (&kind.gvk.kind, &field.selector);
                return Some(format!(
                    "the schema of {kind} has its own default for {field}, which the API server fills in first, \
                     so this one would never apply: write a rule instead"
                ));
            }
            let fault = value_fault(default, nodes.get(segments.len().checked_sub(1)?)?)?;
            Some(format!("the default breaks the schema of {}: {fault}", kind.gvk.kind))
        };
        first_if_all(kinds.iter().map(why)).map(|message| Mistake::new(field.source.clone(), message))
    })
}

fn metadata_default_mistakes(default: &FieldDefault) -> impl Iterator<Item = Mistake> {
    default.heading.fields.iter().filter_map(|field| {
        let (_, rest) = field
            .selector
            .segments()
            .split_first()
            .filter(|(first, _)| first.name().is_some_and(|name| name == "metadata"))?;
        let node = rest.iter().try_fold(metadata_schema(), |node, segment| node.member(segment.name()?))?;
        Some(Mistake::new(
            field.source.clone(),
            format!("the default does not fit metadata: {}", value_fault(default, node)?),
        ))
    })
}

/// What would be denied in a constant default.
fn value_fault(default: &FieldDefault, node: &Node) -> Option<String> {
    let Filling::Value(value) = &default.filling else { return None };
    let (mut value, mut findings, name) = (value.clone(), Findings::default(), "value".into());
    Filler::in_memory().fill(node, &mut value, &Trail::ROOT);
    check_value(node, &value, &Trail::ROOT.field(&name), &mut findings);
    deny_unknown(node, &value, &Trail::ROOT.field(&name), &mut findings);
    findings.iter().next().map(ToString::to_string)
}

fn shapes_at<'s>(object: &'s Shape, selector: &Selector) -> Shapes<'s> {
    let start = Shapes { object, this: object, item: Shape::ANY };
    selector.segments().iter().fold(start, |shapes, segment| match (segment.name(), shapes.this) {
        (Some(name), this) => Shapes { this: member_shape(this, name), ..shapes },
        (None, Shape::Map(values)) => Shapes { this: values, ..shapes },
        (None, Shape::Object { .. }) => Shapes { this: Shape::ANY, ..shapes },
        (None, this) => Shapes { this: item_shape(this), item: item_shape(this), ..shapes },
    })
}
