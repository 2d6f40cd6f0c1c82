//! Runs the user's own git.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

/// Git in the repository around a folder.
pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    // Inside a hook these name the hook's repository, which need not be the one around the folder.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git.current_dir(folder).stdin(Stdio::null());
    git
}

/// What git prints. If it fails, the error has its words.
pub fn output(git: &mut Command) -> anyhow::Result<String> {
    let output = git.output().context("git cannot be run")?;
    ensure!(output.status.success(), "git says: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Like [`output`], without the line's end.
pub fn line(git: &mut Command) -> anyhow::Result<String> {
    Ok(output(git)?.trim_end_matches('\n').into())
}
