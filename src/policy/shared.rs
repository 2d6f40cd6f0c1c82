//! What the rules of one policy have in common, so that a judgement works it out once: the places that their fields
//! lead to, and the result of a condition that several of them test there.

use std::cell::Cell;

use foldhash::HashMap;

use super::Rule;
use super::expression::Slot;
use super::places::Place;
use super::scope::Facts;
use crate::path::Segment;

/// The most places that a judgement keeps. Past that each rule walks the object, which takes no memory.
pub const PLACE_LIMIT: usize = 4096;

/// The field paths of a policy's rules, as a tree of their segments.
#[derive(Debug, Default)]
pub struct Routes(Vec<(Route, Segment)>);

/// The last segment of a path, or none for the whole object.
pub type Route = Option<usize>;

impl Routes {
    /// Gives each field its route, and each condition that stands more than once its bit in [`Answers`].
    pub fn share(rules: &mut [Rule]) -> Routes {
        let (mut routes, mut known) = (Vec::new(), HashMap::default());
        for field in rules.iter_mut().flat_map(|rule| &mut rule.heading.fields) {
            field.route = field.selector.segments().iter().fold(None, |parent, segment| {
                Some(*known.entry((parent, segment.clone())).or_insert_with(|| {
                    routes.push((parent, segment.clone()));
                    routes.len() - 1
                }))
            });
        }
        let conditions = rules.iter_mut().flat_map(|rule| rule.heading.when.iter_mut().chain(&mut rule.rule));
        // Each rule has peers of its own.
        let mut conditions: Vec<_> = conditions.filter(|condition| !condition.uses(Slot::Peers)).collect();
        conditions.sort_by(|one, other| one.source.cmp(&other.source));
        let repeated = conditions.chunk_by_mut(|one, other| one.source == other.source).filter(|same| same.len() > 1);
        for (same, bit) in repeated.zip(0..u32::BITS) {
            same.iter_mut().for_each(|condition| condition.answer_bit = 1 << bit);
        }
        Routes(routes)
    }
}

/// What the repeated conditions gave at one place.
#[derive(Clone, Copy, Default)]
pub struct Answers {
    known: u32,
    holding: u32,
}

impl Answers {
    pub fn get(self, bit: u32) -> Option<bool> {
        (self.known & bit != 0).then_some(self.holding & bit != 0)
    }

    pub fn with(self, bit: u32, holds: bool) -> Answers {
        Answers { known: self.known | bit, holding: self.holding | if holds { bit } else { 0 } }
    }
}

type Places<'a> = &'a [Place<'a, 'a>];

/// Where a policy's routes lead in one object, found on first use.
pub struct Found<'a> {
    routes: &'a Routes,
    places: Cell<&'a [Cell<Option<Places<'a>>>]>,
}

impl<'a> Found<'a> {
    pub fn new(routes: &'a Routes) -> Self {
        Found { routes, places: Cell::default() }
    }

    /// The places that hold a value, without their old values. None if they are too many to keep.
    #[inline]
    pub fn places(&self, route: usize, facts: &Facts<'a>) -> Option<Places<'a>> {
        match self.places.get().get(route).and_then(Cell::get) {
            None => self.find(route, facts),
            found => found,
        }
    }

    fn find(&self, route: usize, facts: &Facts<'a>) -> Option<Places<'a>> {
        let arena = facts.evaluator.arena();
        if self.places.get().is_empty() {
            self.places.set(arena.alloc_slice_fill_default(self.routes.0.len()));
        }
        let (parent, segment) = self.routes.0.get(route)?;
        let parents = match parent {
            Some(parent) => self.places(*parent, facts)?,
            None => std::slice::from_ref(&facts.root),
        };
        let most = parents.iter().map(|parent| parent.most_below(segment)).sum();
        facts.room_for_places.set(facts.room_for_places.get().checked_sub(most)?);
        let mut places = bumpalo::collections::Vec::with_capacity_in(most, arena);
        parents.iter().for_each(|parent| parent.keep_below(segment, arena, &mut |place| places.push(place)));
        let places = places.into_bump_slice();
        self.places.get().get(route)?.set(Some(places));
        Some(places)
    }
}
