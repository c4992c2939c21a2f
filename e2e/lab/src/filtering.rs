//! A filter fleet on the lab's LAN, and members that can use it.

use std::net::IpAddr;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use ixward_lab::{FilterPlace, Fleet};
use ixward_proto::agent::AuditOutcome;
use ixward_sandbox::{eventually, output};
use serde_json::Value;

use crate::lab::Lab;
use crate::network::Station;
use crate::router::Router;

/// Frames that may wait for an instance while the machine is busy with something else.
const QUEUE: u32 = 20_000;
/// Verdicts come soon, and yet most packets cross the port while no report is under way.
const AUDIT: &str = "{interface: eth0, period: 3s, max-delay: 600ms}";

impl Lab {
    /// Starts placement and so many simulated instances, for the forwarding members that join afterwards.
    pub fn start_fleet(&mut self, instances: usize) -> Result<()> {
        let stations = (0..instances).map(Station::filter);
        // With af_packet the kernel would reassemble fragments, so the enclave would not see what neighbours sent.
        let place = |station: Station| FilterPlace {
            addresses: station.addresses().into(),
            device: format!("net_tap0,iface={},mac={}", station.port(), station.mac()),
        };
        let places: Vec<_> = stations.clone().map(place).collect();
        self.fleet = Some(self.runtime.block_on(Fleet::start(&self.registries, &places))?);
        for station in stations {
            // DPDK gives both ends of a tap one MAC, and a bridge keeps the frames for its ports' own.
            let step =
                format!("link set {} address 02:00:00:00:01:{:02x} txqueuelen {QUEUE}", station.port(), station.0);
            output(Command::new("ip").args(step.split(' ')))?;
            station.admit()?;
        }
        Ok(())
    }

    /// Registers the port's MAC, and turns off the offloads that would show a tap other packets than the wire has.
    pub(crate) fn prepare_to_forward(&self, router: &Router) -> Result<()> {
        let (station, asn) = (router.host.station, router.profile.asn);
        let [ipv4, ipv6] = station.addresses();
        self.as_both_operators(&format!("member port add AS{asn} {ipv4} {ipv6} --mac {}", station.mac()))?;
        router.host.run("ethtool -K eth0 tx off tso off gso off gro off").map(drop)
    }

    /// Gives a router's host its agent's addresses, and returns what the agent needs to use any filter fleet.
    pub(crate) fn settle_agent(&self, router: &Router, agent: Station) -> Result<String> {
        agent.addresses().into_iter().try_for_each(|address| router.host.add_address(address))?;
        let section = |fleet: &Fleet| format!("filter:\n  attestation: {}\n  audit: {AUDIT}\n", fleet.policy());
        let mut config = self.fleet.as_ref().map(section).unwrap_or_default();
        if router.profile.control_path {
            config += &format!("control-address: {}\n", router.host.add_control_path()?);
        }
        Ok(config)
    }

    /// Waits until the kernels of these members send packets for `target` to a station.
    pub fn await_path(&self, members: &[usize], target: IpAddr, station: Station) -> Result<()> {
        let due = station.address_for(target.into());
        members.iter().map(|&member| self.router(member)).try_for_each(|router| {
            eventually(&format!("{} to reach {target} by {due}", router.profile.name), || {
                let next_hop = router.host.next_hop(target)?;
                ensure!(next_hop == due, "its next hop is {next_hop}");
                Ok(())
            })
        })
    }

    /// Waits until a member's audit of a prefix has verified a window that has packets in it and ends after now. Fails
    /// if it has ever found a violation.
    pub fn await_verified(&self, member: usize, prefix: &str) -> Result<()> {
        let (name, now) = (self.router(member).profile.name, SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as u64);
        let summary = eventually(&format!("{name}'s audit of {prefix}"), || {
            let audits = self.agent(member).audits()?;
            let audit = audits.into_iter().find(|audit| audit.prefix == prefix).context("there is none")?;
            let summary = audit.summary.context("it has no summary")?;
            let is_verified = summary.last.as_ref().is_some_and(|last| {
                let packets = last.coverage.as_ref().map_or(0, |coverage| coverage.packets);
                last.outcome() == AuditOutcome::Verified && packets > 0 && last.end_ms > now
            });
            ensure!(is_verified || summary.violated > 0, "it says {summary:?}");
            Ok(summary)
        })?;
        ensure!(summary.violated == 0, "{name}'s audit of {prefix} found a violation: {summary:?}");
        Ok(())
    }

    /// What `ixward filter status` says of a member's contract for a prefix.
    pub fn contract(&self, member: usize, prefix: &str) -> Result<Value> {
        let status = self.agent(member).ask_json("filter status")?;
        let found = status["contracts"].as_array().into_iter().flatten().find(|contract| contract["prefix"] == prefix);
        found.cloned().with_context(|| format!("there is no contract for {prefix}: {status}"))
    }

    /// The index of the instance to which a member steers a prefix.
    pub fn instance_for(&self, member: usize, prefix: &str) -> Result<usize> {
        let contract = self.contract(member, prefix)?;
        let next_hop =
            contract["next_hop"].as_str().with_context(|| format!("nothing is steered: {contract}"))?.parse()?;
        let mut instances = 0..usize::from(Station::GATEWAY.0 - Station::filter(0).0);
        instances.find(|&index| Station::filter(index).addresses().contains(&next_hop)).context("it is not a filter")
    }
}
