//! Runs `ip` and `nft`.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::{env, thread};

use crate::Error;
use crate::error::cannot;

/// Where they are, outside an ordinary user's `PATH`.
const FOLDERS: &str = ":/usr/sbin:/sbin";

/// Runs `ip` on one command a line. An error that contains one of `harmless` is passed over.
pub fn ip(options: &[&str], script: &str, harmless: &[&str]) -> Result<String, Error> {
    let is_harmless =
        |line: &str| ["Command failed", "Dump terminated"].iter().chain(harmless).any(|it| line.contains(it));
    run("ip", &[options, &["-force", "-batch", "-"]].concat(), script, is_harmless)
        .map_err(cannot("run ip, of iproute2"))
}

/// Applies a script as one transaction.
pub fn nft(script: &str) -> Result<(), Error> {
    run("nft", &["-f", "-"], script, |_| false).map(drop).map_err(cannot("run nft, of nftables"))
}

fn run(program: &str, arguments: &[&str], input: &str, is_harmless: impl Fn(&str) -> bool) -> io::Result<String> {
    let mut path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    path.push(FOLDERS);
    let mut command = Command::new(program);
    command.args(arguments).env("PATH", path).env("LC_ALL", "C");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    let output = thread::scope(|scope| {
        // If it stops reading, its exit status says why.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        child.wait_with_output()
    })?;
    let errors = String::from_utf8_lossy(&output.stderr);
    match errors.lines().find(|line| !is_harmless(line)) {
        Some(line) if !output.status.success() => Err(io::Error::other(line.to_owned())),
        None if output.status.code().is_none() || !output.status.success() && errors.is_empty() => {
            Err(io::Error::other(output.status.to_string()))
        }
        _ => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
    }
}
