//! Prefixes and AS numbers that have no place in the global table.

use std::net::{Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

const fn v4(a: u8, b: u8, c: u8, length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), length)
}

const fn v6(a: u16, b: u16, length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), length)
}

/// From IANA's IPv4 Special-Purpose Address Registry and IPv4 Address Space Registry.
const IPV4: [Ipv4Net; 15] = [
    v4(0, 0, 0, 8),       // This network, RFC 791
    v4(10, 0, 0, 8),      // Private, RFC 1918
    v4(100, 64, 0, 10),   // Carrier-grade NAT, RFC 6598
    v4(127, 0, 0, 8),     // Loopback, RFC 1122
    v4(169, 254, 0, 16),  // Link-local, RFC 3927
    v4(172, 16, 0, 12),   // Private
    v4(192, 0, 0, 24),    // Protocol assignments, RFC 6890
    v4(192, 0, 2, 24),    // Documentation, RFC 5737
    v4(192, 88, 99, 24),  // 6to4 relays, withdrawn by RFC 7526
    v4(192, 168, 0, 16),  // Private
    v4(198, 18, 0, 15),   // Benchmarking, RFC 2544
    v4(198, 51, 100, 24), // Documentation
    v4(203, 0, 113, 24),  // Documentation
    v4(224, 0, 0, 4),     // Multicast, RFC 5771
    v4(240, 0, 0, 4),     // Reserved, RFC 1112
];

/// All that IANA's IPv6 Address Space Registry gives out for global unicast.
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);

/// It is announced whole or not at all (RFC 4380).
const TEREDO: Ipv6Net = v6(0x2001, 0, 32);

/// The blocks of IANA's IPv6 Special-Purpose Address Registry inside global unicast that route servers refuse, and
/// the 6bone.
const IPV6: [Ipv6Net; 8] = [
    v6(0x2001, 0x2, 48),   // Benchmarking, RFC 5180
    v6(0x2001, 0x3, 32),   // Multicast tunnels, RFC 7450
    v6(0x2001, 0x10, 28),  // ORCHID, RFC 4843
    v6(0x2001, 0x20, 28),  // ORCHIDv2, RFC 7343
    v6(0x2001, 0xdb8, 32), // Documentation, RFC 3849
    v6(0x2002, 0, 16),     // 6to4, RFC 3056
    v6(0x3ffe, 0, 16),     // The 6bone, ended by RFC 3701
    v6(0x3fff, 0, 20),     // Documentation, RFC 9637
];

/// Networks that buy no transit, so that no member can have one as a customer. The practice is from NLNOG's BGP
/// Filter Guide, and the networks are those that arouteserver 1.27 names.
pub const TRANSIT_FREE: [u32; 14] = [174, 701, 1299, 2914, 3257, 3320, 3356, 5511, 6453, 6461, 6762, 6830, 7018, 12956];

pub fn is_bogon_prefix(prefix: &IpNet) -> bool {
    match prefix {
        IpNet::V4(prefix) => prefix.prefix_len() == 0 || IPV4.iter().any(|bogon| bogon.contains(prefix)),
        IpNet::V6(prefix) => {
            !GLOBAL_UNICAST.contains(prefix)
                || (TEREDO.contains(prefix) && *prefix != TEREDO)
                || IPV6.iter().any(|bogon| bogon.contains(prefix))
        }
    }
}

/// From IANA's Autonomous System Numbers registry: AS 0 (RFC 7607), AS_TRANS (RFC 6793), documentation (RFC 5398),
/// private use (RFC 6996), the last of each width (RFC 7300), and IANA's reserve up to 131071.
pub fn is_bogon_asn(asn: u32) -> bool {
    matches!(asn, 0 | 23_456 | 64_496..=131_071 | 4_200_000_000..)
}
