//! Shrinks Unicode classes to a few characters.
//!
//! `\p{L}` is hundreds of states in a byte automaton, and `\p{L}{1,1000}` tens of megabytes. But a pattern can tell only
//! a few kinds of character apart. So one character stands in for each kind, both in the classes and in the text.

use std::collections::BTreeMap;

use regex_syntax::hir::ClassUnicode;

use super::classes::{class_of, contains};
use super::tree::Node;

/// A class with no more ranges beyond ASCII than this is small as it is.
const FEW_RANGES: usize = 4;

/// Where UTF-8 grows by a byte. A stand-in is as long as what it stands for, so that offsets hold.
const WIDTH_STARTS: [char; 3] = ['\u{80}', '\u{800}', '\u{10000}'];

/// Runs of characters beyond ASCII, each as its first character and its stand-in.
pub struct Alphabet(Vec<(char, char)>);

impl Alphabet {
    /// Rewrites the tree's large classes, if it has any, and gives the alphabet in which it then reads text.
    pub fn shrink(tree: &mut Node) -> Option<Self> {
        let mut has_large_class = false;
        tree.each_leaf(&mut |leaf| has_large_class |= matches!(leaf, Node::Class(class) if is_large(class)));
        if !has_large_class {
            return None;
        }
        let alphabet = Self::telling_apart(&distinct_sets(tree)?);
        let ascii_and_stand_ins =
            class_of(alphabet.0.iter().map(|&(_, stand_in)| (stand_in, stand_in)).chain([('\0', '\x7f')]));
        tree.each_leaf(&mut |leaf| {
            if let Node::Class(class) = leaf
                && is_large(class)
            {
                class.intersect(&ascii_and_stand_ins);
            }
        });
        Some(alphabet)
    }

    pub fn stand_in(&self, c: char) -> char {
        let runs_started = self.0.partition_point(|&(first, _)| first <= c);
        self.0[..runs_started].last().map_or(c, |&(_, stand_in)| stand_in)
    }

    fn telling_apart(sets: &[ClassUnicode]) -> Self {
        let edges =
            sets.iter().flat_map(ClassUnicode::iter).flat_map(|range| [Some(range.start()), after(range.end())]);
        let mut firsts: Vec<char> = edges.flatten().chain(WIDTH_STARTS).collect();
        firsts.sort();
        firsts.dedup();
        let mut stand_ins = BTreeMap::new();
        let runs = firsts.into_iter().map(|first| {
            let membership = sets.iter().fold(0_u64, |bits, set| bits << 1 | u64::from(contains(set, first)));
            (first, *stand_ins.entry((membership, first.len_utf8())).or_insert(first))
        });
        Self(runs.collect())
    }
}

fn is_large(class: &ClassUnicode) -> bool {
    class.ranges().iter().rev().nth(FEW_RANGES).is_some_and(|range| !range.end().is_ascii())
}

fn after(c: char) -> Option<char> {
    (c..=char::MAX).nth(1)
}

/// What each leaf matches beyond ASCII, unless there are too many such sets for one bit each.
fn distinct_sets(tree: &mut Node) -> Option<Vec<ClassUnicode>> {
    let beyond_ascii = class_of([(WIDTH_STARTS[0], char::MAX)]);
    let limit = u64::BITS as usize;
    let mut sets = Vec::new();
    tree.each_leaf(&mut |leaf| {
        let mut set = match leaf {
            Node::Char(c) => class_of([(*c, *c)]),
            Node::Class(class) => class.clone(),
            _ => return,
        };
        set.intersect(&beyond_ascii);
        if sets.len() <= limit && !sets.contains(&set) {
            sets.push(set);
        }
    });
    (sets.len() <= limit).then_some(sets)
}
