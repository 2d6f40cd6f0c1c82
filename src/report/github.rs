//! The report as GitHub Actions workflow commands, which become annotations on a pull request.

use std::io::{self, Write};

use crdgate_core::text;

use super::{Outcome, level};

pub fn write(out: &mut impl Write, outcomes: &[Outcome]) -> io::Result<()> {
    for outcome in outcomes {
        for (remark, sentence) in outcome.sentences() {
            write!(out, "::{} ", level(remark.finding.action))?;
            if let Some(file) = &outcome.file {
                write!(out, "file={},", escape_property(file.trim_start_matches("./")))?;
            }
            if let Some(position) = &remark.position {
                write!(out, "line={},col={},", position.line, position.column)?;
            }
            writeln!(out, "title={}::{}", escape_property(outcome.rule(remark)), escape(&sentence))?;
        }
    }
    Ok(())
}

fn escape(message: &str) -> String {
    text::printable(&message.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}

fn escape_property(value: &str) -> String {
    escape(value).replace(':', "%3A").replace(',', "%2C")
}
