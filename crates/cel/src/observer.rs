//! Lets a caller see which fields an expression reads.

use crate::json::Map;
use crate::value::Evaluated;
use crate::{Error, Evaluator};

/// Hears of each field or key that is looked up in a JSON map, whether the map has it or not.
pub trait Observer {
    /// An error takes the place of the value. `is_presence_test` is true for the last field in a `has()`.
    fn read(&self, holder: &Map, key: &str, is_presence_test: bool) -> Result<(), Error<'static>>;

    /// A point to come back to.
    fn mark(&self) -> usize;

    /// The reads since `mark` were for an item that did not decide its loop.
    fn rewind(&self, mark: usize);
}

impl<'a> Evaluator<'a> {
    #[inline(always)]
    pub(super) fn note_read(&self, holder: &Map, key: &str, is_presence_test: bool) -> Evaluated<'a, ()> {
        self.observer.map_or(Ok(()), |observer| observer.read(holder, key, is_presence_test))
    }

    /// Does the work for one item of a loop. The observer forgets its reads unless the result `matters`.
    #[inline(always)]
    pub(super) fn for_item<T: Copy>(
        &self,
        work: impl FnOnce() -> Evaluated<'a, T>,
        matters: impl FnOnce(T) -> bool,
    ) -> Evaluated<'a, T> {
        let mark = self.observer.map(|observer| (observer, observer.mark()));
        let outcome = work();
        if let Some((observer, mark)) = mark
            && outcome.is_ok_and(|result| !matters(result))
        {
            observer.rewind(mark);
        }
        outcome
    }
}
