//! A whole DFA for a small pattern that is in constant use.
//!
//! On a short name, the regex crate spends three quarters of its time on choosing an engine and borrowing a cache.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex_automata::Input;
use regex_automata::dfa::dense::{Config, DFA};
use regex_automata::dfa::{Automaton, StartKind};

/// After this many searches a table has earned what it costs to build.
pub const EARNING_SEARCHES: usize = 1000;
/// With these, a build takes about a millisecond at most.
const WEIGHT_LIMIT: usize = 512;
const SIZE_LIMIT: usize = 32 << 10;

#[derive(Default)]
pub struct Table {
    searches: AtomicUsize,
    /// None for a pattern that is too large.
    dfa: OnceLock<Option<Box<DFA<Vec<u32>>>>>,
}

impl Table {
    /// None while there is no table. `pattern` is in the regex crate's syntax.
    #[inline]
    pub fn is_match(&self, pattern: &str, weight: usize, text: &str) -> Option<bool> {
        let dfa = match self.dfa.get() {
            Some(dfa) => dfa,
            None if self.searches.fetch_add(1, Ordering::Relaxed) < EARNING_SEARCHES => return None,
            None => self.dfa.get_or_init(|| build(pattern, weight)),
        };
        Some(dfa.as_ref()?.try_search_fwd(&Input::new(text).earliest(true)).ok()?.is_some())
    }
}

fn build(pattern: &str, weight: usize) -> Option<Box<DFA<Vec<u32>>>> {
    let limit = Some(SIZE_LIMIT);
    let config = Config::new().start_kind(StartKind::Unanchored).dfa_size_limit(limit).determinize_size_limit(limit);
    (weight <= WEIGHT_LIMIT).then(|| DFA::builder().configure(config).build(pattern).ok().map(Box::new))?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pattern::Pattern;

    fn earned() -> Table {
        Table { searches: EARNING_SEARCHES.into(), ..Table::default() }
    }

    #[test]
    fn a_table_answers_as_the_regex_crate_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let parts = ["a", "é", ".", "[^a]", "a*", "(a|-)+", "(?i:A)?", "^", "$", "(?m:^)", r"\b", r"\B", "|", r"\n"];
        for _ in 0..500 {
            let source: String = (0..random.usize(..5)).filter_map(|_| random.choice(parts)).collect();
            let (pattern, table) = (Pattern::new(&source).unwrap(), earned());
            for _ in 0..20 {
                let text: String =
                    (0..random.usize(..5)).filter_map(|_| random.choice(['a', 'é', '-', '\n'])).collect();
                let answer = table.is_match(pattern.translation(), pattern.weight(), &text);
                assert_eq!(answer, Some(pattern.is_match(&text)), "{source} on {text:?}");
            }
        }
    }

    #[test]
    fn a_pattern_that_is_seldom_used_or_has_too_many_states_gets_none() {
        assert_eq!(Table::default().is_match("a", 1, "a"), None);
        assert_eq!(earned().is_match("[ab]*a[ab]{30}c", 65, "a"), None);
    }
}
