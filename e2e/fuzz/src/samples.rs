//! Valid values that several targets start from. All are the same in every process, so a corpus stays of use.

use std::{
    net::{IpAddr, SocketAddr},
    sync::LazyLock,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ipnet::IpNet;
use ixward_audit::{AuditKey, Request, Scope};
use ixward_bgp::{AdjRibOut, Attributes, Community, Encoding, LargeCommunity, Origin};
use ixward_directory::{
    Authorisation, Directory, Enrolment, Mac, PrefixRange, Roster, SecretKey, Server, ServerPair, SignedDirectory,
    SurelinkEndpoint,
};
use rand::{SeedableRng, rngs::StdRng};

pub static EXCHANGE: LazyLock<SecretKey> = LazyLock::new(|| key(1));
pub static PARTNER: LazyLock<SecretKey> = LazyLock::new(|| key(2));
pub static MEMBER: LazyLock<SecretKey> = LazyLock::new(|| key(3));
pub const MEMBER_MAC: [u8; 6] = [2, 0, 0, 0, 0, 1];

fn key(seed: u8) -> SecretKey {
    // RFC 8410, section 7.
    let start = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];
    let der = [&start[..], &[seed; 32]].concat();
    let text = pem::encode_config(&pem::Pem::new("PRIVATE KEY", der.as_slice()), pem::EncodeConfig::new());
    SecretKey::from_pem(&text).expect("any 32 bytes are a key")
}

pub fn rng() -> StdRng {
    StdRng::seed_from_u64(1)
}

pub fn now() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_800_000_000)
}

/// The member's, IPv4 first.
pub fn prefixes() -> [IpNet; 2] {
    ["192.0.2.0/24", "2001:db8::/32"].map(|text| text.parse().expect("it is a prefix"))
}

/// The member's on the peering LAN, IPv4 first.
pub fn addresses() -> [IpAddr; 2] {
    ["198.51.100.1", "3fff::1"].map(|text| text.parse().expect("it is an address"))
}

/// IP packets to the member: UDP, TCP with IP options, and UDP in IPv6 behind two extension headers.
pub fn packets() -> [Vec<u8>; 3] {
    let (v4, udp) = ([203, 0, 113, 1, 192, 0, 2, 10], [0, 53, 4, 0, 0, 16, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8]);
    let tcp = [4, 0, 1, 187, 0, 0, 0, 1, 0, 0, 0, 0, 0x50, 2, 1, 0, 0, 0, 0, 0];
    let v6 = [0x3fff_u128 << 112 | 2, 0x2001_0db8_u128 << 96 | 1].map(u128::to_be_bytes);
    let extensions = [44, 0, 1, 4, 0, 0, 0, 0, 17, 0, 0, 1, 0, 0, 0, 7];
    [
        [&[0x45, 0, 0, 36, 0, 1, 0, 0, 64, 17, 0, 0][..], &v4, &udp].concat(),
        [&[0x46, 0, 0, 44, 0, 1, 0, 0, 64, 6, 0, 0][..], &v4, &[1; 4], &tcp].concat(),
        [&[0x60, 0, 0, 0, 0, 32, 0, 64][..], v6.as_flattened(), &extensions, &udp].concat(),
    ]
}

/// The same on Ethernet, the last in a VLAN.
pub fn frames() -> Vec<Vec<u8>> {
    let types: [&[u8]; 3] = [&[8, 0], &[8, 0], &[0x81, 0, 0, 7, 0x86, 0xdd]];
    types.into_iter().zip(packets()).map(|(kind, packet)| [&[2; 12][..], kind, &packet[..]].concat()).collect()
}

/// One of each family.
pub fn routes() -> [(IpNet, Attributes); 2] {
    [0, 1].map(|family| {
        let attributes = Attributes::new(Origin::Igp, &[64500, 65550], addresses()[family]).with_med(5);
        let attributes = attributes.with_community(Community(64500, 1)).with_otc(64496);
        (prefixes()[family], attributes.with_large_community(LargeCommunity(64500, 1, 2)))
    })
}

/// For each route, the whole UPDATE that announces it and the one that withdraws it.
pub fn updates(encoding: Encoding) -> Vec<Vec<u8>> {
    let (mut table, mut updates) = (AdjRibOut::new(encoding, true), Vec::new());
    for (prefix, attributes) in routes() {
        for route in [Some(attributes), None] {
            updates.push(table.update(vec![prefix], |_| route.clone()).messages.to_vec());
        }
    }
    updates
}

/// About the member's IPv4 prefix.
pub fn audit_request(neighbour: Option<[u8; 6]>) -> Request {
    let scope = Scope { prefix: prefixes()[0], neighbour };
    Request { nonce: [1; 32], scope, keys: vec![AuditKey::random(&mut rng())] }
}

/// Lists the member, and both operators have signed it.
pub fn directory() -> SignedDirectory {
    let server = |seed: u8| Server { key: key(seed).public(), endpoint: format!("rs{seed}.example:7179") };
    let range =
        |prefix: IpNet| PrefixRange { prefix, min_length: prefix.prefix_len(), max_length: prefix.max_prefix_len() };
    let endpoint = SurelinkEndpoint { network: "transit".into(), address: SocketAddr::from(([203, 0, 113, 9], 4500)) };
    let roster = Roster {
        route_server_asn: 64496,
        pairs: vec![ServerPair { id: 0, servers: [server(4), server(5)] }],
        members: vec![Enrolment {
            asn: 64500,
            name: "Member".into(),
            key: MEMBER.public(),
            addresses: addresses().into(),
            macs: vec![Mac(MEMBER_MAC)],
            gateway: false,
            surelink_endpoints: vec![endpoint],
        }],
        authorisations: vec![Authorisation {
            asn: 64500,
            prefixes: prefixes().map(range).into(),
            origins: vec![64500],
            ..Authorisation::default()
        }],
        peering_lans: vec![IpNet::new_assert(addresses()[0], 24).trunc()],
        ..Roster::default()
    };
    let directory = Directory::draft(roster, None, now() + Duration::from_hours(1)).expect("the roster is valid");
    let mut file = SignedDirectory::new(&directory);
    file.sign(&EXCHANGE);
    file.sign(&PARTNER);
    file
}
