//! Conversions between types.

use std::fmt::Display;

use super::{Library, NO_OVERLOAD, Time, url};
use crate::evaluator::STEP;
use crate::syntax;
use crate::value::{Evaluated, Kind};
use crate::{Error, Evaluator, Val};

pub const FUNCTIONS: Library = &[
    (&["dyn(dyn) -> dyn"], |_, arguments| arguments.first().copied().ok_or(Error::NoSuchOverload)),
    (&["type(dyn) -> type"], |_, arguments| arguments.first().map_or(NO_OVERLOAD, |value| Ok(Val::Type(value.kind())))),
    (&["int(int|uint|double|string|timestamp|duration) -> int"], int),
    (&["uint(int|uint|double|string) -> uint"], uint),
    (&["double(int|uint|double|string) -> double"], double),
    (&["bool(bool|string) -> bool"], |_, arguments| match *arguments {
        [Val::Bool(true) | Val::Str("1" | "t" | "T" | "true" | "True" | "TRUE")] => Ok(Val::Bool(true)),
        [Val::Bool(false) | Val::Str("0" | "f" | "F" | "false" | "False" | "FALSE")] => Ok(Val::Bool(false)),
        [Val::Str(_)] => Err(Error::Message(&"type conversion error from 'string' to 'bool'")),
        _ => NO_OVERLOAD,
    }),
    (&["bytes(bytes|string) -> bytes"], |_, arguments| match *arguments {
        [Val::Str(text)] => Ok(Val::Bytes(text.as_bytes())),
        [bytes @ Val::Bytes(_)] => Ok(bytes),
        _ => NO_OVERLOAD,
    }),
    (&["string(string|int|uint|double|bool|bytes|timestamp|duration|ip|cidr) -> string"], string),
    (&["duration(duration|string) -> duration"], |ev, arguments| match *arguments {
        [duration @ Val::Duration(_)] => Ok(duration),
        [Val::Str(text)] => {
            ev.tick_each(text.len() + 4, STEP)?;
            let problem = &"type conversion error from 'string' to 'google.protobuf.Duration'";
            syntax::duration::parse_go(text).map(Val::Duration).ok_or(Error::Message(problem))
        }
        _ => NO_OVERLOAD,
    }),
    (&["timestamp(timestamp|string|int) -> timestamp"], |ev, arguments| match *arguments {
        [time @ Val::Timestamp(_)] => Ok(time),
        [Val::Int(seconds)] => Time::EPOCH.shifted(i128::from(seconds) * 1_000_000_000),
        [Val::Str(text)] => {
            ev.tick(5 * STEP + 2 * text.len())?;
            let problem = &"type conversion error from 'string' to 'google.protobuf.Timestamp'";
            Time::from_rfc3339(text).ok_or(Error::Message(problem))?.shifted(0)
        }
        _ => NO_OVERLOAD,
    }),
];

fn int<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let number = match *arguments {
        [Val::Int(number) | Val::Duration(number)] => Ok(number),
        [Val::Uint(number)] => i64::try_from(number).map_err(|_| Error::OVERFLOW),
        [Val::Double(number)] if number.abs() < i64::MAX as f64 => Ok(number as i64),
        [Val::Double(_)] => Err(Error::OVERFLOW),
        [Val::Timestamp(time)] => Ok(time.seconds()),
        [Val::Str(text)] => {
            ev.tick(text.len())?;
            text.parse().map_err(|_| Error::Message(&"type conversion error from 'string' to 'int'"))
        }
        _ => Err(Error::NoSuchOverload),
    };
    number.map(Val::Int)
}

fn uint<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let number = match *arguments {
        [Val::Uint(number)] => Ok(number),
        [Val::Int(number @ 0..)] => Ok(number.unsigned_abs()),
        [Val::Double(number)] if (0.0..u64::MAX as f64).contains(&number) => Ok(number as u64),
        [Val::Int(_) | Val::Double(_)] => Err(Error::Message(&"unsigned integer overflow")),
        [Val::Str(text)] => {
            ev.tick(text.len())?;
            let number = text.parse().ok().filter(|_| !text.starts_with('+'));
            number.ok_or(Error::Message(&"type conversion error from 'string' to 'uint'"))
        }
        _ => Err(Error::NoSuchOverload),
    };
    number.map(Val::Uint)
}

fn double<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    match *arguments {
        [Val::Str(text)] => {
            ev.tick(2 * STEP + 2 * text.len())?;
            // Digits too large for a double are an error, not infinity.
            let in_range = |number: &f64| number.is_finite() || !text.contains(|c: char| c.is_ascii_digit());
            let number = text.parse().ok().filter(in_range);
            number.map(Val::Double).ok_or(Error::Message(&"type conversion error from 'string' to 'double'"))
        }
        [number] => number.as_f64().map(Val::Double).ok_or(Error::NoSuchOverload),
        _ => NO_OVERLOAD,
    }
}

fn string<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    match *arguments {
        [value] if value.kind().is_ordered() || matches!(value.kind(), Kind::Ip | Kind::Cidr) => {
            text_of(ev, value).map(Val::Str)
        }
        _ => NO_OVERLOAD,
    }
}

/// The canonical text of any value that holds no others.
pub fn text_of<'a>(ev: &Evaluator<'a>, value: Val<'a>) -> Evaluated<'a, &'a str> {
    let written = |text: &dyn Display| ev.tick(50 * STEP).and_then(|()| ev.keep_str(&text.to_string()));
    match value {
        Val::Str(text) | Val::Semver(text) => Ok(text),
        Val::Null => Ok("null"),
        Val::Bool(flag) => Ok(if flag { "true" } else { "false" }),
        Val::Int(number) => ev.tick(STEP).and_then(|()| ev.keep_str(itoa::Buffer::new().format(number))),
        Val::Uint(number) => ev.tick(STEP).and_then(|()| ev.keep_str(itoa::Buffer::new().format(number))),
        Val::Double(number) => written(&shortest(number)),
        Val::Bytes(bytes) => {
            ev.tick(bytes.len())?;
            str::from_utf8(bytes).map_err(|_| Error::Message(&"invalid UTF-8 in bytes, cannot convert to string"))
        }
        Val::Timestamp(time) => written(&time.to_rfc3339()),
        Val::Duration(nanos) => {
            let seconds = (nanos / 1_000_000_000) as f64 + (nanos % 1_000_000_000) as f64 / 1e9;
            written(&format_args!("{seconds}s"))
        }
        Val::Type(kind) => Ok(kind.name()),
        Val::Ip(address) => written(address),
        Val::Cidr(range) => written(range),
        Val::Url(text) => written(&url::parse(ev, text)?),
        Val::Quantity(quantity) => written(&quantity.canonical(ev)?),
        Val::Format(format) => Ok(format.name),
        Val::List(_) | Val::JsonList(..) | Val::KeyedList(_) | Val::Map(_) | Val::JsonMap(..) | Val::Optional(_) => {
            Err(Error::NoSuchOverload)
        }
    }
}

/// A double as Go's `%g` writes it.
pub fn shortest(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.into();
    }
    match scientific(number, None) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => number.to_string(),
    }
}

/// The digits and the power of ten of a finite number.
pub fn scientific(number: f64, precision: Option<usize>) -> Option<(String, i32)> {
    let text = precision.map_or_else(|| format!("{number:e}"), |precision| format!("{number:.precision$e}"));
    let (digits, power) = text.split_once('e')?;
    Some((digits.into(), power.parse().ok()?))
}
