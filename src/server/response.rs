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

use super::request::ReplyTo;
use crate::replica::Route;

/// The API server cuts longer warnings when there are many, and the rule id would go first.
const WARNING_LIMIT: usize = 256;
/// The API server passes on 4,096 characters of warnings for one write, and drops the rest in silence. The two routes
/// share them, and leave some for the API server's own warnings.
const MUTATE_WARNINGS_LIMIT: usize = 512;
const VALIDATE_WARNINGS_LIMIT: usize = 3328;
/// Enough for "and N more warnings".
const WARNING_COUNT_LENGTH: usize = 32;
const ANNOTATION_LIMIT: usize = 4096;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OutgoingReview<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: AdmissionResponse<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionResponse<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<DenialStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<AuditAnnotations>,
}

#[derive(Serialize)]
struct DenialStatus {
    status: &'static str,
    code: u16,
    reason: &'static str,
    message: String,
    details: DenialDetails,
}

#[derive(Serialize)]
struct DenialDetails {
    causes: Vec<DenialCause>,
}

#[derive(Serialize)]
struct DenialCause {
    #[serde(skip_serializing_if = "String::is_empty")]
    field: String,
    reason: &'static str,
    message: String,
}

#[derive(Serialize)]
struct AuditAnnotations {
    #[serde(skip_serializing_if = "String::is_empty")]
    denials: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    warnings: String,
}

/// The verdict on one review.
pub struct ReviewAnswer<'a> {
    pub route: Route,
    pub reply_to: &'a ReplyTo,
    /// The object's kind and name, which a denial mentions.
    pub kind: &'a str,
    pub name: &'a str,
    pub findings: &'a Findings,
    pub patch: &'a [PatchOp],
}

impl ReviewAnswer<'_> {
    pub fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let ReviewAnswer { route, reply_to, findings, .. } = *self;
        let patch = match self.patch {
            [] => None,
            patch => Some(base64::engine::general_purpose::STANDARD.encode(serde_json::to_vec(patch)?)),
        };
        let mut body = Vec::with_capacity(256 + patch.as_ref().map_or(0, String::len));
        let response = AdmissionResponse {
            uid: &reply_to.uid,
            allowed: !findings.denies(),
            status: findings.denies().then(|| denial(self)),
            patch_type: patch.is_some().then_some("JSONPatch"),
            patch,
            warnings: warnings(findings, route),
            audit_annotations: findings.iter().next().map(|_| AuditAnnotations {
                denials: annotation(findings, Action::Deny),
                warnings: annotation(findings, Action::Warn),
            }),
        };
        let review = OutgoingReview { api_version: reply_to.api_version, kind: "AdmissionReview", response };
        serde_json::to_writer(&mut body, &review)?;
        Ok(body)
    }
}

fn denial(answer: &ReviewAnswer) -> DenialStatus {
    let findings = answer.findings;
    let mut message = text::printable(&text::clip(answer.kind, 64)).into_owned();
    if !answer.name.is_empty() {
        let _ = write!(message, " {}", text::quote(answer.name));
    }
    let _ = write!(message, " has {}:", text::counted(findings.count(Action::Deny), "problem"));
    let mut causes = Vec::new();
    for finding in findings.with_action(Action::Deny) {
        let _ = write!(message, "\n* {finding}");
        causes.push(DenialCause {
            field: without_cues(&finding.field_text()).into_owned(),
            reason: finding.reason.as_str(),
            message: without_cues(&finding.tagged_message()).into_owned(),
        });
    }
    if let omitted @ 1.. = findings.omitted(Action::Deny) {
        let _ = write!(message, "\nand {omitted} more");
    }
    let message = without_cues(&message).into_owned();
    // Only Crossplane gets a 422, because Flux with `force` answers one by deleting and recreating the object.
    let (code, reason) = if answer.reply_to.is_crossplane { (422, "Invalid") } else { (403, "Forbidden") };
    DenialStatus { status: "Failure", code, reason, message, details: DenialDetails { causes } }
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

/// As many warnings as the API server will pass on, and a count of the rest.
fn warnings(findings: &Findings, route: Route) -> Vec<String> {
    let limit = match route {
        Route::Mutate => MUTATE_WARNINGS_LIMIT,
        Route::Validate => VALIDATE_WARNINGS_LIMIT,
    };
    let mut length = WARNING_COUNT_LENGTH;
    let fits = |line: &String| {
        length += line.chars().count();
        length <= limit
    };
    let mut lines: Vec<_> = findings.with_action(Action::Warn).map(warning).take_while(fits).collect();
    if let omitted @ 1.. = findings.count(Action::Warn) - lines.len() {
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

/// Names the fields and the rules. Messages are left out, because they echo values that an audit log must not hold.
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
        let reply_to =
            &ReplyTo { api_version: "admission.k8s.io/v1", uid: "u".into(), is_crossplane: false, is_too_deep: false };
        let answer =
            ReviewAnswer { route: Route::Validate, reply_to, kind: "Shop", name, findings: &findings, patch: &[] };
        let body = answer.encode().unwrap();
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
    fn the_warnings_of_both_routes_fit_the_api_servers_limit_and_count_the_rest() {
        for (count, length) in [(13, 300), (16, 300), (40, 100), (100, 40), (5000, 1), (5000, 300)] {
            let mut findings = Findings::default();
            (0..count).for_each(|_| findings.push(finding(Action::Warn, "spec", &"é".repeat(length))));
            let answers = [Route::Mutate, Route::Validate].map(|route| warnings(&findings, route));
            assert!(answers.concat().concat().chars().count() <= 4096 - WARNING_LIMIT);
            for lines in answers {
                let (last, shown) = lines.split_last().unwrap();
                assert!(!shown.is_empty() && last.starts_with(&format!("and {} more warning", count - shown.len())));
            }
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
