//! The standard string functions and version 2 of cel-go's string library. Positions count characters.

use super::{Library, NO_OVERLOAD, position, sole_string};
use crate::evaluator::STEP;
use crate::value::Evaluated;
use crate::{Error, Evaluator, Val};

pub const FUNCTIONS: Library = &[
    (&["(string).startsWith(string) -> bool"], |ev, arguments| match *arguments {
        [Val::Str(text), Val::Str(start)] => ev.skim(start.len()).map(|()| Val::Bool(text.starts_with(start))),
        _ => NO_OVERLOAD,
    }),
    (&["(string).endsWith(string) -> bool"], |ev, arguments| match *arguments {
        [Val::Str(text), Val::Str(end)] => ev.skim(end.len()).map(|()| Val::Bool(text.ends_with(end))),
        _ => NO_OVERLOAD,
    }),
    (&["(string).contains(string) -> bool"], |ev, arguments| match *arguments {
        [Val::Str(text), Val::Str(part)] => pay_for_search(ev, text, part).map(|()| Val::Bool(text.contains(part))),
        _ => NO_OVERLOAD,
    }),
    (&["(string).charAt(int) -> string"], |ev, arguments| match *arguments {
        [Val::Str(text), Val::Int(at)] => {
            let (_, rest) = split_at(ev, text, at)?;
            Ok(Val::Str(rest.get(..rest.ceil_char_boundary(1)).unwrap_or_default()))
        }
        _ => NO_OVERLOAD,
    }),
    (&["(string).indexOf(string) -> int", "(string).indexOf(string, int) -> int"], index_of),
    (&["(string).lastIndexOf(string) -> int", "(string).lastIndexOf(string, int) -> int"], last_index_of),
    (&["(string).lowerAscii() -> string"], |ev, arguments| recase(ev, arguments, str::make_ascii_lowercase)),
    (&["(string).upperAscii() -> string"], |ev, arguments| recase(ev, arguments, str::make_ascii_uppercase)),
    (&["(string).replace(string, string) -> string", "(string).replace(string, string, int) -> string"], replace),
    (&["(string).split(string) -> list<string>", "(string).split(string, int) -> list<string>"], split),
    (&["(string).substring(int) -> string", "(string).substring(int, int) -> string"], substring),
    (&["(string).trim() -> string"], |ev, arguments| {
        let text = sole_string(arguments)?;
        ev.tick(text.len()).map(|()| Val::Str(text.trim()))
    }),
    (&["(list).join() -> string", "(list).join(string) -> string"], join),
    (&["strings.quote(string) -> string"], quote),
];

/// A negative limit is none.
pub fn limit<'a>(argument: Option<&Val<'a>>) -> Evaluated<'a, usize> {
    match argument {
        None => Ok(usize::MAX),
        Some(Val::Int(limit)) => Ok(usize::try_from(*limit).unwrap_or(usize::MAX)),
        Some(_) => Err(Error::NoSuchOverload),
    }
}

fn pay_for_search<'a>(ev: &Evaluator<'a>, text: &str, part: &str) -> Evaluated<'a, ()> {
    ev.tick(STEP + text.len() + 4 * part.len())
}

/// The byte at which the character with this position starts. The end counts as one.
fn offset<'a>(ev: &Evaluator<'a>, text: &str, at: i64) -> Evaluated<'a, Option<usize>> {
    let Ok(at) = usize::try_from(at) else { return Err(out_of_range(ev, at)) };
    ev.tick(at.min(text.len()))?;
    Ok(text.char_indices().map(|(start, _)| start).chain([text.len()]).nth(at))
}

fn split_at<'a>(ev: &Evaluator<'a>, text: &'a str, at: i64) -> Evaluated<'a, (&'a str, &'a str)> {
    offset(ev, text, at)?.and_then(|start| text.split_at_checked(start)).ok_or_else(|| out_of_range(ev, at))
}

fn out_of_range<'a>(ev: &Evaluator<'a>, at: i64) -> Error<'a> {
    ev.fail(format_args!("index out of range: {at}"))
}

fn character_position<'a>(text: &str, byte: Option<usize>) -> Val<'a> {
    position(byte.and_then(|byte| text.get(..byte)).map(|before| before.chars().count()))
}

fn index_of<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let (text, part, from) = match *arguments {
        [Val::Str(text), Val::Str(part)] => (text, part, 0),
        [Val::Str(text), Val::Str(part), Val::Int(from)] => (text, part, from),
        _ => return NO_OVERLOAD,
    };
    if part.is_empty() {
        return Ok(Val::Int(from));
    }
    pay_for_search(ev, text, part)?;
    let found = offset(ev, text, from)?.and_then(|start| Some(start + text.get(start..)?.find(part)?));
    Ok(character_position(text, found))
}

fn last_index_of<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let (text, part, end) = match *arguments {
        [Val::Str(text), Val::Str(part)] => (text, part, Some(text.len())),
        [Val::Str(_), Val::Str(""), from @ Val::Int(_)] => return Ok(from),
        [Val::Str(text), Val::Str(part), Val::Int(from)] => {
            let last_start = offset(ev, text, from)?.filter(|start| *start < text.len());
            (text, part, last_start.map(|start| text.floor_char_boundary(start + part.len())))
        }
        _ => return NO_OVERLOAD,
    };
    pay_for_search(ev, text, part)?;
    Ok(character_position(text, end.and_then(|end| text.get(..end)?.rfind(part))))
}

fn recase<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>], change: fn(&mut str)) -> Evaluated<'a> {
    let text = sole_string(arguments)?;
    let copy = ev.reserve(text.len())?.alloc_str(text);
    change(copy);
    Ok(Val::Str(copy))
}

fn replace<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let [Val::Str(text), Val::Str(old), Val::Str(new), ref rest @ ..] = *arguments else { return NO_OVERLOAD };
    let pieces = pieces(ev, text, old, limit(rest.first())?.saturating_add(1))?;
    if pieces.len() == 1 { Ok(Val::Str(text)) } else { joined(ev, &pieces, new) }
}

/// What stands between separators. An empty separator is found before each character and at the end.
fn pieces<'a>(ev: &Evaluator<'a>, text: &'a str, separator: &str, most: usize) -> Evaluated<'a, Vec<&'a str>> {
    pay_for_search(ev, text, separator)?;
    text.splitn(most, separator).map(|piece| ev.tick(3 * STEP).map(|()| piece)).collect()
}

fn split<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let [Val::Str(text), Val::Str(separator), ref rest @ ..] = *arguments else { return NO_OVERLOAD };
    let most = limit(rest.first())?;
    let mut pieces = pieces(ev, text, separator, most.saturating_add(separator.is_empty().into()))?;
    if separator.is_empty() {
        pieces.retain(|piece| !piece.is_empty());
    }
    ev.build_list(pieces.len().min(most), pieces.into_iter().map(|piece| Ok(Val::Str(piece)))).map(Val::List)
}

fn substring<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    match *arguments {
        [Val::Str(text), Val::Int(start)] => Ok(Val::Str(split_at(ev, text, start)?.1)),
        [Val::Str(_), Val::Int(start), Val::Int(end)] if start > end => {
            Err(ev.fail(format_args!("invalid substring range. start: {start}, end: {end}")))
        }
        [Val::Str(text), Val::Int(start), Val::Int(end)] => {
            let (before, _) = split_at(ev, text, start)?;
            Ok(Val::Str(split_at(ev, text, end)?.0.get(before.len()..).unwrap_or_default()))
        }
        _ => NO_OVERLOAD,
    }
}

fn join<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let (list, separator) = match *arguments {
        [list] => (list.as_list()?, ""),
        [list, Val::Str(separator)] => (list.as_list()?, separator),
        _ => return NO_OVERLOAD,
    };
    ev.tick_each(list.len() + 2, STEP)?;
    let pieces: Evaluated<Vec<_>> = list.iter(ev).map(|item| sole_string(&[item?])).collect();
    joined(ev, &pieces?, separator)
}

fn joined<'a>(ev: &Evaluator<'a>, pieces: &[&str], separator: &str) -> Evaluated<'a> {
    let separators = separator.len().saturating_mul(pieces.len().saturating_sub(1));
    ev.build_string(pieces.iter().fold(separators, |sum, piece| sum.saturating_add(piece.len())), |text| {
        for (at, piece) in pieces.iter().enumerate() {
            text.push_str(if at == 0 { "" } else { separator });
            text.push_str(piece);
        }
    })
}

/// The letter that follows a backslash for this character, in CEL and in Go.
pub fn escape_letter(c: char) -> Option<char> {
    Some(match c {
        '\x07' => 'a',
        '\x08' => 'b',
        '\x0c' => 'f',
        '\n' => 'n',
        '\r' => 'r',
        '\t' => 't',
        '\x0b' => 'v',
        '\\' | '"' => c,
        _ => return None,
    })
}

fn quote<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let text = sole_string(arguments)?;
    ev.tick_each(text.len() + STEP, 4)?;
    let mut quoted = String::from('"');
    for c in text.chars() {
        match escape_letter(c) {
            Some(letter) => quoted.extend(['\\', letter]),
            None => quoted.push(c),
        }
    }
    quoted.push('"');
    ev.string(&quoted)
}
