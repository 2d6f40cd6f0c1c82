//! `--old` with a dump of a cluster: what `kubectl apply` would store, and which object is the twin.

use serde_json::json;

use crate::*;

const FIXED_ZONE: &str = "rules: [{id: zone, field: spec.zone, fixed: true}]";

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn dial(spec: &str) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Dial", "metadata": {"name": "a"}, "spec": yaml(spec)})
}

fn stored(mut object: Value, namespace: &str) -> Value {
    object["metadata"]["uid"] = "1-2".into();
    object["metadata"]["namespace"] = namespace.into();
    object
}

fn applied_client_side(mut last_applied: Value, object: Value) -> Value {
    last_applied["metadata"]["annotations"] = json!({});
    let mut object = stored(object, "shop");
    let annotation = "kubectl.kubernetes.io/last-applied-configuration";
    object["metadata"]["annotations"] = json!({annotation: last_applied.to_string(), "by": "controller"});
    object
}

/// Asserts that rules see `expected` at `field` when `manifest` is applied to `old`.
#[track_caller]
fn stores(old: &Value, manifest: &Value, field: &str, expected: &str) {
    let rule = json!([{"id": "r", "ratchet": false, "rule": format!("{field} == {expected}")}]);
    let policy =
        config_map_policy(&format!("rules: {rule}")).replace("group: '', kind: ConfigMap", "group: '*', kind: '*'");
    let repo = Repo::with(&[("p.yaml", &policy), ("old.json", &old.to_string()), ("a.json", &manifest.to_string())]);
    repo.check("a.json --old old.json --policy p.yaml").gives(0, &["a.json:1 allowed"]);
}

#[test]
fn a_field_that_a_controller_filled_in_stays_and_one_that_was_applied_goes() {
    let policy = dial_policy("p", FIXED_ZONE);
    let live = dial("{size: 1, zone: a}");
    for (old, manifest, code) in [
        (applied_client_side(dial("{size: 1}"), live.clone()), "{size: 1}", 0),
        (applied_client_side(dial("{size: 1}"), live.clone()), "{size: 1, zone: b}", 1),
        (applied_client_side(dial("{size: 1}"), live.clone()), "{size: 1, zone: null}", 1),
        (applied_client_side(dial("{size: 1, zone: null}"), live.clone()), "{size: 1, zone: null}", 0),
        (applied_client_side(live.clone(), live.clone()), "{size: 1}", 1),
        (stored(live.clone(), "shop"), "{size: 1}", 0),
        (live.clone(), "{size: 1}", 1),
    ] {
        let repo =
            Repo::with(&[("p.yaml", &policy), ("old.json", &old.to_string()), ("a.json", &dial(manifest).to_string())]);
        let run = repo.check("a.json --old old.json --policy p.yaml");
        assert_eq!((run.code, run.stdout.contains("p/zone")), (code, code == 1), "{manifest} onto {old}");
    }
}

#[test]
fn kubectl_replaces_the_lists_of_a_custom_resource_and_keeps_the_annotations_of_others() {
    let old = applied_client_side(dial("{ports: [1]}"), dial("{ports: [1, 2], tags: {a: b}}"));
    stores(&old, &dial("{ports: [3], tags: {c: d}}"), "object.spec", "{'ports': [3], 'tags': {'a': 'b', 'c': 'd'}}");
    stores(&old, &dial("{}"), "object.metadata.annotations.by", "'controller'");
}

#[test]
fn kubectl_merges_the_lists_of_a_native_kind_by_their_keys() {
    let deployment = |containers: &str, strategy: &str| {
        yaml(&format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: a}}, spec: {{selector: {{matchLabels: {{a: b}}}},
            strategy: {strategy}, template: {{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{containers}]}}}}}}}}"
        ))
    };
    let old = applied_client_side(
        deployment("{name: app, image: a}, {name: gone, image: a}", "{}"),
        deployment(
            "{name: proxy, image: p}, {name: app, image: a, workingDir: /w}, {name: gone, image: a}",
            "{type: RollingUpdate, rollingUpdate: {maxSurge: 1}}",
        ),
    );
    // `Recreate` would be refused beside the stored `rollingUpdate`.
    let manifest = deployment("{name: app, image: b}, {name: added, image: c}", "{type: Recreate}");
    let containers = "object.spec.template.spec.containers.map(c, c.name + c.image + c.?workingDir.orValue(''))";
    stores(&old, &manifest, containers, "['proxyp', 'appb/w', 'addedc']");
}

#[test]
fn a_server_side_apply_removes_what_only_its_own_manager_wrote() {
    let mut old = stored(
        dial("{mine: 1, both: 1, theirs: 1, size: 1, whole: {a: 1}, ports: [{id: 1, x: 1}, {id: 2}, {id: 3}]}"),
        "shop",
    );
    old["metadata"]["managedFields"] = yaml(
        r#"
- {manager: flux, operation: Apply, fieldsV1: {"f:spec": {"f:mine": {}, "f:both": {}, "f:size": {}, "f:whole": {},
    "f:ports": {'k:{"id":1}': {".": {}, "f:id": {}}, 'k:{"id":2}': {".": {}, "f:id": {}}}}}}
- {manager: provider, operation: Apply, fieldsV1: {"f:spec": {"f:both": {}, "f:theirs": {},
    "f:ports": {'k:{"id":1}': {"f:x": {}}, 'k:{"id":3}': {".": {}, "f:id": {}}}}}}"#,
    );
    let expected = "{'both': 1, 'theirs': 1, 'size': 2, 'whole': {'b': 1}, 'ports': [{'id': 1, 'x': 1}, {'id': 3}]}";
    stores(&old, &dial("{size: 2, whole: {b: 1}, ports: [{id: 1}]}"), "object.spec", expected);
    // The provider owns a field of the first item, which does not keep that item.
    stores(&old, &dial("{size: 2, ports: [{id: 2}]}"), "object.spec.ports", "[{'id': 2}, {'id': 3}]");
}

#[test]
fn a_file_with_no_namespace_finds_its_only_twin_and_does_not_guess_among_several() {
    let dump = |namespaces: &[&str]| {
        namespaces.iter().map(|it| format!("{}\n", stored(dial("{zone: a}"), it))).collect::<String>()
    };
    let mut placed = dial("{zone: a}");
    placed["metadata"]["namespace"] = "blog".into();
    let repo = Repo::with(&[
        ("p.yaml", &dial_policy("p", FIXED_ZONE)),
        ("a.json", &dial("{zone: b}").to_string()),
        ("blog.json", &placed.to_string()),
        ("one.json", &dump(&["shop"])),
        ("two.json", &dump(&["shop", "blog"])),
        ("default.json", &dump(&["default"])),
    ]);
    let run = |arguments: &str| repo.check(&format!("--policy p.yaml a.json {arguments}"));
    for arguments in ["--old one.json", "--old two.json --namespace shop", "blog.json --old two.json"] {
        let run = run(arguments);
        assert_eq!((run.says("[p/zone]").code, &run.json()["results"][0]["namespace"]), (1, &"shop".into()));
    }
    run("--old two.json --prune").gives(2, &["a.json:1 error input@1:2"]).says("has it in \"blog\" and \"shop\"");
    assert_eq!(run("--old one.json --old default.json").says("Dial \"a\" names no namespace").code, 2);
}

#[test]
fn a_dump_that_lacks_a_kind_of_the_new_side_is_pointed_out() {
    let other = stack("a, uid: 1-2", "shop").replace("cloud.grafana", "oss.grafana");
    let repo = Repo::with(&[
        ("a.yaml", &stack("a", "shop")),
        ("other.yaml", &other),
        ("none.yaml", "{apiVersion: v1, kind: List, items: []}"),
        ("right.yaml", &stack("b, uid: 1-2", "blog")),
        ("git.yaml", CONFIG_MAP),
    ]);
    for (old, is_said) in [("other.yaml", true), ("none.yaml", true), ("right.yaml", false), ("git.yaml", false)] {
        let run = repo.check(&format!("a.yaml --old {old}"));
        assert_eq!(run.stderr.contains("holds no stacks.cloud.grafana.crossplane.io"), is_said, "{old}");
    }
}
