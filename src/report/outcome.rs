//! What a report says about one object, or about one input that could not be read.

use std::fmt;
use std::sync::Arc;

use crdgate_core::document::Position;
use crdgate_core::engine::Operation;
use crdgate_core::finding::{Action, Finding, Findings, Reason, RuleId};
use crdgate_core::json::{Text, Value};
use crdgate_core::path::FieldPath;
use crdgate_core::text;

use super::repository::Whereabouts;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allowed,
    Denied,
    Skipped,
    Error,
}

/// Which object.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub api_version: Option<Text>,
    pub kind: Option<Text>,
    pub namespace: Option<Text>,
    pub name: Option<Text>,
    pub is_deleted: bool,
}

impl Subject {
    pub fn of(object: &Value) -> Subject {
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(Text::from);
        let metadata = &object["metadata"];
        Subject {
            api_version: text(&object["apiVersion"]),
            kind: text(&object["kind"]),
            namespace: text(&metadata["namespace"]),
            name: text(&metadata["name"]),
            is_deleted: false,
        }
    }
}

/// `Stack "shop"`, on one printable line.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_deleted { "deleting " } else { "" };
        write!(f, "{verb}{}", text::printable(&text::clip(self.kind.as_deref().unwrap_or("object"), 100)))?;
        match (&self.namespace, &self.name) {
            (Some(namespace), Some(name)) => write!(f, " {}", text::quote(&format!("{namespace}/{name}"))),
            (None, Some(name)) => write!(f, " {}", text::quote(name)),
            (_, None) => Ok(()),
        }
    }
}

/// A finding, and where it is if the object came from a file.
#[derive(Clone, Debug)]
pub(super) struct Remark {
    pub finding: Finding,
    pub position: Option<Position>,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub(super) file: Option<Arc<str>>,
    pub(super) line: Option<usize>,
    /// None for what could not be read.
    pub(super) subject: Option<Subject>,
    pub(super) verdict: Verdict,
    /// None where nothing tells a create from an update.
    pub(super) operation: Option<Operation>,
    pub(super) remarks: Vec<Remark>,
    pub(super) warnings: usize,
    /// Findings that were only counted.
    pub(super) omitted: usize,
}

impl Outcome {
    /// An object that is denied, or else allowed.
    pub fn judged(subject: Subject, findings: &Findings) -> Outcome {
        Outcome {
            file: None,
            line: None,
            subject: Some(subject),
            operation: None,
            verdict: if findings.denies() { Verdict::Denied } else { Verdict::Allowed },
            remarks: findings.iter().map(|finding| Remark { finding: finding.clone(), position: None }).collect(),
            warnings: findings.count(Action::Warn),
            omitted: findings.omitted(Action::Deny) + findings.omitted(Action::Warn),
        }
    }

    /// An object of a kind with no schema and no policy. It is skipped unless something denies it all the same.
    pub fn skipped(subject: Subject, findings: &Findings) -> Outcome {
        let verdict = if findings.denies() { Verdict::Denied } else { Verdict::Skipped };
        Outcome { verdict, ..Outcome::judged(subject, findings) }
    }

    /// Something that could not be read. It gives exit code 2.
    pub fn error(message: &str) -> Outcome {
        let mut findings = Findings::default();
        findings.push(Finding::new(RuleId::Schema, Action::Deny, FieldPath::default(), Reason::Invalid, message));
        Outcome { subject: None, verdict: Verdict::Error, ..Outcome::judged(Subject::default(), &findings) }
    }

    pub fn of_operation(self, operation: Operation) -> Outcome {
        Outcome { operation: self.subject.as_ref().map(|_| operation), ..self }
    }

    pub fn in_file(self, file: Arc<str>) -> Outcome {
        Outcome { file: Some(file), ..self }
    }

    /// Gives the object its line and each finding its position, and puts the findings in the file's order.
    pub fn located(mut self, line: usize, mut locate: impl FnMut(&Finding) -> Position) -> Outcome {
        self.line = Some(line);
        self.remarks.iter_mut().for_each(|remark| remark.position = Some(locate(&remark.finding)));
        self.remarks.sort_by_key(|remark| remark.position.as_ref().map(|position| (position.line, position.column)));
        self
    }

    /// Makes its findings fit to be shown about a Secret. An error is about the input, and quotes no value.
    pub fn concealed(mut self) -> Outcome {
        if self.verdict != Verdict::Error {
            self.remarks.iter_mut().for_each(|remark| remark.finding.conceal());
        }
        self
    }

    /// None if it is from no file, or has no finding to place.
    pub(super) fn whereabouts(&self) -> Option<Whereabouts> {
        self.file.as_deref().filter(|_| !self.remarks.is_empty()).map(Whereabouts::of)
    }

    pub(super) fn rule<'a>(&self, remark: &'a Remark) -> &'a str {
        if self.verdict == Verdict::Error { "input" } else { remark.finding.rule.as_str() }
    }

    /// A finding as one line that names its object. The last also tells of those that were only counted.
    pub(super) fn sentences(&self) -> impl Iterator<Item = (&Remark, String)> {
        let subject = self.subject.as_ref().map(|subject| format!("{subject}: ")).unwrap_or_default();
        self.remarks.iter().enumerate().map(move |(index, remark)| {
            let is_last = index + 1 == self.remarks.len();
            let rest = self.omission().filter(|_| is_last).map(|rest| format!(" ({rest})")).unwrap_or_default();
            (remark, format!("{subject}{}{rest}", remark.finding))
        })
    }

    pub(super) fn omission(&self) -> Option<String> {
        (self.omitted > 0).then(|| format!("and {}", text::counted(self.omitted, "more finding")))
    }
}
