//! Quantities, such as `500m` and `1.5Gi`.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};

use super::split_digits;

/// No real quantity comes near this many digits, and arithmetic on millions of them would hang.
const DIGIT_LIMIT: i64 = 1000;

#[derive(Clone, Copy)]
pub enum Suffix {
    PowerOfTen(i64),
    PowerOfTwo(u32),
}

pub enum Malformed {
    Shape,
    Suffix,
}

/// A quantity as it is written. Kubernetes lets both runs of digits be empty.
pub struct Written<'t> {
    pub sign: i64,
    pub whole: &'t str,
    pub fraction: &'t str,
    pub suffix: Suffix,
}

impl<'t> Written<'t> {
    pub fn parse(text: &'t str) -> Result<Self, Malformed> {
        if text.is_empty() {
            return Err(Malformed::Shape);
        }
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        Ok(Written { sign, whole, fraction, suffix: parse_suffix(suffix)? })
    }
}

fn parse_suffix(suffix: &str) -> Result<Suffix, Malformed> {
    let unsigned = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
    if !unsigned.strip_prefix(['+', '-']).unwrap_or(unsigned).bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(Malformed::Shape);
    }
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip((-9..).step_by(3));
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip((10..).step_by(10));
    let decimal = decimal.map(|(name, power)| (name, Suffix::PowerOfTen(power)));
    let mut named = decimal.chain(binary.map(|(name, power)| (name, Suffix::PowerOfTwo(power))));
    // Kubernetes keeps the low 32 bits of an exponent.
    let written = || Some(Suffix::PowerOfTen((suffix.strip_prefix(['e', 'E'])?.parse::<i64>().ok()? as i32).into()));
    named.find(|(name, _)| *name == suffix).map(|(_, suffix)| suffix).or_else(written).ok_or(Malformed::Suffix)
}

/// The quantity in thousandths, rounded away from zero as the API server stores a resource. None for text that is no
/// quantity, and for an amount that is too large to count.
pub fn millis(text: &str) -> Option<i128> {
    let Written { sign, whole, fraction, suffix } = Written::parse(text).ok()?;
    if whole.len() + fraction.len() > DIGIT_LIMIT as usize {
        return None;
    }
    let digits = format!("0{whole}{fraction}").parse::<BigInt>().ok()? * sign * 1000;
    let places = fraction.len() as i64;
    let amount = match suffix {
        Suffix::PowerOfTen(power) => BigDecimal::new(digits, places - power.clamp(-2 * DIGIT_LIMIT, 2 * DIGIT_LIMIT)),
        Suffix::PowerOfTwo(power) => BigDecimal::new(digits << power, places),
    };
    amount.with_scale_round(0, RoundingMode::Up).to_i128()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantity_is_counted_in_thousandths_and_rounded_away_from_zero() {
        let cases = [("1", 1000), ("0.5", 500), ("1.5Ki", 1_536_000), ("2e3", 2_000_000), ("1n", 1), ("-1100u", -2)];
        for (text, expected) in cases {
            assert_eq!(millis(text), Some(expected), "{text}");
        }
        assert_eq!(millis("1e-999999999"), Some(1));
        for text in ["", "1gi", "1GiB", "1 ", "1e999999999", &"9".repeat(100_000)] {
            assert_eq!(millis(text), None, "{text}");
        }
    }
}
