//! The sets of characters that Go knows by name.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

/// Go's tables are those of Unicode 15, so a newer character is unassigned there.
static KNOWN_TO_GO: LazyLock<ClassUnicode> = LazyLock::new(|| property("age=15.0").unwrap_or_else(everything));

/// Every character that has another case. Folding only these is much faster than folding a wide range.
static CASED: LazyLock<ClassUnicode> = LazyLock::new(|| {
    let mut cased = property("Changes_When_Casemapped").unwrap_or_else(everything);
    cased.intersect(&KNOWN_TO_GO);
    cased
});

/// Go has no four-letter script codes, only these names that look like one.
const SHORT_SCRIPT_NAMES: [&str; 9] = ["ahom", "cham", "kawi", "lisu", "miao", "modi", "newa", "thai", "toto"];

pub fn class_of(ranges: impl IntoIterator<Item = (char, char)>) -> ClassUnicode {
    ClassUnicode::new(ranges.into_iter().map(|(first, last)| ClassUnicodeRange::new(first, last)))
}

pub fn everything() -> ClassUnicode {
    class_of([('\0', char::MAX)])
}

pub fn contains(class: &ClassUnicode, c: char) -> bool {
    let ranges = class.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
}

/// Adds the other cases of each character, and tells how many characters that took.
pub fn fold_case(class: &mut ClassUnicode) -> usize {
    let mut cased = class.clone();
    if class.is_ascii() {
        cased.case_fold_simple();
    } else {
        cased.intersect(&CASED);
        cased.case_fold_simple();
        cased.intersect(&KNOWN_TO_GO);
    }
    class.union(&cased);
    cased.iter().map(ClassUnicodeRange::len).sum()
}

/// `\d`, `\s` or `\w`, by its letter. They are ASCII, and `\s` lacks the vertical tab.
pub fn perl(letter: char) -> Option<ClassUnicode> {
    match letter {
        'd' => posix("digit"),
        's' => Some(class_of([('\t', '\n'), ('\x0c', '\r'), (' ', ' ')])),
        'w' => posix("word"),
        _ => None,
    }
}

/// `[:name:]`.
pub fn posix(name: &str) -> Option<ClassUnicode> {
    regex_syntax::ast::ClassAsciiKind::from_name(name)?;
    standard_class(&format!("[[:{name}:]]"))
}

/// `\p{name}`: a general category or a script, whatever its letter case.
pub fn unicode(name: &str) -> Option<ClassUnicode> {
    let name = name.replace(['_', '-', ' '], "").to_ascii_lowercase();
    if !name.bytes().all(|b| b.is_ascii_lowercase()) || name.starts_with("is") {
        return None;
    }
    let may_be_script = name.len() != 4 || SHORT_SCRIPT_NAMES.contains(&name.as_str());
    let mut class = match name.as_str() {
        "cs" | "surrogate" => ClassUnicode::empty(),
        _ => property(&format!("gc={name}")).or_else(|| property(&format!("sc={name}")).filter(|_| may_be_script))?,
    };
    if contains(&class, char::MAX) {
        let mut newer = KNOWN_TO_GO.clone();
        newer.negate();
        class.union(&newer);
    } else {
        class.intersect(&KNOWN_TO_GO);
    }
    Some(class)
}

fn property(query: &str) -> Option<ClassUnicode> {
    standard_class(&format!(r"\p{{{query}}}"))
}

/// A class in the regex crate's own syntax, whose tables are not exported.
fn standard_class(source: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(source).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Literal(only) => Some(class_of(str::from_utf8(&only.0).ok()?.chars().map(|c| (c, c)))),
        _ => None,
    }
}
