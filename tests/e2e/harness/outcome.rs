//! What a command or a request came to.

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

#[derive(Debug)]
#[must_use]
pub struct Outcome {
    /// A command's exit code, or a request's HTTP status.
    pub code: i32,
    /// Standard output, or the body.
    pub output: String,
    /// Standard error, or the warnings and the message of a failure.
    pub messages: String,
}

/// An outcome that was as expected, and so may be dropped.
#[derive(Debug)]
pub struct Expected {
    pub output: String,
    pub messages: String,
}

impl Expected {
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.output).unwrap()
    }
}

/// Runs a command to its end, with `input` as its standard input.
pub fn run(command: &mut Command, input: &str) -> Outcome {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    let done = command.stdin(file).output().unwrap();
    let [output, messages] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { code: done.status.code().unwrap_or(-1), output, messages }
}

impl Outcome {
    /// For [`super::eventually`].
    pub fn success(self) -> Result<Expected, Outcome> {
        let is_success = matches!(self.code, 0 | 200..=299);
        self.expected_if(is_success)
    }

    fn expected_if(self, condition: bool) -> Result<Expected, Outcome> {
        if condition { Ok(Expected { output: self.output, messages: self.messages }) } else { Err(self) }
    }

    /// For [`super::eventually`]: crdgate denied the write with these words. A failed call is no denial.
    pub fn denial(self, words: &str) -> Result<Expected, Outcome> {
        let by_crdgate = self.messages.split_once("crdgate.dev\" denied the request");
        let expected = matches!(self.code, 1 | 403) && by_crdgate.is_some_and(|(_, why)| why.contains(words));
        self.expected_if(expected)
    }

    /// Asserts success, and gives the output.
    #[track_caller]
    pub fn ok(self) -> String {
        self.success().expect("expected success").output
    }

    /// Asserts success, and gives the output as JSON.
    #[track_caller]
    pub fn json(self) -> Value {
        self.success().expect("expected success").json()
    }

    /// Asserts that crdgate denied the write with these words.
    #[track_caller]
    pub fn denied(self, words: &str) {
        if let Err(outcome) = self.denial(words) {
            panic!("expected a denial with {words:?}: {outcome:?}");
        }
    }

    /// Asserts success, with a warning that holds these words.
    #[track_caller]
    pub fn warned(self, words: &str) {
        let warned = self.messages.lines().any(|line| line.starts_with("Warning: ") && line.contains(words));
        assert!(warned, "expected a warning with {words:?}: {self:?}");
        self.ok();
    }
}
