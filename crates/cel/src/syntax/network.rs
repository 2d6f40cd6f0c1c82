//! Network addresses as schema formats. CEL's `isIP` and `isCIDR` are stricter.

use std::net::Ipv6Addr;
use std::sync::LazyLock;

use super::{is_digits, is_hex};
use crate::pattern::Pattern;

/// Leading zeros pass, and so does an IPv6 address that ends in a dotted quad.
pub fn is_ipv4(text: &str) -> bool {
    text.contains('.') && lenient_address_bits(text).is_some()
}

pub fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

/// Either family, with leading zeros or without.
pub fn is_ip(text: &str) -> bool {
    lenient_address_bits(text).is_some()
}

pub fn is_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, prefix)| {
        lenient_address_bits(address).is_some_and(|bits| decimal_byte(prefix).is_some_and(|prefix| prefix <= bits))
    })
}

/// 6, 8 or 20 bytes, as `00:00:…`, `00-00-…` or `0000.0000.…`.
pub fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let groups = text.split(separator);
        groups.clone().all(|group| is_hex(group, width)) && [12, 16, 40].contains(&(groups.count() * width))
    })
}

/// Labels of letters, digits and symbols in any script. The last of several is two or more letters, and a lone label
/// may have a hyphen only in second place.
pub fn is_hostname(text: &str) -> bool {
    static SHAPE: LazyLock<Option<Pattern>> = LazyLock::new(|| {
        Pattern::new(r"^(?:[\d\pL\pS]-?[\d\pL\pS]*|(?:[\d\pL\pS]+(?:-+[\d\pL\pS]+)*\.)+\pL{2,})$").ok()
    });
    text.len() <= 255
        && text.split('.').all(|label| label.len() <= 63)
        && SHAPE.as_ref().is_some_and(|shape| shape.is_match(text))
}

/// 32 or 128 for an address whose numbers may have any number of leading zeros.
fn lenient_address_bits(text: &str) -> Option<u8> {
    if is_lenient_quad(text) {
        return Some(32);
    }
    let mut groups = Vec::new();
    for group in text.splitn(10, ':') {
        groups.push(match group.trim_start_matches('0') {
            _ if is_lenient_quad(group) => "0.0.0.0",
            "" if !group.is_empty() => "0",
            trimmed => trimmed,
        });
    }
    is_ipv6(&groups.join(":")).then_some(128)
}

fn is_lenient_quad(text: &str) -> bool {
    text.split('.').count() == 4 && text.split('.').all(|part| decimal_byte(part).is_some())
}

fn decimal_byte(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| is_digits(text))
}
