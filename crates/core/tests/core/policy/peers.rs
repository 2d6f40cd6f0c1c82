use crdgate_core::engine::{Engine, Index, ObjectId, Review};

use crate::support::*;

const ONE_PER_SLUG: &str = r#"
rules:
  - id: r
    field: spec
    peers: {key: "self.slug == '' ? null : self.slug", value: self.size}
    rule: size(peers) == 0
    identity: self.slug
    messageExpression: peers.map(p, '%s/%s=%d'.format([p.namespace, p.name, p.value])).join(' ')"#;

fn indexed(engine: &Engine, objects: &[&str]) -> Index {
    let index = Index::default();
    objects.iter().for_each(|fields| index.put(engine, &widget(fields)));
    index
}

#[test]
fn peers_are_the_other_live_objects_with_an_equal_key() {
    let engine = engine_with_policy(ONE_PER_SLUG);
    let index = indexed(
        &engine,
        &[
            "{metadata: {name: z}, spec: {slug: a, size: 1}}",
            "{metadata: {name: w}, spec: {slug: a, size: 2}}",
            "{metadata: {name: w, namespace: other}, spec: {slug: a, size: 3}}",
            "{metadata: {name: leaving, deletionTimestamp: '2027-01-01T00:00:00Z'}, spec: {slug: a, size: 4}}",
            "{metadata: {name: moved}, spec: {slug: a, size: 5}}",
            "{metadata: {name: moved}, spec: {slug: '', size: 5}}",
        ],
    );
    let says = |mut review: Review| lines(&engine.validate(&mut review, &index));
    assert_eq!(says(create("spec: {slug: a}")), ["spec: other/w=3 shop/z=1 [p/r]"]);
    assert_eq!(says(create("spec: {slug: ''}")), NOTHING);
    assert_eq!(says(update("spec: {slug: a}", "spec: {slug: a, size: 9}")), NOTHING);
    index.remove(&ObjectId::of(&widget("metadata: {name: z}")));
    index.retain(|id| id.namespace != "other");
    assert_eq!(says(create("spec: {slug: a}")), NOTHING);
}

#[test]
fn the_index_outlives_a_reload_that_leaves_the_keys_alone() {
    let fingerprint = |spec: &str| engine_with_policy(spec).coverage(&create("{}").kind).peers.unwrap();
    assert_eq!(fingerprint(ONE_PER_SLUG), fingerprint(&ONE_PER_SLUG.replace("== 0", "< 2")));
    assert_ne!(fingerprint(ONE_PER_SLUG), fingerprint(&ONE_PER_SLUG.replace("self.size", "0")));
}

#[test]
fn an_unknown_namespace_is_an_empty_one() {
    let (engine, index) = (
        engine_with_policy("rules: [{id: r, rule: \"!('env' in namespaceObject.metadata.labels)\"}]"),
        Index::default(),
    );
    let is_denied = || engine.validate(&mut create("{}"), &index).denies();
    assert!(!is_denied());
    index.put_namespace(&yaml("metadata: {name: shop, labels: {env: prod}}"));
    assert!(is_denied());
    index.remove_namespace("shop");
    assert!(!is_denied());
}

#[test]
fn rules_with_the_same_condition_on_peers_each_see_their_own() {
    let rule =
        |id| format!("{{id: by-{id}, field: spec, peers: {{key: self.{id}}}, rule: size(peers) == 0, message: taken}}");
    let (engine, index) = (engine_with_policy(&format!("rules: [{}, {}]", rule("a"), rule("b"))), Index::default());
    index.put(&engine, &widget("{metadata: {name: other}, spec: {a: 1, b: 1}}"));
    let says = |mut review: Review| lines(&engine.validate(&mut review, &index));
    assert_eq!(says(create("spec: {a: 1, b: 2}")), ["spec: taken [p/by-a]"]);
    assert_eq!(says(create("spec: {a: 2, b: 1}")), ["spec: taken [p/by-b]"]);
}
