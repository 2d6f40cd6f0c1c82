//! Builds a value from events, within the limits on size and depth.

use std::borrow::Cow;
use std::ops::Range;

use super::json::JsonEvents;
use super::position::WrittenExtent;
use super::scalar::WrittenScalar;
use super::split::{Chunk, ChunkSyntax};
use super::yaml::YamlEvents;
use super::{SIZE_LIMIT, SyntaxFault};
use crate::finding::FINDING_LIMIT;
use crate::json::{MAX_DEPTH, Map, Text, Value};
use crate::path::{FieldPath, Trail};

#[derive(Clone)]
pub struct Event {
    pub token: Token,
    /// Bytes of the file.
    pub span: Range<usize>,
}

#[derive(Clone)]
pub enum Token {
    Scalar(WrittenScalar),
    ListStart,
    MapStart,
    End,
}

pub trait Events {
    fn next(&mut self) -> Result<Event, SyntaxFault>;

    /// Checks what follows the value.
    fn finish(&mut self) -> Result<(), SyntaxFault> {
        Ok(())
    }
}

#[derive(Default)]
pub struct Built {
    pub value: Value,
    pub start: usize,
    /// Where each of the top-level `items` begins.
    pub item_starts: Vec<usize>,
    pub duplicates: Vec<(FieldPath, Range<usize>)>,
    /// The top-level `items` that are past a limit, each with its index. A null stands in their place.
    pub refused_items: Vec<(usize, SyntaxFault)>,
}

/// What aliases add is taken from `alias_allowance`.
pub fn value(text: &str, chunk: &Chunk, alias_allowance: &mut usize) -> Result<Built, SyntaxFault> {
    build(text, chunk, alias_allowance, None)
}

/// Reads a document again for where its values are. Most have no finding, and never need that.
pub fn places(text: &str, chunk: &Chunk) -> WrittenExtent {
    let mut root = WrittenExtent::default();
    // It was read once without a fault.
    let _ = build(text, chunk, &mut { usize::MAX }, Some(&mut root));
    root
}

fn build(
    text: &str,
    chunk: &Chunk,
    allowance: &mut usize,
    place: Option<&mut WrittenExtent>,
) -> Result<Built, SyntaxFault> {
    let range = chunk.range.clone();
    if range.len() > SIZE_LIMIT && !text[range.clone()].contains("items") {
        return Err(SyntaxFault::too_large(range.start));
    }
    match &chunk.syntax {
        ChunkSyntax::Json => ValueBuilder::run(JsonEvents::new(text, range.clone()), range, place),
        ChunkSyntax::Yaml => build_yaml(text, range, allowance, place),
        ChunkSyntax::BrokenJson { offset, message } => {
            build_yaml(text, range, allowance, place).map_err(|_| SyntaxFault::new(*offset, message))
        }
    }
}

fn build_yaml(
    text: &str,
    range: Range<usize>,
    allowance: &mut usize,
    mut place: Option<&mut WrittenExtent>,
) -> Result<Built, SyntaxFault> {
    let mut text = Cow::Borrowed(&text[range.clone()]);
    // Each repair costs another reading, so all of them together get what the largest document takes.
    let mut repairs_left = SIZE_LIMIT / text.len().max(1);
    loop {
        let built =
            ValueBuilder::run(YamlEvents::new(&text, range.start, allowance), range.clone(), place.as_deref_mut());
        match built {
            Err(SyntaxFault { repair: Some(repair), .. }) if repairs_left > 0 => {
                repairs_left -= 1;
                text.to_mut().replace_range(repair.range(), &repair.with);
            }
            result => return result,
        }
    }
}

struct ValueBuilder<E> {
    events: E,
    built: Built,
    /// Where the document begins, or the item of a List. The limits count from here.
    object_start: usize,
    object_duplicates: usize,
    /// How many lists and maps have begun and not ended.
    open: usize,
}

/// Where the builder is in the value.
#[derive(Clone, Copy)]
struct At<'a> {
    trail: &'a Trail<'a>,
    depth: usize,
    is_items: bool,
}

impl<E: Events> ValueBuilder<E> {
    fn run(events: E, range: Range<usize>, place: Option<&mut WrittenExtent>) -> Result<Built, SyntaxFault> {
        let mut builder =
            ValueBuilder { events, built: Built::default(), object_start: range.start, object_duplicates: 0, open: 0 };
        let first = builder.next()?;
        let start = first.span.start;
        let value = builder.node(first, At { trail: &Trail::ROOT, depth: 0, is_items: false }, place)?;
        builder.check_size(range.end)?;
        builder.events.finish()?;
        Ok(Built { value, start, ..builder.built })
    }

    fn check_size(&self, end: usize) -> Result<(), SyntaxFault> {
        if end.saturating_sub(self.object_start) > SIZE_LIMIT {
            Err(SyntaxFault { is_skippable: true, ..SyntaxFault::too_large(self.object_start) })
        } else {
            Ok(())
        }
    }

    fn next_of_any_size(&mut self) -> Result<Event, SyntaxFault> {
        let event = self.events.next()?;
        match event.token {
            Token::ListStart | Token::MapStart => self.open += 1,
            Token::End => self.open = self.open.saturating_sub(1),
            Token::Scalar(_) => {}
        }
        Ok(event)
    }

    fn next(&mut self) -> Result<Event, SyntaxFault> {
        let event = self.next_of_any_size()?;
        self.check_size(event.span.end)?;
        Ok(event)
    }

    /// The first event of the next item or entry, if there is one.
    fn next_inside(&mut self) -> Result<Option<Event>, SyntaxFault> {
        Ok(Some(self.next()?).filter(|event| !matches!(event.token, Token::End)))
    }

    fn node(&mut self, first: Event, at: At, mut place: Option<&mut WrittenExtent>) -> Result<Value, SyntaxFault> {
        let Event { token, span } = first;
        if let Some(place) = &mut place {
            place.begin(span.clone(), matches!(token, Token::Scalar(_)));
        }
        match token {
            Token::Scalar(scalar) => scalar.into_value().map_err(|why| SyntaxFault::beyond_json(span.start, why)),
            _ if at.depth >= MAX_DEPTH => Err(SyntaxFault { is_skippable: true, ..SyntaxFault::too_deep(span.start) }),
            Token::ListStart if at.is_items => self.items(at, place),
            Token::ListStart => self.list(at, place),
            Token::MapStart => self.map(at, place),
            Token::End => Err(SyntaxFault::new(span.start, "a value is missing")),
        }
    }

    fn list(&mut self, at: At, mut place: Option<&mut WrittenExtent>) -> Result<Value, SyntaxFault> {
        let mut items = Vec::new();
        while let Some(first) = self.next_inside()? {
            items.push(self.item(first, items.len(), at, place.as_deref_mut())?);
        }
        Ok(Value::List(items))
    }

    fn item(
        &mut self,
        first: Event,
        index: usize,
        at: At,
        list: Option<&mut WrittenExtent>,
    ) -> Result<Value, SyntaxFault> {
        let inside = At { trail: &at.trail.index(index), depth: at.depth + 1, is_items: false };
        self.node(first, inside, list.map(|list| list.child(Text::default(), 0..0)))
    }

    /// The objects of a List. Each has the limits to itself, and one that is past them costs the others nothing.
    fn items(&mut self, at: At, mut place: Option<&mut WrittenExtent>) -> Result<Value, SyntaxFault> {
        let (mut items, level) = (Vec::new(), self.open);
        self.built.item_starts.clear();
        self.built.refused_items.clear();
        loop {
            let first = self.next_of_any_size()?;
            self.object_start = self.object_start.max(first.span.start);
            if matches!(first.token, Token::End) {
                return Ok(Value::List(items));
            }
            self.built.item_starts.push(first.span.start);
            self.object_duplicates = 0;
            let end = first.span.end;
            let item = self.item(first, items.len(), at, place.as_deref_mut());
            match item.and_then(|item| self.check_size(end).map(|()| item)) {
                Ok(item) => items.push(item),
                Err(fault) if fault.is_skippable => {
                    while self.open > level {
                        self.next_of_any_size()?;
                    }
                    self.built.refused_items.push((items.len(), fault));
                    items.push(Value::Null);
                }
                Err(fault) => return Err(fault),
            }
        }
    }

    fn map(&mut self, at: At, mut place: Option<&mut WrittenExtent>) -> Result<Value, SyntaxFault> {
        let mut map = Map::default();
        // Keys that only a merge has set: writing one is no duplicate.
        let mut merged = foldhash::HashSet::default();
        while let Some(Event { token, span }) = self.next_inside()? {
            let key = match token {
                Token::Scalar(WrittenScalar::Merge) => {
                    // With kubectl, a merge also replaces the keys above it.
                    for (key, value) in self.merge(at, span.start, place.as_deref_mut())? {
                        if map.insert(key.clone(), value).is_none() {
                            merged.insert(key);
                        }
                    }
                    continue;
                }
                Token::Scalar(scalar) => scalar.into_key().map_err(|why| SyntaxFault::beyond_json(span.start, why))?,
                _ => {
                    return Err(SyntaxFault::beyond_json(
                        span.start,
                        "a key cannot be a list or a map; if this is a template, render it first",
                    ));
                }
            };
            let trail = &at.trail.field(&key);
            if map.contains_key(&key) && !merged.remove(&key) && self.object_duplicates < FINDING_LIMIT {
                self.object_duplicates += 1;
                self.built.duplicates.push((trail.path(), span.clone()));
            }
            let inside = At { trail, depth: at.depth + 1, is_items: at.depth == 0 && key == "items" };
            let first = self.next()?;
            let value = self.node(first, inside, place.as_deref_mut().map(|place| place.child(key.clone(), span)))?;
            map.insert(key, value);
        }
        Ok(Value::Map(map))
    }

    /// The entries that a `<<` brings. Of several maps, the first that has a key gives its value.
    fn merge(&mut self, at: At, offset: usize, place: Option<&mut WrittenExtent>) -> Result<Map, SyntaxFault> {
        let mut places = WrittenExtent::default();
        let first = self.next()?;
        let inside = At { depth: at.depth + 1, is_items: false, ..at };
        let (maps, places) = match self.node(first, inside, place.is_some().then_some(&mut places))? {
            Value::List(maps) => (maps, places.into_children().collect()),
            map => (vec![map], vec![places]),
        };
        if let Some(place) = place {
            places.into_iter().rev().for_each(|merged| place.merge(merged));
        }
        let mut entries = Map::default();
        for map in maps {
            let Value::Map(map) = map else { return Err(SyntaxFault::new(offset, "<< takes a map or a list of maps")) };
            for (key, value) in map {
                if !entries.contains_key(&key) {
                    entries.insert(key, value);
                }
            }
        }
        Ok(entries)
    }
}
