//! `crdgate render` and kubectl read files alike, and `check` takes what Kubernetes' tools print.

use std::fs;

use serde_json::Value;

use crate::harness::*;

const AWKWARD: &str = include_str!("awkward.yaml");

fn objects(stream: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(stream).into_iter().map(|object| whole_floats(object.unwrap())).collect()
}

/// Go writes a float below 1e21 with all its digits, and serde_json with an exponent.
fn whole_floats(value: Value) -> Value {
    match value {
        Value::Number(number) if !number.is_i64() => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(whole_floats).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, whole_floats(value))).collect(),
        other => other,
    }
}

/// Every object has this label already, so kubectl only reads and prints.
fn read_by_kubectl(text: &str) -> Vec<Value> {
    objects(&run(tool("kubectl").args(["label", "--local", "--overwrite", "-f", "-", "a=b", "-o", "json"]), text).ok())
}

fn render(text: &str, format: &str) -> String {
    run(crdgate().args(["render", "-", "--format", format]), text).ok()
}

#[test]
fn awkward_scalars_are_read_as_kubectl_reads_them() {
    for text in [AWKWARD.to_owned(), format!("\u{feff}{}", AWKWARD.replace('\n', "\r\n"))] {
        let expected = read_by_kubectl(&text);
        assert_eq!(expected.len(), 4);
        assert_eq!(objects(&render(&text, "json")), expected);
    }
}

#[test]
fn kubectl_reads_rendered_yaml_back_to_the_same_values() {
    let mut random = fastrand::Rng::with_seed(7);
    let pieces: Vec<_> =
        "a,No,~,0,7,e3,.,_,-,---,<<,:,#, ,\n,\t,\r,\",',\\,/,[,&,*,?,é,\u{85},\u{2028}".split(',').collect();
    let mut text = || (0..random.usize(..5)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    let strings: Value = (0..3000).map(|_| (text(), text())).collect();
    let mut object = read_by_kubectl(AWKWARD).remove(0);
    object["strings"] = strings;
    assert_eq!(read_by_kubectl(&render(&object.to_string(), "yaml")), [object]);
    assert_eq!(read_by_kubectl(&render(AWKWARD, "yaml")), read_by_kubectl(AWKWARD));
}

const STACK: &str = "\
apiVersion: cloud.grafana.crossplane.io/v1alpha1
kind: Stack
metadata: {name: shop}
spec:
  forProvider: {name: Shop, slug: shop, regionSlug: eu}
";

fn check(input: &str, flags: &[&str]) -> (i32, String) {
    let outcome = run(crdgate().args(["check", "-"]).args(flags), input);
    (outcome.code, outcome.output)
}

#[test]
fn the_output_of_helm_and_kustomize_is_checked_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("templates")).unwrap();
    for (name, text) in [
        ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("templates/empty.yaml", "# Nothing by default.\n{{ if .Values.more }}a: b{{ end }}"),
        ("templates/stack.yaml", &STACK.replace("slug: shop", "slug: {{ .Release.Name }}")),
        ("kustomization.yaml", "{resources: [stack.yaml], configMapGenerator: [{name: flags, literals: [on=yes]}]}"),
        ("stack.yaml", &STACK.replace("slug: shop", "slug: my-shop")),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut helm = std::process::Command::new(std::env::var_os("HELM").expect("HELM is not set: run scripts/e2e.sh"));
    for command in [helm.args(["template", "my-shop"]), tool("kubectl").arg("kustomize")] {
        let (code, report) = check(&run(command.arg(folder.path()), "").ok(), &[]);
        assert!(code == 1 && report.contains("stack/slug-format") && report.contains("1 denied"), "{report}");
    }
}

#[test]
fn a_dump_of_the_cluster_passes_and_its_status_decides_an_update() {
    let cluster = Cluster::start();
    builtin_crds().iter().for_each(|crd| cluster.install_crd(crd));
    cluster.apply(STACK).ok();
    let observed = r#"{"status": {"atProvider": {"regionSlug": "eu"}}}"#;
    cluster.kubectl(&["patch", "stack", "shop", "--subresource=status", "--type=merge", "-p", observed]).ok();
    for format in ["yaml", "json"] {
        let dump = cluster.kubectl(&["get", "stacks,namespaces,crds", "--show-managed-fields", "-o", format]).ok();
        let (code, report) = check(&dump, &["--fail-on", "warn"]);
        assert!(code == 0 && report.contains("0 denied, 0 skipped"), "{report}");
        let old = ["--old", &cluster.write("dump", &dump)];
        assert_eq!(check(STACK, &old).0, 0);
        let (code, report) = check(&STACK.replace(": eu", ": us"), &old);
        assert!(code == 1 && report.contains("stack/region-change"), "{report}");
    }
}
