//! Attacks on the members' servers, and an exchange that cheats in filtering them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::net::{IpAddr, Ipv4Addr};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use ipnet::IpNet;
use ixward_e2e::{Lab, Station, Stream, later_fragments, output, syn_flows, udp_flows};

use super::orders::Attack;
use crate::stage::{ALDER, HAZEL, MAPLE};

const FLOOD_RATE: u64 = 500;
const WANTED_RATE: u64 = 100;
const PAYLOAD: u16 = 1200;
const CALL_PORT: u16 = 5004;
const CHEATS: &str = "netdev cheats";

/// The host at which a member is attacked.
pub fn target(member: usize) -> IpAddr {
    match member {
        ALDER => Ipv4Addr::new(198, 51, 100, 10),
        _ => Ipv4Addr::new(198, 18, 10 * (member as u8 + 1), 10),
    }
    .into()
}

/// The member's prefix that has it.
pub fn prefix(member: usize) -> IpNet {
    IpNet::new_assert(target(member), 24).trunc()
}

/// Streams are paused and not ended, because a lab has only so many TTLs to tell them by.
pub struct Floods {
    /// By victim. The one with no attack is what the victim wants.
    streams: BTreeMap<(usize, Option<Attack>), Stream>,
    lifetime: Duration,
}

impl Floods {
    pub fn new(lifetime: Duration) -> Self {
        Self { streams: BTreeMap::new(), lifetime }
    }

    pub fn start(&mut self, lab: &Lab, victim: usize, attack: Attack) -> Result<()> {
        self.calm(victim);
        for attack in [None, Some(attack)] {
            match self.streams.entry((victim, attack)) {
                Entry::Occupied(known) => known.get().set_paused(false),
                Entry::Vacant(new) => new.insert(stream(lab, victim, attack)?).prolong(self.lifetime),
            }
        }
        Ok(())
    }

    pub fn calm(&self, victim: usize) {
        let floods = self.streams.iter().filter(|((member, attack), _)| *member == victim && attack.is_some());
        floods.for_each(|(_, flood)| flood.set_paused(true));
    }
}

fn stream(lab: &Lab, victim: usize, attack: Option<Attack>) -> Result<Stream> {
    let target = target(victim);
    let packets = match attack {
        None => udp_flows(target, CALL_PORT, PAYLOAD),
        Some(Attack::Dns) => udp_flows(target, 53, PAYLOAD),
        Some(Attack::Ntp) => udp_flows(target, 123, 440),
        Some(Attack::Memcached) => udp_flows(target, 11211, PAYLOAD),
        Some(Attack::Syn) => syn_flows(443),
        Some(Attack::Fragments) => later_fragments(PAYLOAD),
    };
    let [sender, receiver] = [if victim == MAPLE { HAZEL } else { MAPLE }, victim].map(|it| &lab.router(it).host);
    Stream::start(sender, receiver, target, packets, if attack.is_some() { FLOOD_RATE } else { WANTED_RATE })
}

/// Has the fabric drop every other packet that the filter passes to a victim, or with `None` no packet.
pub fn cheat(victim: Option<usize>) -> Result<()> {
    let rule = victim.map(|victim| format!("ip daddr {} numgen inc mod 2 0 drop;", prefix(victim))).unwrap_or_default();
    let chain = format!("type filter hook ingress device {} priority 0; {rule}", Station::filter(0).port());
    let script = format!("table {CHEATS}; flush table {CHEATS}; table {CHEATS} {{ chain ingress {{ {chain} }}; }}");
    output(Command::new("nft").arg(script)).map(drop)
}
