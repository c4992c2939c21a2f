//! `ixward lab replay`, through the real program and two real route servers.

#![cfg(test)]

#[path = "../../../lib/mrt/tests/reading/build.rs"]
mod build;
mod filtered;
mod lifetime;
mod oracle;
mod recorded;
mod written;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// The lines of each member's file, by the member's address.
type Tables = BTreeMap<String, Vec<String>>;

/// A folder for a replay's input, output and temporary files.
struct Scratch(TempDir);

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
    tables: Tables,
}

impl Scratch {
    fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        fs::create_dir(scratch.path("tmp")).unwrap();
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn input(&self, bytes: &[u8]) -> PathBuf {
        fs::write(self.path("input"), bytes).unwrap();
        self.path("input")
    }

    fn command(&self, file: &Path, asn: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ixward"));
        command.args(["lab", "replay"]).arg(file).args(["--rs-asn", asn, "--out"]).arg(self.path("out"));
        command.env("TMPDIR", self.path("tmp"));
        command
    }

    fn replay(&self, file: &Path, asn: &str) -> Outcome {
        self.run(self.command(file, asn).arg("--no-filters"))
    }

    fn run(&self, command: &mut Command) -> Outcome {
        let output = command.output().unwrap();
        self.assert_tidy();
        let table = |entry: std::io::Result<fs::DirEntry>| {
            let path = entry.unwrap().path();
            let lines = fs::read_to_string(&path).unwrap().lines().map(String::from).collect();
            (path.file_name().unwrap().to_str().unwrap().trim_end_matches(".txt").into(), lines)
        };
        Outcome {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            tables: fs::read_dir(self.path("out")).unwrap().map(table).collect(),
        }
    }

    fn assert_tidy(&self) {
        assert_eq!(fs::read_dir(self.path("tmp")).unwrap().count(), 0, "the lab's folder was left behind");
    }
}

impl Outcome {
    /// The tables of a replay that succeeded.
    fn whole(self) -> Tables {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.tables
    }
}
