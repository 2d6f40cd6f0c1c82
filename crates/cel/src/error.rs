//! Why an evaluation failed.

use std::fmt;

use crate::json::Text;
use crate::text::{clip, printable};

/// The most characters of a message, which may echo a value.
const MESSAGE_LIMIT: usize = 512;

/// A failed evaluation. It is two words and mostly needs no allocation, as `||` and `&&` absorb many.
#[derive(Clone, Copy, Debug)]
pub enum Error<'a> {
    NoSuchOverload,
    NoSuchField(&'a Text),
    NoSuchKey(&'a &'a str),
    Message(&'a &'a str),
    /// The caller has no answer to something that the expression asked, for this reason.
    Unknown(&'a &'a str),
    RuleCost,
    ReviewCost,
}

impl Error<'_> {
    pub(super) const OVERFLOW: Self = Error::Message(&"integer overflow");
    pub(super) const TOO_DEEP: Self = Error::Message(&"a value is nested too deeply");

    /// Whether the rule's limit or the review's budget was reached. Nothing absorbs such an error.
    pub fn is_cost_limit(&self) -> bool {
        matches!(self, Error::RuleCost | Error::ReviewCost)
    }

    pub fn is_no_such_overload(&self) -> bool {
        matches!(self, Error::NoSuchOverload)
    }
}

impl fmt::Display for Error<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, text) = match *self {
            Error::NoSuchOverload => ("no such overload", ""),
            Error::NoSuchField(name) => ("no such key: ", name.as_str()),
            Error::NoSuchKey(key) => ("no such key: ", *key),
            Error::Message(message) | Error::Unknown(message) => ("", *message),
            Error::RuleCost => ("operation cancelled: actual cost limit exceeded", ""),
            Error::ReviewCost => ("operation cancelled: cost budget for all rules exceeded", ""),
        };
        write!(f, "{start}{}", printable(&clip(text, MESSAGE_LIMIT)))
    }
}
