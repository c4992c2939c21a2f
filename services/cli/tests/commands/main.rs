//! The commands, run as a user runs them.

#![cfg(test)]

mod directory;
mod sockets;

use std::{path::PathBuf, process::Command};

use tempfile::TempDir;

/// An empty working folder.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ixward"));
        command.args(line.split(' ')).current_dir(&self.0).env("IXWARD_SOCKET", "agent.sock");
        command
    }

    /// The standard output of a command that succeeds.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{line} --output json"))).unwrap()
    }

    /// The standard error of a command that fails, and whose last line gives `cause`.
    #[track_caller]
    fn fails(&self, line: &str, cause: &str) -> String {
        let output = self.command(line).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        let last = errors.lines().last().unwrap_or_default();
        assert!(last.starts_with("ixward: ") && last.contains(cause), "{line}: {errors}");
        assert_eq!(output.status.code(), Some(1));
        errors
    }
}
