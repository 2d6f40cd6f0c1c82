//! A whole DFA for a small pattern that is in constant use.
//!
//! On a short name, the regex crate spends three quarters of its time on choosing an engine and borrowing a cache.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex_automata::Input;
use regex_automata::dfa::dense::{Config, DFA};
use regex_automata::dfa::{Automaton, StartKind};
use regex_automata::nfa::thompson;
use regex_automata::util::primitives::StateID;

/// After this many searches a table has earned what it costs to build. A fuzzer searches once.
pub const EARNING_SEARCHES: usize = if cfg!(fuzzing) { 0 } else { 1000 };
/// The work of a build grows with each of these. Together they keep it to some milliseconds, once for each pattern.
const WEIGHT_LIMIT: usize = 2048;
const SIZE_LIMIT: usize = 32 << 10;
const ASCII_RUN_LIMIT: usize = 24;

/// With its state at the start of a text.
type Started = (DFA<Vec<u32>>, StateID);

#[derive(Default)]
pub struct Table {
    searches: AtomicUsize,
    /// None for a pattern that is too large.
    dfa: OnceLock<Option<Box<Started>>>,
}

impl Table {
    pub fn never() -> Table {
        Table { dfa: None.into(), ..Table::default() }
    }

    /// None while there is no table, and for most text beyond ASCII. `pattern` is in the regex crate's syntax.
    #[inline]
    pub fn is_match(&self, pattern: &str, weight: usize, text: &str) -> Option<bool> {
        let dfa = match self.dfa.get() {
            Some(dfa) => dfa,
            None if self.searches.fetch_add(1, Ordering::Relaxed) < EARNING_SEARCHES => return None,
            None => self.dfa.get_or_init(|| build(pattern, weight)),
        };
        let (dfa, start) = &**dfa.as_ref()?;
        let mut state = *start;
        for byte in text.bytes() {
            state = dfa.next_state(state, byte);
            if dfa.is_special_state(state) {
                return (!dfa.is_quit_state(state)).then(|| dfa.is_match_state(state));
            }
        }
        Some(dfa.is_match_state(dfa.next_eoi_state(state)))
    }
}

fn build(pattern: &str, weight: usize) -> Option<Box<Started>> {
    let limit = Some(SIZE_LIMIT);
    let config = Config::new().start_kind(StartKind::Unanchored).dfa_size_limit(limit).determinize_size_limit(limit);
    // This leaves three special kinds of state: match, dead, and quit for what is not ASCII.
    let config = (0x80..=0xff).fold(config.accelerate(false), |config, byte| config.quit(byte, true));
    let mut compiler = thompson::Compiler::new();
    compiler.configure(thompson::Config::new().which_captures(thompson::WhichCaptures::None));
    let nfa = (weight <= WEIGHT_LIMIT).then(|| compiler.build(pattern).ok())??;
    // Each run of bytes that the pattern treats alike has the next number.
    let ascii_runs = usize::from(nfa.byte_classes().get(0x7f)) + 1;
    let dfa = (ascii_runs <= ASCII_RUN_LIMIT).then(|| DFA::builder().configure(config).build_from_nfa(&nfa).ok())??;
    let start = dfa.start_state_forward(&Input::new("")).ok()?;
    Some(Box::new((dfa, start)))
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
                assert!(
                    answer.map_or(!text.is_ascii(), |answer| answer == pattern.is_match(&text)),
                    "{source} on {text:?}"
                );
            }
        }
    }

    #[test]
    fn a_transient_pattern_never_gets_one() {
        for (pattern, answer) in [(Pattern::new("a"), Some(true)), (Pattern::new("a").map(Pattern::transient), None)] {
            let pattern = pattern.unwrap();
            (0..=EARNING_SEARCHES).for_each(|_| assert!(pattern.is_match("a")));
            assert_eq!(pattern.table.is_match("a", 1, "a"), answer);
        }
    }

    #[test]
    fn unicode_classes_take_no_room() {
        let pattern = Pattern::new(r"^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$").unwrap();
        let table = earned();
        let answers = ["a1", "1a", "aé"].map(|text| table.is_match(pattern.translation(), pattern.weight(), text));
        assert_eq!(answers, [Some(true), Some(false), None]);
    }

    #[test]
    fn a_pattern_that_is_seldom_used_or_slow_to_build_gets_none() {
        assert_eq!(Table::default().is_match("a", 1, "a"), None);
        assert_eq!(earned().is_match("[ab]*a[ab]{30}c", 65, "a"), None);
        assert_eq!(earned().is_match("[acegikmoqsuwy]", 1, "a"), None);
    }
}
