//! What a change breaks or destroys by removing something.

use crate::*;

fn dial(name: &str, fields: &str) -> String {
    format!("{{apiVersion: example.com/v1, kind: Dial, metadata: {{name: {name}, namespace: shop}}, {fields}}}\n")
}

#[test]
fn removing_a_crd_or_a_namespace_is_judged_by_the_objects_that_go_with_it() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    let policy = dial_policy("p", "rules: [{id: keep, operations: [DELETE], rule: object.size < 5}]");
    for (holder, size, code) in [(&*dial_crd(9), 7, 1), (namespace, 7, 1), (&*dial_crd(9), 1, 0), (namespace, 1, 0)] {
        let object = dial("a", &format!("size: {size}"));
        let repo =
            Repo::with(&[("p.yaml", &policy), ("a.yaml", &object), ("old/a.yaml", &object), ("old/h.yaml", holder)]);
        let run = repo.check("a.yaml --old old --prune --policy p.yaml");
        assert_eq!(
            (run.code, run.stdout.contains(r#"this also deletes Dial \"shop/a\""#)),
            (code, code == 1),
            "{run:?}"
        );
        assert_eq!(repo.check("a.yaml --old old --policy p.yaml").code, 0);
    }
}

#[test]
fn a_rule_that_the_change_breaks_through_a_peer_is_not_excused() {
    let policy = dial_policy("p", "rules: [{id: pair, field: team, peers: {key: self}, rule: size(peers) > 0}]");
    let (a, b) = (dial("a", "team: x"), dial("b", "team: x"));
    let repo = Repo::with(&[("p.yaml", &policy), ("a.yaml", &a), ("old/a.yaml", &a), ("old/b.yaml", &b)]);
    repo.write("moved.yaml", dial("b", "size: 1").as_bytes());
    for (arguments, code) in
        [("--old old --prune", 1), ("moved.yaml --old old", 1), ("--old old", 0), ("--old old/a.yaml --prune", 0)]
    {
        let run = repo.check(&format!("--policy p.yaml a.yaml {arguments}"));
        assert_eq!((run.code, run.stdout.contains("p/pair")), (code, code == 1), "{arguments}");
    }
}

#[test]
fn of_two_in_conflict_only_the_one_that_arrives_is_denied() {
    let repo = Repo::with(&[("a.yaml", &stack("a", "shop")), ("b.yaml", &stack("b", "shop"))]);
    repo.check("a.yaml b.yaml --old a.yaml")
        .gives(1, &["a.yaml:1 allowed", "b.yaml:1 denied stack/duplicate-slug@7:11"]);
}

#[test]
fn objects_that_change_together_are_each_judged_among_the_old_peers() {
    let dials = |fields: &[&str]| {
        let named = ["a", "b", "c", "d"].iter().zip(fields);
        named.map(|(name, fields)| dial(name, fields)).collect::<Vec<_>>().join("---\n")
    };
    let unique = "peers: {key: object.team}, rule: size(peers) == 0";
    let quota = "peers: {key: '1', value: object.size}, rule: 'peers.map(p, p.value).sum() + object.size <= 10'";
    for (rule, old, new) in [
        (unique, dials(&["team: a", "team: b"]), dials(&["team: c", "team: c", "team: a", "team: b"])),
        (quota, dials(&["size: 3", "size: 3"]), dials(&["size: 6", "size: 6"])),
    ] {
        let policy = dial_policy("p", &format!("rules: [{{id: r, {rule}}}]"));
        let repo = Repo::with(&[("p.yaml", &policy), ("new.yaml", &new), ("old.yaml", &old)]);
        let run = repo.check("new.yaml --old old.yaml --policy p.yaml");
        assert_eq!((run.code, run.json()["summary"]["denied"].as_u64()), (1, Some(2)), "{rule}: {run:?}");
    }
}

#[test]
fn a_stack_on_the_base_branch_is_taken_to_exist() {
    let repo = Repo::with(&[("new.yaml", &stack("renamed", "shop"))]);
    for (old, is_destroyed) in [
        (stack("a", "shop"), true),
        (stack("a", "shop") + "  deletionPolicy: Orphan\n", false),
        (stack("a, uid: never-created", "shop"), false),
    ] {
        repo.write("old.yaml", old.as_bytes());
        let run = repo.run("check new.yaml --old old.yaml --prune");
        let is_said =
            run.stdout.contains("[stack/delete-destroys]: this also deletes the Grafana Cloud stack \"shop\"");
        assert_eq!((run.code, is_said), (0, is_destroyed), "{run:?}");
    }
}
