//! The quantity library of Kubernetes.

use std::cmp::Ordering;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};

use super::{Library, NO_OVERLOAD, sole_string, succeeds};
use crate::evaluator::STEP;
use crate::syntax::quantity::{Malformed, Suffix, Written};
use crate::value::Evaluated;
use crate::{Error, Evaluator, Val};

/// A quantity is rounded up to this many decimal places.
const PLACES: i64 = 9;

const BAD_FORMAT: Error =
    Error::Message(&"quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'");

pub const FUNCTIONS: Library = &[
    (&["quantity(string) -> quantity"], |ev, arguments| {
        ev.keep(parse(ev, sole_string(arguments)?)?).map(Val::Quantity)
    }),
    (&["isQuantity(string) -> bool"], |ev, arguments| succeeds(parse(ev, sole_string(arguments)?))),
    (&["sign(quantity) -> int"], |ev, arguments| {
        Ok(Val::Int(sole_quantity(arguments)?.compare(ev, &Quantity::whole(0))? as i64))
    }),
    (&["(quantity).isGreaterThan(quantity) -> bool"], |ev, arguments| Ok(Val::Bool(order(ev, arguments)?.is_gt()))),
    (&["(quantity).isLessThan(quantity) -> bool"], |ev, arguments| Ok(Val::Bool(order(ev, arguments)?.is_lt()))),
    (&["(quantity).compareTo(quantity) -> int"], |ev, arguments| Ok(Val::Int(order(ev, arguments)? as i64))),
    (&["(quantity).isInteger() -> bool"], |_, arguments| Ok(Val::Bool(sole_quantity(arguments)?.integer().is_some()))),
    (&["(quantity).asInteger() -> int"], |_, arguments| {
        sole_quantity(arguments)?.integer().map(Val::Int).ok_or(Error::Message(&"cannot convert value to integer"))
    }),
    (&["(quantity).asApproximateFloat() -> double"], |ev, arguments| {
        let (digits, scale) = sole_quantity(arguments)?.decimal(ev)?.into_bigint_and_scale();
        let power = 10_f64.powi(i32::try_from(-scale).unwrap_or(i32::MAX));
        Ok(Val::Double(digits.to_f64().unwrap_or(f64::NAN) * power))
    }),
    (&["(quantity).add(quantity|int) -> quantity"], |ev, arguments| sum(ev, arguments, 1)),
    (&["(quantity).sub(quantity|int) -> quantity"], |ev, arguments| sum(ev, arguments, -1)),
];

/// `digits` times ten to the `exponent`. Kubernetes has the same two forms, and `isInteger` shows which one it chose.
#[derive(Clone, Copy, Debug)]
pub enum Quantity<'a> {
    Compact {
        digits: i64,
        exponent: i64,
    },
    /// The digits are a signed little-endian number.
    Wide {
        digits: &'a [u8],
        exponent: i64,
    },
}

impl<'a> Quantity<'a> {
    fn whole(digits: i64) -> Self {
        Quantity::Compact { digits, exponent: 0 }
    }

    fn wide(ev: &Evaluator<'a>, number: BigDecimal) -> Evaluated<'a, Self> {
        let (digits, scale) = number.into_bigint_and_scale();
        Ok(Quantity::Wide { digits: ev.keep_all(&digits.to_signed_bytes_le())?, exponent: -scale })
    }

    /// Pays for arithmetic on the number written out in full, so that `1e999999999` is a cost error and no hang.
    fn decimal(&self, ev: &Evaluator<'a>) -> Evaluated<'a, BigDecimal> {
        Ok(match *self {
            Quantity::Compact { digits, exponent } => {
                pay_for_digits(ev, 0, exponent).map(|()| BigDecimal::new(digits.into(), -exponent))?
            }
            Quantity::Wide { digits, exponent } => {
                pay_for_digits(ev, digits.len() * 5 / 2, exponent)?;
                BigDecimal::new(BigInt::from_signed_bytes_le(digits), -exponent)
            }
        })
    }

    fn integer(&self) -> Option<i64> {
        if let Quantity::Compact { digits, exponent } = *self { scaled(digits, exponent) } else { None }
    }

    /// The digits of both at the lower exponent, and that exponent, if they are compact and stay so.
    fn aligned(&self, other: &Self) -> Option<(i64, i64, i64)> {
        let (Quantity::Compact { digits: a, exponent: of_a }, Quantity::Compact { digits: b, exponent: of_b }) =
            (*self, *other)
        else {
            return None;
        };
        Some(match (a, b) {
            (_, 0) => (a, b, of_a),
            (0, _) => (a, b, of_b),
            _ => (scaled(a, (of_a - of_b).max(0))?, scaled(b, (of_b - of_a).max(0))?, of_a.min(of_b)),
        })
    }

    pub fn compare(&self, ev: &Evaluator<'a>, other: &Self) -> Evaluated<'a, Ordering> {
        match self.aligned(other) {
            Some((a, b, _)) => Ok(a.cmp(&b)),
            None => Ok(self.decimal(ev)?.cmp(&other.decimal(ev)?)),
        }
    }

    /// A plain decimal number, which equal quantities share.
    pub fn canonical(&self, ev: &Evaluator<'a>) -> Evaluated<'a, String> {
        Ok(self.decimal(ev)?.normalized().to_plain_string())
    }
}

fn scaled(digits: i64, exponent: i64) -> Option<i64> {
    digits.checked_mul(10_i64.checked_pow(exponent.try_into().ok()?)?)
}

fn pay_for_digits<'a>(ev: &Evaluator<'a>, digits: usize, exponent: i64) -> Evaluated<'a, ()> {
    let digits = digits.saturating_add(usize::try_from(exponent.unsigned_abs()).unwrap_or(usize::MAX));
    ev.tick_each(digits.saturating_add(20), STEP + digits / 64)
}

fn sole_quantity<'a>(arguments: &[Val<'a>]) -> Evaluated<'a, &'a Quantity<'a>> {
    if let [Val::Quantity(quantity)] = arguments { Ok(quantity) } else { Err(Error::NoSuchOverload) }
}

fn order<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a, Ordering> {
    if let [Val::Quantity(a), Val::Quantity(b)] = arguments { a.compare(ev, b) } else { Err(Error::NoSuchOverload) }
}

fn sum<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>], sign: i64) -> Evaluated<'a> {
    let (a, b) = match *arguments {
        [Val::Quantity(a), Val::Quantity(b)] => (*a, *b),
        [Val::Quantity(a), Val::Int(b)] => (*a, Quantity::whole(b)),
        _ => return NO_OVERLOAD,
    };
    let compact = a.aligned(&b).and_then(|(a, b, exponent)| {
        Some(Quantity::Compact { digits: a.checked_add(b.checked_mul(sign)?)?, exponent })
    });
    let sum = match compact {
        Some(sum) => sum,
        None => Quantity::wide(ev, a.decimal(ev)? + b.decimal(ev)? * BigInt::from(sign))?,
    };
    ev.keep(sum).map(Val::Quantity)
}

fn parse<'a>(ev: &Evaluator<'a>, text: &str) -> Evaluated<'a, Quantity<'a>> {
    ev.tick(6 * STEP + 4 * text.len())?;
    let Written { sign, whole, fraction, suffix } = Written::parse(text).map_err(|fault| match fault {
        Malformed::Shape => BAD_FORMAT,
        Malformed::Suffix => Error::Message(&"unable to parse quantity's suffix"),
    })?;
    let significant = Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
    let (length, places) = (significant.len() + fraction.len(), fraction.len() as i64);
    let small =
        || sign * significant.bytes().chain(fraction.bytes()).fold(0, |n, digit| n * 10 + i64::from(digit - b'0'));
    match suffix {
        Suffix::PowerOfTen(power) if length <= 18 && power - places >= -PLACES => {
            return Ok(Quantity::Compact { digits: small(), exponent: power - places });
        }
        Suffix::PowerOfTwo(power) if places == 0 && length + power as usize * 3 / 10 <= 14 => {
            return Ok(Quantity::whole(small() << power));
        }
        _ if whole.is_empty() && fraction.is_empty() => {
            return Err(Error::Message(&"unable to parse numeric part of quantity"));
        }
        _ => {}
    }
    pay_for_digits(ev, length, 0)?;
    let digits = format!("{significant}{fraction}").parse::<BigInt>().map_err(|_| BAD_FORMAT)? * sign;
    let number = match suffix {
        _ if digits.is_zero() => BigDecimal::zero(),
        // Anything smaller than a nano is rounded up to one, however small it is.
        Suffix::PowerOfTen(power) => {
            let scale = (places - power).min(length as i64 + PLACES);
            pay_for_digits(ev, length, scale)?;
            BigDecimal::new(digits, scale).with_scale_round(PLACES, RoundingMode::Up)
        }
        Suffix::PowerOfTwo(power) => {
            let number = BigDecimal::new(digits << power, places).with_scale_round(PLACES, RoundingMode::Up);
            number.clamp((-i64::MAX).into(), i64::MAX.into())
        }
    };
    Quantity::wide(ev, number)
}
