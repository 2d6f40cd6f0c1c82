//! What a YAML scalar means to kubectl: YAML 1.1 as go-yaml v2 has it, and then a trip through JSON.

use base64::engine::general_purpose::{GeneralPurpose, PAD};
use base64::{Engine, alphabet};

use crate::json::{Text, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum WrittenScalar {
    Null,
    Bool(bool),
    Int(i64),
    /// Above `i64::MAX`.
    Large(u64),
    Float(f64),
    Text(Text),
    /// An unquoted `<<`.
    Merge,
}

impl WrittenScalar {
    /// A scalar with neither quotes nor a tag.
    pub fn plain(word: &str) -> WrittenScalar {
        match word {
            "" | "~" | "null" | "Null" | "NULL" => WrittenScalar::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                WrittenScalar::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
                WrittenScalar::Bool(false)
            }
            ".nan" | ".NaN" | ".NAN" => WrittenScalar::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => WrittenScalar::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => WrittenScalar::Float(f64::NEG_INFINITY),
            "<<" => WrittenScalar::Merge,
            _ => number(word).unwrap_or_else(|| WrittenScalar::Text(word.into())),
        }
    }

    /// A scalar with the tag `!!name`. A tag that kubectl does not know leaves a string.
    pub fn tagged(name: &str, word: &str) -> Result<WrittenScalar, String> {
        match (name, WrittenScalar::plain(word)) {
            ("binary", _) => binary(word).ok_or_else(|| "the !!binary value is not base64".to_owned()),
            ("float", WrittenScalar::Int(number)) => Ok(WrittenScalar::Float(number as f64)),
            ("null", found @ WrittenScalar::Null)
            | ("bool", found @ WrittenScalar::Bool(_))
            | ("int", found @ (WrittenScalar::Int(_) | WrittenScalar::Large(_)))
            | ("float", found @ WrittenScalar::Float(_))
            | ("merge", found @ WrittenScalar::Merge) => Ok(found),
            ("timestamp", found @ WrittenScalar::Text(_)) if begins_with_year(word) => Ok(found),
            ("null" | "bool" | "int" | "float" | "timestamp", _) => Err(format!("this value is no !!{name}")),
            _ => Ok(WrittenScalar::Text(word.into())),
        }
    }

    pub fn into_value(self) -> Result<Value, &'static str> {
        Ok(match self {
            WrittenScalar::Null => Value::Null,
            WrittenScalar::Bool(flag) => Value::Bool(flag),
            WrittenScalar::Int(number) => Value::Int(number),
            WrittenScalar::Large(number) => Value::Float(number as f64),
            WrittenScalar::Float(number) if !number.is_finite() => {
                return Err("JSON cannot hold this number: put it in quotes");
            }
            // Go writes a whole float with its shortest digits and no point, so the API server reads an integer.
            WrittenScalar::Float(number) => number.to_string().parse().map_or(Value::Float(number), Value::Int),
            WrittenScalar::Text(text) => Value::String(text),
            WrittenScalar::Merge => "<<".into(),
        })
    }

    pub fn into_key(self) -> Result<Text, &'static str> {
        match self {
            WrittenScalar::Text(text) => Ok(text),
            WrittenScalar::Merge => Ok("<<".into()),
            WrittenScalar::Bool(flag) => Ok(flag.to_string().into()),
            WrittenScalar::Int(number) => Ok(number.to_string().into()),
            WrittenScalar::Float(number) => Ok(float_key(number as f32).into()),
            WrittenScalar::Null => Err("a key cannot be null: put it in quotes"),
            WrittenScalar::Large(_) => Err("a key cannot be so large a number: put it in quotes"),
        }
    }
}

fn number(word: &str) -> Option<WrittenScalar> {
    let first = *word.as_bytes().first()?;
    if !matches!(first, b'0'..=b'9' | b'+' | b'-' | b'.') {
        return None;
    }
    if !word.contains('_') {
        return integer(word).or_else(|| float(word));
    }
    // After a leading point, an underscore must stand between digits. In other numbers it may stand anywhere.
    let is_between_digits =
        |(at, _)| word[..at].ends_with(char::is_numeric) && word[at + 1..].starts_with(char::is_numeric);
    (first != b'.' || word.match_indices('_').all(is_between_digits)).then(|| number(&word.replace('_', "")))?
}

fn integer(word: &str) -> Option<WrittenScalar> {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        // go-yaml takes a sign after this one prefix.
        return i64::from_str_radix(word.strip_prefix("0b")?, 2).ok().map(WrittenScalar::Int);
    }
    let size = u64::from_str_radix(digits, radix).ok()?;
    let signed = if word.starts_with('-') { -i128::from(size) } else { i128::from(size) };
    i64::try_from(signed).map(WrittenScalar::Int).ok().or((word == unsigned).then_some(WrittenScalar::Large(size)))
}

/// One that overflows, such as the Git hash `123e4567`, is a string.
fn float(word: &str) -> Option<WrittenScalar> {
    word.parse().ok().filter(|number: &f64| number.is_finite()).map(WrittenScalar::Float)
}

fn begins_with_year(word: &str) -> bool {
    word.split_once('-').is_some_and(|(year, _)| year.len() == 4 && year.bytes().all(|byte| byte.is_ascii_digit()))
}

fn binary(word: &str) -> Option<WrittenScalar> {
    let bytes = GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true))
        .decode(word.replace(['\r', '\n'], ""))
        .ok()?;
    let mut text = Text::default();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Some(WrittenScalar::Text(text))
}

/// kubectl writes a float key in single precision, with Go's `%g`.
fn float_key(number: f32) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        Some(_) => number.to_string(),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}
