//! A victim, its neighbours and a filter fleet, all of which carry real packets.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Result, ensure};
use ixward_directory::Side;
use ixward_e2e::{Announcement, Host, Lab, Peer, Profile, Station, Stream, Transfer, eventually, udp_flows};
use ixward_sandbox::sandboxed;
use serde_json::Value;

use crate::coexistence::bridge::Bridge;

pub const VICTIM: usize = 0;
pub const WITH_AGENT: usize = 1;
pub const CLASSIC: usize = 2;
pub const BILATERAL: usize = 3;
pub const VICTIMS_PORT: Station = Station(1);

pub const PREFIX: &str = "198.51.100.0/24";
pub const IPV6_PREFIX: &str = "2001:db8:a::/48";
pub const TARGET: IpAddr = IpAddr::V4(Ipv4Addr::new(198, 51, 100, 10));
pub const IPV6_TARGET: IpAddr = IpAddr::V6(Ipv6Addr::new(0x2001, 0xdb8, 0xa, 0, 0, 0, 0, 0x10));
/// Another host in the prefix, which no rule names.
const BYSTANDER: IpAddr = IpAddr::V4(Ipv4Addr::new(198, 51, 100, 20));
const SERVICE: SocketAddr = SocketAddr::new(TARGET, 873);
pub const FLOOD_RATE: u64 = 500;
const WANTED_RATE: u64 = 100;

pub const RULES: &str = "
rules:
  - {name: reflections, destination: 198.51.100.10, protocol: udp, source-port: [53, 4500], action: drop}
  - {name: fragments, destination: 198.51.100.10, fragment: later, action: drop}
  - {name: rsync, destination: 198.51.100.10, protocol: tcp, destination-port: 873, action: pass}
  - {name: the rest, destination: 198.51.100.10, action: drop}
";

pub const MEMBERS: [Profile; 4] = [
    Profile {
        control_path: true,
        bilateral: Some(Peer::Bilateral(Station(4), 64504)),
        ..Profile::forwarding("Alder", 64501)
    },
    Profile::forwarding("Birch", 64502),
    Profile { classic: true, ..Profile::forwarding("Cedar", 64503) },
    Profile {
        classic: true,
        bilateral: Some(Peer::Bilateral(VICTIMS_PORT, 64501)),
        ..Profile::forwarding("Hazel", 64504)
    },
];

pub struct Site {
    pub lab: Lab,
}

/// Gives `test` the victim, a neighbour with an agent, one on the classic route server, and a bilateral one.
pub fn with_every_kind_of_neighbour(test: impl FnOnce(&mut Site) -> Result<()>) -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Lab::start(folder, &[], 1)?;
        lab.start_fleet(1)?;
        let _bridge = Bridge::start(&mut lab, &MEMBERS)?;
        lab.members[BILATERAL].router.disconnect(Peer::Classic)?;
        for member in [VICTIM, WITH_AGENT] {
            lab.as_both_operators(&format!("member port set {} --classic no", lab.router(member).host.station.ipv4()))?;
        }
        test(&mut Site::open(lab)?)
    })
}

/// Gives `test` the victim, a neighbour with an agent, and two instances.
pub fn with_a_spare_instance(test: impl FnOnce(&mut Site) -> Result<()>) -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Lab::start(folder, &[], 1)?;
        lab.start_fleet(2)?;
        lab.join(&[Profile::forwarding("Alder", 64501), Profile::forwarding("Birch", 64502)])?;
        lab.await_members()?;
        test(&mut Site::open(lab)?)
    })
}

impl Site {
    fn open(mut lab: Lab) -> Result<Self> {
        let neighbours: Vec<_> = (1..lab.members.len()).collect();
        for (prefix, target) in [(PREFIX, TARGET), (IPV6_PREFIX, IPV6_TARGET)] {
            lab.members[VICTIM].router.announce(&Announcement::new(prefix.parse()?))?;
            lab.await_path(&neighbours, target, VICTIMS_PORT)?;
        }
        lab.router(VICTIM).host.add_address(TARGET)?;
        Ok(Self { lab })
    }

    pub fn host(&self, member: usize) -> &Host {
        &self.lab.router(member).host
    }

    pub fn send(&self, from: usize, target: IpAddr, packets: Vec<Vec<u8>>, rate: u64) -> Result<Stream> {
        Stream::start(self.host(from), self.host(VICTIM), target, packets, rate)
    }

    /// Large answers from DNS servers.
    pub fn flood(&self, from: usize, target: IpAddr) -> Result<Stream> {
        self.send(from, target, udp_flows(target, 53, 1200), FLOOD_RATE)
    }

    /// Packets for the protected prefix that match no rule.
    pub fn wanted(&self, from: usize) -> Result<Stream> {
        self.send(from, BYSTANDER, udp_flows(BYSTANDER, 5004, 160), WANTED_RATE)
    }

    /// To the very host that is under attack.
    pub fn transfer(&self, from: usize) -> Result<Transfer> {
        Transfer::start(self.host(from), self.host(VICTIM), SERVICE)
    }

    /// Runs `ixward filter apply` as the victim.
    pub fn apply(&self, rules: &str, duration: &str) -> Result<String> {
        let file = self.lab.router(VICTIM).file("rules.yaml");
        fs::write(&file, rules)?;
        self.lab.agent(VICTIM).ask(&format!("filter apply {} --for {duration}", file.display()))
    }

    /// Waits until these neighbours send the target's traffic to the instance that the victim names, and gives that.
    pub fn await_steering(&self, neighbours: &[usize]) -> Result<usize> {
        let instance = self.lab.instance_for(VICTIM, PREFIX)?;
        self.lab.await_path(neighbours, TARGET, Station::filter(instance))?;
        Ok(instance)
    }

    /// Waits until the status of the victim's contract meets a condition.
    pub fn await_contract(&self, awaited: &str, condition: impl Fn(&Value) -> bool) -> Result<Value> {
        eventually(awaited, || {
            let contract = self.lab.contract(VICTIM, PREFIX)?;
            ensure!(condition(&contract), "the status is {contract:#}");
            Ok(contract)
        })
    }

    /// Runs a command as the exchange's admin.
    pub fn as_staff(&self, command: &str) -> Result<String> {
        self.lab.as_operator(Side::A, command)
    }
}
