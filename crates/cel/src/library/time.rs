//! Timestamps, and the getters of timestamps and durations.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::{Library, NO_OVERLOAD};
use crate::evaluator::STEP;
use crate::syntax;
use crate::value::Evaluated;
use crate::{Error, Evaluator, Val};

const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// 0001-01-01T00:00:00Z
const FIRST_SECOND: i64 = -62_135_596_800;
/// 9999-12-31T23:59:59Z
const LAST_SECOND: i64 = 253_402_300_799;
/// The calendar repeats after 400 years.
const CYCLE_SECONDS: i64 = 146_097 * 86_400;

macro_rules! getter {
    ($name:literal, $part:expr) => {
        (
            &[concat!("(timestamp).", $name, "() -> int"), concat!("(timestamp).", $name, "(string) -> int")],
            |ev, arguments| local_time(ev, arguments).map($part).map(|part| Val::Int(part.into())),
        )
    };
}

pub const FUNCTIONS: Library = &[
    getter!("getFullYear", |time| time.year()),
    getter!("getMonth", |time| time.month() - 1),
    getter!("getDayOfYear", |time| time.day_of_year() - 1),
    getter!("getDayOfMonth", |time| time.day() - 1),
    getter!("getDate", |time| time.day()),
    getter!("getDayOfWeek", |time| time.weekday().to_sunday_zero_offset()),
    getter!("getHours", |time| time.hour()),
    getter!("getMinutes", |time| time.minute()),
    getter!("getSeconds", |time| time.second()),
    getter!("getMilliseconds", |time| time.millisecond()),
    (&["(duration).getHours() -> int"], |_, arguments| whole(arguments, 3600 * NANOS_PER_SECOND)),
    (&["(duration).getMinutes() -> int"], |_, arguments| whole(arguments, 60 * NANOS_PER_SECOND)),
    (&["(duration).getSeconds() -> int"], |_, arguments| whole(arguments, NANOS_PER_SECOND)),
    (&["(duration).getMilliseconds() -> int"], |_, arguments| whole(arguments, 1_000_000)),
];

/// An instant up to the end of the year 9999, which `jiff::Timestamp` falls a day short of.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    seconds: i64,
    nanos: i32,
    /// In seconds, as it was written. Only `string()` shows it.
    offset: i32,
}

impl Time {
    pub const EPOCH: Time = Time { seconds: 0, nanos: 0, offset: 0 };

    pub fn from_rfc3339(text: &str) -> Option<Time> {
        Time::parse(text, syntax::time::parse_rfc3339)
    }

    pub fn from_date_time(text: &str) -> Option<Time> {
        Time::parse(text, syntax::time::parse_date_time)
    }

    pub fn from_date(text: &str) -> Option<Time> {
        Time::parse(text, syntax::time::parse_date)
    }

    fn parse(text: &str, parser: fn(&str) -> Option<Timestamp>) -> Option<Time> {
        let (instant, skipped) = match text.strip_prefix("9999") {
            Some(rest) => (parser(&format!("9599{rest}"))?, CYCLE_SECONDS),
            None => (parser(text)?, 0),
        };
        let zone = text.len().checked_sub("+00:00".len()).and_then(|start| text.get(start..));
        let offset = zone.filter(|zone| zone.starts_with(['+', '-'])).and_then(fixed_offset).unwrap_or(0);
        let (seconds, nanos) = (instant.as_second() + skipped, instant.subsec_nanosecond());
        Some(if nanos < 0 {
            Time { seconds: seconds - 1, nanos: nanos + NANOS_PER_SECOND as i32, offset }
        } else {
            Time { seconds, nanos, offset }
        })
    }

    /// Since the epoch.
    pub fn seconds(self) -> i64 {
        self.seconds
    }

    /// Since the epoch.
    pub fn nanos(self) -> i128 {
        i128::from(self.seconds) * i128::from(NANOS_PER_SECOND) + i128::from(self.nanos)
    }

    pub fn is_first(self) -> bool {
        self.seconds == FIRST_SECOND && self.nanos == 0
    }

    pub fn shifted<'a>(self, nanos: i128) -> Evaluated<'a> {
        let total = self.nanos() + nanos;
        let seconds = i64::try_from(total.div_euclid(NANOS_PER_SECOND.into())).ok();
        let seconds = seconds.filter(|seconds| (FIRST_SECOND..=LAST_SECOND).contains(seconds));
        let nanos = total.rem_euclid(NANOS_PER_SECOND.into()) as i32;
        Ok(Val::Timestamp(Time { seconds: seconds.ok_or(Error::Message(&"timestamp overflow"))?, nanos, ..self }))
    }

    pub fn to_rfc3339(self) -> String {
        let (local, minutes) = (self.at_offset(self.offset), self.offset.abs() / 60);
        match self.offset {
            0 => format!("{local}Z"),
            offset => format!("{local}{}{:02}:{:02}", if offset < 0 { '-' } else { '+' }, minutes / 60, minutes % 60),
        }
    }

    fn at_offset(self, offset: i32) -> DateTime {
        let since_epoch = SignedDuration::new(self.seconds + i64::from(offset), self.nanos);
        DateTime::constant(1970, 1, 1, 0, 0, 0, 0).saturating_add(since_epoch)
    }
}

/// `+05:30` or `-8:00`, in seconds.
fn fixed_offset(zone: &str) -> Option<i32> {
    let (hours, minutes) = zone.split_once(':')?;
    let (hours, minutes) = (i32::from(hours.parse::<i16>().ok()?), i32::from(minutes.parse::<i16>().ok()?));
    Some(60 * (hours * 60 + if zone.starts_with('-') { -minutes } else { minutes }))
}

fn local_time<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a, DateTime> {
    ev.tick(2 * STEP)?;
    let (time, zone) = match *arguments {
        [Val::Timestamp(time)] | [Val::Timestamp(time), Val::Str("" | "UTC" | "Local")] => return Ok(time.at_offset(0)),
        [Val::Timestamp(time), Val::Str(zone)] => (time, zone),
        _ => return Err(Error::NoSuchOverload),
    };
    ev.tick(20 * STEP + zone.len())?;
    let named = || {
        let rules = TimeZone::get(zone).ok().filter(|rules| rules.iana_name() == Some(zone))?;
        Some(rules.to_offset(Timestamp::from_second(time.seconds).unwrap_or(Timestamp::MAX)).seconds())
    };
    let offset = fixed_offset(zone).or_else(named).ok_or_else(|| ev.fail(format_args!("unknown time zone {zone}")))?;
    Ok(time.at_offset(offset))
}

fn whole<'a>(arguments: &[Val<'a>], unit: i64) -> Evaluated<'a> {
    if let [Val::Duration(nanos)] = arguments { Ok(Val::Int(nanos / unit)) } else { NO_OVERLOAD }
}
