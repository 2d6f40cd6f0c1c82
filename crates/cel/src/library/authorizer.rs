//! The methods of `authorizer` in an admission policy. Only an API server can answer them.
//!
//! They are declared so that such a policy compiles. The caller makes the variable an [`Error::Unknown`], so no call has
//! a receiver.
//!
//! [`Error::Unknown`]: crate::Error::Unknown

use super::{Library, NO_OVERLOAD};

pub const FUNCTIONS: Library = &[(
    &[
        "(dyn).path(string) -> dyn",
        "(dyn).group(string) -> dyn",
        "(dyn).serviceAccount(string, string) -> dyn",
        "(dyn).resource(string) -> dyn",
        "(dyn).subresource(string) -> dyn",
        "(dyn).namespace(string) -> dyn",
        "(dyn).name(string) -> dyn",
        "(dyn).fieldSelector(string) -> dyn",
        "(dyn).labelSelector(string) -> dyn",
        "(dyn).check(string) -> dyn",
        "(dyn).allowed() -> bool",
        "(dyn).reason() -> string",
        "(dyn).errored() -> bool",
        "(dyn).error() -> string",
    ],
    |_, _| NO_OVERLOAD,
)];
