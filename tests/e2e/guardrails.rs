//! The built-in guardrails, behind a real API server with the full CRDs.
