//! The admission webhook.

pub mod certificate;
pub mod metrics;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Route {
    Mutate,
    Validate,
}

impl Route {
    fn as_str(self) -> &'static str {
        match self {
            Route::Mutate => "mutate",
            Route::Validate => "validate",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Allowed,
    Patched,
    Denied,
}

impl Verdict {
    fn as_str(self) -> &'static str {
        match self {
            Verdict::Allowed => "allowed",
            Verdict::Patched => "patched",
            Verdict::Denied => "denied",
        }
    }
}
