//! Reads the values of flags that several commands have.

use std::time::Duration;

use crdgate_core::syntax::{self, names};

/// Reads a duration as Go does.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let nanoseconds = syntax::duration::parse_go(text).and_then(|nanoseconds| u64::try_from(nanoseconds).ok());
    nanoseconds.map(Duration::from_nanos).ok_or("write a duration such as 5s or 500ms")
}

pub fn dns_label(name: &str) -> Result<String, String> {
    names::dns_label(name).into_iter().next().map_or_else(|| Ok(name.to_owned()), Err)
}
