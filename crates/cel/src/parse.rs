//! Parses with the `cel` crate, once the source is known to be safe for it.

use ::cel::common::ast::IdedExpr;
use ::cel::parser::PrattParser;

use crate::text::{clip, printable};

/// The most characters in an expression, as in the API server.
const LENGTH_LIMIT: usize = 100_000;
/// The deepest tree, as [`nesting`] counts. The API server stops at 250 of its own levels.
const NESTING_LIMIT: usize = 300;
/// What a pair of brackets adds: macros expand to a few levels, and the parser's frames are large.
const BRACKET_DEPTH: usize = 6;

const HAS_ADVICE: &str = "has() takes only a field, as in has(m.k): for a key, write 'k' in m";

pub fn parse(source: &str) -> Result<IdedExpr, String> {
    if source.trim().is_empty() {
        return Err("the expression is empty".into());
    }
    if source.chars().count() > LENGTH_LIMIT {
        return Err(format!("the expression is longer than {LENGTH_LIMIT} characters"));
    }
    if nesting(source.as_bytes()) > NESTING_LIMIT {
        return Err("the expression is nested too deeply".into());
    }
    // Without recovery, the parser never reads on from a place where it and `nesting` could disagree.
    let parser = PrattParser::new().error_recovery_limit(0);
    parser.enable_optional_syntax(true).enable_variadic_operator_asts(true).parse(source).map_err(|failure| {
        let Some(error) = failure.errors.iter().find(|error| error.pos.0 > 0) else { return "syntax error".into() };
        let message = clip(error.msg.trim_start_matches("Syntax error: "), 200);
        // The parser's errors have no codes, so the line of the error must tell what went wrong.
        let line = source.lines().nth(usize::try_from(error.pos.0 - 1).unwrap_or(0)).unwrap_or_default();
        let message = if has_of_index(line) { format!("{message}; {HAS_ADVICE}").into() } else { message };
        match error.pos {
            (1, column) => format!("syntax error at column {column}: {}", printable(&message)),
            (line, column) => format!("syntax error at line {line}, column {column}: {}", printable(&message)),
        }
    })
}

/// Whether a line holds a call such as `has(m['k'])`.
fn has_of_index(line: &str) -> bool {
    let arguments = line.split("has(").skip(1).filter_map(|rest| rest.split_once(')'));
    arguments.map(|(argument, _)| argument.trim_end()).any(|argument| argument.ends_with(']'))
}

/// A run of things that nest in each other, such as the operators of `a + b + c`.
#[derive(Default)]
struct Chain {
    length: usize,
    longest: usize,
}

impl Chain {
    fn grow(&mut self) {
        self.length += 1;
        self.longest = self.longest.max(self.length);
    }
}

/// What stands between one pair of brackets.
#[derive(Default)]
struct Level {
    conditionals: Chain,
    operators: Chain,
    selectors: Chain,
    deepest_inner: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.conditionals.longest + self.operators.longest + self.selectors.longest + self.deepest_inner
    }
}

/// A bound on the depth of the parsed tree.
///
/// The parser limits only brackets, but it also recurses, clones and drops along chains such as `a + b + c`,
/// `a.b().c()` and `a ? b : c ? d : e`. Chains of `&&` and `||` are flat.
fn nesting(source: &[u8]) -> usize {
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let close = |level: Level, mut parent: Level| {
        parent.deepest_inner = parent.deepest_inner.max(level.depth() + BRACKET_DEPTH);
        parent
    };
    let mut rest = source;
    let mut word: &[u8] = &[];
    while let Some(&byte) = rest.first() {
        let word_length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        let mut length = word_length.max(1);
        match byte {
            b'\'' | b'"' => length = string_length(rest, word.len() <= 2 && word.iter().any(|c| b"rR".contains(c))),
            b'/' if rest.starts_with(b"//") => length = memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            b'(' | b'[' | b'{' => {
                level.selectors.grow();
                outer.push(std::mem::take(&mut level));
            }
            b')' | b']' | b'}' => {
                if let Some(parent) = outer.pop() {
                    level = close(level, parent);
                }
            }
            b'.' => level.selectors.grow(),
            b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>' | b'=' | b'!' => {
                level.operators.grow();
                level.selectors.length = 0;
            }
            b'&' | b'|' | b':' | b',' => {
                level.operators.length = 0;
                level.selectors.length = 0;
                match byte {
                    b':' => level.conditionals.grow(),
                    b',' => level.conditionals.length = 0,
                    _ => {}
                }
            }
            _ => {}
        }
        word = rest.get(..word_length).unwrap_or_default();
        // A number may run into the operator, as in `1in x`.
        if word == b"in" || (byte.is_ascii_digit() && word.ends_with(b"in")) {
            level.operators.grow();
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    outer.into_iter().rev().fold(level, close).depth()
}

/// The length of the string literal that `text` starts with.
fn string_length(text: &[u8], raw: bool) -> usize {
    let quotes = if text.starts_with(b"'''") || text.starts_with(b"\"\"\"") { 3 } else { 1 };
    let delimiter = text.get(..quotes).unwrap_or_default();
    let mut at = quotes;
    while let Some(rest @ [byte, ..]) = text.get(at..) {
        if rest.starts_with(delimiter) {
            return at + quotes;
        }
        at += if *byte == b'\\' && !raw { 2 } else { 1 };
    }
    text.len()
}
