//! Values that only a cluster can know: what SOPS has encrypted, and the variables that a build could not fill in.
//!
//! Each gets a stand-in, so that the rest of its object can be judged. The findings that may rest on one are left out.

use foldhash::HashSet;

use super::{Engine, Review};
use crate::finding::{Finding, Findings, Reason};
use crate::json::{Map, Text, Value};
use crate::path::{FieldPath, Segment, Selector, Step, Trail};
use crate::schema::Node;

/// A build ends each `${NAME}` that it could not fill in with this, in place of the brace.
pub const UNKNOWN_MARK: &str = ":unknown}";

/// This is a name, a quantity, a port and base64 at once, and few messages hold it by chance.
const STAND_IN: &str = "7313";

/// How many values of an object are not known.
pub fn count_unknown(object: &Value) -> usize {
    fn count(value: &Value, is_encrypted: bool) -> usize {
        let children = value.items().iter().chain(value.entries().filter(|(key, _)| *key != "sops").map(|(_, it)| it));
        let is_unknown = value.text().contains(UNKNOWN_MARK) || is_encrypted && value.text().starts_with("ENC[");
        usize::from(is_unknown) + children.map(|child| count(child, is_encrypted)).sum::<usize>()
    }
    count(object, is_encrypted(object))
}

fn is_encrypted(object: &Value) -> bool {
    object["sops"].get("mac").is_some()
}

#[derive(Default)]
pub struct UnknownValues {
    is_encrypted: bool,
    fields: Vec<Selector>,
    /// The pointers of those fields, and of everything that holds one but the object itself.
    pointers: HashSet<String>,
}

impl Engine {
    /// Takes the `sops` key out of both objects, and puts in the stand-ins.
    pub(super) fn stand_in_for_unknown(&self, review: &mut Review) -> UnknownValues {
        let take = |object: &mut Value| {
            let mut unknown = UnknownValues { is_encrypted: is_encrypted(object), ..UnknownValues::default() };
            if let Some(fields) = object.as_map_mut().filter(|_| unknown.is_encrypted) {
                fields.remove("sops");
            }
            if unknown.is_encrypted || count_unknown(object) > 0 {
                let description = self.catalogue.description(&review.kind);
                unknown.replace(object, description.as_ref().and_then(|kind| kind.root()), &Trail::ROOT);
            }
            unknown
        };
        review.old_object.as_mut().map(take);
        review.object.as_mut().map(take).unwrap_or_default()
    }

    /// Leaves out the findings that may rest on a stand-in.
    pub(super) fn without_guesses(&self, findings: Findings, unknown: &UnknownValues) -> Findings {
        if unknown.fields.is_empty() {
            return findings;
        }
        // The built-in rules read much through their variables, but each quotes the values that it compares.
        let may_read_one = |finding: &Finding| {
            let policies = self.policies.iter().filter(|policy| finding.field.is_root() || !policy.is_built_in);
            policies.into_iter().any(|it| unknown.fields.iter().any(|at| it.rule_may_read(finding.rule.as_str(), at)))
        };
        let is_guess = |finding: &Finding| {
            finding.message.contains(STAND_IN)
                // SOPS encrypts no keys.
                || finding.reason != Reason::UnknownField && unknown.pointers.contains(&finding.field.pointer())
                || may_read_one(finding)
        };
        let mut kept = Findings::default();
        findings.iter().filter(|finding| !is_guess(finding)).for_each(|finding| kept.push(finding.clone()));
        kept
    }
}

impl UnknownValues {
    fn replace(&mut self, value: &mut Value, node: Option<&Node>, at: &Trail) {
        match value {
            Value::List(items) => {
                let node = node.and_then(Node::items);
                items.iter_mut().enumerate().for_each(|(index, it)| self.replace(it, node, &at.index(index)));
            }
            Value::Map(map) => {
                if map.iter().any(|(key, _)| key.contains(UNKNOWN_MARK)) {
                    *map = Map::from_iter(std::mem::take(map).into_iter().map(|(key, it)| (filled_in(&key), it)));
                    self.note(at.path());
                }
                for (key, it) in map.iter_mut() {
                    self.replace(it, node.and_then(|node| node.member(key)), &at.field(key));
                }
            }
            Value::String(text) if self.is_encrypted && text.starts_with("ENC[") => {
                let sops_type = text.rsplit_once(",type:").map_or("", |(_, name)| name.trim_end_matches(']'));
                *value = stand_in(sops_type, STAND_IN.into());
                self.note(at.path());
            }
            Value::String(text) if text.contains(UNKNOWN_MARK) => {
                let path = at.path();
                // Other objects know this one by the name that it has in the inputs.
                if !matches!(path.pointer().as_str(), "/metadata/name" | "/metadata/namespace") {
                    *value = stand_in(node.map_or("", Node::type_name), filled_in(text));
                }
                self.note(path);
            }
            _ => {}
        }
    }

    fn note(&mut self, mut path: FieldPath) {
        // The API server moves a Secret's `stringData` into `data`.
        if path.0.first() == Some(&Step::Field("stringData".into())) {
            self.note(FieldPath([&[Step::Field("data".into())], &path.0[1..]].concat()));
        }
        let segment = |step: &Step| match step {
            Step::Field(name) | Step::Key(name) => Segment::Field(name.clone()),
            Step::Index(_) => Segment::Each,
        };
        self.fields.push(path.0.iter().map(segment).collect());
        while !path.is_root() && self.pointers.insert(path.pointer()) {
            path.0.pop();
        }
    }
}

/// A value of a type as a schema or SOPS names it.
fn stand_in(type_name: &str, as_text: Text) -> Value {
    match type_name {
        "integer" | "number" | "integer,string" | "int" | "float" => STAND_IN.parse().map_or(Value::Null, Value::Int),
        "boolean" | "bool" => Value::Bool(false),
        "array" | "object" => Value::Null,
        _ => Value::String(as_text),
    }
}

/// The text with a stand-in for each variable that is not known.
fn filled_in(text: &str) -> Text {
    let parts = text.split_inclusive(UNKNOWN_MARK).map(|part| match part.rfind("${") {
        Some(start) if part.ends_with(UNKNOWN_MARK) => [&part[..start], STAND_IN].concat(),
        _ => part.to_owned(),
    });
    parts.collect::<String>().into()
}
