//! Checks a value against the OpenAPI keywords, with the API server's wording and its oddities.

use super::node::{Additional, Limits, Node, Range, Type};
use super::{numbers, ratchet, unknown};
use crate::finding::{Findings, Reason};
use crate::json::{Map, Value};
use crate::path::{FieldPath, Trail};
use crate::text::{counted, quote, show};

/// Checks a value that has no past.
pub fn check_value(node: &Node, value: &Value, at: &Trail, findings: &mut Findings) {
    check(node, value, None, at, findings);
}

/// Checks a value, and lets stay what is invalid but no different from `old`.
pub fn check(node: &Node, value: &Value, old: Option<&Value>, at: &Trail, findings: &mut Findings) {
    KeywordWalk::new(findings, 0).node(node, value, old, at);
}

/// Like [`check`] for a write to /status, whose messages name fields from `status` down.
pub fn check_status(node: &Node, value: &Value, old: Option<&Value>, at: &Trail, findings: &mut Findings) {
    KeywordWalk::new(findings, 1).node(node, value, old, at);
}

/// Whether all that is wrong with `value` was wrong with `old`, and no number or size is further past its bound.
pub fn is_no_worse(node: &Node, value: &Value, old: &Value) -> bool {
    let mut findings = Findings::default();
    KeywordWalk { allows_progress: true, ..KeywordWalk::new(&mut findings, 0) }.node(
        node,
        value,
        Some(old),
        &Trail::ROOT,
    );
    !findings.denies()
}

/// Whether an object breaks no keyword and plainly has no unknown field. Then its past cannot matter.
pub fn is_flawless(root: &Node, object: &Value) -> bool {
    let mut findings = Findings::default();
    let mut walk = KeywordWalk { is_trial: true, ..KeywordWalk::new(&mut findings, 0) };
    // Their metadata has a schema of its own.
    !root.holds.embedded_resources && {
        walk.node(root, object, None, &Trail::ROOT);
        !walk.met_undescribed && !findings.denies()
    }
}

struct KeywordWalk<'f> {
    findings: &'f mut Findings,
    hidden_steps: usize,
    /// For [`is_flawless`]: it looks no further than the first flaw.
    is_trial: bool,
    /// For [`is_no_worse`]: a bound gives way as far as the old value was past it.
    allows_progress: bool,
    /// Whether it passed over something that may be, or hold, an unknown field.
    met_undescribed: bool,
}

/// How far a value got with a schema. When no choice of `anyOf` or `oneOf` fits, the API server reports the errors of
/// the one that scored highest, so the points here are its points.
type Score = usize;

/// What came of trying one choice.
struct Attempt {
    score: Score,
    findings: Findings,
}

impl Attempt {
    fn merge_into(self, findings: &mut Findings) -> Score {
        findings.append(self.findings);
        self.score
    }
}

impl<'f> KeywordWalk<'f> {
    fn new(findings: &'f mut Findings, hidden_steps: usize) -> Self {
        KeywordWalk { findings, hidden_steps, is_trial: false, allows_progress: false, met_undescribed: false }
    }

    fn node(&mut self, node: &Node, value: &Value, old: Option<&Value>, at: &Trail) -> Score {
        if self.is_trial && (self.met_undescribed || self.findings.denies()) {
            return 0;
        }
        let mark = self.findings.mark();
        let mut score = self.type_(node, value, at);
        if !value.is_null() {
            score += 4;
            if let Some(limits) = &node.limits {
                let baseline = self.baseline(old);
                score += self.choices(limits, value, baseline, at) + self.scalar(limits, value, baseline, at);
            }
        }
        score += match value {
            Value::Null => 0,
            Value::Map(map) => 1 + self.map(node, map, old, at),
            Value::List(items) => 2 + self.list(node, items, old, at),
            Value::Int(_) | Value::Float(_) => 2,
            Value::String(_) => 1,
            Value::Bool(_) => 0,
        };
        if let Some(limits) = &node.limits {
            self.enumeration(&limits.allowed, value, at);
        }
        if self.findings.denies_since(mark) && old.is_some_and(|old| ratchet::is_unchanged(node, value, old)) {
            self.findings.rewind(mark);
        }
        score
    }

    fn type_(&mut self, node: &Node, value: &Value, at: &Trail) -> Score {
        let format = node.limits.as_ref().and_then(|limits| limits.format.as_ref());
        let fits = match (node.type_, value) {
            (type_, Value::Null) => node.nullable || type_ == Type::Any,
            (Type::Any, _) if format.is_none() => return 0,
            (Type::Object, Value::Map(_))
            | (Type::Array, Value::List(_))
            | (Type::Boolean, Value::Bool(_))
            | (Type::String | Type::IntOrString, Value::String(_))
            | (Type::Integer | Type::Number | Type::IntOrString, Value::Int(_))
            | (Type::Number, Value::Float(_)) => true,
            (Type::Integer | Type::IntOrString, Value::Float(number)) => numbers::is_whole(*number),
            (Type::Integer | Type::Number | Type::IntOrString, _) => false,
            // Beside a format, the API server lets any string and any list through.
            (_, Value::String(_) | Value::List(_)) => format.is_some(),
            _ => false,
        };
        if !fits {
            match (format, value) {
                (Some((_, name)), Value::Int(_)) => self.wrong_type(at, name, "int64"),
                (Some((_, name)), Value::Float(_)) => self.wrong_type(at, name, "float64"),
                (Some((_, name)), Value::Map(_) | Value::Bool(_)) => self.wrong_type(at, name, ""),
                _ => self.wrong_type(at, node.type_.name(), value.type_name()),
            }
        }
        usize::from(fits) + usize::from(!value.is_null())
    }

    /// The old value, if bounds give way to it.
    fn baseline<'v>(&self, old: Option<&'v Value>) -> Option<&'v Value> {
        old.filter(|_| self.allows_progress)
    }

    fn scalar(&mut self, limits: &Limits, value: &Value, baseline: Option<&Value>, at: &Trail) -> Score {
        let Value::String(text) = value else {
            if value.as_f64().is_some() {
                numbers::faults(limits, value, baseline).for_each(|fault| self.invalid(at, value, || fault));
            }
            return 0;
        };
        let Range { min, max } =
            limits.length.widened_to(baseline.and_then(Value::as_str).map(|old| old.chars().count()));
        if let Some(max) = max.filter(|max| text.len() > *max && text.chars().count() > *max) {
            let message = || format!("Too long: may not be more than {}", counted(max, "byte"));
            self.findings.deny(Reason::TooLong, || (at.path(), message()));
        } else if let Some(min) = min.filter(|min| text.chars().take(*min).count() < *min) {
            self.invalid(at, value, || format!("should be at least {min} chars long"));
        } else if let Some(pattern) = limits.pattern.as_ref().filter(|pattern| !pattern.is_match(text)) {
            self.invalid(at, value, || format!("should match '{}'", pattern.as_str()));
        }
        let Some((format, name)) = &limits.format else { return 0 };
        if !format.accepts(text) {
            self.wrong_type(at, name, text);
        }
        1
    }

    fn enumeration(&mut self, allowed: &[Value], value: &Value, at: &Trail) {
        if allowed.is_empty() || allowed.iter().any(|entry| numbers::matches_entry(value, entry)) {
            return;
        }
        self.findings.deny_value(Reason::NotSupported, || {
            let quoted = |entry: &Value| entry.as_str().map_or_else(|| quote(&entry.to_string()), quote);
            let supported: Vec<_> = allowed.iter().map(quoted).collect();
            let wanted = format!("supported values: {}", supported.join(", "));
            (at.path(), format!("Unsupported value: {}: {wanted}", show(value)), wanted)
        });
    }

    fn list(&mut self, node: &Node, items: &[Value], old: Option<&Value>, at: &Trail) -> Score {
        let mut score = 0;
        if let Some(item_node) = node.items() {
            let old_items = ratchet::old_items(node, old);
            let earlier = self.baseline(old).map_or(&[][..], Value::items);
            let unchanged: foldhash::HashSet<_> = earlier.iter().collect();
            for (index, item) in items.iter().enumerate() {
                let old = match &old_items {
                    Some(old_items) => old_items.get(item),
                    None => unchanged.get(item).copied().or(earlier.get(index)),
                };
                score += self.node(item_node, item, old, &at.index(index));
            }
        } else {
            self.met_undescribed = true;
        }
        if let Some(limits) = &node.limits {
            let old_count = self.baseline(old).and_then(Value::as_list).map(|old| old.len());
            self.count(limits.item_count.widened_to(old_count), items.len(), "items", at);
        }
        score
    }

    fn map(&mut self, node: &Node, map: &Map, old: Option<&Value>, at: &Trail) -> Score {
        if let Some(limits) = &node.limits {
            let old_count = self.baseline(old).and_then(Value::as_map).map(Map::len);
            self.count(limits.property_count.widened_to(old_count), map.len(), "properties", at);
        }
        let mut score = 0;
        for (key, value) in map.iter() {
            if let Some(member) = node.member(key) {
                let at = at.field(key);
                score +=
                    self.node(member, value, old.and_then(|old| old.get(key)).filter(|_| ratchet::reaches(&at)), &at);
                continue;
            }
            self.met_undescribed |= self.is_trial && !unknown::is_kept_whole(node, key, at);
            if let Additional::Forbidden = node.additional {
                self.findings.deny(Reason::Invalid, || {
                    let name = name(&at.field(key), self.hidden_steps);
                    (at.path(), format!("Invalid value: {}: {name} in body is a forbidden property", quote(key)))
                });
            }
        }
        for name in node.required.iter().filter(|name| !map.contains_key(name)) {
            self.findings.deny(Reason::Required, || (at.field(name).path(), "Required value".into()));
        }
        score
    }

    fn count(&mut self, range: Range, count: usize, noun: &str, at: &Trail) {
        if let Some(min) = range.min.filter(|min| count < *min) {
            self.invalid(at, &Value::Int(count as i64), || format!("should have at least {min} {noun}"));
        }
        if let Some(max) = range.max.filter(|max| count > *max) {
            let message = || format!("Too many: {count}: must have at most {}", counted(max, "item"));
            self.findings.deny(Reason::TooMany, || (at.path(), message()));
        }
    }

    /// `anyOf`, `oneOf`, `allOf` and `not`. Nothing inside them is ratcheted on its own, but the bounds in an `anyOf`
    /// or an `allOf` give way to the `baseline`.
    fn choices(&mut self, limits: &Limits, value: &Value, baseline: Option<&Value>, at: &Trail) -> Score {
        let mut score = 0;
        if !limits.any_of.is_empty() {
            let (fitting, best) = self.try_each(&limits.any_of, value, baseline, at);
            if fitting == 0 {
                self.no_choice(at, "must validate at least one schema (anyOf)");
            }
            score += best.map_or(0, |best| best.merge_into(self.findings));
        }
        if !limits.one_of.is_empty() {
            let (fitting, best) = self.try_each(&limits.one_of, value, None, at);
            if fitting != 1 {
                let found = if fitting == 0 { "none valid".into() } else { format!("{fitting} valid alternatives") };
                self.no_choice(at, &format!("must validate one and only one schema (oneOf). Found {found}"));
            }
            score += best.filter(|_| fitting < 2).map_or(0, |best| best.merge_into(self.findings));
        }
        let mut failing = 0;
        for choice in &limits.all_of {
            let mark = self.findings.mark();
            // Not as a trial: what a choice leaves undescribed is not pruned.
            let mut walk = KeywordWalk {
                allows_progress: self.allows_progress,
                ..KeywordWalk::new(self.findings, self.hidden_steps)
            };
            score += walk.node(choice, value, baseline, at);
            failing += usize::from(self.findings.denies_since(mark));
        }
        if failing > 0 {
            let none = if failing == limits.all_of.len() { ". None validated" } else { "" };
            self.no_choice(at, &format!("must validate all the schemas (allOf){none}"));
        }
        if limits.not.is_some() && self.try_each(limits.not.as_slice(), value, None, at).0 > 0 {
            self.no_choice(at, "must not validate the schema (not)");
        }
        score
    }

    /// How many choices fit, and the first that does or else the nearest.
    fn try_each(
        &self,
        choices: &[Node],
        value: &Value,
        baseline: Option<&Value>,
        at: &Trail,
    ) -> (usize, Option<Attempt>) {
        let (mut fitting, mut best) = (0, None::<Attempt>);
        for choice in choices {
            let mut findings = Findings::default();
            let mut walk = KeywordWalk {
                allows_progress: self.allows_progress,
                ..KeywordWalk::new(&mut findings, self.hidden_steps)
            };
            let score = walk.node(choice, value, baseline, at);
            let fits = !findings.denies();
            if fitting == 0 && (fits || best.as_ref().is_none_or(|best| score > best.score)) {
                best = Some(Attempt { score, findings });
            }
            fitting += usize::from(fits);
        }
        (fitting, best)
    }

    fn no_choice(&mut self, at: &Trail, detail: &str) {
        self.findings.deny(Reason::Invalid, || {
            // The API server names `status` on a status write. Elsewhere it names no field, and we name the real one.
            let mut field = at.path();
            if self.hidden_steps > 0 {
                field.0.truncate(self.hidden_steps);
            }
            (field, format!("Invalid value: \"\": {} {detail}", quote(&name(at, self.hidden_steps))))
        });
    }

    fn wrong_type(&mut self, at: &Trail, wanted: &str, got: &str) {
        self.findings.deny_value(Reason::TypeInvalid, || {
            let (got, name) = (quote(got), name(at, self.hidden_steps));
            let wanted = format!("must be of type {wanted}");
            (at.path(), format!("Invalid value: {got}: {name} in body {wanted}: {got}"), wanted)
        });
    }

    fn invalid(&mut self, at: &Trail, value: &Value, fault: impl FnOnce() -> String) {
        self.findings.deny_value(Reason::Invalid, || {
            let (name, fault) = (name(at, self.hidden_steps), fault());
            (at.path(), format!("Invalid value: {}: {name} in body {fault}", show(value)), fault)
        });
    }
}

fn name(at: &Trail, hidden_steps: usize) -> String {
    FieldPath(at.path().0.into_iter().skip(hidden_steps).collect()).shown()
}
