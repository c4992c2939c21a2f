//! Loads a filter's enclave into SGX, and has its reports quoted. `ixward-filter` runs it.
//!
//! It is a program of its own so that DPDK and Intel's libraries never share a process.

use std::io::{self, Read, Write};
use std::{env, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use sgx_isa::{Attributes, AttributesFlags, Report};
use sgxs_loaders::isgx::Device;

/// x87, SSE, AVX and AVX-512: the processor state that the enclave is compiled to use.
const XFRM: u64 = 0xe7;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    match &arguments[..] {
        [command, image, rings] if command == "run" => run(image.as_ref(), rings.as_ref()),
        [command] if command == "target" => Ok(io::stdout().write_all(target()?.as_ref())?),
        [command] if command == "quote" => quote(),
        _ => bail!("usage: ixward-sgx run IMAGE RINGS | target | quote"),
    }
}

/// The enclave has this process's standard input and output.
fn run(image: &Path, rings: &Path) -> Result<()> {
    let device =
        Device::new().context("cannot open /dev/sgx_enclave: the machine needs SGX, and the pod its device")?;
    let rings = ixward_rings::map(rings).context("cannot map the rings")?;
    // Members go by the measurement, so any signer will do. Without these attributes the loader makes a debug enclave.
    let mut platform = enclave_runner_sgx::EnclaveBuilder::new(image);
    platform.dummy_signature().attributes(Attributes { flags: AttributesFlags::MODE64BIT, xfrm: XFRM });
    let mut builder = enclave_runner::EnclaveBuilder::<_, enclave_runner::Command>::new(platform);
    builder.args([rings.as_ptr().expose_provenance(), rings.len()].map(|number| number.to_string()));
    let enclave = builder.build(device.build()).with_context(|| format!("cannot load {}", image.display()))?;
    enclave.run().map_err(|error| anyhow!("the enclave failed: {error}"))
}

fn target() -> Result<sgx_isa::Targetinfo> {
    ensure!(dcap_ql::is_loaded(), "cannot load Intel's quoting library: install libsgx-dcap-ql");
    dcap_ql::target_info().map_err(|error| anyhow!("the quoting enclave did not start: {error:?}"))
}

/// From a report on standard input.
fn quote() -> Result<()> {
    let mut report = [0; Report::UNPADDED_SIZE];
    io::stdin().read_exact(&mut report).context("cannot read the enclave's report")?;
    let report = Report::try_copy_from(&report).context("it is not a report")?;
    // The library has to be asked for its target in each process, before it quotes.
    target()?;
    let quote = dcap_ql::quote(&report).map_err(|error| anyhow!("the quoting enclave refused: {error:?}"))?;
    Ok(io::stdout().write_all(&quote)?)
}
