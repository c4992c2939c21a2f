//! A replay that is kept running, and the ways in which it ends.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::Scratch;
use crate::build::*;

struct Kept {
    scratch: Scratch,
    replay: Child,
    /// The commands that it suggests.
    commands: Vec<String>,
    servers: Vec<Pid>,
}

impl Kept {
    fn start() -> Self {
        let scratch = Scratch::new();
        let file = [announce(("192.0.2.1", 64501), "10.1.0.0/16", &path(&[64501])), peer_index("", &[("::2", 64502)])];
        let mut command = scratch.command(&scratch.input(&file.concat()), "64496");
        let mut replay =
            command.args(["--keep", "--no-filters"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(replay.stdout.take().unwrap()).lines().map(Result::unwrap);
        let commands = lines.filter_map(|line| line.strip_prefix("  ixward ").map(String::from)).take(3).collect();

        let threads = fs::read_dir(format!("/proc/{}/task", replay.id())).unwrap();
        let children: String =
            threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("children")).ok()).collect();
        let servers: Vec<_> = children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect();
        assert_eq!(servers.len(), 2);
        Self { scratch, replay, commands, servers }
    }

    /// Waits for the replay and both servers to end, and gives the replay's exit status and standard error.
    fn ended(&mut self) -> (Option<i32>, String) {
        let deadline = Instant::now() + Duration::from_secs(120);
        let runs = |pid: &Pid| fs::read_link(format!("/proc/{}/exe", pid.as_raw_nonzero())).is_ok();
        while self.replay.try_wait().unwrap().is_none() || self.servers.iter().any(runs) {
            assert!(Instant::now() < deadline, "a process is still running");
            std::thread::sleep(Duration::from_millis(20));
        }
        (self.replay.wait().unwrap().code(), std::io::read_to_string(self.replay.stderr.take().unwrap()).unwrap())
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = self.replay.kill();
        let _ = self.replay.wait();
    }
}

#[test]
fn the_suggested_commands_work_and_a_signal_cleans_up() {
    for signal in [Signal::INT, Signal::TERM] {
        let mut kept = Kept::start();
        assert_eq!(kept.commands.len(), 3);
        for arguments in &kept.commands {
            let output = Command::new(env!("CARGO_BIN_EXE_ixward")).args(shlex::split(arguments).unwrap()).output();
            assert!(String::from_utf8(output.unwrap().stdout).unwrap().contains("10.1.0.0/16"), "{arguments}");
        }
        kill_process(Pid::from_child(&kept.replay), signal).unwrap();
        let (status, stderr) = kept.ended();
        assert_eq!(status, Some(0), "{stderr}");
        kept.scratch.assert_tidy();
    }
}

#[test]
fn the_servers_die_with_the_replay() {
    let mut kept = Kept::start();
    kept.replay.kill().unwrap();
    assert_eq!(kept.ended().0, None);
}

#[test]
fn a_dead_server_ends_the_replay_with_its_log() {
    let mut kept = Kept::start();
    kill_process(kept.servers[0], Signal::KILL).unwrap();
    let (status, stderr) = kept.ended();
    assert!(status == Some(1) && stderr.contains("ended unexpectedly") && stderr.contains("INFO"), "{stderr}");
    kept.scratch.assert_tidy();
}
