//! The CRDs and policies that are embedded in the binary.

use crdgate_core::catalogue::{Catalogue, Definition, Origin};
use crdgate_core::document;

const CRDS: [&[u8]; 3] = [
    include_bytes!("../../builtin/crds/stack.yaml"),
    include_bytes!("../../builtin/crds/namespaced-stack.yaml"),
    include_bytes!("../../builtin/crds/gcpmanagedcluster.yaml"),
];

/// Each with the name that messages give it.
pub const POLICIES: [(&str, &[u8]); 2] = [
    ("the built-in stack.yaml", include_bytes!("../../builtin/policies/stack.yaml")),
    ("the built-in gcp.yaml", include_bytes!("../../builtin/policies/gcp.yaml")),
];

pub fn catalogue() -> anyhow::Result<Catalogue> {
    let mut catalogue = Catalogue::default();
    for crd in CRDS.into_iter().flat_map(document::read) {
        catalogue.add(Definition::of_crd(&crd?.value, Origin::BuiltIn).map_err(|errors| super::refusal(&errors))?);
    }
    Ok(catalogue)
}
