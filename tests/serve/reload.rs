//! Changes to policies and schemas, while reviews keep coming.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::common::{Server, eventually};
use crate::fixtures::*;

fn saying(message: &str) -> String {
    policy(json!([{"id": "no", "rule": "false", "message": message}]))
}

#[track_caller]
fn await_denial(server: &Server, words: &str) {
    let (mut client, review) = (server.client(), create(&widget(json!({"size": 7}))));
    eventually(words, || client.validate(&review).message().contains(words).then_some(()));
}

#[test]
fn a_broken_policy_keeps_the_last_good_one_and_no_reload_fails_a_request() {
    let server = Server::with_files(&[("policies/house.json", &saying("first"))], &["--policy", "policies"]);
    let traffic = Traffic::start(server.address, &server.trust());
    server.write("policies/house.json", &saying("second"));
    await_denial(&server, "second");

    server.write("policies/house.json", &policy(json!([{"id": "no", "rule": "1 +", "message": "third"}])));
    assert!(server.await_log("keeping the last good").contains("house.json"));
    assert_eq!(server.metric("crdgate_reload_failures_total{source=\"files\"}"), Some(1.0));
    await_denial(&server, "second");

    fs::remove_file(server.path("policies/house.json")).unwrap();
    eventually("the policy is gone", || server.client().validate(&create(&widget(json!({})))).allowed().then_some(()));
    traffic.stop();
}

#[test]
fn a_config_map_that_kubelet_swaps_by_symlink_is_picked_up() {
    let mount = tempfile::tempdir().unwrap();
    let publish = |version: &str| {
        let folder = format!("..{version}");
        fs::create_dir(mount.path().join(&folder)).unwrap();
        fs::write(mount.path().join(&folder).join("house.json"), saying(version)).unwrap();
        symlink(folder, mount.path().join("..data_tmp")).unwrap();
        fs::rename(mount.path().join("..data_tmp"), mount.path().join("..data")).unwrap();
    };
    publish("one");
    symlink("..data/house.json", mount.path().join("house.json")).unwrap();
    let server = Server::start(&["--policy", mount.path().to_str().unwrap()]);
    await_denial(&server, "one");
    publish("two");
    await_denial(&server, "two");
}

#[test]
fn a_changed_schema_is_picked_up() {
    let at_most = |maximum: u8| {
        let spec = json!({"type": "object", "properties": {"size": {"type": "integer", "maximum": maximum}}});
        json!({"type": "object", "properties": {"spec": spec}}).to_string()
    };
    let file = "schemas/example.com/widget_v1.json";
    let server = Server::with_files(&[(file, &at_most(5))], &["--schema", "schemas"]);
    await_denial(&server, "less than or equal to 5");
    server.write(file, &at_most(3));
    await_denial(&server, "less than or equal to 3");
}

#[test]
fn an_override_past_its_date_is_logged() {
    let policy = "
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata: {name: grace}
spec:
  overrides:
    - {rules: [stack/slug-format], action: ignore, until: 2020-01-01, reason: a migration}";
    let server = Server::with_files(&[("grace.yaml", policy)], &["--policy", "grace.yaml"]);
    assert!(server.await_log("2020-01-01").contains("WARN"));
    assert!(!server.client().validate(&create(&stack("my-shop"))).allowed());
}
