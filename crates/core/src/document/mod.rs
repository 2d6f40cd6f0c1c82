//! Reads YAML and JSON as kubectl does, and remembers where each value was written.
//!
//! `split` cuts the text into documents, `yaml` and `json` turn one into events, and `build` turns events into a value.

mod build;
mod dialect;
mod json;
mod position;
mod scalar;
mod split;
mod write;
mod yaml;

use std::fmt;
use std::sync::Arc;

pub use position::{Excerpt, Position, Positions};
pub use write::{to_yaml, to_yaml_as_written, write_json};

use crate::json::{MAX_DEPTH, Map, Text, Value};
use crate::path::{FieldPath, Step, Trail};
use crate::{secret, text};
use position::{Passage, SourceText};
use split::Chunk;

/// The most that a document may hold, or each item of a List, as a dump of a cluster is larger.
pub const SIZE_LIMIT: usize = 8 << 20;
/// Aliases may add [`SIZE_LIMIT`] to a file, and this many times the length of its documents.
const ALIAS_GROWTH: usize = 8;

#[derive(Clone, Debug)]
pub struct Document {
    pub value: Value,
    pub positions: Positions,
    /// Each key that is written again, and where. The last one wins, as with kubectl.
    pub duplicate_keys: Vec<(FieldPath, Position)>,
}

/// Why a document cannot be read. It is shown as `line:column: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub excerpt: Excerpt,
    /// It is YAML that JSON cannot hold, such as a list as a key, in a file that never says `apiVersion`.
    pub is_foreign: bool,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for ReadError {}

/// A [`ReadError`] at a byte of the text. Its message never quotes the text, which may be that of a Secret.
#[derive(Debug)]
struct SyntaxFault {
    offset: usize,
    message: String,
    repair: Option<dialect::Repair>,
    is_valid_yaml: bool,
    /// The events after it can still be read.
    is_skippable: bool,
}

impl SyntaxFault {
    fn new(offset: usize, message: impl Into<String>) -> SyntaxFault {
        SyntaxFault { offset, message: message.into(), repair: None, is_valid_yaml: false, is_skippable: false }
    }

    fn beyond_json(offset: usize, message: impl Into<String>) -> SyntaxFault {
        SyntaxFault { is_valid_yaml: true, ..SyntaxFault::new(offset, message) }
    }

    fn too_large(offset: usize) -> SyntaxFault {
        SyntaxFault::new(offset, format!("the document is larger than {} MiB", SIZE_LIMIT >> 20))
    }

    fn too_deep(offset: usize) -> SyntaxFault {
        SyntaxFault::new(offset, format!("the document nests deeper than {MAX_DEPTH}"))
    }

    fn locate(self, passage: &Passage) -> ReadError {
        let Position { line, column, excerpt } = passage.position(self.offset..self.offset);
        let is_foreign = self.is_valid_yaml && !passage.source.says_api_version();
        ReadError { line, column, message: text::printable(&self.message).into_owned(), excerpt, is_foreign }
    }
}

/// The documents of a file, without the empty ones. A broken one does not hide those after it.
pub fn read(bytes: &[u8]) -> impl Iterator<Item = Result<Document, ReadError>> + use<> {
    // Like kubectl, this follows a byte order mark, and reads what is not valid as U+FFFD.
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let mut text = if text.contains('\r') { text.replace("\r\n", "\n") } else { text.into_owned() };
    if !text.ends_with('\n') {
        text.push('\n');
    }
    let source = Arc::new(SourceText::new(text, is_damaged));
    let mut alias_allowance = SIZE_LIMIT;
    split::split(source.text()).into_iter().flat_map(move |chunk| match chunk {
        Ok(chunk) => {
            alias_allowance = alias_allowance.saturating_add(chunk.range.len().saturating_mul(ALIAS_GROWTH));
            parse(&source, chunk, &mut alias_allowance)
        }
        Err(fault) => vec![Err(fault.locate(&Passage::withheld(&source)))],
    })
}

/// A document, and after it an error for each of its items that is past a limit.
fn parse(source: &Arc<SourceText>, chunk: Chunk, alias_allowance: &mut usize) -> Vec<Result<Document, ReadError>> {
    let judged_by_text = || Passage::new(source, &chunk, secret::may_be_in_text(&source.text()[chunk.range.clone()]));
    let mut built = match build::value(source.text(), &chunk, alias_allowance) {
        Ok(built) if built.value.is_null() => return Vec::new(),
        Ok(built) => built,
        Err(fault) => return vec![Err(fault.locate(&judged_by_text()))],
    };
    let has_lost_values = !built.duplicates.is_empty() || !built.refused_items.is_empty();
    let passage = match secret::may_be_in_document(&built.value) {
        false if has_lost_values => judged_by_text(),
        may_hold_secret => Passage::new(source, &chunk, may_hold_secret),
    };
    let (refused, errors): (Vec<_>, Vec<_>) =
        built.refused_items.drain(..).map(|(index, fault)| (index, Err(fault.locate(&passage)))).unzip();
    let duplicate_keys = built.duplicates.into_iter().map(|(path, span)| (path, passage.position(span))).collect();
    let positions = Positions::new(passage, chunk, built.start, built.item_starts, refused);
    let document = Document { value: built.value, positions, duplicate_keys };
    // Only the items of a List stand for themselves.
    let is_usable = errors.is_empty() || document.is_list();
    is_usable.then_some(Ok(document)).into_iter().chain(errors).collect()
}

impl Document {
    /// The first field that holds bytes which are not valid in the file's encoding.
    pub fn damaged_field(&self) -> Option<FieldPath> {
        self.positions.is_file_damaged().then(|| find_damage(&self.value, &Trail::ROOT))?
    }

    /// Whether kubectl would take this for a list of objects.
    fn is_list(&self) -> bool {
        let kind = self.value["kind"].text();
        match self.value.get("items") {
            Some(Value::List(_)) => !kind.is_empty(),
            Some(Value::Null) => kind.ends_with("List"),
            Some(_) => false,
            None => kind == "List",
        }
    }

    /// The items of a List kind, or else the document itself.
    pub fn into_objects(mut self) -> Vec<Document> {
        if !self.is_list() {
            return vec![self];
        }
        let Some(Value::List(items)) = self.value.get_mut("items").map(std::mem::take) else { return Vec::new() };
        let mut objects: Vec<_> = (items.into_iter().enumerate())
            .map(|(index, mut value)| {
                inherit_kind(&mut value, &self.value);
                Document { value, positions: self.positions.item(index), duplicate_keys: Vec::new() }
            })
            .collect();
        for (path, position) in self.duplicate_keys {
            // A duplicate in the list's own keys may have cost it objects, so its first object answers for it.
            let (index, path) = match path.0.as_slice() {
                [Step::Field(key), Step::Index(index), rest @ ..] if key == "items" => {
                    (*index, FieldPath(rest.to_vec()))
                }
                _ => (0, path),
            };
            if let Some(object) = objects.get_mut(index) {
                object.duplicate_keys.push((path, position));
            }
        }
        let read = objects.into_iter().enumerate().filter(|(index, _)| !self.positions.is_refused_item(*index));
        read.flat_map(|(_, object)| object.into_objects()).collect()
    }
}

fn find_damage(value: &Value, trail: &Trail) -> Option<FieldPath> {
    let mut items = value.items().iter().enumerate();
    let in_entry = |(key, value): (&Text, &Value)| match key.contains(char::REPLACEMENT_CHARACTER) {
        true => Some(trail.field(key).path()),
        false => find_damage(value, &trail.field(key)),
    };
    (value.text().contains(char::REPLACEMENT_CHARACTER).then(|| trail.path()))
        .or_else(|| items.find_map(|(index, item)| find_damage(item, &trail.index(index))))
        .or_else(|| value.entries().find_map(in_entry))
}

/// The API server leaves the kind out of the items of a typed list, such as a `SecretList`.
fn inherit_kind(item: &mut Value, list: &Value) {
    let kind = list["kind"].text().strip_suffix("List").unwrap_or_default();
    if let Value::Map(fields) = item
        && !kind.is_empty()
        && !fields.contains_key("kind")
        && !fields.contains_key("apiVersion")
    {
        let head = [(Text::from("apiVersion"), list["apiVersion"].clone()), ("kind".into(), kind.into())];
        *fields = head.into_iter().chain(std::mem::take(fields)).collect::<Map>();
    }
}
