//! Compiles the parts in C, and links DPDK.

use std::process::Command;

use anyhow::Context;

const SOURCES: [&str; 3] = ["src/acl.c", "src/pipeline/peer.c", "src/pipeline/port.c"];

fn main() -> anyhow::Result<()> {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    // The pkg-config crate drops `-include` and `-march`, which DPDK's headers need.
    let flags = Command::new("pkg-config").args(["--cflags", "libdpdk"]).output().context("cannot run pkg-config")?;
    anyhow::ensure!(flags.status.success(), "DPDK is not installed: Debian has it in libdpdk-dev");
    let flags = String::from_utf8(flags.stdout)?;
    cc::Build::new()
        .files(SOURCES)
        .define("ALLOW_EXPERIMENTAL_API", None)
        .flags(flags.split_whitespace())
        .try_compile("bench")?;
    println!("cargo::rustc-env=DPDK_VERSION={}", pkg_config::probe_library("libdpdk")?.version);
    Ok(())
}
