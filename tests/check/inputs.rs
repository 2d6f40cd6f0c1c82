//! What is read, what is passed over, and what cannot be read.

use crate::*;

#[test]
fn files_folders_and_lists_are_judged_in_order_and_each_file_once() {
    let many = format!("# two\n---\n{}---\n---\n{CONFIG_MAP}", stack("a", "my-shop"));
    let item = serde_saphyr::from_str::<Value>(&stack("b", "other")).unwrap();
    let list = format!("{{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n{item}]}}");
    let repo = Repo::with(&[("z.txt", &stack("z", "zoo")), ("m/b/list.json", &list), ("m/a.yml", &many)]);
    let expected =
        ["z.txt:1 allowed", "m/a.yml:3 denied stack/slug-format@9:11", "m/a.yml:13 allowed", "m/b/list.json:2 allowed"];
    repo.check("z.txt m ./m/a.yml").gives(1, &expected);
}

#[test]
fn a_file_from_windows_gets_the_same_findings() {
    let text = format!("\u{feff}{}", stack("a", "my-shop").replace('\n', "\r\n"));
    let repo = Repo::with(&[("notepad.yaml", &text)]);
    repo.write("powershell.yaml", &text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for file in ["notepad.yaml", "powershell.yaml"] {
        repo.check(file).gives(1, &[&format!("{file}:1 denied stack/slug-format@7:11")]);
    }
    repo.write("ansi.yaml", &[stack("a", "shop").as_bytes(), b"    description: caf\xe9"].concat());
    repo.check("ansi.yaml").gives(0, &["ansi.yaml:1 allowed schema@9:18"]).says("save the file as UTF-8");
}

#[test]
fn an_unquoted_no_is_a_boolean() {
    check(&stack("a", "no"), "").gives(1, &["-:1 denied schema@7:11"]).says("must be of type string");
}

#[test]
fn each_duplicate_key_is_denied_where_it_stands() {
    let thrice = stack("a", "shop") + "    slug: other\n    slug: third\n";
    check(&thrice, "").gives(1, &["-:1 denied schema@9:5 schema@10:5"]).says("duplicate field");
    check(&format!("{CONFIG_MAP}data: {{a: b, a: c}}"), "").gives(1, &["-:1 denied schema@4:14"]);
}

#[test]
fn a_folder_may_hold_what_is_no_object_but_a_named_file_may_not() {
    let repo = Repo::with(&[
        ("a.yaml", &stack("a", "shop")),
        ("values.yaml", "replicas: 2\nkind: web"),
        ("playbook.yml", "- hosts: all"),
        ("kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [a.yaml]"),
        ("chart/Chart.yaml", "apiVersion: v2\nname: shop"),
        ("chart/templates/stack.yaml", "{{- if .Values.on }}\nkind: Stack\n{{- end }}"),
        (".github/broken.yaml", "a: b: c"),
    ]);
    repo.check(". --require-schema").gives(0, &["./a.yaml:1 allowed"]).says("helm template ./chart");
    repo.check("values.yaml").gives(2, &["values.yaml:1 error input@1:1"]).says("it has no apiVersion");
    assert_eq!(repo.check("chart/templates/stack.yaml").says("if this is a template").code, 2);
}

#[test]
fn a_manifest_that_misspells_its_api_version_is_not_passed_over() {
    let repo = Repo::with(&[("a.yaml", &stack("a", "shop").replace("apiVersion", "apiversion"))]);
    repo.check(".").gives(2, &["./a.yaml:1 error input@1:1"]).says("is \"apiversion\" a misspelling");
}

#[test]
fn what_cannot_be_read_is_reported_and_the_rest_is_checked() {
    let large = format!("{CONFIG_MAP}data: {{a: {}}}", "x".repeat(8 << 20));
    let repo =
        Repo::with(&[("a.yaml", &format!("a: 1\nb: c: d\n---\n{}", stack("a", "my-shop"))), ("large.yaml", &large)]);
    let expected = [
        "gone.yaml:null error input@null:null",
        "a.yaml:2 error input@2:5",
        "a.yaml:4 denied stack/slug-format@10:11",
        "large.yaml:1 error input@1:1",
    ];
    repo.check("gone.yaml a.yaml large.yaml").gives(2, &expected).says("larger than 8 MiB");
}

#[test]
fn a_command_line_that_makes_no_sense_is_refused() {
    for (arguments, words) in [
        ("check", "PATH"),
        ("check - --prune", "--old"),
        ("check - --old -", "both old and new"),
        ("check - --namespace Team_A", "RFC 1123"),
    ] {
        let run = piped("", arguments);
        assert_eq!((run.says(words).code, run.stdout.as_str()), (2, ""));
    }
}

#[test]
fn in_a_folder_other_tools_yaml_is_passed_over_and_a_misspelt_manifest_is_not() {
    let repo = Repo::with(&[
        ("a.yaml", &stack("a", "shop")),
        ("playbook.yml", "- name: x\n  v: {{ foo }}\n"),
        ("limits.yaml", "a: .inf\n"),
    ]);
    repo.check(".").gives(0, &["./a.yaml:1 allowed"]);
    assert_eq!(repo.check("playbook.yml").code, 2);
    repo.write("b.yaml", stack("b", "blog").replace("Stack", "stack").replace("metadata", "metdata").as_bytes());
    assert_eq!(repo.check(". --require-schema").code, 1);
}

#[test]
#[cfg(unix)]
fn a_pipe_with_a_name_serves_both_passes() {
    let repo = Repo::with(&[]);
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all([DIAL, &dial_crd(5), &stack("a", "my-shop")].join("---\n").as_bytes()).unwrap();
    drop(writer);
    let run = Run::of(repo.command("check /dev/stdin --format json").stdin(reader));
    assert_eq!(run.says("less than or equal to 5").says("[stack/slug-format]").code, 1);
}

#[test]
fn the_objects_of_a_long_file_are_reported_in_its_order() {
    let stacks: Vec<_> = (0..300).map(|number| stack(&format!("s{number}"), &format!("shop{number}"))).collect();
    let expected: Vec<_> = (0..300).map(|number| format!("-:{} allowed", 1 + 9 * number)).collect();
    check(&stacks.join("---\n"), "").gives(0, &expected.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_can_start_no_thread_is_done_on_its_own() {
    let repo = Repo::with(&[("a.yaml", &stack("a", "my-shop"))]);
    // No machine has room for such a stack.
    let without_threads = |arguments| Run::of(repo.command(arguments).env("RUST_MIN_STACK", (1u64 << 60).to_string()));
    without_threads("check a.yaml --format json").gives(1, &["a.yaml:1 denied stack/slug-format@7:11"]);
    assert_eq!(without_threads("render a.yaml").says("slug: my-shop").code, 0);
}
