//! Arithmetic, order and `size`.

use std::cmp::Ordering;

use super::{Library, NO_OVERLOAD, count};
use crate::value::Evaluated;
use crate::{Error, Evaluator, Val};

const UNSIGNED_OVERFLOW: Error = Error::Message(&"unsigned integer overflow");

macro_rules! comparison {
    ($name:literal, $holds:path) => {
        (
            &[
                concat!($name, "(int|uint|double, int|uint|double) -> bool"),
                concat!($name, "(bool, bool) -> bool"),
                concat!($name, "(string, string) -> bool"),
                concat!($name, "(bytes, bytes) -> bool"),
                concat!($name, "(timestamp, timestamp) -> bool"),
                concat!($name, "(duration, duration) -> bool"),
            ],
            |ev, arguments| match *arguments {
                [a, b] => compare(ev, a, b).map($holds).map(Val::Bool),
                _ => NO_OVERLOAD,
            },
        )
    };
}

pub const FUNCTIONS: Library = &[
    comparison!("_<_", Ordering::is_lt),
    comparison!("_<=_", Ordering::is_le),
    comparison!("_>_", Ordering::is_gt),
    comparison!("_>=_", Ordering::is_ge),
    (
        &[
            "_+_(int, int) -> int",
            "_+_(uint, uint) -> uint",
            "_+_(double, double) -> double",
            "_+_(string, string) -> string",
            "_+_(bytes, bytes) -> bytes",
            "_+_(list, list) -> list",
            "_+_(duration, duration) -> duration",
            "_+_(timestamp, duration) -> timestamp",
            "_+_(duration, timestamp) -> timestamp",
        ],
        add,
    ),
    (
        &[
            "_-_(int, int) -> int",
            "_-_(uint, uint) -> uint",
            "_-_(double, double) -> double",
            "_-_(duration, duration) -> duration",
            "_-_(timestamp, duration) -> timestamp",
            "_-_(timestamp, timestamp) -> duration",
        ],
        subtract,
    ),
    (&["_*_(int, int) -> int", "_*_(uint, uint) -> uint", "_*_(double, double) -> double"], multiply),
    (&["_/_(int, int) -> int", "_/_(uint, uint) -> uint", "_/_(double, double) -> double"], divide),
    (&["_%_(int, int) -> int", "_%_(uint, uint) -> uint"], remainder),
    (&["-_(int|double) -> same"], negate),
    (&["size(string|bytes|list|map) -> int", "(string|bytes|list|map).size() -> int"], size),
];

#[inline]
pub fn compare<'a>(ev: &Evaluator<'a>, a: Val<'a>, b: Val<'a>) -> Evaluated<'a, Ordering> {
    ev.skim(a.byte_length().min(b.byte_length()))?;
    a.order(b).ok_or_else(|| match a.as_f64().and(b.as_f64()) {
        Some(_) => Error::Message(&"NaN values cannot be ordered"),
        None => Error::NoSuchOverload,
    })
}

pub fn add<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    match *arguments {
        [Val::Int(a), Val::Int(b)] => a.checked_add(b).map(Val::Int).ok_or(Error::OVERFLOW),
        [Val::Uint(a), Val::Uint(b)] => a.checked_add(b).map(Val::Uint).ok_or(UNSIGNED_OVERFLOW),
        [Val::Double(a), Val::Double(b)] => Ok(Val::Double(a + b)),
        [Val::Str(a), Val::Str(b)] => ev.build_string(a.len() + b.len(), |sum| {
            sum.push_str(a);
            sum.push_str(b);
        }),
        [Val::Bytes(a), Val::Bytes(b)] => {
            let arena = ev.reserve(a.len() + b.len())?;
            Ok(Val::Bytes(arena.alloc_slice_copy(&[a, b].concat())))
        }
        [Val::Duration(a), Val::Duration(b)] => a.checked_add(b).map(Val::Duration).ok_or(Error::OVERFLOW),
        [Val::Timestamp(time), Val::Duration(nanos)] | [Val::Duration(nanos), Val::Timestamp(time)] => {
            time.shifted(nanos.into())
        }
        [a, b] => ev.concatenate(a, b),
        _ => NO_OVERLOAD,
    }
}

fn subtract<'a>(_: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    match *arguments {
        [Val::Int(a), Val::Int(b)] => a.checked_sub(b).map(Val::Int).ok_or(Error::OVERFLOW),
        [Val::Uint(a), Val::Uint(b)] => a.checked_sub(b).map(Val::Uint).ok_or(UNSIGNED_OVERFLOW),
        [Val::Double(a), Val::Double(b)] => Ok(Val::Double(a - b)),
        [Val::Duration(a), Val::Duration(b)] => a.checked_sub(b).map(Val::Duration).ok_or(Error::OVERFLOW),
        [Val::Timestamp(time), Val::Duration(nanos)] => time.shifted(-i128::from(nanos)),
        [Val::Timestamp(a), Val::Timestamp(b)] => {
            i64::try_from(a.nanos() - b.nanos()).map(Val::Duration).map_err(|_| Error::OVERFLOW)
        }
        _ => NO_OVERLOAD,
    }
}

fn multiply<'a>(_: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    match *arguments {
        [Val::Int(a), Val::Int(b)] => a.checked_mul(b).map(Val::Int).ok_or(Error::OVERFLOW),
        [Val::Uint(a), Val::Uint(b)] => a.checked_mul(b).map(Val::Uint).ok_or(UNSIGNED_OVERFLOW),
        [Val::Double(a), Val::Double(b)] => Ok(Val::Double(a * b)),
        _ => NO_OVERLOAD,
    }
}

fn divide<'a>(_: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    match *arguments {
        [Val::Int(_), Val::Int(0)] | [Val::Uint(_), Val::Uint(0)] => Err(Error::Message(&"division by zero")),
        [Val::Int(a), Val::Int(b)] => a.checked_div(b).map(Val::Int).ok_or(Error::OVERFLOW),
        [Val::Uint(a), Val::Uint(b)] => Ok(Val::Uint(a / b)),
        [Val::Double(a), Val::Double(b)] => Ok(Val::Double(a / b)),
        _ => NO_OVERLOAD,
    }
}

fn remainder<'a>(_: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    match *arguments {
        [Val::Int(_), Val::Int(0)] | [Val::Uint(_), Val::Uint(0)] => Err(Error::Message(&"modulus by zero")),
        [Val::Int(a), Val::Int(b)] => a.checked_rem(b).map(Val::Int).ok_or(Error::OVERFLOW),
        [Val::Uint(a), Val::Uint(b)] => Ok(Val::Uint(a % b)),
        _ => NO_OVERLOAD,
    }
}

fn negate<'a>(_: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    match *arguments {
        [Val::Int(number)] => number.checked_neg().map(Val::Int).ok_or(Error::OVERFLOW),
        [Val::Double(number)] => Ok(Val::Double(-number)),
        _ => NO_OVERLOAD,
    }
}

fn size<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    Ok(count(match *arguments {
        [Val::Str(text)] => ev.skim(text.len()).map(|()| text.chars().count())?,
        [Val::Bytes(bytes)] => bytes.len(),
        [map @ (Val::Map(_) | Val::JsonMap(..))] => map.as_map()?.len(),
        [list] => list.as_list()?.len(),
        _ => return NO_OVERLOAD,
    }))
}
