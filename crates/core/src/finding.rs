//! What every layer reports, and the bounded list that collects it.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::json::Value;
use crate::path::{FieldPath, Step};
use crate::text;

/// How many denials, and how many warnings, one verdict spells out. The rest are counted.
pub const FINDING_LIMIT: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Deny,
    Warn,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Action::Deny => "deny",
            Action::Warn => "warn",
        }
    }
}

/// The API server's cause types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reason {
    Invalid,
    TypeInvalid,
    Required,
    NotSupported,
    Forbidden,
    Duplicate,
    NotFound,
    TooLong,
    TooMany,
    /// The API server refuses this while it decodes, with no cause type of its own.
    UnknownField,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        match self {
            Reason::Invalid | Reason::UnknownField => "FieldValueInvalid",
            Reason::TypeInvalid => "FieldValueTypeInvalid",
            Reason::Required => "FieldValueRequired",
            Reason::NotSupported => "FieldValueNotSupported",
            Reason::Forbidden => "FieldValueForbidden",
            Reason::Duplicate => "FieldValueDuplicate",
            Reason::NotFound => "FieldValueNotFound",
            Reason::TooLong => "FieldValueTooLong",
            Reason::TooMany => "FieldValueTooMany",
        }
    }

    /// Whether the API server skips CEL after an error of this type.
    pub fn blocks_cel(self) -> bool {
        !matches!(self, Reason::Invalid | Reason::Forbidden | Reason::Duplicate | Reason::UnknownField)
    }

    /// Whether the API server's messages of this type show the value.
    fn shows_value(self) -> bool {
        !matches!(self, Reason::Required | Reason::Forbidden | Reason::TooLong | Reason::TooMany)
    }

    /// The API server's words for it.
    fn title(self) -> &'static str {
        match self {
            Reason::Invalid => "Invalid value",
            Reason::TypeInvalid => "Invalid type or format",
            Reason::Required => "Required value",
            Reason::NotSupported => "Unsupported value",
            Reason::Forbidden => "Forbidden",
            Reason::Duplicate => "Duplicate value",
            Reason::TooLong => "Too long",
            Reason::TooMany => "Too many",
            Reason::NotFound => "Not found",
            Reason::UnknownField => "unknown field",
        }
    }
}

/// Who found something.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RuleId {
    Schema,
    /// `policy/rule`.
    Policy(Arc<str>),
}

/// The start of the id of a ValidatingAdmissionPolicy.
pub const ADMISSION_PREFIX: &str = "vap/";

impl RuleId {
    pub fn is_admission_policy(&self) -> bool {
        self.as_str().starts_with(ADMISSION_PREFIX)
    }

    pub fn as_str(&self) -> &str {
        match self {
            RuleId::Schema => "schema",
            RuleId::Policy(id) => id,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: RuleId,
    pub action: Action,
    pub field: FieldPath,
    pub reason: Reason,
    /// One printable line of bounded length, without the field or the rule id.
    pub message: String,
    /// The message for a Secret. Whoever writes it may use the schema and the policy, and no value of the object.
    pub without_values: Option<String>,
}

impl Finding {
    const MESSAGE_LIMIT: usize = 5 * 1024;

    pub fn new(rule: RuleId, action: Action, field: FieldPath, reason: Reason, message: &str) -> Finding {
        Finding { rule, action, field, reason, message: Self::line(message), without_values: None }
    }

    fn line(message: &str) -> String {
        text::printable(&text::clip(message, Self::MESSAGE_LIMIT)).into_owned()
    }

    /// Sets [`Finding::without_values`].
    pub fn or_without_values(self, message: &str) -> Finding {
        Finding { without_values: Some(Self::line(message)), ..self }
    }

    /// Declares that the message quotes no value of the object.
    pub fn quoting_no_value(self) -> Finding {
        Finding { without_values: Some(self.message.clone()), ..self }
    }

    /// Declares that the message quotes a value only if the API server's messages for this reason do.
    pub(crate) fn in_the_api_servers_manner(self) -> Finding {
        Finding { without_values: (!self.reason.shows_value()).then(|| self.message.clone()), ..self }
    }

    /// Drops the message, which may quote a Secret in any form, for words that cannot.
    pub fn conceal(&mut self) {
        let had_value_in_key = cut_values_from_keys(&mut self.field);
        if self.rule == RuleId::Schema && !had_value_in_key && self.is_about_a_name() {
            return;
        }
        let generic = || format!("{} (the values of a Secret are not shown)", self.reason.title());
        // The message about an unknown field repeats its key.
        let prepared = self.without_values.clone().filter(|_| self.reason != Reason::UnknownField);
        self.message = prepared.unwrap_or_else(generic);
    }

    /// The schema layer quotes only the field that a finding is about, and no name is secret.
    fn is_about_a_name(&self) -> bool {
        let names = ["apiVersion", "kind", "type", "metadata.name", "metadata.generateName", "metadata.namespace"];
        self.reason == Reason::UnknownField || names.contains(&self.field.to_string().as_str())
    }

    /// The field as one printable line of bounded length. It is empty for the whole object.
    pub fn field_text(&self) -> String {
        self.field.shown()
    }

    /// ` [policy/rule]`, or nothing for a schema finding.
    pub fn tag(&self) -> String {
        match &self.rule {
            RuleId::Schema => String::new(),
            RuleId::Policy(id) => format!(" [{id}]"),
        }
    }

    /// The message, and after it the id of the policy rule that gave it.
    pub fn tagged_message(&self) -> Cow<'_, str> {
        match &self.rule {
            RuleId::Schema => self.message.as_str().into(),
            RuleId::Policy(_) => format!("{}{}", self.message, self.tag()).into(),
        }
    }
}

/// Cuts from a path what may be a Secret's value that YAML has read as a key. Tells whether there was any.
fn cut_values_from_keys(field: &mut FieldPath) -> bool {
    // An unquoted value in braces reads as a map.
    let holds_values = |step: &Step| matches!(step, Step::Field(name) if name == "data" || name == "stringData");
    let length = field.0.iter().position(holds_values).map_or(usize::MAX, |values| values + 2);
    let mut has_cut = field.0.len() > length;
    field.0.truncate(length);
    // Inside braces, `password:hunter2`, `password=hunter2` and `password hunter2` are keys.
    for step in &mut field.0 {
        if let Step::Field(key) | Step::Key(key) = step
            && let Some(separator) = key.find([':', '=', ' ', '\t'])
        {
            *key = format!("{}…", &key[..=separator]).into();
            has_cut = true;
        }
    }
    has_cut
}

/// `field: message [policy/rule]`
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.field.is_root() {
            write!(f, "{}: ", self.field_text())?;
        }
        f.write_str(&self.tagged_message())
    }
}

/// The findings of one review. Past [`FINDING_LIMIT`] they are counted, and never put into words.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    kept: Vec<Finding>,
    tally: Tally,
}

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    denials: usize,
    warnings: usize,
    blockers: usize,
}

/// A point that [`Findings`] can be taken back to.
#[derive(Clone, Copy, Debug)]
pub struct Mark(usize, Tally);

impl Findings {
    pub fn push(&mut self, finding: Finding) {
        self.push_with(finding.action, || finding);
    }

    /// Counts a finding, and builds it only if there is room.
    pub fn push_with(&mut self, action: Action, finding: impl FnOnce() -> Finding) {
        let count = match action {
            Action::Deny => &mut self.tally.denials,
            Action::Warn => &mut self.tally.warnings,
        };
        *count += 1;
        if *count <= FINDING_LIMIT {
            self.kept.push(finding());
        }
    }

    /// Adds a denial by the schema layer. `describe` gives its field and message, which quotes no value if the API
    /// server's messages for this reason quote none.
    pub fn deny(&mut self, reason: Reason, describe: impl FnOnce() -> (FieldPath, String)) {
        self.tally.blockers += usize::from(reason.blocks_cel());
        self.push_with(Action::Deny, || denial(reason, describe()).in_the_api_servers_manner());
    }

    /// Like [`Findings::deny`] for a message that quotes the value. After the field and the message, `describe` gives
    /// what is wanted of the value, in words that do not quote it.
    pub fn deny_value(&mut self, reason: Reason, describe: impl FnOnce() -> (FieldPath, String, String)) {
        self.tally.blockers += usize::from(reason.blocks_cel());
        self.push_with(Action::Deny, || {
            let (field, message, wanted) = describe();
            denial(reason, (field, message)).or_without_values(&format!("{}: {wanted}", reason.title()))
        });
    }

    /// Like [`Findings::deny`] for a CRD's CEL rule, which blocks nothing whatever reason it gives.
    pub fn deny_by_rule(&mut self, reason: Reason, describe: impl FnOnce() -> (FieldPath, String)) {
        self.push_with(Action::Deny, || denial(reason, describe()));
    }

    /// Adds the API server's `Invalid value: 5: detail`. The detail must not quote the value.
    pub fn invalid(&mut self, field: impl FnOnce() -> FieldPath, value: &Value, detail: impl fmt::Display) {
        self.deny_value(Reason::Invalid, || {
            (field(), format!("Invalid value: {}: {detail}", text::show(value)), detail.to_string())
        });
    }

    /// Makes every finding fit to be shown about a Secret.
    pub fn conceal(&mut self) {
        self.kept.iter_mut().for_each(Finding::conceal);
    }

    pub fn append(&mut self, other: Findings) {
        let omitted = [other.omitted(Action::Deny), other.omitted(Action::Warn)];
        other.kept.into_iter().for_each(|finding| self.push(finding));
        self.tally.denials += omitted[0];
        self.tally.warnings += omitted[1];
        self.tally.blockers += other.tally.blockers;
    }

    /// The findings that were spelled out, in the order in which they were found.
    pub fn iter(&self) -> std::slice::Iter<'_, Finding> {
        self.kept.iter()
    }

    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, Finding> {
        self.kept.iter_mut()
    }

    pub fn with_action(&self, action: Action) -> impl Iterator<Item = &Finding> {
        self.iter().filter(move |finding| finding.action == action)
    }

    /// How many there are, spelled out or not.
    pub fn count(&self, action: Action) -> usize {
        match action {
            Action::Deny => self.tally.denials,
            Action::Warn => self.tally.warnings,
        }
    }

    /// How many were only counted.
    pub fn omitted(&self, action: Action) -> usize {
        self.count(action).saturating_sub(FINDING_LIMIT)
    }

    pub fn denies(&self) -> bool {
        self.tally.denials > 0
    }

    /// Whether the schema found the kind of error after which the API server skips CEL.
    pub fn blocks_cel(&self) -> bool {
        self.tally.blockers > 0
    }

    pub fn mark(&self) -> Mark {
        Mark(self.kept.len(), self.tally)
    }

    pub fn denies_since(&self, mark: Mark) -> bool {
        self.tally.denials > mark.1.denials
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.kept.truncate(mark.0);
        self.tally = mark.1;
    }
}

fn denial(reason: Reason, (field, message): (FieldPath, String)) -> Finding {
    Finding::new(RuleId::Schema, Action::Deny, field, reason, &message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_whose_author_gave_no_thought_to_secrets_is_concealed_all_the_same() {
        let (mut findings, field) = (Findings::default(), FieldPath::default().field("data"));
        findings.push(Finding::new(RuleId::Schema, Action::Warn, field.clone(), Reason::Forbidden, "hunter2"));
        findings.deny_by_rule(Reason::Required, || (field, "hunter2".into()));
        findings.conceal();
        let messages: Vec<_> = findings.iter().map(|finding| finding.message.as_str()).collect();
        let note = "(the values of a Secret are not shown)";
        assert_eq!(messages, [format!("Forbidden {note}"), format!("Required value {note}")]);
    }

    #[test]
    fn findings_past_the_limit_are_counted_and_still_block() {
        let mut findings = Findings::default();
        for _ in 0..FINDING_LIMIT {
            findings.invalid(FieldPath::default, &Value::Null, "no");
        }
        let mark = findings.mark();
        findings.deny(Reason::Required, || panic!("there is no room for this one"));
        assert_eq!((findings.iter().len(), findings.omitted(Action::Deny)), (FINDING_LIMIT, 1));
        assert!(findings.blocks_cel());
        findings.rewind(mark);
        assert!(!findings.blocks_cel());
        assert_eq!(findings.omitted(Action::Deny), 0);
    }
}
