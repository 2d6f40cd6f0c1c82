//! Where the syntax of kubectl's YAML 1.1 is not that of the parser's YAML 1.2.

use std::ops::Range;

use granit_parser::{ErrorKind, ScalarKind, ScanError};

/// Text of the same length and meaning, to put in place of what only kubectl accepts.
#[derive(Debug)]
pub struct Repair {
    pub at: usize,
    pub with: String,
}

impl Repair {
    pub fn range(&self) -> Range<usize> {
        self.at..self.at + self.with.len()
    }
}

/// The repair for an error in `text`, if kubectl would have none.
pub fn repair(text: &str, error: &ScanError, is_in_brackets: bool) -> Option<Repair> {
    let at = error.marker().byte_offset()?;
    let (before, rest) = text.split_at_checked(at)?;
    match error.kind() {
        // "a"#comment
        ErrorKind::CommentNotSeparated if rest.starts_with('#') => {
            Some(Repair { at, with: " ".repeat(rest.find(['\r', '\n'])?) })
        }
        ErrorKind::TabInBlockIndentation if is_in_brackets => {
            let start = before.trim_end_matches([' ', '\t']).len();
            Some(Repair { at: start, with: " ".repeat(at - start) }).filter(|_| before[start..].contains('\t'))
        }
        ErrorKind::UnknownQuotedScalarEscape => unescape_apostrophes(rest).map(|with| Repair { at, with }),
        _ => None,
    }
}

/// The double-quoted string that `rest` begins with, with `'` for `\'`, and a space after it for each.
fn unescape_apostrophes(rest: &str) -> Option<String> {
    let (mut string, mut dropped) = (String::from('"'), 0);
    let mut chars = rest.strip_prefix('"')?.chars();
    loop {
        match chars.next()? {
            '"' => return (dropped > 0).then(|| format!("{string}\"{}", " ".repeat(dropped))),
            '\\' => match chars.next()? {
                '\'' => {
                    string.push('\'');
                    dropped += 1;
                }
                escaped => string.extend(['\\', escaped]),
            },
            c => string.push(c),
        }
    }
}

/// Why kubectl refuses a scalar that the parser has accepted. `written` is its text in the file.
pub fn refusal(written: &str, style: ScalarKind, is_in_brackets: bool) -> Option<&'static str> {
    match style {
        ScalarKind::Plain if is_in_brackets && (written.starts_with(':') || written.contains('?')) => {
            Some("inside brackets, kubectl needs quotes around this")
        }
        ScalarKind::DoubleQuoted if written.contains('\\') => {
            let is_surrogate = |escape: &str| {
                let code = escape.strip_prefix('u').and_then(|rest| u32::from_str_radix(rest.get(..4)?, 16).ok());
                code.is_some_and(|code| char::from_u32(code).is_none())
            };
            let mut escapes = written.split("\\\\").flat_map(|part| part.split('\\').skip(1));
            (escapes.any(|escape| escape.starts_with('/') || is_surrogate(escape)))
                .then_some("kubectl knows \\/ and surrogate pairs only in a JSON file: write the character itself")
        }
        _ => None,
    }
}

/// What an editor or a paste may have done to a document that has an error at `at`, and that the error does not show.
pub fn likely_cause(text: &str, at: usize) -> Option<&'static str> {
    let line_end = text.get(at..)?.find('\n').map_or(text.len(), |end| at + end);
    let nearby = || text[..line_end].rsplit('\n').take(2);
    if text.contains('\0') {
        Some("it holds NUL bytes, as UTF-16 does: save it as UTF-8")
    } else if text.contains("\r---") {
        Some("its lines end in a lone CR: save it with LF or CRLF")
    } else if nearby().any(|line| line.contains('\u{a0}')) {
        Some("a no-break space (U+00A0) stands here or on the line above")
    } else if text.lines().any(|line| line.trim_start().starts_with("// ")) {
        Some("kubectl knows no // comments")
    } else {
        nearby().any(|line| line.contains("{{")).then_some("if this is a template, render it first")
    }
}
