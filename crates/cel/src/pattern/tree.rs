//! A parsed pattern, with its flags already applied.

use std::fmt;

use regex_syntax::hir::{Class, ClassUnicode, Hir, Look};

pub enum Node {
    Char(char),
    Class(ClassUnicode),
    Look(Look),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat { node: Box<Node>, min: u32, max: Option<u32>, greedy: bool },
}

impl Node {
    /// Roughly how many states the automaton needs.
    pub fn weight(&self) -> usize {
        match self {
            Self::Char(c) => c.len_utf8(),
            Self::Class(class) => {
                1 + class.iter().map(|range| (range.end().len_utf8() - 1) * range.len().min(2)).sum::<usize>()
            }
            Self::Look(_) => 1,
            Self::Sequence(nodes) | Self::Choice(nodes) => {
                nodes.iter().map(Self::weight).fold(1, usize::saturating_add)
            }
            Self::Repeat { node, min, max, .. } => {
                node.weight().saturating_add(1).saturating_mul(max.unwrap_or(*min).max(1) as usize)
            }
        }
    }

    /// Calls `visit` on each character and class.
    pub fn each_leaf(&mut self, visit: &mut impl FnMut(&mut Self)) {
        match self {
            Self::Char(_) | Self::Class(_) => visit(self),
            Self::Look(_) => {}
            Self::Sequence(nodes) | Self::Choice(nodes) => nodes.iter_mut().for_each(|node| node.each_leaf(visit)),
            Self::Repeat { node, .. } => node.each_leaf(visit),
        }
    }
}

/// In the regex crate's syntax, with nothing left to its flags or its precedence.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Char(c) => write!(f, r"\x{{{:x}}}", u32::from(*c)),
            Self::Class(class) => Hir::class(Class::Unicode(class.clone())).fmt(f),
            Self::Look(look) => Hir::look(*look).fmt(f),
            Self::Sequence(nodes) => nodes.iter().try_for_each(|node| node.fmt(f)),
            Self::Choice(nodes) => {
                for (index, node) in nodes.iter().enumerate() {
                    write!(f, "{}{node}", if index == 0 { "(?:" } else { "|" })?;
                }
                f.write_str(")")
            }
            Self::Repeat { node, min, max, greedy } => {
                let max = max.map(|max| max.to_string()).unwrap_or_default();
                write!(f, "(?:{node}){{{min},{max}}}{}", if *greedy { "" } else { "?" })
            }
        }
    }
}
