//! Recognises the writes of Crossplane itself, which needs its denials as 422.
//!
//! Crossplane applies a composite's resources one by one. It goes on past one that is `Invalid`, and stops at any other
//! error, so a 403 for one resource would stall all the rest.

const SERVICE_ACCOUNT: &str = "system:serviceaccount:";
/// `namespace:name` in the usual installs of Crossplane's chart and of Upbound's.
const USUAL_ACCOUNTS: [&str; 3] =
    ["crossplane-system:crossplane", "upbound-system:crossplane", "crossplane:crossplane"];
/// Crossplane applies composed resources under this prefix, whatever its account and its namespace are called.
const COMPOSER_FIELD_MANAGER: &str = "apiextensions.crossplane.io/composed";
/// Flux can impersonate any account, and with `force` it answers a 422 by deleting and recreating the object.
const FLUX_FIELD_MANAGER: &str = "kustomize-controller";

pub fn is_writer(user: &str, field_manager: &str) -> bool {
    user.strip_prefix(SERVICE_ACCOUNT).is_some_and(|account| {
        field_manager.starts_with(COMPOSER_FIELD_MANAGER)
            || (USUAL_ACCOUNTS.contains(&account) && field_manager != FLUX_FIELD_MANAGER)
    })
}
