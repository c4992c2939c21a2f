//! An nftables table that drops clear packets from and to the peers' prefixes, whatever the routes say.

use std::ops::RangeInclusive;

use super::tool;
use crate::spans::{Side, Spans};
use crate::{Endpoint, Error, Options};

/// A neighbour may use an address from its own prefixes.
const NEIGHBOURS: &str = "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } ip6 hoplimit 255 accept";

/// Replaces the table in one step, or removes it.
pub fn apply(options: &Options, sides: Option<&Spans<Side>>) -> Result<(), Error> {
    let table = format!("table inet ixward-{}", options.device);
    let new = sides.map(|sides| format!("{table} {{\n{}}}\n", contents(options, sides))).unwrap_or_default();
    tool::nft(&format!("add {table}\ndelete {table}\n{new}"))
}

fn contents(Options { device, mark, endpoints, .. }: &Options, sides: &Spans<Side>) -> String {
    let set = |version: u8| {
        let range = |range: RangeInclusive<_>| format!("{}-{},\n", range.start(), range.end());
        let ranges: String = sides.ranges(version == 6, Side::Peer(())).map(range).collect();
        let elements = if ranges.is_empty() { ranges } else { format!("elements = {{\n{ranges}}};") };
        format!("set peers{version} {{ type ipv{version}_addr; flags interval; {elements} }}")
    };
    let outer = |Endpoint { address, .. }: &Endpoint| {
        let host = match address.ip() {
            any if any.is_unspecified() => String::new(),
            host => format!("{} daddr {host}", if host.is_ipv4() { "ip" } else { "ip6" }),
        };
        format!("{host} udp dport {} fib daddr type local accept\n", address.port())
    };
    let (peers4, peers6, outer) = (set(4), set(6), endpoints.iter().map(outer).collect::<String>());
    // Inbound comes before connection tracking and NAT, and outbound after both.
    format!(
        r#"{peers4}
        {peers6}
        chain from-peer {{
            {outer}
            {NEIGHBOURS}
            counter drop
        }}
        chain to-peer {{
            {NEIGHBOURS}
            counter drop
        }}
        chain inbound {{
            type filter hook prerouting priority -300;
            iifname {{ "{device}", "lo" }} accept
            ip saddr @peers4 goto from-peer
            ip6 saddr @peers6 goto from-peer
        }}
        chain outbound {{
            type filter hook postrouting priority 300;
            meta mark {mark} accept
            oifname {{ "{device}", "lo" }} accept
            ip daddr @peers4 goto to-peer
            ip6 daddr @peers6 goto to-peer
        }}
        "#
    )
}
