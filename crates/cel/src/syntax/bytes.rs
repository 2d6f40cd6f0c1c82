//! `format: byte`. The API server checks it in base64's standard alphabet, but decodes it for CEL in the URL-safe one.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};

const DECODER: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::URL_SAFE, PAD.with_decode_allow_trailing_bits(true));

/// The bytes that a CEL rule sees. A value with `+` or `/` passes the format and fails here.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    DECODER.decode(text.replace(['\r', '\n'], "")).ok()
}

/// Whether the text is padded standard base64, and not empty.
pub(super) fn is_base64(text: &str) -> bool {
    let digits = text.strip_suffix("==").or_else(|| text.strip_suffix('=')).unwrap_or(text);
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && digits.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'+' || b == b'/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cel_decodes_only_the_url_safe_alphabet() {
        assert_eq!(decode_base64("aGk=").unwrap(), b"hi");
        assert_eq!(decode_base64("aG\r\nl=").unwrap(), b"hi");
        assert_eq!(decode_base64("-_8=").unwrap(), [0xfb, 0xff]);
        assert_eq!(decode_base64("").unwrap(), b"");
        for refused in ["+/8=", "aGk", "aGk=aGk=", "a==="] {
            assert_eq!(decode_base64(refused), None, "{refused}");
        }
    }
}
