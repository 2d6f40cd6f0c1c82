use crate::engine::testing::*;
use crate::engine::{Index, Review};
use crate::policy::shared::PLACE_LIMIT;

/// Uses up the room for places if `spec.filler` is long. The other rules then walk, and share nothing.
const RULES: &str = r#"
rules:
  - {id: filler, field: "spec.filler[*]", rule: "true"}
  - id: every
    field: &fields [spec.a, "spec['a'].b", "spec.a[*]", "spec.a[*].b", "spec.b[*][*]", "spec.a[*].a[*].b"]
    rule: "false"
    messageExpression: "'%s %s %s %s'.format([path, self, key, item])"
  - {id: small, field: *fields, rule: &small self < 2}
  - {id: when-small, field: *fields, when: *small, rule: self == 0}
  - {id: also-small, field: ["spec.a[*].b", spec.b], when: *small, rule: self == 0}"#;

fn any_json(random: &mut fastrand::Rng, depth: usize) -> String {
    match (random.u8(..6), depth) {
        (0, _) => "null".into(),
        (1, _) | (_, 0) => random.u8(..3).to_string(),
        (2 | 3, _) => format!("[{}, {}]", any_json(random, depth - 1), any_json(random, depth - 1)),
        _ => format!("{{a: {}, b: {}}}", any_json(random, depth - 1), any_json(random, depth - 1)),
    }
}

#[test]
fn rules_that_share_places_and_conditions_find_what_they_would_alone() {
    let (engine, mut random, mut findings) = (engine_with_policy(RULES), fastrand::Rng::with_seed(1), 0);
    // The two before it are `spec` and `spec.filler`.
    let filler = yaml(&format!("[{}]", vec!["0"; PLACE_LIMIT - 2].join(",")));
    for _ in 0..200 {
        let mut spec = || format!("spec: {{a: {}, b: {}}}", any_json(&mut random, 4), any_json(&mut random, 2));
        let (new, old) = (spec(), spec());
        let review = if random.bool() { create(&new) } else { update(&old, &new) };
        let mut crowded = review.clone();
        for object in crowded.object.iter_mut().chain(&mut crowded.old_object) {
            object.get_mut("spec").unwrap().as_map_mut().unwrap().insert("filler", filler.clone());
        }
        let lines = engine.says(review);
        assert_eq!(lines, engine.says(crowded), "{old} to {new}");
        findings += lines.len();
    }
    assert!(findings > 1000, "{findings}");
}

#[test]
fn a_list_with_more_items_than_are_kept_is_checked_to_its_end() {
    let engine = engine_with_policy("rules: [{id: r, field: 'spec[*].size', rule: self == 0, message: full}]");
    let spec = format!("spec: [{}{{size: 1}}]", "{size: 0}, ".repeat(PLACE_LIMIT));
    assert_eq!(engine.says(create(&spec)), [format!("spec[{PLACE_LIMIT}].size: full [p/r]")]);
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
