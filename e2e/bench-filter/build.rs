//! Compiles the rte_acl shim and links DPDK.

use std::process::Command;

use anyhow::Context;

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed=src/acl.c");
    // The pkg-config crate drops `-include` and `-march`, which DPDK's headers need.
    let flags = Command::new("pkg-config").args(["--cflags", "libdpdk"]).output().context("cannot run pkg-config")?;
    anyhow::ensure!(flags.status.success(), "DPDK is not installed: Debian has it in libdpdk-dev");
    cc::Build::new().file("src/acl.c").flags(String::from_utf8(flags.stdout)?.split_whitespace()).try_compile("acl")?;
    println!("cargo::rustc-env=DPDK_VERSION={}", pkg_config::probe_library("libdpdk")?.version);
    Ok(())
}
