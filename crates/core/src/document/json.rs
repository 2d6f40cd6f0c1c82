//! The events of a JSON text that is known to be well-formed.

use std::ops::Range;

use super::SyntaxFault;
use super::build::{Event, Events, Token};
use super::scalar::WrittenScalar;

pub struct JsonEvents<'t> {
    /// Ends with the document.
    text: &'t str,
    at: usize,
}

impl<'t> JsonEvents<'t> {
    pub fn new(text: &'t str, range: Range<usize>) -> JsonEvents<'t> {
        JsonEvents { text: &text[..range.end], at: range.start }
    }
}

impl Events for JsonEvents<'_> {
    fn next(&mut self) -> Result<Event, SyntaxFault> {
        let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        let start = self.text.len() - rest.len();
        let (token, length) = match rest.as_bytes().first() {
            Some(b'{') => (Token::MapStart, 1),
            Some(b'[') => (Token::ListStart, 1),
            Some(b'}' | b']') => (Token::End, 1),
            _ => {
                let (scalar, length) = scalar(rest).map_err(|message| SyntaxFault::new(start, message))?;
                (Token::Scalar(scalar), length)
            }
        };
        self.at = start + length;
        Ok(Event { token, span: start..self.at })
    }
}

/// The scalar that `rest` begins with, and its length.
fn scalar(rest: &str) -> Result<(WrittenScalar, usize), &'static str> {
    if let Some(string) = rest.strip_prefix('"') {
        if let Some(end) = memchr::memchr2(b'"', b'\\', string.as_bytes()).filter(|&end| string[end..].starts_with('"'))
        {
            return Ok((WrittenScalar::Text(string[..end].into()), end + 2));
        }
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter();
        let text = strings.next().and_then(Result::ok).ok_or("the string holds half of a surrogate pair")?;
        return Ok((WrittenScalar::Text(text), strings.byte_offset()));
    }
    let word = rest.split([' ', '\t', '\r', '\n', ',', '}', ']', '{', '[', '"']).next().unwrap_or_default();
    let scalar = match word {
        "null" => WrittenScalar::Null,
        "true" => WrittenScalar::Bool(true),
        "false" => WrittenScalar::Bool(false),
        _ => word
            .parse()
            .map(WrittenScalar::Int)
            .or_else(|_| word.parse().map(WrittenScalar::Float))
            .map_err(|_| "invalid number")?,
    };
    Ok((scalar, word.len()))
}
