//! `format: email`: one RFC 5322 address as Go's net/mail takes it, perhaps with a name, comments or a group around it.
//!
//! Each function takes the text at which its part should start, and gives what follows that part.

use std::net::IpAddr;

use super::bytes::is_base64;
use super::{is_hex, split_while};

pub fn is_email(text: &str) -> bool {
    mailbox(text).or_else(|| group_of_one(text)).and_then(comments) == Some("")
}

fn group_of_one(text: &str) -> Option<&str> {
    let inside = spaces(phrase(text)?).strip_prefix(':')?;
    comments(mailbox(inside)?)?.strip_prefix(';')
}

fn mailbox(text: &str) -> Option<&str> {
    let text = spaces(text);
    if let Some(rest) = address(text).map(spaces) {
        // The first comment after a bare address is its display name.
        let Some(inside) = rest.strip_prefix('(') else { return Some(rest) };
        let after = comment(inside)?;
        let name = inside[..inside.len() - after.len() - 1].replace('\\', "");
        return (!name.split([' ', '\t']).any(has_unknown_charset)).then_some(after);
    }
    let bracketed = if text.starts_with('<') { text } else { spaces(phrase(text)?) };
    address(bracketed.strip_prefix('<')?)?.strip_prefix('>')
}

fn address(text: &str) -> Option<&str> {
    let text = spaces(text);
    let after_local_part = if text.starts_with("\"\"") { None } else { quoted(text).or_else(|| dotted_atom(text)) };
    let domain = spaces(after_local_part?.strip_prefix('@')?);
    match domain.strip_prefix('[') {
        Some(literal) => literal.split_once(']').filter(|(ip, _)| ip.parse::<IpAddr>().is_ok()).map(|(_, rest)| rest),
        None => dotted_atom(domain),
    }
}

/// A display name: one or more words, which end at the first that cannot be read.
fn phrase(text: &str) -> Option<&str> {
    let (mut rest, mut has_word) = (spaces(text), false);
    loop {
        let (word, after_word) = split_while(rest, is_atom_char);
        if has_unknown_charset(word) {
            return has_word.then_some(after_word);
        }
        let Some(after) = (if word.is_empty() { quoted(rest) } else { Some(after_word) }) else {
            return has_word.then_some(rest);
        };
        (rest, has_word) = (comments(after)?, true);
    }
}

fn dotted_atom(text: &str) -> Option<&str> {
    let (atom, rest) = split_while(text, is_atom_char);
    atom.split('.').all(|part| !part.is_empty()).then_some(rest)
}

fn quoted(text: &str) -> Option<&str> {
    let mut chars = text.strip_prefix('"')?.chars();
    loop {
        let c = match chars.next()? {
            '"' => return Some(chars.as_str()),
            '\\' => chars.next()?,
            c => c,
        };
        if c.is_ascii_control() && c != '\t' {
            return None;
        }
    }
}

/// Any number of comments, with the spaces around them.
fn comments(text: &str) -> Option<&str> {
    let mut rest = spaces(text);
    while let Some(inside) = rest.strip_prefix('(') {
        rest = spaces(comment(inside)?);
    }
    Some(rest)
}

/// The rest of an opened comment, which may hold others.
fn comment(inside: &str) -> Option<&str> {
    let (mut chars, mut depth) = (inside.chars(), 1_usize);
    while depth > 0 {
        match chars.next()? {
            '\\' => drop(chars.next()),
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    Some(chars.as_str())
}

fn spaces(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

fn is_atom_char(c: char) -> bool {
    !c.is_ascii() || (c.is_ascii_graphic() && !"()<>[]:;@\\,\"".contains(c))
}

/// Whether this is a well-formed RFC 2047 word, `=?charset?q?text?=`, in a charset that Go cannot decode.
fn has_unknown_charset(word: &str) -> bool {
    let Some(inside) = word.strip_prefix("=?").and_then(|word| word.strip_suffix("?=")) else { return false };
    let [charset, encoding, payload] = inside.split('?').collect::<Vec<_>>()[..] else { return false };
    let is_well_formed = match encoding {
        "b" | "B" => payload.is_empty() || is_base64(&payload.replace(['\r', '\n'], "")),
        "q" | "Q" => {
            payload.is_ascii() && payload.split('=').skip(1).all(|code| code.get(..2).is_some_and(|hex| is_hex(hex, 2)))
        }
        _ => false,
    };
    is_well_formed && !["", "utf-8", "iso-8859-1", "us-ascii"].iter().any(|known| charset.eq_ignore_ascii_case(known))
}
