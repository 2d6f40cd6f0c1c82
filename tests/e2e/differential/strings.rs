//! Strings that fit a pattern, a format or a rule, and near misses of them.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

const WORDS: [&str; 14] = [
    "a",
    "b",
    "c",
    "web",
    "a-b",
    "a.b/c~d",
    "",
    "É中",
    "10",
    "5m",
    "50%",
    "10.0.0.0/8",
    "example.com",
    "https://a.io/b",
];

/// What `misspell` puts in.
const TYPOS: &str = "0123456789afkzAZT .,:;-+_/\\%@#?=&[]<>()\"\n\té٣€";

const FORMAT_SAMPLES: [(&str, &[&str]); 19] = [
    ("bsonobjectid", &["0123456789abcdef01234567"]),
    ("byte", &["aGk=", "aGVsbG8h", "+/8="]),
    ("cidr", &["10.0.0.0/8", "fd00::/064", "::ffff:01.2.3.4/120"]),
    ("creditcard", &["4000 0000 0000 0002", "340000000000009"]),
    ("date", &["2024-02-29", "1999-12-31"]),
    ("date-time", &["2024-02-29T23:59:59Z", "2026-01-01T00:00:00.5+01:30"]),
    ("duration", &["90s", "1h30m", "2 days"]),
    ("email", &["a@example.com", "A (b) <c@d>"]),
    ("hexcolor", &["#abc", "012345"]),
    ("hostname", &["a-b", "db-1.example.com"]),
    ("ipv4", &["192.0.2.1", "010.0.0.255", "00000::ffff:1.2.3.04"]),
    ("ipv6", &["::1", "1:2:3:4:5:6:7:8", "::ffff:1.2.3.4"]),
    ("isbn", &["0-00-000006-X", "9780000000002"]),
    ("mac", &["00:11:22:33:44:55", "0011.2233.4455"]),
    ("rgbcolor", &["rgb(0, 99,255)"]),
    ("ssn", &["000-00-0000"]),
    ("uri", &["https://u:p@example.com:80/a%20b?c=d#e", "/a", "http://[fe80::1%25a]/"]),
    ("uuid", &["01234567-89ab-4def-8123-456789abcdef", "0123456789ab3def8123456789abcdef"]),
    ("uuid5", &["01234567-89ab-5def-b123-456789abcdef"]),
];

pub fn for_schema(rng: &mut Rng, schema: &Value, words: &[&str]) -> String {
    let format = schema["format"].as_str().unwrap_or_default();
    if let Some((_, samples)) = FORMAT_SAMPLES.iter().rfind(|(name, _)| format.starts_with(name)) {
        return rng.choice(*samples).unwrap().to_string();
    }
    if let Some(pattern) = schema["pattern"].as_str().and_then(|pattern| regex_syntax::parse(pattern).ok()) {
        return matching(rng, &pattern);
    }
    let least = schema["minLength"].as_u64().unwrap_or(0) as usize;
    format!("{:a<least$}", word(rng, words))
}

/// One of these words, or a common one.
pub fn word(rng: &mut Rng, words: &[&str]) -> String {
    let own = rng.choice(words).filter(|_| rng.bool());
    own.or(rng.choice(&WORDS)).unwrap().to_string()
}

/// The string literals of CEL rules.
pub fn in_rules(rules: &Value) -> impl Iterator<Item = &str> {
    let sources = rules.as_array().into_iter().flatten().filter_map(|rule| rule["rule"].as_str());
    sources.flat_map(|source| source.split(['\'', '"']).skip(1).step_by(2))
}

/// Inserts, replaces or removes one character.
pub fn misspell(rng: &mut Rng, text: &mut String) {
    let mut chars: Vec<char> = text.chars().collect();
    let start = rng.usize(..=chars.len());
    let end = chars.len().min(start + rng.usize(..2));
    let typo = rng.choice(TYPOS.chars().collect::<Vec<_>>()).filter(|_| start == end || rng.bool());
    chars.splice(start..end, typo);
    *text = chars.into_iter().collect();
}

/// The pattern is read in the regex crate's dialect, so where Go's differs this gives telling near misses.
fn matching(rng: &mut Rng, pattern: &Hir) -> String {
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let printable: Vec<_> =
                class.iter().flat_map(|range| range.start().max(' ')..=range.end().min('~')).collect();
            let any = rng.choice(class.ranges()).map(|range| range.start());
            rng.choice(printable).filter(|_| rng.u8(..30) > 0).or(any).into_iter().collect()
        }
        HirKind::Repetition(repeat) => {
            let count = rng.u32(repeat.min..=repeat.max.unwrap_or(u32::MAX).min(repeat.min + 3));
            (0..count).map(|_| matching(rng, &repeat.sub)).collect()
        }
        HirKind::Capture(group) => matching(rng, &group.sub),
        HirKind::Concat(parts) => parts.iter().map(|part| matching(rng, part)).collect(),
        HirKind::Alternation(branches) => {
            let branch = rng.choice(branches).unwrap();
            matching(rng, branch)
        }
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
    }
}
