//! Puts a verdict into the AdmissionReview that the API server reads.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use base64::Engine as _;
use crdgate_core::engine::PatchOp;
use crdgate_core::finding::{Action, Finding, Findings};
use crdgate_core::text;
use regex::{Captures, Regex};
use serde::Serialize;

use super::request::Echo;

/// The API server cuts longer warnings when there are many, and the rule id would go first.
const WARNING_LIMIT: usize = 256;
const ANNOTATION_LIMIT: usize = 4096;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<Annotations>,
}

#[derive(Serialize)]
struct Status {
    status: &'static str,
    code: u16,
    reason: &'static str,
    message: String,
    details: Details,
}

#[derive(Serialize)]
struct Details {
    causes: Vec<Cause>,
}

#[derive(Serialize)]
struct Cause {
    #[serde(skip_serializing_if = "String::is_empty")]
    field: String,
    reason: &'static str,
    message: String,
}

#[derive(Serialize)]
struct Annotations {
    #[serde(skip_serializing_if = "String::is_empty")]
    denials: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    warnings: String,
}

/// The object that a denial speaks of.
pub struct Subject<'a> {
    pub kind: &'a str,
    pub name: &'a str,
}

pub fn encode(echo: &Echo, subject: &Subject, findings: &Findings, patch: &[PatchOp]) -> serde_json::Result<Vec<u8>> {
    let patch = match patch {
        [] => None,
        _ => Some(base64::engine::general_purpose::STANDARD.encode(serde_json::to_vec(patch)?)),
    };
    let mut body = Vec::with_capacity(256 + patch.as_ref().map_or(0, String::len));
    let response = Response {
        uid: &echo.uid,
        allowed: !findings.denies(),
        status: findings.denies().then(|| denial(subject, findings)),
        patch_type: patch.is_some().then_some("JSONPatch"),
        patch,
        warnings: warnings(findings),
        audit_annotations: findings.iter().next().map(|_| Annotations {
            denials: annotation(findings, Action::Deny),
            warnings: annotation(findings, Action::Warn),
        }),
    };
    serde_json::to_writer(&mut body, &Envelope { api_version: echo.api_version, kind: "AdmissionReview", response })?;
    Ok(body)
}

/// Never 409 or 422, for the same reason as [`without_cues`].
fn denial(subject: &Subject, findings: &Findings) -> Status {
    let mut message = text::printable(&text::clip(subject.kind, 64)).into_owned();
    if !subject.name.is_empty() {
        let _ = write!(message, " {}", text::quote(subject.name));
    }
    let _ = write!(message, " has {}:", text::counted(findings.count(Action::Deny), "problem"));
    let mut causes = Vec::new();
    for finding in findings.with_action(Action::Deny) {
        let _ = write!(message, "\n* {finding}");
        causes.push(Cause {
            field: without_cues(&finding.field_text()).into_owned(),
            reason: finding.reason.as_str(),
            message: without_cues(&finding.tagged_message()).into_owned(),
        });
    }
    if let omitted @ 1.. = findings.omitted(Action::Deny) {
        let _ = write!(message, "\nand {omitted} more");
    }
    let message = without_cues(&message).into_owned();
    Status { status: "Failure", code: 403, reason: "Forbidden", message, details: Details { causes } }
}

/// Rewords "is immutable" and "immutable field". Flux with `force` takes either as its cue to delete and recreate the
/// object, and with it the cloud resource.
fn without_cues(message: &str) -> Cow<'_, str> {
    static CUE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(r"(?i)(?<verb>(?-u:\b)is\s+immutable)|(?<before>is\s+)immutable|immutable(?<after>\s+field)")
    });
    let Ok(cue) = &*CUE else { return "".into() };
    cue.replace_all(message, |found: &Captures| {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        match part("verb") {
            "" => format!("{}unchangeable{}", part("before"), part("after")),
            _ => "cannot be changed".to_owned(),
        }
    })
}

fn warnings(findings: &Findings) -> Vec<String> {
    let mut lines: Vec<_> = findings.with_action(Action::Warn).map(warning).collect();
    if let omitted @ 1.. = findings.omitted(Action::Warn) {
        lines.push(format!("and {}", text::counted(omitted, "more warning")));
    }
    lines
}

/// What is too long is cut from the field and the message, so that the rule id stays.
fn warning(finding: &Finding) -> String {
    let tag = finding.tag();
    let room = WARNING_LIMIT.saturating_sub(tag.chars().count());
    let words = if finding.field.is_root() {
        finding.message.clone()
    } else {
        let field_room = room.saturating_sub(finding.message.chars().count() + 2).max(room / 2);
        format!("{}: {}", text::clip(&finding.field_text(), field_room), finding.message)
    };
    text::clip(&format!("{}{tag}", text::clip(&words, room)), WARNING_LIMIT).into_owned()
}

/// Fields and rules, but no messages: they echo values, which the audit policy may keep out of the log.
fn annotation(findings: &Findings, action: Action) -> String {
    let place =
        |finding: &Finding| format!("{} [{}]", finding.field_text(), finding.rule.as_str()).trim_start().to_owned();
    let places: Vec<_> = findings.with_action(action).map(place).collect();
    text::clip(&places.join(", "), ANNOTATION_LIMIT).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crdgate_core::finding::{Reason, RuleId};
    use crdgate_core::path::FieldPath;

    fn finding(action: Action, field: &str, message: &str) -> Finding {
        let field = field.split_terminator('.').fold(FieldPath::default(), FieldPath::field);
        Finding::new(RuleId::Policy("house/rule".into()), action, field, Reason::Invalid, message)
    }

    fn answer(name: &str, list: impl IntoIterator<Item = Finding>) -> serde_json::Value {
        let mut findings = Findings::default();
        list.into_iter().for_each(|finding| findings.push(finding));
        let echo = Echo { api_version: "admission.k8s.io/v1", uid: "u".into() };
        let body = encode(&echo, &Subject { kind: "Shop", name }, &findings, &[]).unwrap();
        serde_json::from_slice::<serde_json::Value>(&body).unwrap()["response"].take()
    }

    #[test]
    fn a_denial_lists_its_findings_as_lines_causes_and_annotations() {
        let findings = [
            finding(Action::Deny, "spec.a", "no"),
            finding(Action::Warn, "spec.b", "hm"),
            finding(Action::Deny, "", "never"),
        ];
        let expected = json!({
            "uid": "u",
            "allowed": false,
            "status": {
                "status": "Failure", "code": 403, "reason": "Forbidden",
                "message": "Shop \"a\" has 2 problems:\n* spec.a: no [house/rule]\n* never [house/rule]",
                "details": {"causes": [
                    {"field": "spec.a", "reason": "FieldValueInvalid", "message": "no [house/rule]"},
                    {"reason": "FieldValueInvalid", "message": "never [house/rule]"},
                ]},
            },
            "warnings": ["spec.b: hm [house/rule]"],
            "auditAnnotations": {"denials": "spec.a [house/rule], [house/rule]", "warnings": "spec.b [house/rule]"},
        });
        assert_eq!(answer("a", findings), expected);
        assert_eq!(answer("a", []), json!({"uid": "u", "allowed": true}));
    }

    #[test]
    fn cues_to_recreate_are_reworded() {
        for (message, reworded) in [
            ("region is immutable", "region cannot be changed"),
            ("Region IS \u{a0} Immutable.", "Region cannot be changed."),
            ("an Immutable  field", "an unchangeable  field"),
            ("this immutable fields", "this unchangeable fields"),
            ("is immutable field is immutable", "cannot be changed field cannot be changed"),
            ("immutable, as [house/immutable-field] says", "immutable, as [house/immutable-field] says"),
        ] {
            assert_eq!(without_cues(message), reworded);
        }
    }

    #[test]
    fn no_part_of_a_denial_holds_a_cue() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut words = || {
            (0..8)
                .filter_map(|_| random.choice(["is", "IS ", " ", "immutable", "immutable ", "field"]))
                .collect::<String>()
        };
        for _ in 0..2000 {
            let status = answer(&words(), [finding(Action::Deny, &words(), &words())])["status"].to_string();
            let status = status.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(!status.contains("is immutable") && !status.contains("immutable field"), "{status}");
        }
    }

    #[test]
    fn a_long_warning_keeps_its_rule_and_the_start_of_its_message() {
        let long = "é".repeat(300);
        for (field, message) in
            [("spec", format!("start{long}")), (&long, "start".into()), (&long, format!("start{long}"))]
        {
            let line = warning(&finding(Action::Warn, field, &message));
            assert_eq!(line.chars().count(), WARNING_LIMIT);
            assert!(line.contains(": start") && line.ends_with(" [house/rule]"), "{line}");
        }
    }

    #[test]
    fn findings_past_the_first_hundred_are_counted() {
        let many = |action| std::iter::repeat_n(finding(action, "spec", "no"), 250);
        let response = answer("a", many(Action::Deny).chain(many(Action::Warn)));
        let message = response["status"]["message"].as_str().unwrap();
        assert!(message.starts_with("Shop \"a\" has 250 problems:\n") && message.ends_with("\nand 150 more"));
        assert_eq!(response["status"]["details"]["causes"].as_array().unwrap().len(), 100);
        assert_eq!(response["warnings"][100], "and 150 more warnings");
    }
}
