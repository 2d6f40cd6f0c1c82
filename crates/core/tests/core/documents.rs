//! From bytes to values and back. The expected values are what kubectl 1.34 reads.

use crdgate_core::document::*;
use crdgate_core::json::{MAX_DEPTH, Text, Value};
use crdgate_core::path::{FieldPath, Step};
use crdgate_core::text;

fn documents(text: impl AsRef<[u8]>) -> Vec<Result<Document, ReadError>> {
    read(text.as_ref()).collect()
}

fn document(text: &str) -> Document {
    let mut all = documents(text);
    assert_eq!(all.len(), 1, "{text}");
    all.remove(0).unwrap_or_else(|error| panic!("{error} in {text}"))
}

/// Each document as JSON, or its error.
fn shown(text: impl AsRef<[u8]>) -> Vec<String> {
    documents(text)
        .iter()
        .map(|one| one.as_ref().map_or_else(ToString::to_string, |one| one.value.to_string()))
        .collect()
}

fn path(dotted: &str) -> FieldPath {
    let steps = dotted.split('.').filter(|step| !step.is_empty());
    FieldPath(steps.map(|step| step.parse().map_or_else(|_| Step::Field(step.into()), Step::Index)).collect())
}

fn marked(position: &Position) -> String {
    format!("{}:{} {}", position.line, position.column, &position.excerpt.text[position.excerpt.marked.clone()])
}

#[test]
fn scalars_are_yaml_1_1_and_then_json() {
    for (written, json) in [
        (
            "[yes, On, Y, no, OFF, n, yEs, ~, Null, nULL]",
            r#"[true,true,true,false,false,false,"yEs",null,null,"nULL"]"#,
        ),
        ("[0777, 089, 0o17, 0x1F, -0b11, 1_000, +1, _1, 0x]", r#"[511,89,15,31,-3,1000,1,"_1","0x"]"#),
        ("[1.0, 1e3, -0.0, .5, .5_0, ._5, 123e4567, +inf]", r#"[1,1000,0,0.5,0.5,"._5","123e4567","+inf"]"#),
        ("[9007199254740993, 1234567890123456789.0]", "[9007199254740993,1234567890123456800]"),
        ("[12:30, 2001-1-1, 1.2.3, <<, =]", r#"["12:30","2001-1-1","1.2.3","<<","="]"#),
        ("[!!str 1, !!int '3', !!float 3, !own 3, !!binary aGk=, !!str , 'no']", r#"["1",3,3,"3","hi","","no"]"#),
        ("{on: a, 010: b, 1.50: c, 1e6: d, 'y': e}", r#"{"true":"a","8":"b","1.5":"c","1e+06":"d","y":"e"}"#),
    ] {
        assert_eq!(shown(format!("---\n{written}")), [json]);
    }
    assert_eq!(document("- 9223372036854775808").value.items(), [Value::Float(9_223_372_036_854_775_808.0)]);
}

#[test]
fn anchors_and_merges_are_followed() {
    for (written, json) in [
        ("{<<: *one, a: 0}", r#"{"a":0,"b":1}"#),
        ("{a: 0, <<: *one}", r#"{"a":1,"b":1}"#),
        ("{<<: [*two, *one]}", r#"{"a":2,"b":1}"#),
        ("{'<<': *two}", r#"{"<<":{"a":2}}"#),
        ("[&x [&y 1, *y], *x]", "[[1,1],[1,1]]"),
    ] {
        let document = document(&format!("one: &one {{a: 1, b: 1}}\ntwo: &two {{a: 2}}\nv: {written}"));
        assert_eq!(document.value["v"].to_string(), json);
        assert_eq!(document.duplicate_keys, []);
    }
    let many_uses = format!("a: &a {{b: 1}}\nv:\n{}", "- *a\n".repeat(5000));
    assert_eq!(document(&many_uses).value["v"].items().len(), 5000);
}

#[test]
fn what_only_yaml_1_1_allows_is_read() {
    for (written, json) in [
        ("v: \"a\"#why\nw: [b]#not", r#"{"v":"a","w":["b"]}"#),
        ("v: {\n\t\"a\": [\n\t\t1,\n\t]\n}", r#"{"v":{"a":[1]}}"#),
        (r#"v: "it\'s \\""#, r#"{"v":"it's \\"}"#),
        ("v: [\n1\n]", r#"{"v":[1]}"#),
    ] {
        assert_eq!(shown(written), [json]);
    }
}

#[test]
fn a_stream_is_cut_into_documents() {
    let both = [r#"{"a":1}"#, r#"{"b":2}"#];
    for text in [
        "a: 1\n---\nb: 2",
        "---\n# none\n---\na: 1\n...\n--- # next\n\n---\nnull\n---\nb: 2\n---",
        "a: 1\n---\n\u{feff}b: 2\n",
        r#" {"a": 1.0}{"b": 2}"#,
        "{\"a\": 1}\n---\n{b: 2}",
        "{a: 1}\n---\nb: 2",
    ] {
        assert_eq!(shown(text), both, "{text}");
    }
    assert!(shown("").is_empty() && shown("# nothing\n---\n").is_empty());
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let text = "a: |\n  é\n  x\nb: \"1\n  2\"\n---\nc: 3\nkind: A\n";
    let crlf = text.replace('\n', "\r\n");
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{crlf}").encode_utf16().flat_map(order).collect();
    let saved: [Vec<u8>; 6] = [
        crlf.clone().into(),
        text.replace('\n', "\r\r\n").into(),
        format!("\u{feff}{crlf}").into(),
        text.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(shown(&bytes), [r#"{"a":"é\nx\n","b":"1 2"}"#, r#"{"c":3,"kind":"A"}"#]);
        assert_eq!(marked(&documents(&bytes)[1].as_ref().unwrap().positions.locate(&path("c"))), "7:4 3");
    }
}

#[test]
fn bytes_of_another_encoding_are_found_unless_in_a_comment() {
    let field = |bytes: &[u8]| documents(bytes)[0].as_ref().unwrap().damaged_field();
    assert_eq!(field(b"a: [x, caf\xe9]"), Some(path("a.1")));
    assert_eq!(field(b"a: 1 # caf\xe9"), None);
    assert_eq!(field("a: \u{fffd}".as_bytes()), None);
}

#[test]
fn a_broken_document_is_named_and_hides_no_other() {
    for (written, error) in [
        ("a: b: c", "3:5: invalid YAML"),
        ("a:\n\tb: 1", "4:2: invalid YAML: tabs"),
        ("a: *gone", "3:4: invalid YAML"),
        ("a: &a [*a]", "3:8: the anchor holds itself"),
        ("a: .inf", "3:4: JSON cannot hold"),
        ("~: 1", "3:1: a key cannot be null"),
        ("a: {{ .Values.a }}", "3:5: a key cannot be a list or a map"),
        ("<<: 1", "3:1: << takes a map"),
        ("a: !!int x", "3:10: this value is no !!int"),
        ("a: [::1]", "3:5: inside brackets"),
        (r#"a: "\/""#, "3:4: kubectl knows"),
        ("--- a: 1", "3:4: kubectl allows only a comment"),
    ] {
        let found = shown(format!("first: 1\n---\n{written}\n---\nlast: 1"));
        assert_eq!(found.len(), 3, "{found:?}");
        assert!(found[1].starts_with(error), "{written}: {}", found[1]);
        assert_eq!(found[2], r#"{"last":1}"#);
    }
    assert!(shown("a: 1\n...\nb: 2")[0].starts_with("3:1: kubectl would drop this"));
    assert_eq!(shown("{\n  \"a\": 1\n  \"b\": 2\n}"), ["3:3: invalid JSON: expected `,` or `}`"]);
}

#[test]
fn an_error_names_a_cause_that_cannot_be_seen() {
    for (written, cause) in [
        ("a\0:\0", "UTF-16"),
        ("a: 1\r---\rb: 2\r", "lone CR"),
        ("a:\u{a0}1\nb: 2", "no-break space"),
        ("// settings\n{\n\"a\": 1}", "// comments"),
        ("a: 1\n{{- if .Values.b }}\nb: 2", "template"),
    ] {
        assert!(shown(written)[0].contains(cause), "{:?}", shown(written));
    }
}

#[test]
fn depth_is_limited_also_through_aliases() {
    let nested = |depth, inside| format!("{}{inside}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(documents(nested(MAX_DEPTH, "")).remove(0).is_ok());
    for text in [
        nested(MAX_DEPTH + 1, ""),
        nested(100_000, ""),
        format!("{{\"a\": {}}}", nested(100_000, "")),
        "- ".repeat(100_000),
        format!("a: &a {}\nb: {}", nested(100, ""), nested(100, "*a")),
    ] {
        assert!(shown(&text)[0].ends_with("nests deeper than 128"), "{}", text::clip(&text, 20));
    }
}

#[test]
fn alias_bombs_are_refused() {
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n},").repeat(9));
    let deep = format!("a0: &a0 []\n{}", (0..30).map(level).collect::<String>());
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(100));
    for text in [deep, wide] {
        assert!(shown(text)[0].ends_with("aliases make the document too large"));
    }
}

#[test]
fn size_is_limited_for_each_document_and_each_item_of_a_list() {
    let entry = |size| format!("{{\"a\": \"{}\"}}", "x".repeat(size));
    assert_eq!(
        shown(format!("# c\n{}\n---\nb: 1", entry(SIZE_LIMIT))),
        ["1:1: the document is larger than 8 MiB", "{\"b\":1}"]
    );
    let list = |first, second| format!("{{\"kind\": \"List\", \"items\": [{}, {}]}}", entry(first), entry(second));
    assert_eq!(document(&list(5 << 20, 5 << 20)).into_objects().len(), 2);
}

#[test]
fn an_item_past_a_limit_is_refused_and_the_other_items_are_read() {
    let large = format!("\"{}\"", "x".repeat(SIZE_LIMIT));
    let deep = format!("{}{}", "[".repeat(MAX_DEPTH), "]".repeat(MAX_DEPTH));
    for (value, error) in [(large, "larger than 8 MiB"), (deep, "nests deeper than 128")] {
        let bad = format!("{{\"a\": [{value}], \"b\": {{}}}}");
        for list in [
            format!("{{\"items\": [\n{{\"x\": 1}},\n{bad},\n{{\"x\": 2}},\n{bad}], \"kind\": \"List\"}}"),
            format!("items:\n- x: 1\n- {bad}\n- x: 2\n- {bad}\nkind: List"),
        ] {
            let mut read = documents(list);
            let objects = read.remove(0).unwrap().into_objects();
            let found = objects.iter().map(|one| (one.value.to_string(), one.positions.locate(&path("x")).line));
            assert_eq!(found.collect::<Vec<_>>(), [(r#"{"x":1}"#.into(), 2), (r#"{"x":2}"#.into(), 4)]);
            let errors = read.into_iter().map(Result::unwrap_err).map(|one| (one.line, one.message.ends_with(error)));
            assert_eq!(errors.collect::<Vec<_>>(), [(3, true), (5, true)]);
        }
    }
}

#[test]
fn the_documents_of_a_file_share_one_allowance_for_aliases() {
    let swelling = format!("a: &a {}\nb: [{}]\n---\n", "x".repeat(50_000), "*a,".repeat(100));
    let read = documents(swelling.repeat(3) + "a: &a [1, 2]\nb: *a");
    let errors: Vec<_> = read.iter().map(|one| one.as_ref().err().map(|error| error.message.as_str())).collect();
    let refused = Some("aliases make the file too large");
    assert_eq!(errors, [None, refused, refused, None]);
}

#[test]
fn a_column_counts_characters_however_long_the_line_is() {
    let items = vec![r#"{"é":"😀"}"#; 1000].join(",");
    let objects = document(&format!("{{\"kind\": \"List\", \"ü\": 1, \"items\":\n[{items}]}}")).into_objects();
    let columns = objects.iter().map(|object| object.positions.locate(&path("é")).column);
    assert!(columns.eq((0..1000).map(|index| 7 + 10 * index)));
}

#[test]
fn a_field_is_found_where_it_was_written() {
    let yaml = "# note\nbase: &base\n  é: \"x\"\nspec:\n  <<: *base\n  empty:\n  list:\n  - a: 1\n  - b\n  twice: 1\n  twice: 2\nkind: A\napiVersion: v1\n";
    let Document { positions, duplicate_keys, .. } = document(yaml);
    for (field, place) in [
        ("", "2:1 base"),
        ("spec", "4:1 spec"),
        ("spec.é", "3:6 \"x\""),
        ("spec.empty", "6:3 empty"),
        ("spec.list.0", "8:5 a"),
        ("spec.list.0.missing.too", "8:5 a"),
        ("spec.list.1", "9:5 b"),
        ("spec.twice", "11:10 2"),
    ] {
        assert_eq!(marked(&positions.locate(&path(field))), place, "{field}");
    }
    assert_eq!(marked(&positions.locate_key(&path("spec.list.0.a"))), "8:5 a");
    assert_eq!(
        (positions.line(), &duplicate_keys[0].0, marked(&duplicate_keys[0].1)),
        (2, &path("spec.twice"), "11:3 twice".into())
    );
}

#[test]
fn an_excerpt_is_short_and_printable() {
    let long = "\u{9b}".repeat(5000);
    let position =
        document(&format!("{{\"a\": \"{long}\", \"b\": true, \"kind\": \"{long}\"}}")).positions.locate(&path("b"));
    assert_eq!(marked(&position), "1:5016 true");
    assert!(position.excerpt.text.len() < 1500 && !position.excerpt.text.contains('\u{9b}'));
}

#[test]
fn a_list_gives_its_items() {
    let list = "apiVersion: v1\nkind: PodList\nitems:\n- a: 1\n- kind: List\n  items:\n  - {kind: X, b: 1, b: 2}\n";
    let objects = document(list).into_objects();
    assert_eq!(objects[0].value.to_string(), r#"{"apiVersion":"v1","kind":"Pod","a":1}"#);
    assert_eq!((objects.len(), objects[0].positions.line(), objects[1].positions.line()), (2, 4, 7));
    assert_eq!(marked(&objects[1].positions.locate(&path("b"))), "7:24 2");
    assert_eq!(objects[1].duplicate_keys[0].0, path("b"));
    assert!(document("kind: List\nitems:").into_objects().is_empty());
    assert_eq!(document("kind: AllowList\nspec: {}").into_objects().len(), 1);
}

#[test]
fn yaml_is_written_in_kubectls_layout() {
    let yaml = "b: plain text\na:\n- \"yes\"\n- k: 10.0.0.0/8\n  l: []\n- - 1.5\n  - null\nscript: |\n  one\n\n  two\n\"on\": \"12:30\"\n";
    assert_eq!(to_yaml(&document(yaml).value), yaml);
}

fn random_text(random: &mut fastrand::Rng) -> Text {
    let pieces: Vec<_> = "a|no|~|0|1e3|.5|_|-|---|<<|:|#| | |\n|\n|\t|\r|\"|'|\\|/|[|{|,|&|*|!|?|é|😀|\0|\u{85}|\u{a0}|\u{2028}|\u{feff}|\u{e0041}|##[|::".split('|').collect();
    let repeats = if random.u8(..50) == 0 { 400 } else { 1 };
    (0..random.usize(..5)).map(|_| pieces[random.usize(..pieces.len())]).collect::<Text>().repeat(repeats)
}

fn random_value(random: &mut fastrand::Rng, depth: usize) -> Value {
    match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => [Value::Null, Value::Bool(true), Value::Int(random.i64(..))][random.usize(..3)].clone(),
        1 => Value::Float([0.1, -1e-7, 1e19, 1e300][random.usize(..4)]),
        2..6 => Value::String(random_text(random)),
        6 | 7 => Value::List((0..random.usize(..4)).map(|_| random_value(random, depth - 1)).collect()),
        _ => (0..random.usize(..4)).map(|_| (random_text(random), random_value(random, depth - 1))).collect(),
    }
}

#[test]
fn what_is_written_reads_back_the_same() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..2000 {
        let value: Value = [("v", random_value(&mut random, 3))].into_iter().collect();
        let mut json = Vec::new();
        write_json(&mut json, &value).unwrap();
        for text in [to_yaml(&value), String::from_utf8(json).unwrap()] {
            assert_eq!(document(&text).value.to_string(), value.to_string(), "{text}");
            assert!(!text.contains(['\0', '\r', '\u{85}', '\u{e0041}']) && !text.contains("##["), "{text}");
            assert!(!text.lines().any(text::is_ci_command), "{text}");
        }
    }
}

#[test]
fn no_text_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..3000 {
        let text: String = (0..4).map(|_| random_text(&mut random).to_string()).collect();
        for object in documents(&text).into_iter().flatten().flat_map(Document::into_objects) {
            assert!(object.positions.locate(&path("a.0")).line <= text.len());
        }
    }
}
