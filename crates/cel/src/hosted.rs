//! Functions that the caller provides, because they need more than their arguments.

use std::ops::RangeInclusive;

/// Its calls go to [`Activation::call`](crate::Activation::call).
#[derive(Clone, Debug)]
pub struct HostFunction {
    /// Qualified, as `lookups.config` is.
    pub name: String,
    /// How to write a call, for the message about a wrong one.
    pub usage: String,
    pub arity: RangeInclusive<usize>,
    /// A type as the library's signatures write it, such as `optional<dyn>`.
    pub result: &'static str,
}
