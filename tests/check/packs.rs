//! The packs, and the schemas that an XRD gives.

use crate::{Repo, Run, piped};

const BUCKET: &str = "
apiVersion: storage.gcp.upbound.io/v1beta2
kind: Bucket
metadata: {name: photos}
spec: {forProvider: {location: EU}, managementPolicies: [Create]}
";

const XRD: &str = "
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xstores.example.com}
spec:
  group: example.com
  names: {kind: XStore, plural: xstores}
  claimNames: {kind: Store, plural: stores}
  versions:
    - name: v1
      served: true
      referenceable: true
      schema: {openAPIV3Schema: {properties: {spec: {properties: {size: {type: integer}}}}}}
";

const COMPOSITION: &str = "\
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: store}
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: XStore}
  pipeline:
    - step: render
      functionRef: {name: patcher}
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        resources:
          - name: settings
            base: {apiVersion: v1, kind: ConfigMap}
            patches:
              - toFieldPath: data.size
                fromFieldPath: spec.sise
";

fn object(kind: &str, spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: {kind}\nmetadata: {{name: a}}\nspec: {spec}\n")
}

#[track_caller]
fn assert_says(run: &Run, code: i32, words: &str) {
    assert!(run.code == code && format!("{}{}", run.stdout, run.stderr).contains(words), "{words}: {run:#?}");
}

#[test]
fn every_pack_is_on_unless_the_flags_choose() {
    for (flags, code) in [
        ("", 1),
        ("--pack crossplane", 1),
        ("--pack capi,crossplane", 1),
        ("--no-guardrails --pack crossplane", 1),
        ("--pack capi", 0),
        ("--pack none", 0),
        ("--no-guardrails", 0),
        ("--pack none --pack capi", 2),
    ] {
        let run = piped(BUCKET, &format!("check - {flags}"));
        assert_eq!((run.code, run.stdout.contains("[mr/policies-supported]")), (code, code == 1), "{flags}: {run:#?}");
    }
}

#[test]
fn a_policy_that_is_named_like_a_packs_is_in_force_beside_it() {
    let policy = "{apiVersion: crdgate.dev/v1alpha1, kind: Policy, metadata: {name: mr}, spec: {
        targets: [{group: '*', kind: Bucket}], rules: [{id: team, field: metadata.labels.team, required: true}]}}";
    let repo = Repo::with(&[("bucket.yaml", BUCKET), ("mr.yaml", &format!("---\n{policy}"))]);
    for arguments in ["check bucket.yaml --policy mr.yaml", "check ."] {
        let run = repo.run(arguments);
        assert_says(&run, 1, "[mr/team]");
        assert_says(&run, 1, "[mr/policies-supported]");
    }
}

#[test]
fn a_pack_does_not_stand_in_for_a_required_schema() {
    assert_says(&piped(COMPOSITION, "check - --require-schema"), 1, "--schema");
}

#[test]
fn an_xrd_gives_the_schemas_of_its_composite_and_its_claim() {
    let v2 = XRD.replace("crossplane.io/v1", "crossplane.io/v2").replace("  claimNames", "  # claimNames");
    for (xrd, kind, spec, unknown) in [
        (XRD, "XStore", "{size: 1, compositionRef: {name: a}, resourceRefs: []}", None),
        (XRD, "XStore", "{sise: 1}", Some("sise")),
        (XRD, "Store", "{size: 1, compositeDeletePolicy: Foreground, writeConnectionSecretToRef: {name: a}}", None),
        (XRD, "Store", "{resourceRefs: []}", Some("resourceRefs")),
        (&v2, "XStore", "{size: 1, crossplane: {compositionRef: {name: a}}}", None),
        (&v2, "XStore", "{compositionRef: {name: a}}", Some("compositionRef")),
    ] {
        let repo = Repo::with(&[("xrd.yaml", xrd), ("it.yaml", &object(kind, spec))]);
        for arguments in ["check .", "check it.yaml --schema xrd.yaml", "check it.yaml --old xrd.yaml"] {
            assert_says(&repo.run(arguments), i32::from(unknown.is_some()), unknown.unwrap_or(" allowed"));
        }
    }
}

#[test]
fn a_finding_in_a_composition_points_at_its_line() {
    let run = Repo::with(&[("xrd.yaml", XRD), ("store.yaml", COMPOSITION)]).run("check .");
    assert_says(&run, 0, "store.yaml:17:");
    assert_says(&run, 0, "XStore has no \"spec.sise\"");
}

#[test]
fn a_malformed_xrd_or_composition_gets_a_finding() {
    for (sound, part, broken) in [
        (XRD, "{size: {type: integer}}", "[size]"),
        (XRD, "{type: integer}", "7"),
        (XRD, "    - name: v1", "      name: v1"),
        (COMPOSITION, "- toFieldPath", "  toFieldPath"),
        (COMPOSITION, "spec.sise", "[1]"),
    ] {
        let run = piped(&sound.replace(part, broken), "check -");
        assert!(run.code == 1 && (run.stdout.contains("[xrd/") || run.stdout.contains("[comp/")), "{broken}: {run:#?}");
    }
}
