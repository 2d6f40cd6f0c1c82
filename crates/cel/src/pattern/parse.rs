//! Reads Go's pattern syntax.

use regex_syntax::hir::{ClassUnicode, Look};

use super::PatternError;
use super::classes::{self, class_of};
use super::tree::Node;

pub const TOO_LARGE: &str = "expression too large";
const TOO_DEEP: &str = "expression nests too deeply";
const BAD_COUNT: &str = "invalid repeat count";
const BAD_ESCAPE: &str = "invalid escape sequence";
const BAD_RANGE: &str = "invalid character class range";

/// Go's limit on a count, and on the product of nested counts.
const COUNT_LIMIT: u32 = 1000;

/// Parsing and building recurse, so groups and repeats may nest only this deep.
const DEPTH_LIMIT: usize = 100;

/// Bounds the time and memory of a parse, in characters, ranges and folded characters.
const WORK_LIMIT: usize = 200_000;

type Parsed<T> = Result<T, PatternError>;

pub fn parse(source: &str) -> Parsed<Node> {
    let mut parser = Parser { source, rest: source, flags: Flags::default(), open_groups: 0, work: 0 };
    parser.spend(source.len())?;
    let whole = parser.choice()?;
    if parser.rest.is_empty() { Ok(whole.node) } else { Err(PatternError::new("unexpected )", source)) }
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multi_line: bool,
    dot_matches_newline: bool,
    ungreedy: bool,
}

/// A node with the measures that have limits.
struct Piece {
    node: Node,
    /// The greatest product of nested counts inside.
    copies: u32,
    height: usize,
}

impl Piece {
    fn leaf(node: Node) -> Self {
        Self { node, copies: 1, height: 0 }
    }

    fn joined(pieces: Vec<Self>, join: fn(Vec<Node>) -> Node) -> Self {
        match <[Self; 1]>::try_from(pieces) {
            Ok([only]) => only,
            Err(pieces) => Self {
                copies: pieces.iter().map(|piece| piece.copies).max().unwrap_or(1),
                height: pieces.iter().map(|piece| piece.height).max().unwrap_or(0),
                node: join(pieces.into_iter().map(|piece| piece.node).collect()),
            },
        }
    }
}

struct Parser<'s> {
    source: &'s str,
    rest: &'s str,
    flags: Flags,
    open_groups: usize,
    work: usize,
}

impl<'s> Parser<'s> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let c = chars.next();
        self.rest = chars.as_str();
        c
    }

    /// The text up to `end`, which is consumed too.
    fn until(&mut self, end: &str) -> Option<&'s str> {
        let (text, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(text)
    }

    /// Blames what was read since `start` was the rest.
    fn blame(&self, problem: &'static str, start: &str) -> PatternError {
        PatternError::new(problem, start.strip_suffix(self.rest).unwrap_or(start))
    }

    fn spend(&mut self, work: usize) -> Parsed<()> {
        self.work += work;
        if self.work > WORK_LIMIT { Err(PatternError::new(TOO_LARGE, self.source)) } else { Ok(()) }
    }

    fn choice(&mut self) -> Parsed<Piece> {
        let mut branches = vec![self.sequence()?];
        while self.eat("|") {
            branches.push(self.sequence()?);
        }
        Ok(Piece::joined(branches, Node::Choice))
    }

    fn sequence(&mut self) -> Parsed<Piece> {
        let mut pieces = Vec::new();
        let mut previous_repeat = None;
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let start = self.rest;
            let Some((min, max)) = self.counts() else {
                previous_repeat = None;
                self.atom(&mut pieces)?;
                continue;
            };
            if min > max.unwrap_or(min) || max.unwrap_or(min) > COUNT_LIMIT {
                return Err(self.blame(BAD_COUNT, start));
            }
            let greedy = self.eat("?") == self.flags.ungreedy;
            if let Some(previous) = previous_repeat.replace(start) {
                return Err(self.blame("invalid nested repetition operator", previous));
            }
            let inner = pieces.pop().ok_or_else(|| self.blame("missing argument to repetition operator", start))?;
            let copies = if max == Some(0) { 1 } else { inner.copies * max.unwrap_or(min).max(1) };
            if copies > COUNT_LIMIT {
                return Err(self.blame(BAD_COUNT, start));
            }
            if inner.height == DEPTH_LIMIT {
                return Err(PatternError::new(TOO_DEEP, self.source));
            }
            let node = Node::Repeat { node: Box::new(inner.node), min, max, greedy };
            pieces.push(Piece { node, copies, height: inner.height + 1 });
        }
        Ok(Piece::joined(pieces, Node::Sequence))
    }

    /// Reads a repetition operator. Braces that hold anything but counts are plain text.
    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        for (operator, counts) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(operator) {
                return Some(counts);
            }
        }
        let (min, rest) = leading_count(self.rest.strip_prefix('{')?)?;
        let (max, rest) = match rest.strip_prefix(',') {
            None => (Some(min), rest),
            Some(rest) => leading_count(rest).map_or((None, rest), |(max, rest)| (Some(max), rest)),
        };
        self.rest = rest.strip_prefix('}')?;
        Some((min, max))
    }

    /// Reads one item, which is no piece at all for `(?i)` and many for `\Q…\E`.
    fn atom(&mut self, pieces: &mut Vec<Piece>) -> Parsed<()> {
        if self.rest.starts_with('(') {
            pieces.extend(self.group()?);
        } else if self.eat(r"\Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            for c in quoted.chars() {
                pieces.push(Piece::leaf(self.literal(c.into())?));
            }
        } else {
            pieces.push(Piece::leaf(self.leaf()?));
        }
        Ok(())
    }

    fn leaf(&mut self) -> Parsed<Node> {
        let (start, end) = if self.flags.multi_line { (Look::StartLF, Look::EndLF) } else { (Look::Start, Look::End) };
        let anchors = [
            ("^", start),
            ("$", end),
            (r"\A", Look::Start),
            (r"\z", Look::End),
            (r"\b", Look::WordAscii),
            (r"\B", Look::WordAsciiNegate),
        ];
        if let Some((_, look)) = anchors.into_iter().find(|(written, _)| self.eat(written)) {
            Ok(Node::Look(look))
        } else if self.eat(".") {
            let but_newline = || class_of([('\0', '\t'), ('\x0b', char::MAX)]);
            Ok(Node::Class(if self.flags.dot_matches_newline { classes::everything() } else { but_newline() }))
        } else if self.rest.starts_with('[') {
            self.bracketed_class().map(Node::Class)
        } else if let Some(class) = self.escaped_class()? {
            Ok(Node::Class(class))
        } else {
            let code = self.code_point(self.source)?;
            self.literal(code)
        }
    }

    fn literal(&mut self, code: u32) -> Parsed<Node> {
        match char::from_u32(code) {
            Some(c) if !self.flags.ignore_case => Ok(Node::Char(c)),
            _ => self.finish_class(class_of(char_range(code, code)), false).map(Node::Class),
        }
    }

    fn group(&mut self) -> Parsed<Option<Piece>> {
        let (start, outer_flags) = (self.rest, self.flags);
        if self.eat("(?P<") || self.eat("(?<") {
            let is_name = |name: &str| !name.is_empty() && name.bytes().all(|b| b == b'_' || b.is_ascii_alphanumeric());
            if !self.until(">").is_some_and(is_name) {
                return Err(self.blame("invalid named capture", start));
            }
        } else if self.eat("(?") {
            match self.set_flags() {
                Some(')') => return Ok(None),
                Some(_) => {}
                None => return Err(self.blame("invalid or unsupported Perl syntax", start)),
            }
        } else {
            self.next();
        }
        if self.open_groups == DEPTH_LIMIT {
            return Err(PatternError::new(TOO_DEEP, self.source));
        }
        self.open_groups += 1;
        let inside = self.choice()?;
        self.open_groups -= 1;
        self.flags = outer_flags;
        if self.eat(")") { Ok(Some(inside)) } else { Err(PatternError::new("missing closing )", self.source)) }
    }

    /// Reads flags such as `i-s`, and gives the `:` or `)` that ends them.
    fn set_flags(&mut self) -> Option<char> {
        let (mut on, mut previous) = (true, '?');
        loop {
            let c = self.next()?;
            match c {
                'i' => self.flags.ignore_case = on,
                'm' => self.flags.multi_line = on,
                's' => self.flags.dot_matches_newline = on,
                'U' => self.flags.ungreedy = on,
                '-' if on => on = false,
                ':' | ')' if previous != '-' => return Some(c),
                _ => return None,
            }
            previous = c;
        }
    }

    fn bracketed_class(&mut self) -> Parsed<ClassUnicode> {
        let whole = self.rest;
        let negated = self.eat("[^") || !self.eat("[");
        let (mut named, mut ranges) = (Vec::new(), Vec::new());
        // The first item comes before any test for the end, so a leading `]` is plain.
        loop {
            let start = self.rest;
            if let Some(class) = self.posix_class()? {
                named.extend_from_slice(class.ranges());
            } else if let Some(class) = self.escaped_class()? {
                named.extend_from_slice(class.ranges());
            } else {
                let first = self.code_point(whole)?;
                let is_range = !self.rest.starts_with("-]") && self.eat("-");
                let last = if is_range { self.code_point(whole)? } else { first };
                if last < first {
                    return Err(self.blame(BAD_RANGE, start));
                }
                ranges.extend(char_range(first, last));
            }
            if self.eat("]") {
                break;
            }
        }
        let mut class = class_of(ranges);
        class.union(&ClassUnicode::new(named));
        self.finish_class(class, negated)
    }

    fn posix_class(&mut self) -> Parsed<Option<ClassUnicode>> {
        let start = self.rest;
        let Some(inside) = start.strip_prefix("[:") else { return Ok(None) };
        let Some((name, rest)) = inside.split_once(":]") else {
            self.spend(inside.len() / 16)?;
            return Ok(None);
        };
        self.rest = rest;
        let (name, negated) = without_caret(name);
        let class = classes::posix(name).ok_or_else(|| self.blame(BAD_RANGE, start))?;
        self.finish_class(class, negated).map(Some)
    }

    /// Reads `\d`, `\pL`, `\P{^Greek}` and the like.
    fn escaped_class(&mut self) -> Parsed<Option<ClassUnicode>> {
        let start = self.rest;
        let [b'\\', letter @ (b'd' | b's' | b'w' | b'p' | b'D' | b'S' | b'W' | b'P'), ..] = *start.as_bytes() else {
            return Ok(None);
        };
        self.rest = &start[2..];
        let mut negated = letter.is_ascii_uppercase();
        let class = classes::perl(letter.to_ascii_lowercase().into()).or_else(|| {
            let written = if self.eat("{") { self.until("}")?.to_owned() } else { self.next()?.to_string() };
            let (name, has_caret) = without_caret(&written);
            negated ^= has_caret;
            classes::unicode(name)
        });
        let class = class.ok_or_else(|| self.blame(BAD_RANGE, start))?;
        self.finish_class(class, negated).map(Some)
    }

    fn finish_class(&mut self, mut class: ClassUnicode, negated: bool) -> Parsed<ClassUnicode> {
        let folded = if self.flags.ignore_case { classes::fold_case(&mut class) } else { 0 };
        self.spend(class.ranges().len() + folded)?;
        if negated {
            class.negate();
        }
        Ok(class)
    }

    /// Reads one character, plain or escaped. The pattern can end here only inside `class`.
    fn code_point(&mut self, class: &str) -> Parsed<u32> {
        let start = self.rest;
        match self.next() {
            None => Err(PatternError::new("missing closing ]", class)),
            Some('\\') if self.rest.is_empty() => Err(PatternError::new("trailing backslash at end of expression", "")),
            Some('\\') => self.escape().ok_or_else(|| self.blame(BAD_ESCAPE, start)),
            Some(c) => Ok(c.into()),
        }
    }

    fn escape(&mut self) -> Option<u32> {
        let octal_digits = self.rest.bytes().take(3).take_while(|b| (b'0'..=b'7').contains(b)).count();
        // One digit other than 0 would be a backreference.
        if octal_digits > 1 || self.rest.starts_with('0') {
            let (digits, rest) = self.rest.split_at(octal_digits);
            self.rest = rest;
            return u32::from_str_radix(digits, 8).ok();
        }
        match self.next()? {
            'x' if self.eat("{") => {
                let digits = self.until("}").filter(|digits| !digits.starts_with('+'))?;
                u32::from_str_radix(digits, 16).ok().filter(|&code| code <= char::MAX.into())
            }
            'x' => Some(self.next()?.to_digit(16)? * 16 + self.next()?.to_digit(16)?),
            'a' => Some(0x07),
            't' => Some(0x09),
            'n' => Some(0x0a),
            'v' => Some(0x0b),
            'f' => Some(0x0c),
            'r' => Some(0x0d),
            c => (c.is_ascii() && !c.is_ascii_alphanumeric()).then_some(c.into()),
        }
    }
}

/// A number with no leading zero, and what follows it.
fn leading_count(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let is_count = digits == "0" || digits.starts_with(|c| c != '0');
    is_count.then(|| (digits.parse().unwrap_or(u32::MAX), rest))
}

fn without_caret(name: &str) -> (&str, bool) {
    name.strip_prefix('^').map_or((name, false), |name| (name, true))
}

/// The characters among these code points. A pattern may name surrogates, but no text holds one.
fn char_range(first: u32, last: u32) -> Option<(char, char)> {
    let (first, last) = (char::from_u32(first).unwrap_or('\u{e000}'), char::from_u32(last).unwrap_or('\u{d7ff}'));
    (first <= last).then_some((first, last))
}
