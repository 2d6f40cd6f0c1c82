//! `string.format`, with the American number format that version 2 of cel-go's string library has.

use std::fmt::Write;

use super::convert::{scientific, shortest};
use super::strings::escape_letter;
use super::{Library, NO_OVERLOAD, text_of};
use crate::equality::VALUE_DEPTH_LIMIT;
use crate::evaluator::STEP;
use crate::value::{Evaluated, Kind};
use crate::{Error, Evaluator, Val};

const DEFAULT_PRECISION: usize = 6;
/// More digits than any double has.
const PRECISION_LIMIT: usize = 1100;

pub const FUNCTIONS: Library = &[(&["(string).format(list) -> string"], format)];

fn format<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let [Val::Str(mut template), values] = *arguments else { return NO_OVERLOAD };
    let mut values = values.as_list()?.iter(ev);
    let mut used = 0;
    let mut out = Printer { ev, text: String::new() };
    while let Some((plain, clause)) = template.split_once('%') {
        out.push(plain)?;
        if let Some(rest) = clause.strip_prefix('%') {
            out.push("%")?;
            template = rest;
            continue;
        }
        let value = values.next().ok_or_else(|| ev.fail(format_args!("index {used} out of range")))??;
        used += 1;
        let (precision, verb, rest) = parse_clause(clause).map_err(Error::Message)?;
        ev.tick(clause.len() - rest.len())?;
        out.clause(verb, precision, value)?;
        template = rest;
    }
    out.push(template)?;
    ev.string(&out.text)
}

/// The precision and the verb after a `%`, and the rest.
fn parse_clause(clause: &str) -> Result<(Option<usize>, char, &str), &'static &'static str> {
    let (precision, rest) = match clause.strip_prefix('.') {
        Some(digits) => {
            let (digits, rest) = digits.split_at(digits.bytes().take(20).take_while(u8::is_ascii_digit).count());
            let precision = digits.parse().ok().filter(|precision| *precision <= PRECISION_LIMIT);
            (Some(precision.ok_or(&"could not parse formatting clause: invalid precision")?), rest)
        }
        None => (None, clause),
    };
    let mut rest = rest.chars();
    Ok((precision, rest.next().ok_or(&"unexpected end of string")?, rest.as_str()))
}

/// Text that is paid for as it grows, since values that share structure print in exponential time.
struct Printer<'e, 'a> {
    ev: &'e Evaluator<'a>,
    text: String,
}

impl<'a> Printer<'_, 'a> {
    fn push(&mut self, text: &str) -> Evaluated<'a, ()> {
        self.ev.tick(2 * STEP + text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    fn clause(&mut self, verb: char, precision: Option<usize>, value: Val<'a>) -> Evaluated<'a, ()> {
        self.ev.tick(5 * STEP)?;
        let text = match (verb, value) {
            ('s', _) if matches!(value.kind(), Kind::List | Kind::Map) => return self.literal(value, 0),
            ('s', _) if is_printable(value) => return self.push(text_of(self.ev, value)?),
            ('d', Val::Int(_) | Val::Uint(_)) => return self.push(text_of(self.ev, value)?),
            ('f' | 'e', Val::Double(number)) => self.double(verb, precision, number)?,
            ('f' | 'e', Val::Str(name @ ("NaN" | "Infinity" | "-Infinity"))) => {
                self.double(verb, precision, name.parse().unwrap_or(f64::NAN))?
            }
            ('b', Val::Bool(flag)) => u8::from(flag).to_string(),
            ('b' | 'o' | 'x' | 'X', Val::Int(number)) => in_radix(verb, number < 0, number.unsigned_abs()),
            ('b' | 'o' | 'x' | 'X', Val::Uint(number)) => in_radix(verb, false, number),
            ('x' | 'X', Val::Str(text)) => self.hex(verb, text.as_bytes())?,
            ('x' | 'X', Val::Bytes(bytes)) => self.hex(verb, bytes)?,
            ('s' | 'd' | 'f' | 'e' | 'b' | 'o' | 'x' | 'X', _) => {
                let kind = value.kind().name();
                return Err(self.ev.fail(format_args!("error during formatting: %{verb} cannot be used on {kind}")));
            }
            _ => return Err(self.ev.fail(format_args!("unrecognized formatting clause \"{verb}\""))),
        };
        self.push(&text)
    }

    fn hex(&self, verb: char, bytes: &[u8]) -> Evaluated<'a, String> {
        self.ev.tick_each(bytes.len(), STEP)?;
        let digits = if verb == 'X' { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
        Ok(bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|at| char::from(digits[usize::from(at)])).collect())
    }

    fn double(&self, verb: char, precision: Option<usize>, number: f64) -> Evaluated<'a, String> {
        let precision = precision.unwrap_or(DEFAULT_PRECISION);
        self.pay_for_digits(number, precision)?;
        let sign = if number < 0.0 { "-" } else { "" };
        Ok(match scientific(number.abs(), Some(DEFAULT_PRECISION)) {
            None if number.is_nan() => "NaN".into(),
            None => format!("{sign}∞"),
            // cel-go passes the precision of `%e` on as a width.
            Some((digits, power)) if verb == 'e' => {
                let raised = |c: char| c.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize));
                let power = format!("{}{:02}", if power < 0 { "-" } else { "" }, power.abs());
                let power: String = power.chars().map(|c| raised(c).unwrap_or('⁻')).collect();
                format!("{:>precision$}", format!("{sign}{digits}×10{power}"))
            }
            Some(_) => format!("{sign}{}", grouped(&format!("{:.precision$}", number.abs()))),
        })
    }

    /// Exact digits take big-number arithmetic, which grows with the exponent.
    fn pay_for_digits(&self, number: f64, precision: usize) -> Evaluated<'a, ()> {
        let magnitude = if number.is_normal() { number.abs().log10().abs() as usize } else { 330 };
        self.ev.tick_each(precision + magnitude + 10, 4 * STEP + magnitude / 4)
    }

    /// A value as it stands inside a list or a map.
    fn literal(&mut self, value: Val<'a>, depth: usize) -> Evaluated<'a, ()> {
        if depth > VALUE_DEPTH_LIMIT {
            return Err(Error::TOO_DEEP);
        }
        match value.kind() {
            Kind::List => self.list(value, depth + 1),
            Kind::Map => self.map(value, depth + 1),
            _ => self.push(&self.scalar(value)?),
        }
    }

    fn scalar(&self, value: Val<'a>) -> Evaluated<'a, String> {
        if !is_printable(value) {
            return Err(self.ev.fail(format_args!("no formatting function for {}", value.kind().name())));
        }
        let text = text_of(self.ev, value)?;
        self.ev.tick_each(text.len() + 5, STEP)?;
        Ok(match value {
            Val::Str(_) => quoted(text),
            Val::Bytes(_) => format!("b{}", quoted(text)),
            Val::Timestamp(_) => format!("timestamp(\"{text}\")"),
            Val::Duration(_) => format!("duration(\"{text}\")"),
            Val::Double(number) if number.is_finite() => {
                self.pay_for_digits(number, DEFAULT_PRECISION).map(|()| format!("{number:.DEFAULT_PRECISION$}"))?
            }
            Val::Double(number) => quoted(&shortest(number)),
            _ => text.into(),
        })
    }

    fn list(&mut self, list: Val<'a>, depth: usize) -> Evaluated<'a, ()> {
        self.push("[")?;
        for (at, item) in list.as_list()?.iter(self.ev).enumerate() {
            self.push(if at == 0 { "" } else { ", " })?;
            self.literal(item?, depth)?;
        }
        self.push("]")
    }

    fn map(&mut self, map: Val<'a>, depth: usize) -> Evaluated<'a, ()> {
        let mut entries = map.as_map()?.entries(self.ev)?;
        for (key, _) in &mut entries {
            *key = self.ev.string(&self.scalar(*key)?)?;
        }
        self.ev.sort_entries(&mut entries)?;
        self.push("{")?;
        for (at, (key, value)) in entries.into_iter().enumerate() {
            self.push(if at == 0 { "" } else { ", " })?;
            self.push(text_of(self.ev, key)?)?;
            self.push(":")?;
            self.literal(value, depth)?;
        }
        self.push("}")
    }
}

fn is_printable(value: Val) -> bool {
    value.kind().is_ordered() || matches!(value, Val::Null | Val::Type(_))
}

fn in_radix(verb: char, negative: bool, magnitude: u64) -> String {
    let sign = if negative { "-" } else { "" };
    match verb {
        'b' => format!("{sign}{magnitude:b}"),
        'o' => format!("{sign}{magnitude:o}"),
        'x' => format!("{sign}{magnitude:x}"),
        _ => format!("{sign}{magnitude:X}"),
    }
}

/// `1234.5` as `1,234.5`.
fn grouped(number: &str) -> String {
    let whole = number.find('.').unwrap_or(number.len());
    let mut text = String::new();
    for (at, c) in number.chars().enumerate() {
        if (1..whole).contains(&at) && (whole - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(c);
    }
    text
}

/// Rust escapes the same characters as Go does, if a letter comes first for a combining mark to join.
fn is_graphic(c: char) -> bool {
    crate::json::Text::from_iter(['a', c]).escape_debug().count() == 2
}

/// As Go's `%q`.
fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        let _ = match escape_letter(c) {
            Some(letter) => write!(out, "\\{letter}"),
            None if c.is_ascii_control() => write!(out, "\\x{:02x}", u32::from(c)),
            None if c.is_ascii() || is_graphic(c) => out.write_char(c),
            None if c <= '\u{ffff}' => write!(out, "\\u{:04x}", u32::from(c)),
            None => write!(out, "\\U{:08x}", u32::from(c)),
        };
    }
    out + "\""
}
