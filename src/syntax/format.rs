//! The string formats that the API server checks.

use std::fmt;

use super::url::Url;
use super::{bytes, checksum, duration, email, is_digits, is_hex, network, time};

/// A schema's `format`.
#[derive(Clone, Copy)]
pub struct Format(&'static (&'static str, Check));

type Check = fn(&str) -> bool;

/// By name, less any hyphens. Kubernetes 1.34 knows `k8s-short-name` and `k8s-long-name`, but does not check them yet.
static FORMATS: [(&str, Check); 24] = [
    ("bsonobjectid", |text| is_hex(text, 24)),
    ("byte", bytes::is_base64),
    ("cidr", network::is_cidr),
    ("creditcard", checksum::is_credit_card),
    ("date", time::is_date),
    ("datetime", time::is_date_time),
    ("duration", |text| duration::parse_format(text).is_some()),
    ("email", email::is_email),
    ("hexcolor", is_hex_color),
    ("hostname", network::is_hostname),
    ("ipv4", network::is_ipv4),
    ("ipv6", network::is_ipv6),
    ("isbn", |text| checksum::is_isbn10(text) || checksum::is_isbn13(text)),
    ("isbn10", checksum::is_isbn10),
    ("isbn13", checksum::is_isbn13),
    ("mac", network::is_mac),
    ("password", |_| true),
    ("rgbcolor", is_rgb_color),
    ("ssn", is_social_security_number),
    ("uri", |text| Url::parse_request_uri(text).is_ok()),
    ("uuid", |text| uuid_marks(text).is_some()),
    ("uuid3", |text| matches!(uuid_marks(text), Some((3, _)))),
    ("uuid4", |text| matches!(uuid_marks(text), Some((4, 8..=11)))),
    ("uuid5", |text| matches!(uuid_marks(text), Some((5, 8..=11)))),
];

impl Format {
    /// The format of this name, unless the API server ignores it.
    pub fn named(name: &str) -> Option<Self> {
        FORMATS.iter().find(|(known, _)| known.bytes().eq(name.bytes().filter(|&b| b != b'-'))).map(Self)
    }

    #[cfg(fuzzing)]
    pub fn all() -> impl Iterator<Item = Self> {
        FORMATS.iter().map(Self)
    }

    /// Whether the text has this format.
    pub fn accepts(self, text: &str) -> bool {
        let (_, check) = self.0;
        check(text)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, _) = self.0;
        f.write_str(name)
    }
}

fn is_hex_color(text: &str) -> bool {
    let digits = text.strip_prefix('#').unwrap_or(text);
    is_hex(digits, 3) || is_hex(digits, 6)
}

fn is_rgb_color(text: &str) -> bool {
    let is_level = |level: &str| level == "0" || (!level.starts_with(['0', '+']) && level.parse::<u8>().is_ok());
    let levels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    levels.is_some_and(|levels| levels.split(',').count() == 3 && levels.split(',').map(str::trim_ascii).all(is_level))
}

fn is_social_security_number(text: &str) -> bool {
    text.split(['-', ' ']).map(|group| is_digits(group).then_some(group.len())).eq([Some(3), Some(2), Some(4)])
}

/// The version and variant digits of a UUID, in which each hyphen is optional.
fn uuid_marks(text: &str) -> Option<(u32, u32)> {
    let mut rest = text;
    let mut group = |width: usize, may_follow_hyphen: bool| {
        let start = rest.strip_prefix('-').filter(|_| may_follow_hyphen).unwrap_or(rest);
        let (digits, after) = start.split_at_checked(width).filter(|(digits, _)| is_hex(digits, width))?;
        rest = after;
        digits.chars().next()?.to_digit(16)
    };
    let [_, _, version, variant, _] =
        [group(8, false)?, group(4, true)?, group(4, true)?, group(4, true)?, group(12, true)?];
    rest.is_empty().then_some((version, variant))
}

#[cfg(test)]
mod tests;
