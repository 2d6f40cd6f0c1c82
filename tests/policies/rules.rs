//! `crdgate rules`

use crate::{HOUSE, run};

const EXCEPTIONS: &str = "
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata: {name: rollout}
spec:
  overrides:
    - {rules: [house/small], action: ignore, when: request.dryRun}
    - {rules: ['house/*'], action: warn, until: 2999-01-01, reason: new}
    - {rules: [house/gold], action: ignore}
    - {rules: [house/small], action: deny, when: request.namespace == 'shop'}
    - {rules: [house/calm], action: ignore, until: 2020-01-01}
";

#[test]
fn it_lists_each_rule_with_its_action_after_overrides() {
    run(&[("house.yaml", HOUSE), ("exceptions.yaml", EXCEPTIONS)], "rules --no-guardrails --policy .").prints(
        0,
        "\
warning: the override of house/calm in policy rollout expired after 2020-01-01, and does nothing
ID            ACTION   OPERATIONS     OVERRIDES
house/gold    ignore   CREATE,UPDATE  ignore by rollout
house/bronze  default  CREATE,UPDATE  default by rollout
house/small   warn     CREATE,UPDATE  deny in some cases by rollout; else warn by rollout
house/calm    warn     CREATE,UPDATE  warn by rollout
",
    );
}

#[test]
fn forty_six_rules_and_one_default_are_built_in() {
    let listing = run(&[], "rules --pack none").text;
    let count = |action| listing.lines().filter(|line| line.split_whitespace().nth(1) == Some(action)).count();
    assert_eq!([count("deny"), count("warn"), count("default")], [28, 18, 1], "{listing}");
}

#[test]
fn it_explains_a_rule_or_a_policy() {
    run(&[], "rules stack/delete-protected").says(0, "hang in").says(0, "Operations: DELETE\n");
    run(&[], "rules gcp").says(0, "controlPlaneEndpoint").says(0, "\ngcp/cidr-size ");
    run(&[("house.yaml", HOUSE), ("exceptions.yaml", EXCEPTIONS)], "rules house/small --policy .")
        .says(0, "\ntoo large\n")
        .says(0, "Fields:     data.size\n")
        .says(0, "Overrides:  deny by policy rollout when `request.namespace == 'shop'`\n")
        .says(0, " else warn by policy rollout until 2999-01-01: new\n\n");
}

#[test]
fn the_override_that_it_prints_works_as_it_is_and_with_its_comments_taken_in() {
    for (id, action) in [("stack/slug-format", "warn"), ("gcp/network-name", "ignore"), ("house/small", "ignore")] {
        let files = vec![("house.yaml", HOUSE), ("exceptions.yaml", EXCEPTIONS)];
        let text = run(&files, &format!("rules {id} --policy .")).text;
        let printed = &text[text.find("apiVersion:").unwrap()..];
        let with = |pasted| run(&[&files[..], &[("pasted.yaml", pasted)]].concat(), &format!("rules {id} --policy ."));
        with(printed).says(0, &format!("Action:     {action}\n"));
        with(&printed.replace("  # ", "  ")).says(0, "'legacy'`: why");
    }
}

#[test]
fn an_unknown_id_gets_a_suggestion() {
    for id in ["stack/slug-fromat", "slug-format", "gcp/slug-format"] {
        run(&[], &format!("rules {id}")).says(2, r#"did you mean "stack/slug-format"?"#);
    }
    run(&[], "rules nothing/like-it").says(2, "`crdgate rules` lists them");
}
