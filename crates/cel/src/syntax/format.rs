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
mod tests {
    use super::Format;

    /// Each format, with texts that it accepts and texts that it refuses.
    const SAMPLES: &[(&str, &[&str], &[&str])] = &[
        ("bsonobjectid", &["0123456789abcdefABCDEF01"], &["0123456789abcdefABCDEF0", "0123456789abcdefABCDEF0g"]),
        ("byte", &["aGk=", "+/==", "abcd"], &["", "aGk", "-_8=", "a===", "aG=k", "aGk=\n"]),
        ("cidr", &["10.1.2.3/0", "010.0.0.0/008", "::/128"], &["10.0.0.0", "10.0.0.0/33", "::/129", "::/+1", "::%a/1"]),
        ("creditcard", &["card 4000-0000-0000-0002", "340000000000009"], &["4000000000000003", "0000000000000000"]),
        ("date", &["2024-02-29", "0000-01-01"], &["2023-02-29", "2024-2-9", "+024-01-01", "2024-01-01T00:00:00Z"]),
        (
            "date-time",
            &["2024-01-01t00:00:00z", "2024-01-01T00:00:00é5+99:99", "2024-01-01T00:00:00ZTrailer"],
            &["", "2024-01-01T00:00:00", "2024-01-01 00:00:00Z", "2024-01-01T00:00:60Z", "2024-01-01T0:00:00Z"],
        ),
        ("duration", &["0", "1h30m", "2 weeks"], &["", "5", "soon", "1y"]),
        (
            "email",
            &["a@b", "é@[::1]", "\"a b\"@c (d (e))", "A. \"B\" (c) <a@b>", "team: a@b;", "=?UTF-8?q?a?= <a@b>"],
            &["a", "a..b@c", "a@b.", "\"\"@b", "a@[b]", "a@b, c@d", "team:;", "<a@b", "a@b (", "=?koi8-r?q?a?= <a@b>"],
        ),
        ("hexcolor", &["#fFf", "012345"], &["#ffff", "##fff"]),
        (
            "hostname",
            &["localhost", "a-b", "a-", "my-host.example.com", "€.рф"],
            &["my-host", "a.b", "a.com.", "1.2.3.4"],
        ),
        ("ipv4", &["0.0.0.0", "001.2.3.0255", "::ffff:01.2.3.4"], &["1.2.3", "1.2.3.256", "1.2.3.+4", "::1"]),
        ("ipv6", &["::", "::ffff:1.2.3.4", "1:2:3:4:5:6:7::"], &["1.2.3.4", "fe80::1%eth0", "00001::", "1::2::3"]),
        ("isbn", &["0-00-000006-X", "978 0 00 000000 2"], &["0-00-000006-x"]),
        ("isbn10", &["000000006X"], &["0000000061", "000000006X0", "9780000000002"]),
        ("isbn13", &["9780000000002"], &["9780000000003", "000000006X"]),
        (
            "mac",
            &["00:1a:2B:3c:4d:5e", "0011.2233.4455.6677"],
            &["00:11-22:33:44:55", "00:11:22:33:44", "001122334455"],
        ),
        ("password", &["", "\n"], &[]),
        ("rgbcolor", &["rgb( 0,99 , 255)"], &["rgb(0,0,256)", "rgb(01,0,0)", "rgb(0,0)", "RGB(0,0,0)"]),
        ("ssn", &["000-00 0000"], &["000000000", "000-000-000"]),
        ("uri", &["a:b", "/path#x", "*", "https://é.example"], &["", "example.com", "http://a b"]),
        ("uuid", &["0000000A00000000-0000-000000000000"], &["-00000000000000000000000000000000", "00000000"]),
        ("uuid3", &["00000000-0000-3000-0000-000000000000"], &["00000000-0000-4000-8000-000000000000"]),
        ("uuid4", &["00000000-0000-4000-B000-000000000000"], &["00000000-0000-4000-c000-000000000000"]),
        ("uuid5", &["00000000-0000-5000-8000-000000000000"], &["00000000-0000-5000-7000-000000000000"]),
    ];

    #[test]
    fn each_format_accepts_what_the_api_server_accepts() {
        assert_eq!(SAMPLES.len(), super::FORMATS.len());
        for (name, accepted, refused) in SAMPLES {
            let format = Format::named(name).unwrap();
            for text in *accepted {
                assert!(format.accepts(text), "{name} should accept {text:?}");
            }
            for text in *refused {
                assert!(!format.accepts(text), "{name} should refuse {text:?}");
            }
        }
    }

    #[test]
    fn hyphens_in_a_name_do_not_count_but_letter_case_does() {
        assert!(Format::named("credit-card").is_some());
        assert!(Format::named("IPv4").is_none());
    }

    #[test]
    fn formats_that_the_api_server_does_not_check_are_unknown() {
        for name in ["int32", "k8s-short-name", "k8s-long-name"] {
            assert!(Format::named(name).is_none(), "{name}");
        }
    }
}
