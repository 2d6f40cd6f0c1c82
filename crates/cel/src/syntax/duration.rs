//! Durations, in nanoseconds.

use super::{split_digits, split_while};

const SECOND: i64 = 1_000_000_000;
const HOUR: i64 = 3600 * SECOND;

/// The units of `format: duration`: abbreviations, the start of any longer word, and the length.
const WORDY_UNITS: [(&[&str], &str, i64); 8] = [
    (&["ns"], "nano", 1),
    (&["us", "µs"], "micro", 1000),
    (&["ms"], "milli", 1_000_000),
    (&["s"], "sec", SECOND),
    (&["m"], "min", 60 * SECOND),
    (&["h", "hr"], "hour", HOUR),
    (&["d"], "day", 24 * HOUR),
    (&["w", "wk"], "week", 7 * 24 * HOUR),
];

/// Go's own syntax, such as `-1h30.5m`.
pub fn parse_go(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0_i128;
    loop {
        let (number, after) = split_while(rest, is_numeric);
        let (unit, after) = split_while(after, |c| !is_numeric(c));
        total += i128::from(scaled(number, go_unit(unit)?)?);
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
    }
}

/// `format: duration`: Go's syntax, or else the sum of every whole number with a unit, such as `3 days`, in any text.
pub fn parse_format(text: &str) -> Option<i64> {
    parse_go(text).or_else(|| sum_of_wordy_terms(text))
}

fn is_numeric(c: char) -> bool {
    c == '.' || c.is_ascii_digit()
}

fn go_unit(name: &str) -> Option<u64> {
    let length = match name {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => HOUR,
        _ => return None,
    };
    Some(length.unsigned_abs())
}

/// A decimal number of units. The fraction goes through a float, to round as Go does.
fn scaled(number: &str, unit: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() + fraction.len() == 0 || fraction.contains('.') {
        return None;
    }
    let whole = if whole.is_empty() { 0 } else { whole.parse::<u64>().ok()? };
    let ratios = fraction.bytes().scan((0_u64, 1.0), |(numerator, denominator), digit| {
        *numerator = numerator.checked_mul(10)?.checked_add((digit - b'0').into()).filter(|&n| n <= 1 << 63)?;
        *denominator *= 10.0;
        Some((*numerator, *denominator))
    });
    let part = ratios.last().map_or(0.0, |(numerator, denominator)| numerator as f64 * (unit as f64 / denominator));
    whole.checked_mul(unit)?.checked_add(part as u64)
}

fn sum_of_wordy_terms(mut rest: &str) -> Option<i64> {
    let mut total = None;
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (digits, after) = split_digits(&rest[start..]);
        let (word, after) = split_while(after.trim_ascii_start(), |c| c == 'µ' || c.is_ascii_alphabetic());
        rest = after;
        if word.is_empty() {
            continue;
        }
        let count = digits.parse::<i64>().ok()?;
        let word = word.to_ascii_lowercase();
        let unit = WORDY_UNITS.iter().find(|(short, long, _)| short.contains(&word.as_str()) || word.starts_with(long));
        if let Some(&(_, _, length)) = unit {
            total = Some(count.wrapping_mul(length).wrapping_add(total.unwrap_or(0)));
        }
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn go_durations_are_exact_to_the_nanosecond() {
        for (text, nanoseconds) in [
            ("0", 0),
            ("-0", 0),
            ("+90s", 90 * SECOND),
            ("-1h30m", -5400 * SECOND),
            (".5h1.s", 1801 * SECOND),
            ("2µs3μs4us", 9000),
            ("0.25000000000000000000000001m", 15 * SECOND),
            ("9223372036854775807ns", i64::MAX),
            ("-9223372036854775808ns", i64::MIN),
        ] {
            assert_eq!(parse_go(text), Some(nanoseconds), "{text}");
        }
    }

    #[test]
    fn go_refuses_missing_parts_days_and_overflow() {
        for text in
            ["", "-", "5", "00", "s", ".s", "1.2.3s", "1d", "1 s", "1S", "1h-1m", "9223372036854775808ns", "2562048h"]
        {
            assert_eq!(parse_go(text), None, "{text}");
        }
    }

    #[test]
    fn the_format_adds_up_whatever_terms_it_knows() {
        for (text, nanoseconds) in [
            ("1.5h", Some(5400 * SECOND)),
            ("3 Days", Some(72 * HOUR)),
            ("about 1wk, 2 apples and 2 hr", Some(170 * HOUR)),
            ("-1.5d", Some(120 * HOUR)),
            ("P1D", Some(24 * HOUR)),
            ("2 hrs", None),
            ("12", None),
            ("1s 99999999999999999999 apples", None),
        ] {
            assert_eq!(parse_format(text), nanoseconds, "{text}");
        }
    }
}
