//! Tells patterns that always match at a few nanoseconds a byte from those that may not.
//!
//! The regex crate builds a DFA as it reads. If that does not fit its cache, as for `[ab]*a[ab]{30}c`, each byte costs
//! as much as the pattern is large. To charge every pattern so would refuse objects that the API server takes.

use std::collections::HashSet;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

use crate::pattern::Pattern;

/// The ticks to build one state of an automaton.
pub const BUILD_TICKS: usize = 400;
/// Half of what a pattern may keep, to be safe.
const CACHE_BYTES: usize = 256 << 10;
/// The ticks after which a survey gives up.
const WORK_LIMIT: usize = 6_000_000;
/// What the cache holds for a state beside its transitions and its set of NFA states.
const STATE_BYTES: usize = 48;

#[derive(Clone, Copy, Debug)]
pub struct Survey {
    /// Whether the whole DFA fits the cache, forward and in reverse.
    pub is_small: bool,
    /// The work that it took to find out.
    pub ticks: usize,
}

impl Survey {
    /// With `ascii`, only the states that ASCII text can reach count.
    pub fn of(pattern: &Pattern, ascii: bool) -> Survey {
        let mut ticks = 2 * BUILD_TICKS * (pattern.weight() + 50);
        if ticks > WORK_LIMIT {
            return Survey { is_small: false, ticks: 0 };
        }
        let is_small = [false, true].iter().all(|reverse| explore(pattern, ascii, *reverse, &mut ticks).is_some());
        Survey { is_small, ticks }
    }
}

/// Visits every state of the DFA, unless there are too many.
fn explore(pattern: &Pattern, ascii: bool, reverse: bool, ticks: &mut usize) -> Option<()> {
    // A search runs in reverse from the end of a match, to find its start.
    let (kind, anchored) =
        if reverse { (MatchKind::All, Anchored::Yes) } else { (MatchKind::LeftmostFirst, Anchored::No) };
    let dfa = DFA::builder()
        .configure(DFA::config().match_kind(kind).cache_capacity(CACHE_BYTES).minimum_cache_clear_count(Some(0)))
        .thompson(thompson::Config::new().reverse(reverse).which_captures(thompson::WhichCaptures::None))
        .build(pattern.translation())
        .ok()?;
    let kinds = dfa.byte_classes().representatives(..).filter_map(|unit| unit.as_u8());
    let bytes: Vec<u8> = kinds.filter(|byte| !ascii || byte.is_ascii()).collect();
    let row_bytes = STATE_BYTES + size_of::<u32>() * dfa.byte_classes().alphabet_len().next_power_of_two();
    let mut cache = dfa.create_cache();
    let mut waiting = Vec::new();
    for before in [None, Some(b'a'), Some(b' '), Some(b'\n')] {
        waiting.push(dfa.start_state(&mut cache, &start::Config::new().anchored(anchored).look_behind(before)).ok()?);
    }
    let mut seen = HashSet::new();
    // The most NFA states in one DFA state so far, at about a byte each.
    let mut widest = 0;
    while let Some(state) = waiting.pop() {
        if !seen.insert(state) {
            continue;
        }
        for byte in &bytes {
            let before = cache.memory_usage();
            waiting.push(dfa.next_state(&mut cache, state, *byte).ok()?);
            widest = cache.memory_usage().saturating_sub(before + row_bytes).max(widest).min(pattern.weight());
            *ticks += 100 + 5 * widest;
            if *ticks > WORK_LIMIT {
                return None;
            }
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_patterns_are_small_and_explosive_ones_are_not() {
        for (source, is_small) in [
            ("^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$", true),
            (r"^(\*\.)?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$", true),
            (r"^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$", true),
            (r"^(?:[-A-Za-z0-9/._~!$&'()*+,;=:@]|[%][0-9a-fA-F]{2})+$", true),
            (r"\b(25[0-5]|2[0-4]\d|1?\d?\d)(\.(25[0-5]|2[0-4]\d|1?\d?\d)){3}\b", true),
            ("[ab]*a[ab]{30}c", false),
            ("^c[ab]{30}a[ab]*", false),
        ] {
            assert_eq!(Survey::of(&Pattern::new(source).unwrap(), true).is_small, is_small, "{source}");
        }
    }
}
