//! Cuts the schemas out of a file of CRDs, so that its names can be read in a fraction of the time.

use memchr::memmem;
use serde::de::IgnoredAny;

const KEY: &[u8] = b"openAPIV3Schema";

/// Only a shortcut: whoever uses a CRD reads the whole file.
pub fn without_schemas(mut text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    while let Some(start) = memmem::find(text, KEY) {
        let (before, after) = text.split_at(start + KEY.len());
        kept.extend_from_slice(before);
        let line = before[..start]
            .rsplit(|byte| *byte == b'\n')
            .next()
            .filter(|_| after.starts_with(b":"))
            .unwrap_or_default();
        let (replacement, length): (&[u8], _) = match after {
            [b'"', b':', value @ ..] => json_length(value).map_or((b"", 0), |length| (b"\": null", 2 + length)),
            [b':', b'\n' | b'\r', ..] if !line.is_empty() && indent(line) == line.len() => {
                (b":\n", block_length(after, line.len()))
            }
            _ => (b"", 0),
        };
        kept.extend_from_slice(replacement);
        text = &after[length..];
    }
    kept.extend_from_slice(text);
    kept
}

fn json_length(text: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

/// The rest of the key's line, and the lines that are blank or indented further than it.
fn block_length(text: &[u8], key_indent: usize) -> usize {
    let line_starts = memchr::memchr_iter(b'\n', text).map(|end| end + 1);
    let mut outside = line_starts.filter(|start| {
        let indent = indent(&text[*start..text.len().min(start + key_indent + 1)]);
        indent <= key_indent && !matches!(text.get(start + indent), Some(b'\n' | b'\r' | b'#'))
    });
    outside.next().unwrap_or(text.len())
}

fn indent(line: &[u8]) -> usize {
    line.iter().take_while(|byte| **byte == b' ').count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_schemas_go() {
        for (text, rest) in [
            ("a:\n  openAPIV3Schema:\n    b: 1\n\n# c\n    d: 2\n  e: 3\n", "a:\n  openAPIV3Schema:\n  e: 3\n"),
            ("a:\r\n  openAPIV3Schema:\r\n    b: 1\r\ne: 3", "a:\r\n  openAPIV3Schema:\ne: 3"),
            (r#"{"openAPIV3Schema": {"a": "}"}, "b": 1}"#, r#"{"openAPIV3Schema": null, "b": 1}"#),
            ("a: see openAPIV3Schema:\n  b", "a: see openAPIV3Schema:\n  b"),
            ("  openAPIV3Schema: {a: 1}\n", "  openAPIV3Schema: {a: 1}\n"),
        ] {
            assert_eq!(String::from_utf8(super::without_schemas(text.as_bytes())).unwrap(), rest);
        }
    }
}
