//! The macros that loop.

use super::eval::{Scope, Truth};
use super::evaluator::STEP;
use super::tree::{Loop, LoopKind};
use super::value::{Evaluated, Gathered};
use super::{Val, library};

impl<'a> Scope<'_, 'a> {
    #[inline(never)]
    pub fn run_loop(&self, looped: &'a Loop) -> Evaluated<'a> {
        self.ev.tick(STEP)?;
        let range = self.eval(&looped.range)?;
        match looped.kind {
            LoopKind::All => self.quantify(looped, range, false).map(Val::Bool),
            LoopKind::Exists => self.quantify(looped, range, true).map(Val::Bool),
            LoopKind::ExistsOne => self.count(looped, range).map(|count| Val::Bool(count == 1)),
            LoopKind::List | LoopKind::SortBy => self.gather(looped, range),
            LoopKind::TransformMap | LoopKind::TransformMapEntry => self.transform_map(looped, range),
        }
    }

    /// Calls `visit` with the scope and the index or key of each element that passes the filter, until it gives true.
    #[inline]
    fn any(
        &self,
        looped: &'a Loop,
        range: Val<'a>,
        mut visit: impl FnMut(&Scope<'_, 'a>, Val<'a>) -> Evaluated<'a, bool>,
    ) -> Evaluated<'a, bool> {
        let mut round = |key: Val<'a>, last: Evaluated<'a>| {
            self.ev.tick(2 * STEP)?;
            let with_key = self.with(Ok(key));
            let scope = if looped.two_variables { with_key.with(last) } else { self.with(last) };
            match &looped.filter {
                Some(filter) if !self.ev.for_item(|| scope.test(filter), |passes| passes)? => Ok(false),
                _ => visit(&scope, key),
            }
        };
        if let Ok(list) = range.as_list() {
            for at in 0..list.len() {
                if round(Val::Int(at as i64), list.get(self.ev, at))? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        let map = range.as_map()?;
        for at in 0..map.len() {
            let Some(key) = map.key(self.ev, at)? else { continue };
            if round(key, if looped.two_variables { map.value(self.ev, at) } else { Ok(key) })? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn quantify(&self, looped: &'a Loop, range: Val<'a>, decisive: bool) -> Evaluated<'a, bool> {
        let mut verdict = Truth::new(decisive);
        let decided = self.any(looped, range, |scope, _| {
            verdict.is_decided_by(self.ev.for_item(|| scope.test(&looped.body), |holds| holds == decisive))
        })?;
        if decided { Ok(decisive) } else { verdict.undecided() }
    }

    fn count(&self, looped: &'a Loop, range: Val<'a>) -> Evaluated<'a, usize> {
        let mut count = 0;
        self.any(looped, range, |scope, _| {
            count += usize::from(self.ev.for_item(|| scope.test(&looped.body), |holds| holds)?);
            Ok(false)
        })?;
        Ok(count)
    }

    fn gather(&self, looped: &'a Loop, range: Val<'a>) -> Evaluated<'a> {
        let mut results = Gathered::new();
        self.any(looped, range, |scope, _| {
            self.ev.tick(STEP)?;
            results.push(self.ev.for_item(|| scope.eval(&looped.body), |_| false)?);
            Ok(false)
        })?;
        if looped.kind == LoopKind::SortBy {
            library::sort_by(self.ev, range, &results)
        } else {
            self.ev.list(&results)
        }
    }

    fn transform_map(&self, looped: &'a Loop, range: Val<'a>) -> Evaluated<'a> {
        let mut entries = Vec::new();
        self.any(looped, range, |scope, key| {
            let result = self.ev.for_item(|| scope.eval(&looped.body), |_| false)?;
            if looped.kind == LoopKind::TransformMap {
                self.ev.tick(4 * STEP)?;
                entries.push((key, result));
            } else {
                entries.extend(result.as_map()?.entries(self.ev)?);
            }
            Ok(false)
        })?;
        self.ev.sort_entries(&mut entries)?;
        if let Some([(key, _), _]) = entries.array_windows().find(|[a, b]| a.0.total_order(b.0).is_eq()) {
            let key = library::text_of(self.ev, *key)?;
            return Err(self.ev.fail(format_args!("insert failed: key {key} already exists")));
        }
        self.ev.keep_all(&entries).map(Val::Map)
    }
}
