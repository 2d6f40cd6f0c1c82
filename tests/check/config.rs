//! `.crdgate.yaml`, `--exclude` and `--skip-kind`.

use crate::{DIAL, Repo, Run, dial_crd, stack};

const HEAD: &str = "apiVersion: crdgate.dev/v1alpha1\nkind: Config\n";

fn repo(config: &str) -> Repo {
    Repo::with(&[
        (".crdgate.yaml", &format!("{HEAD}{config}")),
        ("crds/dial.yaml", &dial_crd(5)),
        ("prod/shop.yaml", &stack("shop", "shop")),
        ("prod/testdata/bad.yaml", &stack("bad", "a-b")),
        ("dev/shop.yaml", &stack("other", "shop")),
        ("dev/dial.yaml", DIAL),
    ])
}

const CLUSTERS: &str = "schemas: [crds]\nexclude: ['**/testdata/**']
clusters: [{name: prod, paths: [prod]}, {name: dev, paths: [dev], namespace: team}]\n";

#[test]
fn a_bare_check_judges_each_cluster_on_its_own_from_any_folder() {
    let repo = repo(CLUSTERS);
    let all = ["prod/shop.yaml:1 allowed", "dev/dial.yaml:1 denied schema@4:7", "dev/shop.yaml:1 allowed"];
    repo.check("").gives(1, &all).says(r#""cluster":"dev""#).says(r#""namespace":"team""#);
    repo.check("--cluster prod").gives(0, &all[..1]);
    let mut below = repo.command("check --format json --cluster prod");
    Run::of(below.current_dir(repo.0.path().join("prod"))).gives(0, &["../prod/shop.yaml:1 allowed"]);
    repo.check("dev/dial.yaml --no-config").gives(0, &["dev/dial.yaml:1 skipped"]);
}

#[test]
fn a_flag_adds_to_a_list_and_replaces_a_value() {
    let run = repo(CLUSTERS).check("--exclude shop.yaml --cluster dev --namespace other");
    run.gives(1, &["dev/dial.yaml:1 denied schema@4:7"]).says(r#""namespace":"other""#);
}

#[test]
fn a_skipped_kind_is_named_on_stderr() {
    let run = repo(CLUSTERS).check("--cluster dev --skip-kind Dial.example.com");
    run.gives(0, &["dev/dial.yaml:1 skipped", "dev/shop.yaml:1 allowed"]).says("take them out of --skip-kind");
}

#[test]
fn a_mistake_gets_its_line_and_a_suggestion() {
    for (config, words) in [
        ("shemas: [crds]", "did you mean \"schemas\""),
        ("schemas: [crd]", "did you mean \"crds\""),
        ("clusters: [{name: a, path: [prod]}]", "did you mean \"paths\""),
        ("kubernetes: one", "1.34"),
        ("exclude: ['a[']", "is not a glob"),
    ] {
        assert_eq!(repo(config).run("check").says(".crdgate.yaml:3:").says(words).code, 2, "{config}");
    }
}
