//! Regular expressions as Go reads them, matched by the regex crate.
//!
//! The two dialects differ in too many small ways to patch one text into the other, so `parse` reads Go's syntax into
//! a tree, `alphabet` shrinks its Unicode classes, and `tree` writes it out in the crate's syntax.

mod alphabet;
mod classes;
mod parse;
mod tree;

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

use self::alphabet::Alphabet;
use self::tree::Node;
use crate::text;

/// The most states that an automaton may have: a few megabytes, and far above any pattern in a public CRD.
const WEIGHT_LIMIT: usize = 200_000;

/// What one thread may keep of one pattern's lazy DFA.
const CACHE_BYTES: usize = 512 << 10;

/// Why a pattern was refused, in Go's words.
#[derive(Debug, thiserror::Error)]
#[error("error parsing regexp: {problem}: `{}`", text::printable(&text::clip(.part, 80)))]
pub struct PatternError {
    problem: &'static str,
    part: String,
}

impl PatternError {
    fn new(problem: &'static str, part: &str) -> Self {
        Self { problem, part: part.to_owned() }
    }
}

/// A checked pattern. Most patterns of a schema never meet a value, so the automaton is built on first use.
pub struct Pattern {
    source: Box<str>,
    weight: usize,
    matcher: OnceLock<Box<Matcher>>,
}

struct Matcher {
    regex: Regex,
    alphabet: Option<Alphabet>,
}

impl Pattern {
    /// Checks the syntax and the size. Nothing can fail after this.
    pub fn new(source: &str) -> Result<Self, PatternError> {
        let weight = translate(source)?.0.weight();
        if weight > WEIGHT_LIMIT {
            return Err(PatternError::new(parse::TOO_LARGE, source));
        }
        Ok(Self { source: source.into(), weight, matcher: OnceLock::new() })
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Roughly the number of states in the automaton.
    pub fn weight(&self) -> usize {
        self.weight
    }

    /// The pattern in the regex crate's syntax.
    pub fn translation(&self) -> &str {
        self.matcher().regex.as_str()
    }

    /// Whether the pattern matches anywhere in the text.
    pub fn is_match(&self, text: &str) -> bool {
        let matcher = self.matcher();
        matcher.regex.is_match(&matcher.haystack(text))
    }

    /// The leftmost match.
    pub fn find<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.find_all(text).next()
    }

    /// Successive matches that do not overlap. An empty match right after another match is passed over.
    pub fn find_all<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        let matcher = self.matcher();
        let haystack = matcher.haystack(text);
        let (mut from, mut last_end) = (0, None);
        std::iter::from_fn(move || {
            while from <= text.len() {
                let found = matcher.regex.find_at(&haystack, from)?;
                from = if found.is_empty() { found.end() + 1 } else { found.end() };
                if last_end.replace(found.end()) != Some(found.end()) {
                    return text.get(found.range());
                }
            }
            None
        })
    }

    fn matcher(&self) -> &Matcher {
        self.matcher.get_or_init(|| match Matcher::build(&self.source) {
            Some(matcher) => Box::new(matcher),
            // Either answer would be a guess, and a failed call is better than a wrong verdict.
            None => unreachable!("`new` has parsed this pattern and bounded its size"),
        })
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pattern").field(&self.source).finish()
    }
}

impl Matcher {
    fn build(source: &str) -> Option<Self> {
        let (tree, alphabet) = translate(source).ok()?;
        let regex = RegexBuilder::new(&tree.to_string())
            .size_limit(usize::MAX)
            .nest_limit(u32::MAX)
            .dfa_size_limit(CACHE_BYTES)
            .build()
            .ok()?;
        Some(Self { regex, alphabet })
    }

    /// The text in the automaton's alphabet, with every character at its own offset.
    fn haystack<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match &self.alphabet {
            Some(alphabet) if !text.is_ascii() => text.chars().map(|c| alphabet.stand_in(c)).collect(),
            _ => text.into(),
        }
    }
}

/// How many Unicode classes a text may hold, told without reading it as a pattern. They take far longer to read than
/// the rest, and one that ignores case takes as long as eleven.
pub fn unicode_cost(text: &str) -> usize {
    let classes = text.matches(r"\p").count() + text.matches(r"\P").count();
    let is_wide_range = |(at, _): &(usize, &str)| text[at + 1..].starts_with(|c: char| c == '\\' || !c.is_ascii());
    let mut flags = text.split("(?").skip(1).filter_map(|rest| rest.split([':', ')']).next());
    let ignores_case = flags.any(|flags| flags.contains('i'));
    classes + if ignores_case { 10 * (classes + text.match_indices('-').filter(is_wide_range).count()) } else { 0 }
}

fn translate(source: &str) -> Result<(Node, Option<Alphabet>), PatternError> {
    let mut tree = parse::parse(source)?;
    let alphabet = Alphabet::shrink(&mut tree);
    Ok((tree, alphabet))
}
