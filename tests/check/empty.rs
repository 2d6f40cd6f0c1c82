//! An input that a failed command has left empty must not pass.

use crate::*;

const EMPTY_LIST: &str = "{apiVersion: v1, kind: List, items: []}";

fn repo() -> Repo {
    Repo::with(&[
        ("new/a.yaml", CONFIG_MAP),
        ("none/README.md", ""),
        ("blank.yaml", "\n"),
        ("comment.yaml", "# later"),
        ("list.yaml", EMPTY_LIST),
    ])
}

#[test]
fn an_empty_pipe_or_file_is_an_error_on_either_side_unless_it_is_allowed() {
    for arguments in [
        "-",
        "- new",
        "- --old new --prune",
        "new --old -",
        "new --old blank.yaml",
        "new --old comment.yaml",
        "new blank.yaml",
        "comment.yaml",
        "none",
        "none --old none",
        "none --old list.yaml",
    ] {
        let run = repo().check(arguments);
        assert_eq!(
            (run.says("holds no objects").says("--allow-empty").code, run.stdout.as_str()),
            (2, ""),
            "{arguments}"
        );
        assert_eq!(repo().check(&format!("{arguments} --allow-empty")).code, 0, "{arguments}");
    }
    assert_eq!(check("---\n# Source: chart/templates/a.yaml\n", "").code, 2);
}

#[test]
fn an_empty_folder_on_one_side_and_an_empty_list_are_fine() {
    for arguments in
        ["new --old none", "none --old new --prune", "list.yaml", "new --old list.yaml", "new comment.yaml"]
    {
        assert_eq!(repo().check(arguments).code, 0, "{arguments}");
    }
    check(EMPTY_LIST, "").gives(0, &[]);
}

#[test]
fn the_summary_counts_creates_updates_and_deletes() {
    let named =
        |names: &[&str]| names.iter().map(|it| CONFIG_MAP.replace("settings", it)).collect::<Vec<_>>().join("---\n");
    let repo = Repo::with(&[("new.yaml", &named(&["a", "b", "c"])), ("old.yaml", &named(&["c", "d", "e", "f"]))]);
    repo.run("check new.yaml --old old.yaml --prune").says("0 skipped; 2 creates, 1 update, 3 deletes\n");
    let report = repo.check("new.yaml --old old.yaml").json();
    assert_eq!(["creates", "updates", "deletes"].map(|key| report["summary"][key].as_u64()), [2, 1, 0].map(Some));
    assert_eq!([&report["results"][0]["operation"], &report["results"][2]["operation"]], ["CREATE", "UPDATE"]);
}

#[test]
fn one_line_on_stderr_names_the_skipped_kinds_in_every_format() {
    for format in ["text", "json", "sarif", "junit", "github"] {
        let run = piped(&[DIAL, CONFIG_MAP, DIAL].join("---\n"), &format!("check - --format {format}"));
        let line = "note: skipped Dial.example.com (2); to have them judged, give their CRDs with --schema\n";
        assert!(run.stderr.starts_with(line), "{run:?}");
    }
    assert_eq!(check(CONFIG_MAP, "").stderr, "");
}
