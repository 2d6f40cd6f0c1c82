//! What each report looks like.

use std::collections::BTreeMap;

use quick_xml::events::Event;
use serde_json::json;

use crate::*;

/// One input of each verdict, and one with a warning.
fn mixed() -> Repo {
    let warned = stack("b", "other") + "    url: shop.example\n";
    let all = [stack("a", "my-shop"), warned, DIAL.replace("size: 7\n", ""), "a: b: c".into()].join("---\n");
    Repo::with(&[("my app/a,b.yaml", &all)])
}

#[test]
fn text_underlines_the_value_and_ends_with_a_summary() {
    let run = mixed().run("check .");
    run.says("error[stack/slug-format]: spec.forProvider.slug: \"my-shop\" ").says("--> ./my app/a,b.yaml:7:11\n");
    run.says("7 |     slug: my-shop\n  |           ^^^^^^^ Stack \"a\"\n").says("warning[stack/url-format]");
    let summary = "\n3 objects: 1 allowed, 1 denied, 1 skipped; 1 warning; 1 input could not be read\n";
    assert!(run.stdout.ends_with(summary) && run.stderr.lines().count() == 1, "{run:?}");
}

#[test]
fn text_shows_a_long_line_in_part_with_its_true_column() {
    let line = format!("metadata: {{annotations: {{a: {}}}, name: Shop}}", "x".repeat(5000));
    let run = piped(&stack("a", "shop").replace("metadata: {name: a}", &line), "check -");
    assert!(run.says("--> -:3:5038\n").says("name: Shop}").stdout.len() < 2000);
}

#[test]
fn colour_is_off_in_a_pipe_unless_forced_and_no_color_wins() {
    for (variables, has_colour) in
        [(&[][..], false), (&["CLICOLOR_FORCE"], true), (&["CLICOLOR_FORCE", "NO_COLOR"], false)]
    {
        let repo = mixed();
        let run = Run::of(repo.command("check .").envs(variables.iter().map(|name| (name, "1"))));
        assert_eq!(run.stdout.contains('\x1b'), has_colour, "{variables:?}");
    }
}

#[test]
fn json_has_the_documented_shape() {
    let mut report = check(&stack("shop", "my-shop"), "").json();
    let message = report["results"][0]["findings"][0]["message"].take();
    assert!(message.as_str().unwrap().ends_with("[stack/slug-format]"));
    let finding = json!({"rule": "stack/slug-format", "action": "deny", "field": "spec.forProvider.slug",
        "reason": "FieldValueInvalid", "message": null, "line": 7, "column": 11});
    let result = json!({"file": "-", "line": 1, "apiVersion": "cloud.grafana.crossplane.io/v1alpha1", "kind": "Stack",
        "namespace": null, "name": "shop", "verdict": "denied", "findings": [finding]});
    assert_eq!(report, json!({"results": [result], "summary": {"allowed": 0, "denied": 1, "skipped": 0, "error": 0}}));
}

#[test]
fn findings_past_a_hundred_are_counted() {
    let input = stack("a", "shop") + &(0..130).map(|n| format!("    unknown{n}: 1\n")).collect::<String>();
    let result = &check(&input, "").json()["results"][0];
    assert_eq!((result["findings"].as_array().unwrap().len(), &result["omitted"]), (100, &json!(30)));
    for format in ["text", "sarif", "junit", "github"] {
        piped(&input, &format!("check - --format {format}")).says("and 30 more findings");
    }
}

#[test]
fn sarif_names_its_rules_and_places() {
    let log = mixed().run("check . --format sarif").json();
    let (run, results) = (&log["runs"][0], log["runs"][0]["results"].as_array().unwrap());
    let levels: Vec<_> = results.iter().map(|result| json!([result["ruleId"], result["level"]])).collect();
    assert_eq!(
        json!(levels),
        json!([["stack/slug-format", "error"], ["stack/url-format", "warning"], ["input", "error"]])
    );
    let place =
        json!({"artifactLocation": {"uri": "my%20app/a%2Cb.yaml"}, "region": {"startLine": 7, "startColumn": 11}});
    assert_eq!(results[0]["locations"][0]["physicalLocation"], place);
    assert_eq!((&log["version"], run["tool"]["driver"]["rules"].as_array().unwrap().len()), (&json!("2.1.0"), 3));
}

/// How often each element occurs in well-formed XML.
fn elements(xml: &str) -> Value {
    let (mut reader, mut counts) = (quick_xml::Reader::from_str(xml), BTreeMap::<String, usize>::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                assert!(tag.attributes().all(|attribute| attribute.is_ok()));
                *counts.entry(tag.name().as_ref().to_string()).or_default() += 1;
            }
            Event::Eof => return json!(counts),
            _ => {}
        }
    }
}

#[test]
fn junit_has_a_case_for_each_object() {
    let run = mixed().run("check . --format junit");
    let expected = json!({"testsuites": 1, "testsuite": 1, "testcase": 4, "failure": 1, "system-out": 1, "skipped": 1, "error": 1});
    assert_eq!(elements(&run.stdout), expected);
    run.says(r#"tests="4" failures="1" errors="1" skipped="1""#);
    assert_eq!(elements(&mixed().run("check . --format junit --fail-on warn").stdout)["failure"], 2);
}

#[test]
fn github_gets_one_command_for_each_finding() {
    let run = mixed().run("check . --format github");
    let commands: Vec<_> = run.stdout.lines().map(|line| line.split("::").nth(1).unwrap()).collect();
    let expected = [
        "error file=my app/a%2Cb.yaml,line=7,col=11,title=stack/slug-format",
        "warning file=my app/a%2Cb.yaml,line=18,col=10,title=stack/url-format",
        "error file=my app/a%2Cb.yaml,line=24,col=5,title=input",
    ];
    assert_eq!(commands, expected);
}

/// The file of the first result in SARIF, and the first annotation.
fn places(repo: &Repo, folder: &str, path: &str) -> (String, String) {
    let [sarif, github] = ["sarif", "github"].map(|format| {
        let mut command = repo.command(&format!("check {path} --format {format}"));
        let input = fs::File::open(repo.0.path().join("old/a.yaml")).unwrap();
        Run::of(command.current_dir(repo.0.path().join(folder)).stdin(input))
    });
    let place = &sarif.json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    (place["artifactLocation"]["uri"].as_str().unwrap().into(), github.stdout)
}

#[test]
fn sarif_and_annotations_name_a_file_from_the_root_of_its_repository() {
    let denied = stack("a", "my-shop");
    let repo = Repo::with(&[("ours/.git", ""), ("ours/apps/a.yaml", &denied), ("old/a.yaml", &denied)]);
    let absolute = repo.0.path().join("ours/apps/a.yaml");
    for (folder, path) in
        [("ours/apps", "."), ("ours/apps", "../apps/a.yaml"), ("ours", absolute.to_str().unwrap()), ("", "ours")]
    {
        let (uri, annotation) = places(&repo, folder, path);
        assert_eq!(uri, "apps/a.yaml");
        let start = "::error file=apps/a.yaml,line=7,col=11,title=stack/slug-format::apps/a.yaml:7: Stack \"a\": ";
        assert!(annotation.starts_with(start), "{annotation}");
    }
}

#[test]
fn no_pipe_and_no_path_outside_the_repository_is_named_as_a_file() {
    let denied = stack("a", "my-shop");
    let checkouts = [("ours/.git", ""), ("ours/base/.git", ""), ("ours/base/a.yaml", &denied), ("old/a.yaml", &denied)];
    let repo = Repo::with(&checkouts);
    let outside = ("outside-the-repository/a.yaml", "a.yaml outside the repository");
    for (path, (expected, words)) in [("-", ("piped-input", "the input")), ("../old", outside), ("base", outside)] {
        let (uri, annotation) = places(&repo, "ours", path);
        assert_eq!(uri, expected);
        assert!(annotation.starts_with(&format!("::error title=stack/slug-format::{words}, line 7: ")), "{annotation}");
    }
}

#[test]
#[cfg(unix)]
fn a_ci_runner_finds_no_command_in_users_text() {
    let input = stack("'##[error]'", "\"##vso[task] \u{200f}\u{61c}\"") + "    '::stop': 1\n";
    let broken = [("::stop::a.yaml", "a: b: c"), ("::stop::b.yaml", "a: b: c")];
    let repo = Repo::with(&[("::stop::.yaml", &input), ("##[error].yaml", &input), broken[0], broken[1]]);
    let files = "::stop::.yaml ##[error].yaml ::stop::a.yaml ::stop::b.yaml";
    let checks = ["text", "json", "sarif", "junit", "github"].map(|format| format!("check --format {format}"));
    for command in checks.iter().map(String::as_str).chain(["render", "render --format json", "test"]) {
        let run = repo.run(&format!("{command} {files}"));
        let printed = format!("{}{}", run.says("stop").stdout, run.stderr);
        assert!(!printed.contains(['\u{200f}', '\u{61c}']), "{printed}");
        assert!(!printed.contains("##[") && !printed.contains("##vso["), "{printed}");
        assert!(!printed.lines().any(|line| line.trim_start().starts_with("::stop")), "{printed}");
    }
}

#[test]
#[cfg(unix)]
fn users_text_stays_text_in_every_format() {
    let text = r#""\e[2J\x9b\u202e\n::notice::%0A]]><a b='&""#;
    let input = format!(
        "{}    {text}: 1\n---\napiVersion: v1\nkind: {text}\nmetadata: {{}}\n---\na: \x1b[2J",
        stack(text, text)
    );
    let repo = Repo::with(&[("\x1b[2J\n::notice::<.yaml", &input)]);
    for arguments in ["text", "json", "sarif", "junit", "github"].map(|format| format!("check . --format {format}")) {
        let run = repo.run(&arguments);
        let printed = format!("{}{}", run.says("2J").stdout, run.stderr);
        assert!(!printed.contains(['\x1b', '\u{9b}', '\u{202e}']) && !printed.contains("\n::notice"), "{printed}");
    }
    assert_eq!(repo.check(".").json()["results"][0]["file"], "./\x1b[2J\n::notice::<.yaml");
    assert_eq!(elements(&repo.run("check . --format junit").stdout)["testcase"], 3);
    repo.run("check . --format github").says("%250A");
}

#[test]
fn a_closed_pipe_changes_no_verdict() {
    let repo = Repo::with(&[("a.yaml", &stack("a", "my-shop"))]);
    for (arguments, code) in [("check a.yaml", 1), ("render a.yaml", 0)] {
        let (_, writer) = std::io::pipe().unwrap();
        let run = Run::of(repo.command(arguments).stdout(writer));
        assert_eq!((run.code, run.stderr.as_str()), (code, ""));
    }
}

#[test]
fn the_report_is_the_same_on_any_number_of_cores() {
    let repo = Repo::with(&[]);
    (0..60)
        .for_each(|n| repo.write(&format!("{n}.yaml"), stack(&format!("s{n}"), &format!("shop{}", n % 7)).as_bytes()));
    let [one, many] = ["1", "8"].map(|cores| Run::of(repo.command("check .").env("RAYON_NUM_THREADS", cores)));
    assert_eq!(one.says("60 denied").stdout, many.stdout);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_eq!(piped("", &format!("completions {shell}")).says("require-schema").code, 0);
    }
}
