//! Builds engines and objects from YAML, for tests.
