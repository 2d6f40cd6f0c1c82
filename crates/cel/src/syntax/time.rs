//! Dates and times. The check of `format: date-time` and the parser behind CEL disagree on odd values, as in Go.

use std::ops::RangeInclusive;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::{is_digits, split_digits};

/// RFC 3339 as Go's `time.Parse` reads it: the hour may have one digit, and a comma may start the fraction.
pub fn parse_rfc3339(text: &str) -> Option<Timestamp> {
    let (local, zone) = local_time(text)?;
    instant(local, offset_seconds(zone)?)
}

/// A `format: date-time` value as CEL sees it. With no zone it is in UTC, and an empty one is the epoch.
pub fn parse_date_time(text: &str) -> Option<Timestamp> {
    if text.is_empty() {
        return Some(Timestamp::UNIX_EPOCH);
    }
    let (local, zone) = local_time(text)?;
    instant(local, if zone.is_empty() { 0 } else { offset_seconds(zone)? })
}

/// Midnight in UTC of a day such as `2006-01-02`.
pub fn parse_date(text: &str) -> Option<Timestamp> {
    instant(date(text)?.into(), 0)
}

pub(super) fn is_date(text: &str) -> bool {
    date(text).is_some()
}

/// Letters may be in either case, any character may start the fraction, the offset's digits are not checked, and
/// whatever follows a second `T` is not read.
pub(super) fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['T', 't']);
    let (Some(day), Some(time)) = (parts.next(), parts.next()) else { return false };
    let before_offset = || {
        let (start, offset) = time.split_at_checked(time.len().checked_sub("+00:00".len())?)?;
        signed_offset(offset, 99, 99).map(|_| start)
    };
    let Some(time) = time.strip_suffix(['Z', 'z']).or_else(before_offset) else { return false };
    let Some((_, fraction)) = clock(time, 2..=2) else { return false };
    is_date(day) && (fraction.is_empty() || fraction.strip_prefix(|c| c != '\n').is_some_and(is_digits))
}

fn number<N: std::str::FromStr>(text: &str, width: RangeInclusive<usize>) -> Option<N> {
    text.parse().ok().filter(|_| width.contains(&text.len()) && is_digits(text))
}

fn date(text: &str) -> Option<Date> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    Date::new(number(year, 4..=4)?, number(month, 2..=2)?, number(day, 2..=2)?).ok()
}

/// The leading `15:04:05`, and the rest.
fn clock(text: &str, hour_width: RangeInclusive<usize>) -> Option<(Time, &str)> {
    let (hour, rest) = text.split_once(':')?;
    let (minute, rest) = rest.split_once(':')?;
    let (second, rest) = rest.split_at_checked(2)?;
    Some((Time::new(number(hour, hour_width)?, number(minute, 2..=2)?, number(second, 2..=2)?, 0).ok()?, rest))
}

/// The date and time, and the zone as it is written.
fn local_time(text: &str) -> Option<(DateTime, &str)> {
    let (day, rest) = text.split_once('T')?;
    let (time, rest) = clock(rest, 1..=2)?;
    let (fraction, zone) = match rest.strip_prefix(['.', ',']).map(split_digits) {
        Some(("", _)) | None => ("", rest),
        Some(parts) => parts,
    };
    let digits = fraction.bytes().chain(std::iter::repeat(b'0')).take(9);
    let nanoseconds = digits.fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'));
    Some((date(day)?.to_datetime(time.with().subsec_nanosecond(nanoseconds).build().ok()?), zone))
}

fn offset_seconds(zone: &str) -> Option<i32> {
    if zone == "Z" { Some(0) } else { signed_offset(zone, 24, 60) }
}

fn signed_offset(zone: &str, most_hours: i32, most_minutes: i32) -> Option<i32> {
    let (hours, minutes) = zone.strip_prefix(['+', '-'])?.split_once(':')?;
    let (hours, minutes): (i32, i32) = (number(hours, 2..=2)?, number(minutes, 2..=2)?);
    let sign = if zone.starts_with('-') { -1 } else { 1 };
    (hours <= most_hours && minutes <= most_minutes).then_some(sign * (hours * 3600 + minutes * 60))
}

/// A `Timestamp` ends 26 hours before the year 9999 does. People write that last day for "never", so it becomes the
/// latest instant there is, not an error.
fn instant(local: DateTime, offset_seconds: i32) -> Option<Timestamp> {
    let since_epoch = local.duration_since(Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH));
    Timestamp::UNIX_EPOCH.saturating_add(since_epoch - SignedDuration::from_secs(offset_seconds.into())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_go_reads_them() {
        for (text, utc) in [
            ("2024-02-29T23:59:59Z", "2024-02-29T23:59:59Z"),
            ("2024-01-01T1:02:03,5+01:30", "2023-12-31T23:32:03.5Z"),
            ("2024-01-01T00:00:00.1234567899-24:00", "2024-01-02T00:00:00.123456789Z"),
            ("0000-01-01T00:00:00Z", "0000-01-01T00:00:00Z"),
        ] {
            assert_eq!(parse_rfc3339(text).unwrap().to_string(), utc);
            assert_eq!(parse_date_time(text).unwrap().to_string(), utc);
        }
    }

    #[test]
    fn impossible_and_lower_case_times_do_not_parse() {
        for text in [
            "2023-02-29T00:00:00Z",
            "2024-01-01T24:00:00Z",
            "2024-01-01T00:00:60Z",
            "2024-01-01t00:00:00z",
            "2024-01-01T00:00:00.Z",
            "2024-01-01T00:00:00+25:00",
            "2024-01-01T00:00:00+0100",
            "2024-01-01",
        ] {
            assert_eq!((parse_rfc3339(text), parse_date_time(text)), (None, None), "{text}");
        }
    }

    #[test]
    fn only_a_schema_value_may_lack_its_zone_or_be_empty() {
        for text in ["1970-01-01T00:00:00", ""] {
            assert_eq!((parse_rfc3339(text), parse_date_time(text)), (None, Some(Timestamp::UNIX_EPOCH)));
        }
    }

    #[test]
    fn the_last_day_of_9999_is_later_than_any_other() {
        assert!(parse_rfc3339("9999-12-31T23:59:59Z").unwrap() > parse_date("9999-12-30").unwrap());
    }
}
