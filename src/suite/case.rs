//! One test case, as it was read.

use crdgate_core::engine::Review;
use crdgate_core::finding::Action;
use crdgate_core::json::{Text, Value};
use crdgate_core::path::{FieldPath, Selector};

pub struct Case {
    pub name: Text,
    /// Where its document has it.
    pub at: FieldPath,
    pub review: Review,
    /// The Namespace object of the review.
    pub namespace: Option<Value>,
    pub peers: Vec<Value>,
    /// All that lookups can find. None if their answers are unknown.
    pub lookups: Option<Vec<Value>>,
    /// For admission policies, beside those of `--admission`.
    pub params: Vec<Value>,
    pub expect: Expectation,
}

/// By default, no finding at all.
#[derive(Default)]
pub struct Expectation {
    /// Exactly the rules that have a finding.
    pub findings: Vec<(Action, Text)>,
    /// Each is part of some finding.
    pub messages: Vec<Text>,
    /// Values in the object once it has its defaults.
    pub defaults: Vec<(Selector, Value)>,
}

impl Expectation {
    pub fn names(&self, id: &str) -> bool {
        self.findings.iter().any(|(_, expected)| expected == id)
    }
}
