//! Writes YAML and JSON that kubectl reads back to the same values.

use std::borrow::Cow;
use std::fmt::Write;
use std::io;

use super::Positions;
use super::scalar::WrittenScalar;
use crate::json::{Text, Value};
use crate::path::Trail;
use crate::text;

/// YAML lets a key stand before its colon for 1,024 characters.
const SIMPLE_KEY_LIMIT: usize = 1000;

/// Compact JSON that can send no control code to a terminal.
pub fn write_json(out: &mut impl io::Write, value: &impl serde::Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, PrintableJson))?)
}

/// JSON itself asks for escapes only below U+0020.
struct PrintableJson;

impl serde_json::ser::Formatter for PrintableJson {
    fn write_string_fragment<W: io::Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if is_printable(fragment) {
            return out.write_all(fragment.as_bytes());
        }
        fragment.char_indices().try_for_each(|(at, c)| {
            if is_printable(c.encode_utf8(&mut [0; 4])) && !text::opens_ci_command(fragment, at) {
                return write!(out, "{c}");
            }
            c.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))
        })
    }
}

/// One document in kubectl's layout, with its keys in order and without a `---`.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    write_node(&mut out, value, 0, &Trail::ROOT, None);
    out
}

/// Like [`to_yaml`], but a placeholder such as `"${PORT}"` keeps the quotes that it has in `source`, or stays without
/// any. They decide whether what a later tool puts there is a string.
pub fn to_yaml_as_written(value: &Value, source: &Positions) -> String {
    let mut out = String::new();
    write_node(&mut out, value, 0, &Trail::ROOT, Some(source));
    out
}

/// Goes on from the end of `out`, and ends the line. Further lines begin at `indent`.
fn write_node(out: &mut String, value: &Value, indent: usize, at: &Trail, source: Option<&Positions>) {
    match value {
        Value::List(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                write_node(out, item, indent + 2, &at.index(index), source);
            }
        }
        Value::Map(map) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                write_entry(out, key, value, indent, at, source);
            }
        }
        Value::String(text) if indent > 0 && fits_block(text) => write_block(out, text, indent),
        _ => {
            match value {
                Value::String(text) => match source.filter(|_| may_be_placeholder(text)) {
                    Some(source) => write_placeholder(out, text, source.written(&at.path())),
                    None => write_string(out, text),
                },
                Value::Float(number) => write_float(out, *number),
                _ => out.push_str(&value.to_string()),
            }
            out.push('\n');
        }
    }
}

fn write_entry(out: &mut String, key: &Text, value: &Value, indent: usize, at: &Trail, source: Option<&Positions>) {
    let start = out.len();
    write_string(out, key);
    if out.len() - start > SIMPLE_KEY_LIMIT {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(out, indent);
    }
    out.push(':');
    let inner = if matches!(value, Value::List(_)) { indent } else { indent + 2 };
    if value.items().is_empty() && value.entries().next().is_none() {
        out.push(' ');
    } else {
        out.push('\n');
        pad(out, inner);
    }
    write_node(out, value, inner, &at.field(key), source);
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

/// Other YAML 1.1 readers take an exponent only with a sign and after a point.
fn write_float(out: &mut String, number: f64) {
    let written = text::go_float(number);
    out.push_str(&if written.contains('.') { written } else { written.replace('e', ".0e") });
}

/// As envsubst, Flux, `sed` scripts and the like mark a value to fill in.
fn may_be_placeholder(text: &str) -> bool {
    text.contains(['$', '%', '@', '<', '{'])
        || text.contains("__")
        || text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

fn write_placeholder(out: &mut String, text: &str, written: Option<&str>) {
    match written {
        Some(written) if written == text => write_string(out, text),
        Some(written) if written.starts_with('\'') && is_printable(text) => {
            let _ = write!(out, "'{}'", text.replace('\'', "''"));
        }
        None if !text.contains('$') => write_string(out, text),
        _ => write_quoted(out, text),
    }
}

fn write_string(out: &mut String, text: &str) {
    if is_safe_plain(text) { out.push_str(text) } else { write_quoted(out, text) }
}

fn write_quoted(out: &mut String, text: &str) {
    // Go's escapes are YAML's too.
    let _ = write!(out, "\"{}\"", text::printable(&text.replace('\\', "\\\\").replace('"', "\\\"")));
}

fn is_printable(text: &str) -> bool {
    matches!(text::printable(text), Cow::Borrowed(_))
}

fn is_safe_plain(text: &str) -> bool {
    // To other YAML readers these may be dates, times or numbers, so they get quotes as well.
    let looks_numeric = text.starts_with(|c: char| c.is_ascii_digit())
        && (text.chars().all(|c| c.is_ascii_hexdigit() || "-+:._ xoTtZ".contains(c)) && text.matches('.').count() < 2);
    text.starts_with(|c: char| c.is_alphanumeric() || matches!(c, '/' | '_' | '$' | '(' | '^'))
        && !looks_numeric
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && is_printable(text)
        && matches!(WrittenScalar::plain(text), WrittenScalar::Text(_))
}

/// Whether `|` can hold the text with no indicator but `-`, and with no blank at a line's end for an editor to trim.
fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && !text.lines().any(text::is_ci_command)
        && text.split('\n').all(|line| !line.ends_with([' ', '\t']) && line.split('\t').all(is_printable))
}

fn write_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.lines() {
        pad(out, if line.is_empty() { 0 } else { indent });
        out.push_str(line);
        out.push('\n');
    }
}
