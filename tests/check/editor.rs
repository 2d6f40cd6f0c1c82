//! `crdgate editor-schema`

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::Repo;

const PROBE: &str = "zzzzzz";

/// For each closed map below `node`: its keys, and a value that has an unknown key in just that place.
fn probes(node: &Value, root: &Value) -> Vec<(BTreeSet<String>, Value)> {
    if let Some(pointer) = node["$ref"].as_str() {
        return probes(root.pointer(&pointer[1..]).unwrap(), root);
    } else if node["items"].is_object() {
        return probes(&node["items"], root).into_iter().map(|(keys, item)| (keys, json!([item]))).collect();
    }
    let Some(properties) = node["properties"].as_object() else { return Vec::new() };
    // What comes before a key in the reader must be sound, or the reader stops there.
    let sound = json!({"id": "a", "name": "a", "field": "a", "object": {"apiVersion": "v1", "kind": "Pod"},
                       "targets": [{"kind": "Pod"}], "rules": []});
    let holding = |key: &str, value: Value| {
        let mut holder = sound.as_object().unwrap().clone();
        holder.retain(|key, _| properties.contains_key(key));
        holder.insert(key.into(), value);
        Value::Object(holder)
    };
    let inner =
        properties.iter().flat_map(|(key, it)| probes(it, root).into_iter().map(|(keys, it)| (keys, holding(key, it))));
    inner.chain([(properties.keys().cloned().collect(), holding(PROBE, 1.into()))]).collect()
}

#[test]
fn each_schema_has_exactly_the_keys_that_crdgate_reads() {
    for (name, kind, command, places) in [
        ("policy", "Policy", "rules --no-guardrails --policy it.json", 12),
        ("policy-test", "PolicyTest", "test --no-guardrails it.json", 4),
        ("config", "Config", "check --config it.json", 2),
    ] {
        let repo = Repo::with(&[]);
        let schema = repo.run(&format!("editor-schema {name}")).json();
        let probes = probes(&schema, &schema);
        assert!(probes.len() >= places, "{}", probes.len());
        for (keys, mut document) in probes {
            (document["apiVersion"], document["kind"]) = ("crdgate.dev/v1alpha1".into(), kind.into());
            if name == "policy" {
                document["metadata"] = json!({"name": "a"});
            }
            repo.write("it.json", document.to_string().as_bytes());
            let said = repo.run(command).stderr;
            let listed =
                said.lines().filter(|line| line.contains(PROBE)).find_map(|it| it.split_once("the keys here are "));
            let read: BTreeSet<_> = listed.map_or("", |(_, keys)| keys).split(", ").map(String::from).collect();
            assert_eq!(keys, read, "{document}: {said}");
        }
    }
}
