//! A parsed pattern, with its flags already applied.

use regex_syntax::hir::{Class, ClassUnicode, Hir, Look, Repetition};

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

    pub fn into_hir(self) -> Hir {
        let all = |nodes: Vec<Self>| nodes.into_iter().map(Self::into_hir).collect();
        match self {
            Self::Char(c) => Hir::literal(c.encode_utf8(&mut [0; 4]).as_bytes()),
            Self::Class(class) => Hir::class(Class::Unicode(class)),
            Self::Look(look) => Hir::look(look),
            Self::Sequence(nodes) => Hir::concat(all(nodes)),
            Self::Choice(nodes) => Hir::alternation(all(nodes)),
            Self::Repeat { node, min, max, greedy } => {
                Hir::repetition(Repetition { min, max, greedy, sub: Box::new(node.into_hir()) })
            }
        }
    }
}
