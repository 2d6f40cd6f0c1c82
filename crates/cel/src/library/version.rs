//! The semver library of Kubernetes.

use std::borrow::Cow;
use std::cmp::Ordering;

use semver::Version;

use super::{Library, NO_OVERLOAD, succeeds};
use crate::evaluator::STEP;
use crate::value::Evaluated;
use crate::{Error, Evaluator, Val};

pub const FUNCTIONS: Library = &[
    (&["semver(string) -> semver", "semver(string, bool) -> semver"], semver),
    (&["isSemver(string) -> bool", "isSemver(string, bool) -> bool"], |ev, arguments| succeeds(semver(ev, arguments))),
    (&["(semver).isGreaterThan(semver) -> bool"], |ev, arguments| Ok(Val::Bool(order(ev, arguments)?.is_gt()))),
    (&["(semver).isLessThan(semver) -> bool"], |ev, arguments| Ok(Val::Bool(order(ev, arguments)?.is_lt()))),
    (&["(semver).compareTo(semver) -> int"], |ev, arguments| Ok(Val::Int(order(ev, arguments)? as i64))),
    (&["(semver).major() -> int"], |ev, arguments| part(ev, arguments, |version| version.major)),
    (&["(semver).minor() -> int"], |ev, arguments| part(ev, arguments, |version| version.minor)),
    (&["(semver).patch() -> int"], |ev, arguments| part(ev, arguments, |version| version.patch)),
];

fn semver<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let text = match *arguments {
        [Val::Str(text)] | [Val::Str(text), Val::Bool(false)] => text,
        [Val::Str(text), Val::Bool(true)] => {
            ev.tick(15 * STEP + 2 * text.len())?;
            ev.keep_str(&normalized(text))?
        }
        _ => return NO_OVERLOAD,
    };
    parse(ev, text).map(|_| Val::Semver(text))
}

/// Drops a `v` and leading zeros, and adds a missing minor or patch number.
fn normalized(text: &str) -> String {
    let given = text.strip_prefix('v').unwrap_or(text).splitn(3, '.');
    let parts = given.chain(["0", "0"]).take(3).map(|part| match part.trim_start_matches('0') {
        _ if part.len() < 2 => Cow::from(part),
        trimmed if trimmed.starts_with(|c: char| c.is_ascii_digit()) => trimmed.into(),
        trimmed => format!("0{trimmed}").into(),
    });
    parts.collect::<Vec<_>>().join(".")
}

fn parse<'a>(ev: &Evaluator<'a>, text: &str) -> Evaluated<'a, Version> {
    ev.tick(4 * STEP + 4 * text.len())?;
    Version::parse(text).map_err(|_| Error::Message(&"invalid semantic version"))
}

pub fn compare_versions<'a>(ev: &Evaluator<'a>, a: &str, b: &str) -> Evaluated<'a, Ordering> {
    Ok(parse(ev, a)?.cmp_precedence(&parse(ev, b)?))
}

fn order<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a, Ordering> {
    if let [Val::Semver(a), Val::Semver(b)] = arguments {
        compare_versions(ev, a, b)
    } else {
        Err(Error::NoSuchOverload)
    }
}

fn part<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>], pick: fn(Version) -> u64) -> Evaluated<'a> {
    let [Val::Semver(text)] = arguments else { return NO_OVERLOAD };
    Ok(Val::Int(pick(parse(ev, text)?).cast_signed()))
}
