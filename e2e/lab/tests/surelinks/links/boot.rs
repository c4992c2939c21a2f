//! The time between a boot, or a pod's creation, and the tunnel's start.

use std::fs;
use std::process::Command;

use ixward_lab::program;
use ixward_sandbox::{output, sandboxed};
use rustix::process::Signal;

use super::*;

const FORWARDING: &str = "/proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv6/conf/all/forwarding";

/// The first site has a stored link, and its kernel has forgotten all.
fn rebooted(folder: &std::path::Path, config: &str) -> Result<Sites> {
    let mut lab = Sites::prepare(folder, Plan { config, ..ONE_NETWORK })?;
    let site = &mut lab.sites[0];
    site.start_tunnel()?;
    awaits(site, "/asn", "64500")?;
    site.ask("up AS64501 --wait 0s")?;
    assert!(protect(site).is_err(), "it has touched a running tunnel's routes");
    site.stop_tunnel(Signal::KILL)?;
    site.host.run(&format!(
        "ip link delete surelink0; nft flush ruleset; echo 0 | tee {FORWARDING}
         for family in -4 -6; do ip $family route flush table 21365; ip $family rule flush protocol 117; done"
    ))?;
    Ok(lab)
}

fn protect(site: &Site) -> Result<String> {
    output(site.host.command(program("ixward-surelink")?).args(["protect", "--config"]).arg(site.config()))
}

#[test]
fn protect_closes_the_links_prefixes_with_no_key_directory_or_tunnel() -> Result<()> {
    sandboxed(|folder| {
        let lab = rebooted(folder, "")?;
        let [here, there] = [0, 1].map(|site| &lab.sites[site]);
        let ways = [(here, there, 0), (here, there, 1), (there, here, 0), (there, here, 1)];
        eventually("traffic in clear", || {
            ways.iter().try_for_each(|&(from, to, family)| {
                ensure!(crosses(from, to, family)?);
                Ok(())
            })
        })?;
        for file in ["port.key", "directory.bin", "state/directory.accepted"] {
            fs::remove_file(here.folder.join(file))?;
        }
        protect(here)?;
        for (from, to, family) in ways {
            assert!(!crosses(from, to, family)?);
        }
        Ok(())
    })
}

#[test]
fn forwarding_waits_until_the_links_are_protected() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = rebooted(folder, "forwarding-sysctls: /proc/sys/net")?;
        let site = &mut lab.sites[0];
        // The sandbox has mounts of its own.
        let on_nft =
            |verb| output(Command::new("sh").arg("-c").arg(format!("{verb} $(PATH=$PATH:/usr/sbin command -v nft)")));
        on_nft("mount --bind /bin/false")?;
        assert!(protect(site).is_err());
        site.start_tunnel()?;
        awaits(site, "/warnings", "cannot run nft")?;
        assert_eq!(site.host.run(&format!("cat {FORWARDING}"))?.trim(), "0\n0");
        assert!(!crosses(&lab.sites[0], &lab.sites[1], 0)?);

        on_nft("umount --lazy")?;
        eventually("forwarding", || {
            ensure!(lab.sites[0].host.run(&format!("cat {FORWARDING}"))?.trim() == "1\n1");
            Ok(())
        })
    })
}
