//! Puts users' text into messages: quoted, cut short, and free of control codes.

use std::borrow::Cow;
use std::fmt::Write;

use crate::json::Value;

/// An echoed value is cut after this many characters: enough for any name that Kubernetes allows.
const ECHO_LIMIT: usize = 256;

/// At most `limit` characters, the last of which is `…` if any were cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().map(|(start, _)| start).skip(limit.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(cut), Some(_)) => format!("{}…", &text[..cut]).into(),
        _ => text.into(),
    }
}

/// Whether a character can move the cursor, break a line, reorder what a terminal shows, or hide in it.
fn is_unprintable(c: char) -> bool {
    let breaks_line = matches!(c, '\u{2028}' | '\u{2029}');
    let sets_direction =
        matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let has_no_width = matches!(c, '\u{180e}' | '\u{200b}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
        || matches!(c, '\u{fff9}'..='\u{fffb}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e007f}');
    c.is_control() || breaks_line || sets_direction || has_no_width || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// Whether a character in a value would pass for a space, or for nothing. Prose needs these: Persian and emoji are
/// written with the two joiners.
fn is_invisible(c: char) -> bool {
    c != ' ' && c.is_whitespace() || matches!(c, '\u{ad}' | '\u{200c}' | '\u{200d}')
}

/// The text on one line, with what is unprintable written as Go escapes it.
pub fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, is_unprintable)
}

/// Whether the character at `at` is the bracket of `##[`, `##vso[` or their like, which CI runners obey anywhere in a
/// line of a job's output.
pub fn opens_ci_command(text: &str, at: usize) -> bool {
    text[at..].starts_with('[') && text[..at].trim_end_matches(|c: char| c.is_ascii_alphabetic()).ends_with("##")
}

/// Whether GitHub Actions would obey this line as a command.
pub fn is_ci_command(line: &str) -> bool {
    line.trim_start().starts_with("::")
}

/// Like [`printable`] for text that is a whole line of output, or begins one.
pub fn printable_line(text: &str) -> Cow<'_, str> {
    let line = printable(text);
    if is_ci_command(&line) { line.replacen(':', "\\x3a", 1).into() } else { line }
}

fn escaped(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    let needs_escape = |at, c| needs_escape(c) || c == '[' && opens_ci_command(text, at);
    if !text.char_indices().any(|(at, c)| needs_escape(at, c)) {
        return text.into();
    }
    let mut line = String::with_capacity(text.len() + 8);
    for (at, c) in text.char_indices() {
        let _ = match c {
            '\n' => line.write_str("\\n"),
            '\r' => line.write_str("\\r"),
            '\t' => line.write_str("\\t"),
            '\x0b' => line.write_str("\\v"),
            '\x0c' => line.write_str("\\f"),
            c if !needs_escape(at, c) => line.write_char(c),
            '\0'..='\x7f' => write!(line, "\\x{:02x}", c as u32),
            '\u{80}'..='\u{ffff}' => write!(line, "\\u{:04x}", c as u32),
            c => write!(line, "\\U{:08x}", c as u32),
        };
    }
    line.into()
}

/// The text in double quotes, as Go's `%q` writes it, and cut if long.
pub fn quote(text: &str) -> String {
    let text = clip(text, ECHO_LIMIT).replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", escaped(&text, |c| is_unprintable(c) || is_invisible(c)))
}

/// A float as Go's `%v` writes it.
pub fn go_float(number: f64) -> String {
    if number == 0.0 || (1e-4..1e21).contains(&number.abs()) {
        return number.to_string();
    }
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => scientific,
    }
}

/// A value as the API server echoes it, and cut if long.
pub fn show(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text),
        Value::Float(number) => go_float(*number),
        _ => {
            // The writer refuses what does not fit, so a huge value costs no more than a small one.
            let mut start = [0; 4 * (ECHO_LIMIT + 1)];
            let mut writer = std::io::Cursor::new(&mut start[..]);
            let _ = serde_json::to_writer(&mut writer, value);
            let end = writer.position() as usize;
            printable(&clip(&String::from_utf8_lossy(&start[..end]), ECHO_LIMIT)).into_owned()
        }
    }
}

/// `1 item` or `2 items`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("ééé", 3), "ééé");
        assert_eq!(clip("éééé", 3), "éé…");
    }

    #[test]
    fn quoted_text_holds_no_control_codes() {
        assert_eq!(quote("a\"\\\n\x1b[0m\u{9b}\u{202e}é"), r#""a\"\\\n\x1b[0m\u009b\u202eé""#);
    }

    #[test]
    fn no_mark_of_direction_and_no_hidden_character_passes() {
        let marks = "\u{61c}\u{200e}\u{200f}\u{202a}\u{2067}\u{206e}\u{200b}\u{e0041}";
        assert_eq!(printable(marks), r"\u061c\u200e\u200f\u202a\u2067\u206e\u200b\U000e0041");
        assert_eq!(printable("می\u{200c}روم"), "می\u{200c}روم");
    }

    #[test]
    fn a_ci_runner_finds_no_command() {
        assert_eq!(printable("a ##[error] ##vso[task] # a[0]"), r"a ##\x5berror] ##vso\x5btask] # a[0]");
        assert_eq!(printable_line("  ::error::a"), r"  \x3a:error::a");
        assert_eq!(printable_line("at ::1"), "at ::1");
    }

    #[test]
    fn a_pasted_space_that_is_none_shows() {
        assert_eq!(quote("a b\u{a0}c\u{200b}"), r#""a b\u00a0c\u200b""#);
    }

    #[test]
    fn floats_are_written_as_go_writes_them() {
        for (number, text) in [(0.5, "0.5"), (2.0, "2"), (1e21, "1e+21"), (0.00001, "1e-05"), (-1.5e300, "-1.5e+300")] {
            assert_eq!(go_float(number), text);
        }
    }

    #[test]
    fn a_huge_value_is_cut() {
        let shown = show(&Value::List(vec![Value::Int(1); 100_000]));
        assert_eq!(shown.chars().count(), ECHO_LIMIT);
        assert!(shown.starts_with("[1,1,") && shown.ends_with('…'));
    }
}
