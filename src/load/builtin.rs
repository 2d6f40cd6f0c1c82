//! The CRDs and policies that are embedded in the binary.

use anyhow::anyhow;
use crdgate_core::document;
use crdgate_core::schema::{Origin, Schemas, compile_crd};

const CRDS: [&[u8]; 2] =
    [include_bytes!("../../builtin/crds/stack.yaml"), include_bytes!("../../builtin/crds/gcpmanagedcluster.yaml")];

/// Each with the name that messages give it.
pub const POLICIES: [(&str, &[u8]); 2] = [
    ("the built-in stack.yaml", include_bytes!("../../builtin/policies/stack.yaml")),
    ("the built-in gcp.yaml", include_bytes!("../../builtin/policies/gcp.yaml")),
];

pub fn schemas() -> anyhow::Result<Schemas> {
    let mut schemas = Schemas::default();
    for crd in CRDS.into_iter().flat_map(document::read) {
        let kinds = compile_crd(&crd?.value, Origin::BuiltIn)
            .map_err(|mistakes| anyhow!("a built-in CRD is broken: {mistakes:?}"))?;
        kinds.into_iter().for_each(|kind| schemas.insert(kind));
    }
    Ok(schemas)
}
