//! The cel module.
