//! `crdgate render` and kubectl read files alike.
