//! The demo, as a user meets it.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{fs, str};

use anyhow::{Context, Result, ensure};
use ixward_e2e::{eventually, output};
use tempfile::TempDir;

const DEMO: &str = env!("CARGO_BIN_EXE_ixward-demo");
const NAMEX: &str = "mrt/namex-bgpd-rib-inet.mrt";

/// A demo that was left running.
struct Kept {
    demo: Child,
    folder: String,
    commands: Vec<String>,
    /// Stands for the repository: it has `bin/ixward`.
    terminal: TempDir,
}

impl Kept {
    /// Reads the demo's output as far as `last_command`.
    fn start(demo: &mut Command, last_command: &str) -> Result<Self> {
        let terminal = TempDir::new()?;
        symlink(ixward_lab::program("ixward")?.parent().context("no folder")?, terminal.path().join("bin"))?;
        let demo = demo.arg("--keep").stdout(Stdio::piped()).spawn()?;
        let mut kept = Self { demo, folder: String::new(), commands: Vec::new(), terminal };
        for line in BufReader::new(kept.demo.stdout.take().context("no output")?).lines() {
            let line = line?;
            assert!(line.chars().count() <= 100, "too wide: {line}");
            if let Some(folder) = line.trim().strip_prefix("LAB=") {
                kept.folder = folder.into();
            } else if line.contains("$LAB") {
                kept.commands.push(line.trim().into());
                if line.contains(last_command) {
                    return Ok(kept);
                }
            }
        }
        anyhow::bail!("the demo ended by itself")
    }

    /// Types every printed command that has `words` in it, and returns all that they print.
    fn type_in(&self, words: &str) -> Result<String> {
        let commands = self.commands.iter().filter(|command| command.contains(words));
        let shell = |command| {
            output(Command::new("sh").arg("-c").arg(command).env("LAB", &self.folder).current_dir(&self.terminal))
        };
        commands.map(shell).collect()
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = self.demo.kill();
        let _ = self.demo.wait();
    }
}

/// How many processes have `text` in their environment, which all that a lab starts inherit.
fn processes_with(text: &str) -> Result<usize> {
    let environments = fs::read_dir("/proc")?.flatten().filter_map(|entry| fs::read(entry.path().join("environ")).ok());
    Ok(environments.filter(|environment| String::from_utf8_lossy(environment).contains(text)).count())
}

#[test]
fn a_kept_lab_answers_its_printed_commands_and_leaves_nothing_when_killed() -> Result<()> {
    let kept = Kept::start(&mut Command::new(DEMO), " configure")?;
    assert_eq!(kept.type_in("server routes")?.matches("198.51.100.0/24").count(), 2);
    assert!(kept.type_in("--announced")?.contains("0:64503"));
    assert_eq!(kept.type_in("member list")?.matches(" listed ").count(), 5);
    assert!(kept.type_in("check")?.contains("0 failed, 0 skipped"));
    let cedar = kept.type_in("cedar")?;
    assert_eq!([cedar.matches("203.0.113.0/24").count(), cedar.matches("198.51.100.0/24").count()], [2, 0]);

    let status = kept.type_in("filter status")?;
    assert!(status.contains("filtering (simulated)") && status.contains("reflected DNS"), "{status}");
    kept.type_in("filter stop")?;
    assert!(!kept.type_in("filter status")?.contains("filtering"));

    assert!(kept.type_in("splitbox status")?.contains("shop"));

    let await_link = |state: &str| {
        eventually(&format!("the surelink to be {state}"), || {
            let status = kept.type_in("surelink status")?;
            ensure!(status.contains(&format!("(Birch): {state}")), "{status}");
            Ok(())
        })
    };
    await_link("up")?;
    kept.type_in("$LAB/order")?;
    await_link("degraded")?;

    kept.type_in("alder/bird")?;
    eventually("the new policy to reach Cedar's agent and router", || {
        ensure!(kept.type_in("cedar")?.matches("198.51.100.0/24").count() == 2, "it has not");
        Ok(())
    })?;

    let folder = kept.folder.clone();
    assert!(processes_with(&folder)? >= 18, "PostgreSQL, registries, servers, the fleet, agents and routers");
    drop(kept);
    eventually("the lab to go", || {
        ensure!(processes_with(&folder)? == 0 && !Path::new(&folder).exists(), "it is still there");
        Ok(())
    })
}

#[test]
fn a_dump_is_shown_and_can_be_explored() -> Result<()> {
    let Some(dump) = ixward_lab::shared_data(NAMEX) else { return Ok(()) };
    let folder = TempDir::new()?;
    let file = folder.path().join("an exchange's routes.mrt");
    symlink(dump, &file)?;
    let mut kept = Kept::start(Command::new(DEMO).arg("--mrt").arg(file), "ixward routes")?;
    assert_eq!(kept.type_in("server routes")?.lines().count(), 2 * (1 + 3426));
    assert!(kept.type_in("ixward routes")?.contains("2.57.84.0/22"));

    output(Command::new("sh").args(["-c", &format!("kill -INT {}", kept.demo.id())]))?;
    assert!(kept.demo.wait()?.success());
    assert!(!Path::new(&kept.folder).exists());
    Ok(())
}

#[test]
fn a_file_that_is_no_dump_fails_with_its_name() -> Result<()> {
    let outcome = Command::new(DEMO).args(["--mrt", "Cargo.toml"]).output()?;
    assert!(!outcome.status.success());
    assert!(str::from_utf8(&outcome.stderr)?.starts_with("error: cannot replay Cargo.toml: "));
    Ok(())
}
