//! The built-in policies, tested with their own cases and with what is too large to write as one.

use crdgate_core::document;
use crdgate_core::engine::{Engine, Index, Review};
use crdgate_core::finding::Action;
use crdgate_core::json::Value;
use jiff::Timestamp;

use super::Suite;
use crate::load::Sources;

fn suite() -> Suite {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/builtin/policies/tests");
    Suite::load(&[folder.into()], &Sources::default(), Timestamp::UNIX_EPOCH).unwrap()
}

#[test]
fn the_built_in_policies_pass_their_cases() {
    let (suite, mut report) = (suite(), Vec::new());
    let results = suite.run();
    results.write(&mut report, false).unwrap();
    assert_eq!(results.failures(), 0, "{}", String::from_utf8_lossy(&report));
}

#[test]
fn each_built_in_rule_has_a_case_that_fires_and_a_near_miss() {
    let suite = suite();
    let results = suite.run();
    for policy in suite.engine.policies() {
        for id in policy.headings().map(|heading| &*heading.id) {
            let title = format!("{}: ", id.split_once('/').unwrap().1);
            let cases = results.trials.iter().filter(|(_, case, _)| {
                case.name.starts_with(&title) && policy.targets.iter().any(|target| target.matches(&case.review.kind))
            });
            let fired: Vec<_> = cases.map(|(.., trial)| trial.fired().any(|fired| fired == id)).collect();
            assert!(fired.contains(&true), "{id} needs a case that fires");
            assert!(fired.contains(&false), "{id} needs a near miss");
        }
    }
}

#[test]
fn each_built_in_finding_has_its_own_words_and_a_warning_needs_no_cutting() {
    let suite = suite();
    for (place, case, trial) in &suite.run().trials {
        for finding in trial.findings.iter() {
            let line = finding.to_string();
            // What the engine says when a rule, or its message, fails to evaluate.
            for fallback in
                ["could not be evaluated", "failed rule", "Invalid value", "Duplicate value", "Required value"]
            {
                let is_expected = case.expect.messages.iter().any(|words| words == fallback);
                assert_eq!(line.contains(fallback), is_expected, "{place}: {line}");
            }
            assert!(finding.action == Action::Deny || line.chars().count() <= 256, "{place}: {line}");
        }
    }
}

/// The ids of the rules that have a finding, each with how many.
fn verdict(engine: &Engine, object: &Value, old: Option<&Value>, index: &Index) -> Vec<(String, usize)> {
    let findings = engine.admit(&mut Review::of(Some(object.clone()), old.cloned(), Timestamp::UNIX_EPOCH), index);
    let ids: Vec<_> = findings.iter().map(|finding| finding.rule.as_str()).collect();
    ids.chunk_by(PartialEq::eq).map(|same| (same[0].to_owned(), same.len())).collect()
}

#[test]
fn of_all_sets_of_management_policies_crossplane_supports_fifteen() {
    let supported = ["", "*", "O", "OD", "OC", "OCD", "OCL", "OCDL", "OCU", "OCUD", "OCUL", "OCUDL", "OU", "OL", "OUL"];
    let words = ["Observe", "Create", "Update", "Delete", "LateInitialize", "*"];
    let engine = suite().engine;
    for bits in 0..1 << words.len() {
        let set: Vec<_> =
            words.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, word)| *word).collect();
        let stack = yaml(&format!(
            "{{apiVersion: cloud.grafana.crossplane.io/v1alpha1, kind: Stack,
               metadata: {{name: shop, annotations: {{crossplane.io/external-name: shop}}}},
               spec: {{forProvider: {{name: Shop, slug: shop}}, managementPolicies: {set:?}}}}}"
        ));
        let initials: String = set.iter().map(|word| &word[..1]).collect();
        let expected = (!supported.contains(&&*initials)).then(|| ("stack/policies-supported".to_owned(), 1));
        assert_eq!(verdict(&engine, &stack, None, &Index::default()), Vec::from_iter(expected), "{set:?}");
    }
}

/// A ready cluster with 100 subnets of 3 ranges, all in `10.{block}.0.0/16`, and then `more` subnets.
fn large_cluster(name: &str, block: u8, description: &str, more: &str) -> Value {
    let subnet = |n| {
        let range = |host| format!("10.{block}.{n}.{host}/26");
        let (nodes, pods, services) = (range(0), range(64), range(128));
        format!(
            "{{name: {name}-{n}, region: us-east1, description: {description}, cidrBlock: {nodes},
               secondaryCidrBlocks: {{pods: {pods}, services: {services}}}}},"
        )
    };
    let subnets: String = (0..100).map(subnet).collect();
    yaml(&format!(
        "{{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: GCPManagedCluster, metadata: {{name: {name}}},
           spec: {{project: shop, region: us-east1, network: {{subnets: [{subnets} {more}]}}}}, status: {{ready: true}}}}"
    ))
}

#[test]
fn a_large_cluster_among_large_peers_gets_a_true_verdict() {
    let (engine, index) = (suite().engine, Index::default());
    (1..=2).for_each(|block| index.put(&engine, &large_cluster(&format!("peer{block}"), block, "old", "")));
    let plain = large_cluster("shop", 0, "old", "");
    assert_eq!(verdict(&engine, &plain, None, &index), []);

    let overlaps =
        "{name: a, region: us-east1, cidrBlock: 10.0.99.128/29}, {name: b, region: us-east1, cidrBlock: 10.1.0.0/29}";
    let faulty = large_cluster("shop", 0, "old", overlaps);
    let both = [("gcp/cidr-overlap".to_owned(), 2), ("gcp/vpc-overlap".to_owned(), 1)];
    assert_eq!(verdict(&engine, &faulty, Some(&plain), &index), both);

    let edited = large_cluster("shop", 0, "new", overlaps);
    assert_eq!(verdict(&engine, &edited, Some(&faulty), &index), [("gcp/subnet-edit-ignored".to_owned(), 100)]);
}

fn yaml(text: &str) -> Value {
    document::read(format!("value: {text}").as_bytes()).next().unwrap().unwrap().value["value"].clone()
}
