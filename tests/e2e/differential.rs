//! The engine and a real API server judge the same generated objects.
