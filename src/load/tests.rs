use std::fs;
use std::path::Path;

use crdgate_core::schema::Gvk;
use tempfile::TempDir;

use super::{Config, Reloader, Sources};

fn crd(kind: &str, spec_type: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: example.com
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {{type: {spec_type}}}
  - {{name: v0, served: false}}
  names: {{kind: {kind}}}
"
    )
}

fn policy(name: &str) -> String {
    format!("apiVersion: crdgate.dev/v1alpha1\nkind: Policy\nmetadata: {{name: {name}}}\nspec: {{}}\n")
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| write(&folder.path().join(name), text));
    folder
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn schemas(path: &Path) -> Sources {
    Sources { schemas: vec![path.into()], no_guardrails: true, ..Sources::default() }
}

fn policies(path: &Path) -> Sources {
    Sources { policies: vec![path.into()], no_guardrails: true, ..Sources::default() }
}

fn has(config: &Config, version: &str, kind: &str) -> Result<bool, String> {
    config.schemas.get(&Gvk::new("example.com", version, kind)).map(|kind| kind.is_some())
}

fn error(sources: &Sources) -> String {
    sources.load().err().unwrap().to_string()
}

/// What the reloader makes of a change, once that has settled.
fn reloaded(reloader: &mut Reloader) -> anyhow::Result<Config> {
    assert!(reloader.poll().is_none());
    reloader.poll().unwrap()
}

#[test]
fn a_bundle_gives_each_served_version_and_passes_over_the_rest() {
    let bundle = [crd("A", "object"), "apiVersion: v1\nkind: Namespace\n".into(), crd("B", "object")].join("---\n");
    let list = format!("apiVersion: v1\nkind: List\nitems:\n- {}", crd("C", "object").replace('\n', "\n  "));
    let config = schemas(folder(&[("bundle.yaml", &bundle), ("list.yml", &list)]).path()).load().unwrap();
    assert_eq!(
        [("v1", "A"), ("v1", "B"), ("v1", "C"), ("v0", "A"), ("v1", "a")]
            .map(|(version, kind)| has(&config, version, kind).unwrap()),
        [true, true, true, false, false]
    );
}

#[test]
fn a_broken_schema_stops_the_load_only_if_it_was_named() {
    let folder =
        folder(&[("bad.yaml", &crd("Bad", "objct")), ("good.yaml", &crd("Good", "object")), ("notes.yaml", "a: b")]);
    let place = "bad.yaml:11:24: spec.versions[0].schema.openAPIV3Schema.properties.spec.type: ";
    assert!(error(&schemas(&folder.path().join("bad.yaml"))).contains(place));
    assert!(error(&schemas(&folder.path().join("notes.yaml"))).contains("it holds no CRD"));
    let config = schemas(folder.path()).load().unwrap();
    assert!(config.warnings[0].contains(place) && has(&config, "v1", "Bad").unwrap_err().contains(place));
    assert_eq!(has(&config, "v1", "Good"), Ok(true));
}

#[test]
fn a_large_folder_is_compiled_as_it_is_used() {
    let padded = format!("{}#{}", crd("Good", "object"), " ".repeat(1 << 20));
    let catalog = r#"{"properties": {"spec": {"type": "object"}}}"#;
    let folder = folder(&[
        ("bad.yaml", &crd("Bad", "objct")),
        ("good.yaml", &padded),
        ("example.com/listed_v1.json", catalog),
        ("example.com/cut_v1.json", "{"),
    ]);
    let config = schemas(folder.path()).load().unwrap();
    assert!(config.warnings.is_empty());
    assert_eq!([has(&config, "v1", "Good"), has(&config, "v1", "Listed")], [Ok(true), Ok(true)]);
    assert!(has(&config, "v1", "Bad").unwrap_err().contains("bad.yaml:11"));
    assert!(has(&config, "v1", "Cut").unwrap_err().contains("cut_v1.json:1"));
}

#[test]
fn a_catalog_schema_replaces_a_built_in_one() {
    let folder = folder(&[("cloud.grafana.crossplane.io/stack_v1alpha1.json", r#"{"properties": {"other": {}}}"#)]);
    let config = schemas(folder.path()).load().unwrap();
    let stack = config.schemas.get(&Gvk::new("cloud.grafana.crossplane.io", "v1alpha1", "Stack")).unwrap().unwrap();
    assert_eq!(stack.root().unwrap().property_names().collect::<Vec<_>>(), ["other"]);
}

#[test]
fn the_guardrails_fit_the_built_in_schemas() {
    let Config { schemas, policies, .. } = Sources::default().load().unwrap();
    assert_eq!(policies.len(), 2);
    for policy in &policies {
        assert_eq!([policy.mistakes_among(&schemas, &policies), policy.doubts_among(&schemas)].concat(), []);
    }
}

#[test]
fn a_policys_mistake_is_named_by_file_and_line() {
    for (text, expected) in [
        (
            policy("a").replace("{}", "\n  ruls: []"),
            "p.yaml:5:3: spec.ruls: unknown key \"ruls\"; did you mean \"rules\"?",
        ),
        (policy("a").replace("v1alpha1", "v1"), "p.yaml:1:13: apiVersion: must be \"crdgate.dev/v1alpha1\""),
        (policy("a").replace("Policy", "policy"), "p.yaml:2:7: kind: must be \"Policy\""),
        (policy("a") + "spec: {}\n", "p.yaml:5:1: spec: this key is given twice"),
        ([policy("a"), policy("a")].join("---\n"), "p.yaml:8:18: metadata.name: the name \"a\" is used twice"),
        ("apiVersion: kyverno.io/v1\nkind: Policy\n".into(), "p.yaml: it holds no policy"),
    ] {
        let error = error(&policies(&folder(&[("p.yaml", &text)]).path().join("p.yaml")));
        assert!(error.contains(expected), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn a_config_map_that_kubelet_swaps_is_reloaded() {
    use std::os::unix::fs::symlink;
    let mount = folder(&[("..1/p.yaml", &policy("a")), ("..2/p.yaml", "kind: [Policy"), ("..3/p.yaml", &policy("b"))]);
    let at = |name| mount.path().join(name);
    let swap_to = |version| symlink(version, at("..new")).and_then(|()| fs::rename(at("..new"), at("..data"))).unwrap();
    swap_to("..1");
    symlink("..data/p.yaml", at("p.yaml")).unwrap();
    let (mut reloader, config) = Reloader::start(&policies(mount.path())).unwrap();
    assert_eq!(config.policies.len(), 1);
    assert!(reloader.poll().is_none() && reloader.poll().is_none());
    swap_to("..2");
    assert!(reloaded(&mut reloader).is_err());
    assert!(reloader.poll().is_none() && reloader.poll().is_none());
    swap_to("..3");
    assert_eq!(reloaded(&mut reloader).unwrap().policies[0].name, "b");
}

#[test]
fn a_schema_in_use_is_not_replaced_by_a_broken_one() {
    let folder = folder(&[("a.yaml", &crd("A", "object"))]);
    let (mut reloader, _) = Reloader::start(&schemas(folder.path())).unwrap();
    write(&folder.path().join("b.yaml"), &crd("B", "objct"));
    assert_eq!(reloaded(&mut reloader).unwrap().warnings.len(), 1);
    write(&folder.path().join("a.yaml"), &crd("A", "objct"));
    assert!(reloaded(&mut reloader).is_err());
}

#[test]
fn a_changed_crd_warns_of_a_policy_and_does_not_unload_it() {
    let spec = "{targets: [{group: example.com, kind: A}], rules: [{id: r, field: spec, required: true}]}";
    let folder = folder(&[("a.yaml", &crd("A", "object")), ("p.yaml", &policy("p").replace("{}", spec))]);
    let sources = Sources { schemas: vec![folder.path().into()], ..policies(folder.path()) };
    let (mut reloader, _) = Reloader::start(&sources).unwrap();
    write(&folder.path().join("a.yaml"), &crd("A", "object").replace("spec: {", "other: {"));
    let config = reloaded(&mut reloader).unwrap();
    assert!(config.policies.len() == 1 && config.warnings[0].contains("is not in the schema of A"));
    assert!(error(&sources).contains("is not in the schema of A"));
}

#[test]
fn a_crd_that_does_not_parse_does_not_leave_its_kind_unchecked() {
    let bundle = [crd("A", "object"), crd("B", "[object"), crd("C", "object")]
        .join("---\n")
        .replace("{kind: B}", "\n    kind: B");
    let config = schemas(folder(&[("bundle.yaml", &bundle)]).path()).load().unwrap();
    assert!(has(&config, "v1", "B").unwrap_err().contains("bundle.yaml:25"));
    assert_eq!([has(&config, "v1", "A"), has(&config, "v1", "C")], [Ok(true), Ok(true)]);
}

#[test]
fn what_vanishes_from_a_folder_is_warned_of() {
    let folder = folder(&[("a.yaml", &crd("A", "object")), ("p.yaml", &policy("p"))]);
    let (mut reloader, _) =
        Reloader::start(&Sources { schemas: vec![folder.path().into()], ..policies(folder.path()) }).unwrap();
    ["a.yaml", "p.yaml"].into_iter().for_each(|name| write(&folder.path().join(name), ""));
    let warnings = reloaded(&mut reloader).unwrap().warnings.join("\n");
    for sign in ["no longer holds example.com/v1 A", "holds no CRD", "policy p is in no file", "holds no policy"] {
        assert!(warnings.contains(sign), "{warnings}");
    }
}
