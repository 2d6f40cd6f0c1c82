//! The events of one YAML document, with each alias replaced by what it stands for.

use std::ops::Range;

use granit_parser::{ErrorKind, Event as Parsed, Parser, ScalarKind, ScanError, StrInput, StructureStyle};

use super::build::{Event, Events, Token};
use super::scalar::WrittenScalar;
use super::{SIZE_LIMIT, SyntaxFault, dialect};

/// What a list, a map or a scalar costs of the allowance for aliases, besides its text.
const ALIASED_VALUE_BYTES: usize = 16;

pub struct YamlEvents<'t> {
    parser: Parser<'t, StrInput<'t>>,
    text: &'t str,
    /// Where the document begins in its file.
    base: usize,
    depth: usize,
    /// How many of the open lists and maps are in brackets.
    brackets: usize,
    /// The end of the last event, in `text`.
    parsed_to: usize,
    /// Everything that was read under an anchor.
    tape: Vec<Recorded>,
    /// The anchors that have begun and not ended.
    open: Vec<OpenAnchor>,
    anchors: foldhash::HashMap<usize, Range<usize>>,
    /// What is left to play of the tape, the innermost alias last.
    playing: Vec<Range<usize>>,
    last_alias: usize,
    growth: Growth,
    /// The bytes that aliases may still add to the file.
    allowance: &'t mut usize,
}

#[derive(Clone)]
enum Recorded {
    Event(Event),
    Alias(Range<usize>),
}

struct OpenAnchor {
    id: usize,
    depth: usize,
    start: usize,
}

/// How much aliases have added to the document.
#[derive(Default)]
struct Growth {
    nodes: usize,
    aliased_nodes: usize,
    aliased_bytes: usize,
}

impl Growth {
    /// kubectl lets aliases make up 99% of a small document, and less of a larger one, down to 10%.
    fn is_excessive(&self) -> bool {
        let largeness = ((self.nodes as f64 - 4e5) / 36e5).clamp(0.0, 1.0);
        let allowed = self.nodes as f64 * (0.99 - 0.89 * largeness);
        (self.nodes > 1000 && self.aliased_nodes as f64 > allowed) || self.aliased_bytes > SIZE_LIMIT
    }
}

impl<'t> YamlEvents<'t> {
    pub fn new(text: &'t str, base: usize, allowance: &'t mut usize) -> YamlEvents<'t> {
        let options = granit_parser::options! { emit_comments: false, block_scalar_indent_at_least_one: true };
        YamlEvents {
            text,
            base,
            parser: Parser::new_from_str_with_options(text, options),
            depth: 0,
            brackets: 0,
            parsed_to: 0,
            tape: Vec::new(),
            open: Vec::new(),
            anchors: foldhash::HashMap::default(),
            playing: Vec::new(),
            last_alias: 0,
            growth: Growth::default(),
            allowance,
        }
    }

    fn parse(&mut self) -> Result<Option<(Parsed<'t>, Range<usize>)>, SyntaxFault> {
        while let Some((event, span)) = self.parser.next().transpose().map_err(|error| self.fault(&error))? {
            if event.is_node() || matches!(event, Parsed::SequenceEnd { .. } | Parsed::MappingEnd { .. }) {
                let span = span.byte_range().unwrap_or_default();
                self.parsed_to = span.end;
                match &event {
                    Parsed::Scalar { style, .. } => {
                        let written = self.text.get(span.clone()).unwrap_or_default();
                        if let Some(why) = dialect::refusal(written, style.kind(), self.brackets > 0) {
                            return Err(SyntaxFault::new(self.base + span.start, why));
                        }
                    }
                    Parsed::SequenceStart { style, .. } | Parsed::MappingStart { style, .. } => {
                        self.brackets += usize::from(*style == StructureStyle::Flow);
                    }
                    Parsed::Alias { .. } => {}
                    _ => self.brackets = self.brackets.saturating_sub(1),
                }
                return Ok(Some((event, self.base + span.start..self.base + span.end)));
            }
        }
        Ok(None)
    }

    fn fault(&self, error: &ScanError) -> SyntaxFault {
        let offset = self.base + error.marker().byte_offset().unwrap_or_default();
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => SyntaxFault::too_deep(offset),
            _ => {
                // The parser reads ahead of its events.
                let held_back = self.text.get(self.parsed_to..offset - self.base).unwrap_or_default();
                let opens_brackets = held_back.matches(['[', '{']).count() > held_back.matches([']', '}']).count();
                let repair = dialect::repair(self.text, error, self.brackets > 0 || opens_brackets);
                SyntaxFault { repair, ..self.explained(offset, &format!("invalid YAML: {}", describe(error))) }
            }
        }
    }

    fn explained(&self, offset: usize, message: &str) -> SyntaxFault {
        let cause = dialect::likely_cause(self.text, offset - self.base);
        SyntaxFault::new(offset, cause.map_or_else(|| message.to_owned(), |cause| format!("{message}; {cause}")))
    }

    /// The next thing in the text, which goes on the tape if an anchor is open.
    fn read(&mut self) -> Result<Recorded, SyntaxFault> {
        let Some((parsed, span)) = self.parse()? else {
            return Ok(Recorded::Event(Event {
                token: Token::Scalar(WrittenScalar::Null),
                span: self.base..self.base,
            }));
        };
        if let Some(id) = parsed.anchor_id() {
            self.open.push(OpenAnchor { id, depth: self.depth, start: self.tape.len() });
        }
        let recorded = match parsed.alias_id() {
            Some(id) => {
                self.last_alias = span.start;
                let range =
                    self.anchors.get(&id).ok_or_else(|| SyntaxFault::new(span.start, "the anchor holds itself"))?;
                Recorded::Alias(range.clone())
            }
            None => {
                Recorded::Event(Event { token: token(parsed).map_err(|why| SyntaxFault::new(span.start, why))?, span })
            }
        };
        match &recorded {
            Recorded::Event(Event { token: Token::MapStart | Token::ListStart, .. }) => self.depth += 1,
            Recorded::Event(Event { token: Token::End, .. }) => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if !self.open.is_empty() {
            self.tape.push(recorded.clone());
        }
        if let Some(anchor) = self.open.pop_if(|anchor| anchor.depth == self.depth) {
            self.anchors.insert(anchor.id, anchor.start..self.tape.len());
        }
        Ok(recorded)
    }

    fn play(&mut self) -> Result<Option<Recorded>, SyntaxFault> {
        while self.playing.pop_if(|rest| rest.start == rest.end).is_some() {}
        let Some(recorded) = self.playing.last_mut().and_then(|rest| self.tape.get(rest.next()?)) else {
            return Ok(None);
        };
        let bytes = match recorded {
            Recorded::Event(Event { token: Token::End, .. }) => return Ok(Some(recorded.clone())),
            Recorded::Event(Event { token: Token::Scalar(_), span }) => span.len(),
            _ => 0,
        };
        self.growth.aliased_bytes += bytes;
        self.growth.aliased_nodes += 1;
        if self.growth.is_excessive() {
            return Err(SyntaxFault::new(self.last_alias, "aliases make the document too large"));
        }
        let left = self.allowance.checked_sub(ALIASED_VALUE_BYTES + bytes);
        *self.allowance = left.ok_or_else(|| SyntaxFault::new(self.last_alias, "aliases make the file too large"))?;
        Ok(Some(recorded.clone()))
    }
}

impl Events for YamlEvents<'_> {
    fn next(&mut self) -> Result<Event, SyntaxFault> {
        loop {
            let recorded = match self.play()? {
                Some(recorded) => recorded,
                None => self.read()?,
            };
            self.growth.nodes += usize::from(!matches!(recorded, Recorded::Event(Event { token: Token::End, .. })));
            match recorded {
                Recorded::Event(event) => return Ok(event),
                Recorded::Alias(range) => self.playing.push(range),
            }
        }
    }

    fn finish(&mut self) -> Result<(), SyntaxFault> {
        match self.parse()? {
            Some((_, span)) => {
                Err(self.explained(span.start, "kubectl would drop this, as no line of \"---\" comes before it"))
            }
            None => Ok(()),
        }
    }
}

/// Some of the parser's messages quote a character, which may be part of a password.
fn describe(error: &ScanError) -> String {
    match error.kind() {
        ErrorKind::UnexpectedCharacter { .. } => {
            "unexpected character; if it begins a value, put that in quotes".into()
        }
        ErrorKind::MismatchedFlowCollectionEnd { .. } => "a bracket is closed by one of the other kind".into(),
        ErrorKind::UnclosedFlowCollection { .. } => "unclosed bracket".into(),
        _ => error.info(),
    }
}

fn token(parsed: Parsed) -> Result<Token, String> {
    Ok(match parsed {
        Parsed::Scalar { value, style, tag, .. } => Token::Scalar(match tag {
            Some(tag) => {
                WrittenScalar::tagged(&tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default(), &value)?
            }
            None if style.kind() == ScalarKind::Plain => WrittenScalar::plain(&value),
            None => WrittenScalar::Text(value.as_ref().into()),
        }),
        Parsed::SequenceStart { .. } => Token::ListStart,
        Parsed::MappingStart { .. } => Token::MapStart,
        _ => Token::End,
    })
}
