//! Turning the kernel's forwarding on.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// `sysctls` is /proc/sys/net, wherever that is mounted. It always shows the network namespace of whoever opens it.
pub fn turn_on(sysctls: &Path) -> Result<()> {
    // The kernel may have no IPv6.
    let ipv6 = Some(sysctls.join("ipv6/conf/all/forwarding")).filter(|file| file.exists());
    [sysctls.join("ipv4/ip_forward")].into_iter().chain(ipv6).try_for_each(|file| {
        fs::write(&file, "1").with_context(|| format!("cannot turn forwarding on in {}", file.display()))
    })
}
