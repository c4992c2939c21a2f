//! Compiles the shim, and links DPDK.

use std::{error::Error, process::Command};

const LIBRARIES: [&str; 5] = ["rte_eal", "rte_ethdev", "rte_mbuf", "rte_mempool", "rte_ring"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/shim.c");
    // The pkg-config crate would drop `-include` and `-march`, which DPDK's headers need.
    let output = Command::new("pkg-config").args(["--cflags", "--libs-only-L", "libdpdk"]).output();
    let output = output.ok().filter(|output| output.status.success());
    let flags = String::from_utf8(output.ok_or("DPDK is missing: install libdpdk-dev and pkg-config")?.stdout)?;
    let mut build = cc::Build::new();
    for flag in flags.split_whitespace() {
        match flag.strip_prefix("-L") {
            Some(folder) => println!("cargo::rustc-link-search={folder}"),
            None => _ = build.flag(flag),
        }
    }
    build.file("src/shim.c").opt_level(3).compile("ixward_dpdk");
    LIBRARIES.iter().for_each(|library| println!("cargo::rustc-link-lib={library}"));
    Ok(())
}
