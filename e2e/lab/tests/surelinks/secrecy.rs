//! What the paths see, and what a peer can pass off as its own.

use std::fs;
use std::net::{IpAddr, UdpSocket};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use ixward_directory::PrefixRange;
use ixward_e2e::surelink::{Flows, NETWORKS, PAYLOAD_MARK, Plan, Site, Sites};
use ixward_sandbox::{Daemon, eventually, sandboxed};
use rustix::process::Signal;

const A_WHILE: Duration = Duration::from_millis(300);

/// tcpdump on each of a site's links.
struct Wiretap(Vec<(Daemon, PathBuf)>);

impl Wiretap {
    fn start(site: &Site) -> Result<Self> {
        let tap = |link: &str| {
            let [capture, log] = ["pcap", "tap"].map(|kind| site.folder.join(link).with_extension(kind));
            fs::write(&log, "")?;
            let mut command = site.host.command("tcpdump");
            command
                .args(["-Z", "root", "--immediate-mode", "-s", "1600", "-B", "16384", "-i", link, "-w"])
                .arg(&capture);
            let daemon = Daemon::spawn(&mut command, &log)?;
            eventually("tcpdump", || {
                let said = fs::read_to_string(&log)?;
                ensure!(said.contains("listening on"), "{said}");
                Ok(())
            })?;
            Ok((daemon, capture))
        };
        NETWORKS.into_iter().map(tap).collect::<Result<_>>().map(Self)
    }

    /// What tcpdump has written so far.
    fn read(&self) -> Result<Vec<u8>> {
        Ok(self.0.iter().map(|(_, capture)| fs::read(capture)).collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn holds(&self, bytes: usize) -> Result<()> {
        let held = self.read()?.len();
        ensure!(held >= bytes, "the captures have {held} bytes");
        Ok(())
    }

    fn finish(self) -> Result<Vec<u8>> {
        let read =
            |(daemon, capture): (Daemon, PathBuf)| daemon.stop(Signal::TERM).and_then(|()| Ok(fs::read(capture)?));
        Ok(self.0.into_iter().map(read).collect::<Result<Vec<_>>>()?.concat())
    }
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

/// Whether a capture has the payload, the IPv4 addresses, or the IPv6 destination. Four bytes alone occur by chance.
fn disclosed(capture: &[u8], lab: &Sites) -> [bool; 3] {
    let [from, to] = [0, 1].map(|site| lab.sites[site].inside().map(octets));
    let secrets = [PAYLOAD_MARK.to_vec(), [&from[0][..], &to[0]].concat(), to[1].clone()];
    secrets.map(|secret| capture.windows(secret.len()).any(|bytes| bytes == secret))
}

fn arrives(flows: &Flows) -> Result<()> {
    let before = flows.tally().arrived;
    eventually("traffic", || {
        ensure!(flows.tally().arrived > before + 500, "{:?}", flows.tally());
        Ok(())
    })
}

#[test]
fn nothing_is_in_clear_whether_the_link_is_up_waiting_or_dead() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::start(folder, Plan::default())?;
        let (flows, wiretap) = (Flows::start(&lab.sites[0], &lab.sites[1], 2000)?, Wiretap::start(&lab.sites[0])?);
        arrives(&flows)?;
        eventually("the tap to see all while there is no link", || {
            let seen = disclosed(&wiretap.read()?, &lab);
            ensure!(seen == [true; 3], "it has seen {seen:?}");
            Ok(())
        })?;
        wiretap.finish()?;

        eventually("the tunnel to have the directory", || lab.sites[0].ask("up AS64501 --wait 0s"))?;
        flows.run_for(A_WHILE)?;
        let wiretap = Wiretap::start(&lab.sites[0])?;
        flows.run_for(A_WHILE)?;
        lab.link()?;
        arrives(&flows)?;
        for (site, signal) in [(1, Signal::TERM), (0, Signal::TERM), (0, Signal::KILL)] {
            lab.sites[site].stop_tunnel(signal)?;
            flows.run_for(A_WHILE)?;
            lab.sites[site].start_tunnel()?;
            arrives(&flows)?;
        }
        eventually("a megabyte on the wire", || wiretap.holds(1_000_000))?;
        lab.sites[0].stop_tunnel(Signal::KILL)?;
        lab.sites[0].host.run("ip link delete surelink0")?;
        flows.run_for(A_WHILE)?;

        assert_eq!(disclosed(&wiretap.finish()?, &lab), [false; 3]);
        Ok(())
    })
}

#[test]
fn a_peer_cannot_send_from_prefixes_that_are_not_its_own() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, Plan { networks: 1, ..Plan::default() })?;
        // The peer's own tunnel would refuse to, so it gets a directory of its own that says otherwise.
        let stolen = PrefixRange { prefix: "10.9.0.0/16".parse()?, min_length: 16, max_length: 16 };
        lab.roster.authorisations[1].prefixes.push(stolen);
        lab.publish_to(&[1])?;
        lab.sites.iter_mut().try_for_each(Site::start_tunnel)?;
        lab.link()?;

        let [here, there] = [0, 1].map(|site| &lab.sites[site]);
        let (target, foreign) = ((here.inside()[0], 9000), IpAddr::from([10, 9, 0, 1]));
        there.host.add_address(foreign)?;
        let input = here.host.open(|| UdpSocket::bind(target))?;
        input.set_read_timeout(Some(Duration::from_secs(30)))?;
        for source in [foreign, there.inside()[0]] {
            there.host.open(|| UdpSocket::bind((source, 0)))?.send_to(PAYLOAD_MARK, target)?;
        }
        assert_eq!(input.recv_from(&mut [0; 8])?.1.ip(), there.inside()[0]);
        eventually("both packets to cross", || {
            ensure!(there.path("fabric")?["sent_packets"] == 2 && here.path("fabric")?["received_packets"] == 1);
            Ok(())
        })
    })
}
