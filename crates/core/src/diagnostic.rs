//! What is wrong with a schema, a policy or a run. A [`Finding`](crate::finding::Finding) is about a judged object.

use std::fmt;
use std::sync::Arc;

use crate::document::Positions;
use crate::path::FieldPath;
use crate::text::printable;

/// What kind of thing is wrong. Callers decide by this, and never by the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    /// A file or an API cannot be read or parsed.
    Unreadable,
    /// A value breaks the format of its document.
    Malformed,
    /// A key is not in the format of its document.
    UnknownKey,
    /// A policy names a field that its kinds lack.
    UnknownField,
    /// A policy targets a kind or a version that is not known.
    UnknownKind,
    /// An override names no known rule.
    UnknownRule,
    /// An expression or a default cannot work with the types of its kinds.
    WrongType,
    /// A policy can run as it is written, but does not fit its kinds, so it cannot do what was meant.
    Misfit,
    /// A default or an override does nothing.
    NoEffect,
    NameTaken,
    /// A source holds nothing, or no longer what it held.
    Missing,
    /// A part of the input was left out of the run.
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

/// Where a diagnostic points. The core knows only the path, and whoever read the document adds the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// A file's path, or a title such as `Policy house`.
    pub source: Option<Arc<str>>,
    pub line_and_column: Option<(usize, usize)>,
    pub path: FieldPath,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    /// What to write or do instead.
    pub suggestion: Option<String>,
}

impl Diagnostic {
    pub fn error(code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic { code, severity: Severity::Error, span: Span::default(), message: message.into(), suggestion: None }
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code, message).into_warning()
    }

    /// The most common error: the value at `path` breaks the format of its document.
    pub fn malformed(path: FieldPath, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(Code::Malformed, message).at(path)
    }

    pub fn into_warning(self) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn suggesting(self, suggestion: impl Into<Option<String>>) -> Diagnostic {
        Diagnostic { suggestion: suggestion.into(), ..self }
    }

    pub fn at(mut self, path: FieldPath) -> Diagnostic {
        self.span.path = path;
        self
    }

    pub fn in_source(mut self, source: impl Into<Arc<str>>) -> Diagnostic {
        self.span.source = Some(source.into());
        self
    }

    pub fn on_line(mut self, line: usize, column: usize) -> Diagnostic {
        self.span.line_and_column = Some((line, column));
        self
    }

    /// Gives it the line and column of its path in a document.
    pub fn located(self, positions: &Positions) -> Diagnostic {
        let position = match self.code {
            Code::UnknownKey => positions.locate_key(&self.span.path),
            _ => positions.locate(&self.span.path),
        };
        self.on_line(position.line, position.column)
    }

    /// The message with its suggestion, on one printable line.
    pub fn sentence(&self) -> String {
        match &self.suggestion {
            Some(suggestion) => printable(&format!("{}; {suggestion}", self.message)).into_owned(),
            None => printable(&self.message).into_owned(),
        }
    }
}

/// `file:line:column: path: message; suggestion`, without the parts that it lacks.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.span.source, self.span.line_and_column) {
            (Some(source), Some((line, column))) => write!(f, "{}:{line}:{column}: ", printable(source))?,
            (Some(source), None) => write!(f, "{}: ", printable(source))?,
            (None, _) => {}
        }
        if !self.span.path.is_root() {
            write!(f, "{}: ", self.span.path.shown())?;
        }
        f.write_str(&self.sentence())
    }
}

/// The diagnostics as text, with `separator` between them.
pub fn join<'d>(diagnostics: impl IntoIterator<Item = &'d Diagnostic>, separator: &str) -> String {
    diagnostics.into_iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}
