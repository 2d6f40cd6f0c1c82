//! `matches`, `find` and `findAll`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::OnceLock;

use super::automaton::{BUILD_TICKS, Survey};
use super::strings::limit;
use super::{Library, NO_OVERLOAD};
use crate::evaluator::STEP;
use crate::pattern::Pattern;
use crate::value::Evaluated;
use crate::{Evaluator, Val};

/// The most patterns that a review keeps of those it compiled at run time.
const CACHE_LIMIT: usize = 16;
/// How many patterns a thread keeps from one review for the next, and the largest weight of one.
const RECENT_LIMIT: usize = 32;
const RECENT_WEIGHT_LIMIT: usize = 256;
/// The ticks for a byte of text in a DFA.
const BYTE_TICKS: usize = 2;
/// The ticks for a byte of text and a state of the pattern, without a DFA.
const STATE_TICKS: usize = 4;
/// About the ticks that a survey of an everyday pattern takes.
const SURVEY_THRESHOLD: usize = 400_000;

pub const FUNCTIONS: Library = &[
    (&["(string).matches(string) -> bool", "matches(string, string) -> bool"], |ev, arguments| {
        Search::Matches.run_compiling(ev, arguments)
    }),
    (&["(string).find(string) -> string"], |ev, arguments| Search::Find.run_compiling(ev, arguments)),
    (
        &["(string).findAll(string) -> list<string>", "(string).findAll(string, int) -> list<string>"],
        |ev, arguments| Search::FindAll.run_compiling(ev, arguments),
    ),
];

/// What a review knows of the patterns that it has used.
#[derive(Default)]
pub struct Patterns {
    /// Those that were not literals.
    compiled: BTreeMap<String, Rc<Searcher>>,
    /// The ticks paid for all searches at the price of the worst case.
    paid: usize,
    /// The same for each survey of each pattern, counted once `paid` is high. None after the survey is paid for.
    tabs: BTreeMap<String, [Option<usize>; 2]>,
}

/// A pattern, and what a search for it costs.
#[derive(Debug)]
pub struct Searcher {
    pattern: Pattern,
    /// For any text, and for ASCII.
    surveys: [OnceLock<Survey>; 2],
}

impl Searcher {
    pub fn new(pattern: Pattern) -> Searcher {
        Searcher { pattern, surveys: Default::default() }
    }

    /// A search pays for the worst case until that has cost the review more than a survey of the pattern would.
    #[inline]
    fn pay<'a>(&self, ev: &Evaluator<'a>, text: &str) -> Evaluated<'a, ()> {
        let worst = (text.len() + 1).saturating_mul(BYTE_TICKS + STATE_TICKS * self.pattern.weight());
        let patterns = &mut *ev.patterns.borrow_mut();
        patterns.paid = patterns.paid.saturating_add(worst);
        let is_small = patterns.paid > SURVEY_THRESHOLD && self.is_known_small(ev, patterns, text, worst)?;
        ev.tick(6 * STEP + if is_small { BYTE_TICKS * text.len() } else { worst })
    }

    #[cold]
    fn is_known_small<'a>(
        &self,
        ev: &Evaluator<'a>,
        patterns: &mut Patterns,
        text: &str,
        worst: usize,
    ) -> Evaluated<'a, bool> {
        let source = self.pattern.as_str();
        ev.tick(2 * STEP + source.len() / 4)?;
        let Some(tabs) = patterns.tabs.get_mut(source) else {
            patterns.tabs.insert(source.into(), [Some(0); 2]);
            return self.is_known_small(ev, patterns, text, worst);
        };
        let ascii = text.is_ascii();
        let (tab, survey) = (&mut tabs[usize::from(ascii)], &self.surveys[usize::from(ascii)]);
        *tab = tab.map(|paid| paid.saturating_add(worst));
        if tab.is_some_and(|paid| paid <= SURVEY_THRESHOLD) {
            return Ok(false);
        }
        // Each review pays, though only the first does the work: a verdict must not depend on earlier ones.
        let survey = survey.get_or_init(|| Survey::of(&self.pattern, ascii));
        if tab.take().is_some() {
            ev.tick(survey.ticks)?;
        }
        Ok(survey.is_small)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Search {
    Matches,
    Find,
    FindAll,
}

impl Search {
    pub fn named(function: &str) -> Option<Search> {
        match function {
            "matches" => Some(Search::Matches),
            "find" => Some(Search::Find),
            "findAll" => Some(Search::FindAll),
            _ => None,
        }
    }

    pub fn run<'a>(
        self,
        ev: &Evaluator<'a>,
        searcher: &Searcher,
        text: Val<'a>,
        most: Option<Val<'a>>,
    ) -> Evaluated<'a> {
        let Val::Str(text) = text else { return NO_OVERLOAD };
        searcher.pay(ev, text)?;
        let pattern = &searcher.pattern;
        match self {
            Search::Matches => Ok(Val::Bool(pattern.is_match(text))),
            Search::Find => Ok(Val::Str(pattern.find(text).unwrap_or_default())),
            Search::FindAll => {
                let found = pattern.find_all(text).take(limit(most.as_ref())?);
                // The search for each further match may read all the text that is left.
                let left =
                    |part: &str| text.get(part.as_ptr().addr().wrapping_sub(text.as_ptr().addr())..).unwrap_or(text);
                ev.list(
                    &found
                        .map(|part| searcher.pay(ev, left(part)).map(|()| Val::Str(part)))
                        .collect::<Evaluated<Vec<_>>>()?,
                )
            }
        }
    }

    fn run_compiling<'a>(self, ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
        let [text @ Val::Str(_), Val::Str(source), ref rest @ ..] = *arguments else { return NO_OVERLOAD };
        self.run(ev, &*compiled(ev, source)?, text, rest.first().copied())
    }
}

fn compiled<'a>(ev: &Evaluator<'a>, source: &str) -> Evaluated<'a, Rc<Searcher>> {
    ev.tick(2 * STEP + source.len())?;
    let patterns = &mut *ev.patterns.borrow_mut();
    if let Some(searcher) = patterns.compiled.get(source) {
        return Ok(Rc::clone(searcher));
    }
    ev.tick_each(source.len() + 10 + 100 * crate::pattern::unicode_cost(source), BUILD_TICKS)?;
    let searcher = recent_or_new(ev, source)?;
    ev.tick_each(searcher.pattern.weight() + 100, 2 * BUILD_TICKS)?;
    if patterns.compiled.len() == CACHE_LIMIT {
        patterns.compiled.clear();
    }
    patterns.compiled.insert(source.into(), Rc::clone(&searcher));
    patterns.tabs.remove(source);
    Ok(searcher)
}

/// Patterns from a policy's params come up in every review. Each review pays for them all the same.
fn recent_or_new<'a>(ev: &Evaluator<'a>, source: &str) -> Evaluated<'a, Rc<Searcher>> {
    thread_local!(static RECENT: RefCell<BTreeMap<String, Rc<Searcher>>> = RefCell::default());
    RECENT.with_borrow_mut(|recent| {
        if let Some(searcher) = recent.get(source) {
            return Ok(Rc::clone(searcher));
        }
        let pattern = Pattern::new(source).map_err(|error| ev.fail(format_args!("{error}")))?;
        let searcher = Rc::new(Searcher::new(pattern));
        if searcher.pattern.weight().max(source.len()) <= RECENT_WEIGHT_LIMIT {
            if recent.len() == RECENT_LIMIT {
                recent.clear();
            }
            recent.insert(source.into(), Rc::clone(&searcher));
        }
        Ok(searcher)
    })
}
