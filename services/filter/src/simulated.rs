//! The backend for machines without SGX: the same core, in an ordinary process. It protects nothing from its operator.

use std::io::{self, Write};
use std::{env, fs::File, os::unix::fs::OpenOptionsExt, path::Path, process::Command, time::SystemTime};

use anyhow::{Context, Result};
use ixward_attest::{Binding, Evidence, Measurement, Simulator};

const MEASUREMENT: Measurement = Measurement(*b"a simulated ixward enclave (1.0)");
const MAX_AUTHORITY_BYTES: usize = 64 << 10;

pub fn command() -> Result<Command> {
    let mut command = Command::new(env::current_exe().context("cannot find this program's own path")?);
    command.arg("simulated-enclave");
    Ok(command)
}

/// What [`command`] runs.
pub fn run(rings: &Path) -> Result<()> {
    let rings = ixward_rings::map(rings).context("cannot map the rings")?;
    Ok(ixward_enclave_runtime::serve(io::stdin(), io::stdout(), rings, |_, _| None)?)
}

/// Writes the keys that stand in for Intel's, and prints the policy under which a member accepts them.
pub fn new_authority(path: &Path) -> Result<()> {
    let simulator = Simulator::generate()?;
    let file = File::options().write(true).create_new(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(simulator.to_pem().as_bytes()))
        .with_context(|| format!("cannot create {}", path.display()))?;
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&simulator.policy(MEASUREMENT))?)?)
}

pub fn read_authority(path: &Path) -> Result<Simulator> {
    let text = ixward_service::read_bounded(path, MAX_AUTHORITY_BYTES)?;
    Simulator::from_pem(&String::from_utf8_lossy(&text)).with_context(|| path.display().to_string())
}

pub fn evidence(simulator: &Simulator, binding: Binding) -> Result<Evidence> {
    Ok(simulator.evidence(MEASUREMENT, binding, SystemTime::now())?)
}
