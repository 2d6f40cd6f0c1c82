//! Generates docs/rules.md from the built-in policies.

use std::fs;

use jiff::Timestamp;

use super::entry::Entry;
use crate::load::Sources;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");

const INTRODUCTION: &str = "\
<!-- Generated from builtin/policies. To rewrite it: CRDGATE_UPDATE_DOCS=1 cargo test rule_reference -->

# Built-in rules

Two policies are built in, [`stack`](#stack) and [`gcp`](#gcp). They cover what the two kinds' schemas say only in prose,
or not at all. A rule denies only what is sure to fail or to lose data later, and the rest warn. On an update, only
[new findings](policies.md#updates) count.

**No rule was tried against a real cloud, and GCP's limits on ranges are second-hand.** The rules come from the schemas'
descriptions and from the source of terraform-provider-grafana, crossplane-runtime, upjet and cluster-api-provider-gcp.
Their [test cases](../builtin/policies/tests) are model-labelled.

`crdgate rules ID` prints a rule with an [override](policies.md#overrides) to paste, and `--no-guardrails` leaves both
policies out. The three rules that compare an object with others (`stack/duplicate-slug`, `stack/secret-collision` and
`gcp/vpc-overlap`) work in `check`, `audit` and `serve --cluster`, and find nothing in a standalone server.
";

fn page() -> String {
    let policies = Sources::default().load().unwrap().policies;
    let entries = Entry::all(&policies, Timestamp::UNIX_EPOCH);
    let code = |texts: Vec<String>| texts.iter().map(|text| format!("`{text}`")).collect::<Vec<_>>();
    let mut page = INTRODUCTION.to_owned();
    for policy in &policies {
        let (name, description) = (&policy.name, policy.description.as_deref().unwrap());
        let kinds = code(policy.targets.iter().map(ToString::to_string).collect()).join(" and ");
        page += &format!("\n## {name}\n\nFor {kinds}. Source: [{name}.yaml](../builtin/policies/{name}.yaml).\n\n");
        page += &format!("{description}\n\n| Id | Action | On | What and why | Fields |\n|---|---|---|---|---|\n");
        for entry in entries.iter().filter(|entry| entry.policy.name == name) {
            let cells = [
                format!("`{}`", entry.id()),
                entry.action().into(),
                entry.operations().to_lowercase().replace(',', ", "),
                entry.reason().unwrap().replace('|', "\\|"),
                code(entry.fields()).join("<br>"),
            ];
            page += &format!("| {} |\n", cells.join(" | "));
        }
    }
    page
}

#[test]
fn the_rule_reference_is_current() {
    if std::env::var_os("CRDGATE_UPDATE_DOCS").is_some() {
        fs::write(PAGE, page()).unwrap();
    }
    let stored = fs::read_to_string(PAGE).unwrap();
    assert!(stored.lines().eq(page().lines()), "run CRDGATE_UPDATE_DOCS=1 cargo test rule_reference");
}
