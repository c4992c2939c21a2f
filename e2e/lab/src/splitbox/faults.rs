//! A bad link, made of nftables and a slow queue, since not every kernel has netem.

use std::process::Command;

use anyhow::{Context, Result};
use ixward_sandbox::output;
use serde_json::Value;

use super::on_hub;
use crate::network::Station;

const IPV4_DATAGRAMS: &str = "meta protocol ip udp dport 61900";
/// By offsets, since at this hook `udp dport` misses most of the IPv6 frames that DPDK sends.
const IPV6_DATAGRAMS: &str = "meta protocol ip6 @nh,48,8 17 @nh,336,16 61900";

/// Loses, repeats and holds back some of the datagrams that a party sends, whoever they are for.
pub struct Faults {
    detour: String,
}

impl Faults {
    /// Each of the three befalls one datagram in so many.
    pub fn start(party: Station, one_in: u32) -> Result<Self> {
        let (port, detour) = (party.port(), format!("detour{}", party.0));
        let some = format!("numgen random mod {one_in} 0");
        // The detour passes 20 frames a second, whatever their size. The bridge must not learn the party's MAC from it.
        on_hub(&format!(
            "ip link add name {detour} type veth peer name {detour}-end
             for link in {detour} {detour}-end; do echo 1 >/proc/sys/net/ipv6/conf/$link/disable_ipv6; done
             tc qdisc add dev {detour} root tbf rate 256kbit mpu 1600 burst 1700 limit 4000
             ip link set {detour}-end master lan up; bridge link set dev {detour}-end learning off flood off
             ip link set {detour} up
             nft 'table netdev {detour} {{
               counter lost {{}}; counter repeated {{}}; counter late {{}}
               chain faults {{
                 {some} counter name lost drop
                 {some} counter name repeated dup to {detour}
                 {some} counter name late fwd to {detour}
               }}
               chain ingress {{
                 type filter hook ingress device {port} priority 1
                 {IPV4_DATAGRAMS} goto faults
                 {IPV6_DATAGRAMS} goto faults
               }}
             }}'"
        ))?;
        Ok(Self { detour })
    }

    /// How often the rarest fault has happened. A datagram counts as late only if it had to queue.
    pub fn rarest(&self) -> Result<u64> {
        let ask = |program, question: String| -> Result<Value> {
            Ok(serde_json::from_str(&output(Command::new(program).arg("-j").args(question.split(' ')))?)?)
        };
        let counters = ask("nft", format!("list table netdev {}", self.detour))?;
        let counters = counters["nftables"].as_array().into_iter().flatten().map(|item| &item["counter"]["packets"]);
        let queue = ask("tc", format!("-s qdisc show dev {}", self.detour))?;
        counters.chain([&queue[0]["overlimits"]]).filter_map(Value::as_u64).min().context("nothing is counted")
    }

    /// Mends the link.
    pub fn stop(self) -> Result<()> {
        on_hub(&format!("nft delete table netdev {0}; ip link delete {0}", self.detour))
    }
}
