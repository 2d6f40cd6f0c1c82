use crdgate_cel::pattern::*;

/// Each row is a pattern, texts that it matches and texts that it does not.
fn check(rows: &[(&str, &[&str], &[&str])]) {
    for (source, matching, others) in rows {
        let pattern = Pattern::new(source).unwrap();
        for text in *matching {
            assert!(pattern.is_match(text), "{source} should match {text:?}");
        }
        for text in *others {
            assert!(!pattern.is_match(text), "{source} should not match {text:?}");
        }
    }
}

#[test]
fn perl_classes_and_word_boundaries_are_ascii() {
    check(&[
        (r"^\d\w\s$", &["1_ ", "0a\x0c"], &["٣a ", "1é ", "1a\u{a0}", "1a\x0b"]),
        (r"^[\D][^\w]\S$", &["٣é\u{a0}"], &["1é.", "aa."]),
        (r"\bcat\b", &["écaté"], &["scatter"]),
        (r"a\B", &["ab"], &["aé", "a"]),
    ]);
}

#[test]
fn a_class_has_no_nesting_and_no_operators() {
    check(&[
        ("^[[a]$", &["[", "a"], &["]"]),
        ("^[a&&b~~c]$", &["&", "~", "a", "c"], &["d"]),
        ("^[+--]$", &[",", "-"], &["."]),
        (r"^[\w-.]$", &["-", ".", "a"], &[","]),
        ("^[a-c-e]$", &["b", "-", "e"], &["d"]),
        ("^[]a][^]]$", &["]b", "a\n"], &["a]"]),
        ("^[[:upper:][:^ascii:]]$", &["A", "é"], &["a"]),
        ("^[:digit:]$", &[":", "d"], &["1"]),
    ]);
}

#[test]
fn braces_without_counts_are_text() {
    check(&[("^{a}$", &["{a}"], &["a"]), ("^a{,2}$", &["a{,2}"], &["aa"]), ("^a{01}b{1$", &["a{01}b{1"], &["ab"])]);
}

#[test]
fn escapes_are_those_of_go() {
    check(&[
        (r"^\Qa.\b\E+\Q*", &[r"a.\bb*"], &[r"ax\b*"]),
        (r"^\101\0\0618$", &["A\x0018"], &[]),
        (r"^\xe9\x{1F600}\x{d800}?$", &["é😀"], &[]),
        (r"^\<\_\ \/\>$", &["<_ />"], &[]),
        (r"\Aa\z", &["a"], &["a\n", "\na"]),
    ]);
}

#[test]
fn flags_last_until_their_group_ends() {
    check(&[
        ("^(a(?i)b|c)d$", &["aBd", "Cd"], &["Abd", "cD"]),
        ("(?i)^k(?-i:k)[^k]$", &["\u{212a}kx"], &["kKx", "kkK"]),
        (r"(?i)^\W$", &["-"], &["\u{17f}"]),
        ("^.(?s:.)$", &["\r\n"], &["\n\n"]),
        ("(?m)^a$", &["b\na\nb"], &["a\r\n"]),
        ("^(?P<n>a)(?<n>b)$", &["ab"], &[]),
    ]);
}

#[test]
fn a_repeat_of_a_repeat_is_not_a_lazy_repeat() {
    check(&[("^(a+)?$", &["", "aa"], &["b"]), ("^(?:a{2})?$", &["", "aa"], &["a"])]);
}

#[test]
fn unicode_classes_are_categories_and_scripts() {
    check(&[
        (r"^\pL\PL\p{Lu}$", &["中1É"], &["中1é", "11É"]),
        (r"^\p{^Greek}\P{^Greek}$", &["aα"], &["αα", "aa"]),
        (r"^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$", &["é٣_中𐐨"], &["É", "aÉ", "a𐐀", "a€"]),
        (r"^é\pL[^ü]$", &["éüé"], &["èüé", "ééü"]),
        (r"^\p{Any}\p{Zl}$", &["\n\u{2028}"], &["\n\u{2029}"]),
        // A letter only since Unicode 16.
        (r"\pL", &[], &["\u{16d43}"]),
    ]);
}

#[test]
fn a_thousand_unicode_letters_need_a_small_automaton() {
    let pattern = Pattern::new(r"^[\p{L}\p{N}]{1,1000}$").unwrap();
    assert!(pattern.is_match(&"é中".repeat(500)));
    assert!(!pattern.is_match(&"é".repeat(1001)));
    assert!(pattern.weight() < 10_000);
}

#[test]
fn matches_are_found_where_go_finds_them() {
    let cases: [(&str, &str, &[&str]); 6] = [
        (r"\pL+", "añb 中文!", &["añb", "中文"]),
        ("a*", "baaé", &["", "aa", ""]),
        ("a|ab", "ab", &["a"]),
        ("a+?", "aa", &["a", "a"]),
        ("(?U)a+?", "aa", &["aa"]),
        ("x", "é", &[]),
    ];
    for (source, text, found) in cases {
        let pattern = Pattern::new(source).unwrap();
        assert_eq!(pattern.find_all(text).collect::<Vec<_>>(), found, "{source}");
        assert_eq!(pattern.find(text), found.first().copied(), "{source}");
    }
}

#[test]
fn what_go_refuses_is_refused_in_its_words() {
    for (source, message) in [
        ("a(?=b)", "invalid or unsupported Perl syntax: `(?=`"),
        ("(?x)a", "invalid or unsupported Perl syntax: `(?x`"),
        ("(?i-)a", "invalid or unsupported Perl syntax: `(?i-)`"),
        ("(?<!a>)", "invalid named capture: `(?<!a>`"),
        (r"(a)\1", r"invalid escape sequence: `\1`"),
        (r"\u0041", r"invalid escape sequence: `\u`"),
        (r"[\b]", r"invalid escape sequence: `\b`"),
        (r"a\Z", r"invalid escape sequence: `\Z`"),
        ("a**", "invalid nested repetition operator: `**`"),
        ("a{2}+", "invalid nested repetition operator: `{2}+`"),
        ("|*", "missing argument to repetition operator: `*`"),
        ("a{1001}", "invalid repeat count: `{1001}`"),
        ("a{2,1}", "invalid repeat count: `{2,1}`"),
        ("(a{100}|b){11}", "invalid repeat count: `{11}`"),
        ("[z-a]", "invalid character class range: `z-a`"),
        ("[[:vowel:]]", "invalid character class range: `[:vowel:]`"),
        (r"\p{Grek}", r"invalid character class range: `\p{Grek}`"),
        (r"\p{Alphabetic}", r"invalid character class range: `\p{Alphabetic}`"),
        ("a[]", "missing closing ]: `[]`"),
        ("(a\n", r"missing closing ): `(a\n`"),
        ("a)", "unexpected ): `a)`"),
        (r"a\", "trailing backslash at end of expression: ``"),
    ] {
        assert_eq!(Pattern::new(source).unwrap_err().to_string(), format!("error parsing regexp: {message}"));
    }
}

#[test]
fn a_pattern_at_the_limits_works_and_one_past_them_is_refused() {
    let nested = |depth| format!("{}a{}", "(b|c".repeat(depth), ")*".repeat(depth));
    assert!(Pattern::new(&nested(100)).unwrap().is_match("cca"));
    for (source, problem) in [
        (nested(101), "nests too deeply"),
        ("(".repeat(100_000), "nests too deeply"),
        (format!("a{}", "*(?i)".repeat(10_000)), "nests too deeply"),
        (".{1000}".repeat(100), "too large"),
        (r"(?i)\pL".repeat(10_000), "too large"),
        (format!("[{}a]", "[:".repeat(50_000)), "too large"),
    ] {
        assert!(Pattern::new(&source).unwrap_err().to_string().contains(problem), "{source:.20}");
    }
}
