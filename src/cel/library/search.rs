//! `matches`, `find` and `findAll`.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::strings::limit;
use super::{Library, NO_OVERLOAD};
use crate::cel::evaluator::STEP;
use crate::cel::value::Outcome;
use crate::cel::{Evaluator, Val};
use crate::pattern::Pattern;

/// The most patterns that a review keeps of those it compiled at run time.
const CACHE_LIMIT: usize = 16;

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

/// The patterns that a review compiled at run time.
#[derive(Default)]
pub struct Patterns {
    compiled: BTreeMap<String, Rc<Pattern>>,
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

    pub fn run<'a>(self, ev: &Evaluator<'a>, pattern: &Pattern, text: Val<'a>, most: Option<Val<'a>>) -> Outcome<'a> {
        let Val::Str(text) = text else { return NO_OVERLOAD };
        let pay = || ev.tick_each(text.len() + STEP, 2 + pattern.weight() / 4);
        pay()?;
        match self {
            Search::Matches => Ok(Val::Bool(pattern.is_match(text))),
            Search::Find => Ok(Val::Str(pattern.find(text).unwrap_or_default())),
            Search::FindAll => {
                let found = pattern.find_all(text).take(limit(most.as_ref())?);
                ev.list(&found.map(|part| pay().map(|()| Val::Str(part))).collect::<Outcome<Vec<_>>>()?)
            }
        }
    }

    fn run_compiling<'a>(self, ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Outcome<'a> {
        let [text @ Val::Str(_), Val::Str(source), ref rest @ ..] = *arguments else { return NO_OVERLOAD };
        self.run(ev, &*compiled(ev, source)?, text, rest.first().copied())
    }
}

fn compiled<'a>(ev: &Evaluator<'a>, source: &str) -> Outcome<'a, Rc<Pattern>> {
    ev.tick(2 * STEP + source.len())?;
    let cache = &mut ev.patterns.borrow_mut().compiled;
    if let Some(pattern) = cache.get(source) {
        return Ok(Rc::clone(pattern));
    }
    ev.tick_each(source.len() + 10, 1000)?;
    let pattern = Rc::new(Pattern::new(source).map_err(|error| ev.fail(format_args!("{error}")))?);
    ev.tick_each(pattern.weight() + 20, 1000)?;
    if cache.len() == CACHE_LIMIT {
        cache.clear();
    }
    cache.insert(source.into(), Rc::clone(&pattern));
    Ok(pattern)
}
