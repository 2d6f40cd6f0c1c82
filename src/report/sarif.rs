//! The report as SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;
use std::io::{self, Write};

use crdgate_core::document::write_json;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::outcome::Remark;
use super::{Outcome, Verdict, level};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn write(out: &mut impl Write, outcomes: &[Outcome]) -> io::Result<()> {
    let findings = || outcomes.iter().flat_map(|outcome| outcome.sentences().map(move |found| (outcome, found)));
    let rules: BTreeSet<_> = findings().map(|(outcome, (remark, _))| outcome.rule(remark)).collect();
    let rules: Vec<_> = rules.into_iter().map(rule).collect();
    let results: Vec<_> = findings().map(|(outcome, (remark, sentence))| result(outcome, remark, &sentence)).collect();
    let mut run = json!({
        "tool": {"driver": {"name": "crdgate", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{"executionSuccessful": outcomes.iter().all(|outcome| outcome.verdict != Verdict::Error)}],
        "columnKind": "unicodeCodePoints",
    });
    run["results"] = Value::Array(results);
    let mut log = json!({"$schema": SCHEMA, "version": "2.1.0"});
    log["runs"] = Value::Array(vec![run]);
    write_json(out, &log)?;
    out.write_all(b"\n")
}

fn rule(id: &str) -> Value {
    let (description, help) = match id {
        "input" => {
            ("The input cannot be read", "Nothing in it was checked, and kubectl would not apply it.".to_owned())
        }
        "schema" => ("The object breaks its schema", "The API server would give the same answer.".to_owned()),
        _ => (id, format!("Run `crdgate rules {id}` for the reason, and for how to override it.")),
    };
    json!({"id": id, "shortDescription": {"text": description}, "help": {"text": help}})
}

fn result(outcome: &Outcome, remark: &Remark, sentence: &str) -> Value {
    let mut location = json!({});
    if let Some(file) = &outcome.file {
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri(file)}});
        if let Some(position) = &remark.position {
            location["physicalLocation"]["region"] =
                json!({"startLine": position.line, "startColumn": position.column});
        }
    }
    if let Some(subject) = &outcome.subject {
        location["logicalLocations"] = json!([{"fullyQualifiedName": subject.to_string(), "kind": "resource"}]);
    }
    json!({
        "ruleId": outcome.rule(remark),
        "level": level(remark.finding.action),
        // Viewers make a link of `[text](target)`, even in plain text.
        "message": {"text": sentence.replace("](", "\\](")},
        "locations": [location],
    })
}

fn uri(file: &str) -> String {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!(
        "{scheme}{}",
        utf8_percent_encode(
            path.strip_prefix("./").map_or(&*path, |rest| rest.trim_start_matches('/')),
            ESCAPED_IN_URI
        )
    )
}
