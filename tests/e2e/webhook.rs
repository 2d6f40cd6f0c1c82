//! A standalone server defaults and validates writes to a real API server.
