//! Runs programs within a budget of work and memory.
//!
//! Work is counted in ticks of about a nanosecond, never read from a clock, so a verdict does not depend on load.
//! Whatever grows with its input is paid for before it is done.

use std::cell::{Cell, RefCell};
use std::fmt;

use bumpalo::Bump;

use super::eval::Scope;
use super::library::Patterns;
use super::value::Evaluated;
use super::{Error, Observer, Program, Shape, Val};
use crate::json::Value;

/// The ticks in one of the API server's cost units: reading a variable or a field, or calling a function.
pub(super) const STEP: usize = 10;

/// The units for all rules of a review. The API server has 10,000,000, and counts some work as free.
pub const REVIEW_BUDGET: u64 = 12_000_000;
/// About a millisecond of work.
pub const QUICK_BUDGET: u64 = 100_000;
/// The units for one rule. The API server has 1,000,000.
const RULE_LIMIT: u64 = 2_000_000;
/// The bytes that a review's values may take in the arena.
const MEMORY_LIMIT: usize = 32 << 20;
/// How deep evaluation may recurse, through all the variables that one rule sets off.
const DEPTH_LIMIT: usize = 400;
/// The depth that stands for the caller's own frames, when a variable runs a program.
const RUN_DEPTH: usize = 4;

/// The values of a program's variables.
pub trait Activation<'a> {
    /// May run another program on the same evaluator.
    fn get(&self, slot: usize) -> Result<Val<'a>, Error<'a>>;

    /// Runs the [`HostFunction`](crate::HostFunction) with this number.
    fn call(&self, _function: usize, _arguments: &[Val<'a>]) -> Result<Val<'a>, Error<'a>> {
        Err(Error::NoSuchOverload)
    }
}

impl<'a, const N: usize> Activation<'a> for [Val<'a>; N] {
    fn get(&self, slot: usize) -> Result<Val<'a>, Error<'a>> {
        self.as_slice().get(slot).copied().ok_or(Error::Message(&"no such attribute"))
    }
}

/// Evaluates the expressions of one review.
pub struct Evaluator<'a> {
    arena: &'a Bump,
    /// What the running rule may still use or, between rules, the review.
    ticks: Cell<u64>,
    /// The rest of the review's ticks, while a rule runs.
    held_back: Cell<u64>,
    memory: Cell<usize>,
    /// Zero between rules.
    depth: Cell<usize>,
    spent: Cell<bool>,
    pub(super) patterns: RefCell<Patterns>,
    pub(super) observer: Option<&'a dyn Observer>,
}

impl<'a> Evaluator<'a> {
    pub fn new(arena: &'a Bump, budget: u64) -> Evaluator<'a> {
        Evaluator {
            arena,
            ticks: Cell::new(budget.saturating_mul(STEP as u64)),
            held_back: Cell::new(0),
            memory: Cell::new(MEMORY_LIMIT),
            depth: Cell::new(0),
            spent: Cell::new(false),
            patterns: RefCell::default(),
            observer: None,
        }
    }

    pub fn observed_by(self, observer: &'a dyn Observer) -> Evaluator<'a> {
        Evaluator { observer: Some(observer), ..self }
    }

    /// Evaluates a program within the limit for one rule. A run inside another draws on the outer one's limit.
    pub fn run(&self, program: &'a Program, variables: &dyn Activation<'a>) -> Result<Val<'a>, Error<'a>> {
        self.as_rule(program.depth, || Scope::new(self, variables).eval(&program.root))
    }

    /// Pays for the caller's own work, in the API server's units of about 10 ns.
    pub fn charge(&self, units: u64) -> Result<(), Error<'a>> {
        self.tick(usize::try_from(units).unwrap_or(usize::MAX).saturating_mul(STEP))
    }

    /// An [`Error::Unknown`] with this cause, or a cost error if it cannot be paid for.
    pub fn unknown(&self, cause: &str) -> Error<'a> {
        self.keep_str(cause).and_then(|cause| self.keep(cause)).map_or_else(|cost| cost, Error::Unknown)
    }

    /// Whether the review's budget is gone.
    pub fn is_spent(&self) -> bool {
        self.spent.get()
    }

    /// What is left of the review's budget, between rules. Zero if it has run out.
    pub fn remaining(&self) -> u64 {
        if self.is_spent() { 0 } else { self.ticks.get() / STEP as u64 }
    }

    pub fn arena(&self) -> &'a Bump {
        self.arena
    }

    #[inline]
    pub(super) fn as_rule<T>(&self, depth: usize, work: impl FnOnce() -> Evaluated<'a, T>) -> Evaluated<'a, T> {
        self.tick(STEP)?;
        let outer = self.depth.get();
        if outer + depth > DEPTH_LIMIT {
            return Err(Error::Message(&"variables depend on each other too deeply"));
        }
        if outer == 0 {
            let allowed = self.ticks.get().min(RULE_LIMIT * STEP as u64);
            self.held_back.set(self.ticks.replace(allowed) - allowed);
        }
        self.depth.set(outer + depth + RUN_DEPTH);
        let outcome = work();
        self.depth.set(outer);
        if outer == 0 {
            self.ticks.set(self.ticks.get() + self.held_back.take());
        }
        outcome
    }

    #[inline(always)]
    pub(super) fn tick(&self, ticks: usize) -> Evaluated<'a, ()> {
        let Some(left) = self.ticks.get().checked_sub(ticks as u64) else { return Err(self.run_out()) };
        self.ticks.set(left);
        Ok(())
    }

    /// Pays for `count` things of `each` ticks.
    #[inline]
    pub(super) fn tick_each(&self, count: usize, each: usize) -> Evaluated<'a, ()> {
        self.tick(count.saturating_mul(each))
    }

    /// Pays for comparing, hashing or counting this many bytes, which go many at a time.
    #[inline]
    pub(super) fn skim(&self, bytes: usize) -> Evaluated<'a, ()> {
        self.tick(bytes / 8)
    }

    #[cold]
    fn run_out(&self) -> Error<'a> {
        self.ticks.set(0);
        if self.held_back.get() > 0 {
            return Error::RuleCost;
        }
        self.spent.set(true);
        Error::ReviewCost
    }

    /// Pays for this many bytes of the arena, and for writing them.
    #[inline]
    pub(super) fn reserve(&self, bytes: usize) -> Evaluated<'a, &'a Bump> {
        self.tick(bytes - bytes / 4)?;
        let Some(left) = self.memory.get().checked_sub(bytes) else {
            self.held_back.set(0);
            return Err(self.run_out());
        };
        self.memory.set(left);
        Ok(self.arena)
    }

    /// `Copy` keeps out whatever needs a destructor.
    #[inline]
    pub(super) fn keep<T: Copy>(&self, value: T) -> Evaluated<'a, &'a T> {
        Ok(self.reserve(size_of::<T>())?.alloc(value))
    }

    pub(super) fn keep_all<T: Copy>(&self, values: &[T]) -> Evaluated<'a, &'a [T]> {
        Ok(self.reserve(size_of_val(values))?.alloc_slice_copy(values))
    }

    pub(super) fn keep_str(&self, text: &str) -> Evaluated<'a, &'a str> {
        Ok(self.reserve(text.len())?.alloc_str(text))
    }

    pub(super) fn string(&self, text: &str) -> Evaluated<'a> {
        self.keep_str(text).map(Val::Str)
    }

    /// A string of `length` bytes, which `fill` writes once they are paid for.
    pub(super) fn build_string(&self, length: usize, fill: impl FnOnce(&mut ArenaString<'a>)) -> Evaluated<'a> {
        let mut text = ArenaString::with_capacity_in(length, self.reserve(length)?);
        fill(&mut text);
        Ok(Val::Str(text.into_bump_str()))
    }

    pub(super) fn list(&self, items: &[Val<'a>]) -> Evaluated<'a> {
        self.keep_all(items).map(Val::List)
    }

    /// A list of the first `length` of these items.
    #[inline]
    pub(super) fn build_list(
        &self,
        length: usize,
        items: impl Iterator<Item = Evaluated<'a>>,
    ) -> Evaluated<'a, &'a [Val<'a>]> {
        let arena = self.reserve(length.saturating_mul(size_of::<Val>()))?;
        let mut list = bumpalo::collections::Vec::with_capacity_in(length, arena);
        for item in items.take(length) {
            list.push(item?);
        }
        Ok(list.into_bump_slice())
    }

    pub(super) fn optional(&self, value: Option<Val<'a>>) -> Evaluated<'a> {
        Ok(Val::Optional(value.map(|value| self.keep(value)).transpose()?))
    }

    /// [`Val::json`], with any decoding paid for.
    #[inline(always)]
    pub(super) fn read(&self, value: &'a Value, shape: &'a Shape) -> Evaluated<'a> {
        Val::in_place(value, shape).map_or_else(|| self.decode(value, shape), Ok)
    }

    #[cold]
    fn decode(&self, value: &'a Value, shape: &'a Shape) -> Evaluated<'a> {
        let length = value.text().len();
        match shape {
            Shape::Bytes => {
                self.tick(5 * STEP + length)?;
                self.reserve(length)?;
            }
            Shape::Duration => self.tick_each(length + 4, 2 * STEP)?,
            _ => self.tick(5 * STEP + 2 * length)?,
        }
        Val::decoded(value, shape, self.arena)
    }

    /// An error with this message, or a cost error if it cannot be paid for.
    #[cold]
    pub(super) fn fail(&self, message: fmt::Arguments) -> Error<'a> {
        let message = message.to_string();
        let kept = self.tick_each(message.len() + 20, STEP).and_then(|()| self.keep(self.keep_str(&message)?));
        kept.map_or_else(|cost| cost, Error::Message)
    }
}

pub(super) type ArenaString<'a> = bumpalo::collections::String<'a>;
