//! The commands, run as a user runs them.

#![cfg(test)]

mod directory;
mod glass;
mod plan;
mod policy;
mod registry;
mod shadow;
mod sockets;
mod splitbox_trial;
mod templates;
mod trial;

use std::{path::PathBuf, process::Command};

use tempfile::TempDir;

/// An empty working folder.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        // Not TMPDIR, which may be too long for sockets, or closed to the user that runs PostgreSQL.
        Self(TempDir::with_prefix_in("ixward-", "/tmp").unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ixward"));
        command
            .args(line.split(' '))
            .current_dir(&self.0)
            .env_clear()
            .env("TMPDIR", "absent")
            .env("IXWARD_SOCKET", "agent.sock");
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

#[test]
fn bash_completes_commands_and_options() {
    let desk = Desk::new();
    std::fs::write(desk.path("ixward.bash"), desk.run("completion bash")).unwrap();
    let script = ". ./ixward.bash; COMP_WORDS=(ixward member import --dr); COMP_CWORD=3; _ixward ixward --dr import; echo $COMPREPLY";
    assert_eq!(Command::new("bash").args(["-c", script]).current_dir(&desk.0).output().unwrap().stdout, b"--dry-run\n");
    assert!(desk.run("completion zsh").starts_with("#compdef ixward"));
}
