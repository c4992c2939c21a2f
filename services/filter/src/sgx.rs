//! The backend for SGX. `ixward-sgx`, beside this program, loads the enclave and has its report quoted.

use std::process::{Command, Stdio};
use std::{env, io::Write, path::Path};

use anyhow::{Context, Result, ensure};

use crate::enclave::Enclave;

fn loader(subcommand: &str) -> Result<Command> {
    let this = env::current_exe().context("cannot find this program's own path")?;
    let mut command = Command::new(this.with_file_name("ixward-sgx"));
    command.arg(subcommand);
    Ok(command)
}

pub fn command(image: &Path) -> Result<Command> {
    let mut command = loader("run")?;
    command.arg(image);
    Ok(command)
}

/// A DCAP quote of the enclave's keys. It is made once, before the instance serves anybody.
pub async fn quote(enclave: &Enclave) -> Result<Vec<u8>> {
    let target = ask("target", &[])?;
    let report = enclave.call(move |enclave| enclave.report(&target)).await?;
    ask("quote", &report.context("the enclave made no report for the quoting enclave")?)
}

fn ask(subcommand: &str, input: &[u8]) -> Result<Vec<u8>> {
    let child = loader(subcommand)?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.context("cannot run ixward-sgx")?;
    let written = child.stdin.take().expect("it is piped").write_all(input);
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "`ixward-sgx {subcommand}` failed, so the enclave has no quote");
    written?;
    Ok(output.stdout)
}
