//! Cuts a text into documents before any is parsed, as kubectl does.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::{SyntaxFault, dialect};

#[derive(Clone, Debug)]
pub struct Chunk {
    pub range: Range<usize>,
    pub syntax: ChunkSyntax,
}

#[derive(Clone, Debug)]
pub enum ChunkSyntax {
    /// Known to be well-formed.
    Json,
    Yaml,
    /// It began like JSON and is none, so it is tried as YAML. If that fails too, the fault in the JSON says more.
    BrokenJson {
        offset: usize,
        message: String,
    },
}

/// A text that begins with `{` is a stream of JSON values. kubectl turns to YAML if the first or second is none.
pub fn split(text: &str) -> Vec<Result<Chunk, SyntaxFault>> {
    let mut chunks = Vec::new();
    if !text.trim_start().starts_with('{') {
        split_yaml(text, 0, ChunkSyntax::Yaml, &mut chunks);
        return chunks;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut start = 0;
    while let Some(value) = values.next() {
        let Err(error) = value else {
            chunks.push(Ok(Chunk { range: start..values.byte_offset(), syntax: ChunkSyntax::Json }));
            start = values.byte_offset();
            continue;
        };
        let SyntaxFault { offset, message, .. } = json_fault(text, &error);
        match chunks.len() {
            0 | 1 => split_yaml(text, start, ChunkSyntax::BrokenJson { offset, message }, &mut chunks),
            _ => chunks.push(Err(SyntaxFault::new(offset, message))),
        }
        break;
    }
    chunks
}

fn json_fault(text: &str, error: &serde_json::Error) -> SyntaxFault {
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let offset = line_start + error.column().saturating_sub(1);
    let cause = dialect::likely_cause(text, offset).map(|cause| format!("; {cause}")).unwrap_or_default();
    SyntaxFault::new(offset, format!("invalid JSON: {message}{cause}"))
}

/// Any line that begins with `---` ends a document, whatever it stands in.
fn split_yaml(text: &str, mut start: usize, mut syntax: ChunkSyntax, chunks: &mut Vec<Result<Chunk, SyntaxFault>>) {
    let (from, bytes) = (start, text.as_bytes());
    let dashes = memchr::memmem::find_iter(&bytes[from..], "---").map(|found| from + found);
    let mut refused = false;
    for separator in dashes.filter(|&at| at == from || bytes[at - 1] == b'\n') {
        let syntax = std::mem::replace(&mut syntax, ChunkSyntax::Yaml);
        if !refused {
            chunks.push(Ok(Chunk { range: start..separator, syntax }));
        }
        start = memchr::memchr(b'\n', &bytes[separator..]).map_or(text.len(), |end| separator + end + 1);
        let rest = text[separator + 3..start].trim();
        refused = !rest.is_empty() && !rest.starts_with('#');
        if refused {
            chunks.push(Err(SyntaxFault::new(separator + 3, "kubectl allows only a comment on the line of a \"---\"")));
        }
    }
    if !refused {
        chunks.push(Ok(Chunk { range: start..text.len(), syntax }));
    }
}
