//! Why a directory is refused.

use std::{
    net::{IpAddr, SocketAddr},
    time::SystemTime,
};

use ipnet::IpNet;

use crate::{
    MAX_ADDRESSES, MAX_FILE_BYTES, MAX_FILTER_HOSTS, MAX_NAME_BYTES, MAX_NETWORK_BYTES, MAX_PAIRS, MAX_PEERING_LANS,
    MAX_SPLITBOX_HOSTS, MAX_SURELINK_ENDPOINTS, MAX_WIDTH, PairId, Position, PrefixRange, PublicKey, SplitboxRole,
    SurelinkEndpoint,
};

/// Why a directory is refused. `member`, `holder`, `first` and `second` describe a record for people.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("not a directory file, or a damaged one: {0}")]
    Malformed(String),
    #[error("larger than the {} MiB that a directory file can be", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("the directory has format {0}, which this release of ixward cannot read")]
    Format(u32),
    #[error("the directory holds fields that this release of ixward does not know, so it cannot be reviewed")]
    UnknownFields,

    #[error("the exchange and the partner have the same key, so one operator could sign alone")]
    OneOperator,
    #[error("the directory is not signed by the {operator} (key {key})")]
    Unsigned { operator: &'static str, key: PublicKey },
    #[error("the signature by {0} does not match: the directory was changed after it was signed")]
    Tampered(PublicKey),
    #[error("the {0}'s signing key is also listed for a member or a server: each needs a key of its own")]
    OperatorKeyReused(&'static str),
    #[error("version {version} of the directory expired at {}", humantime::format_rfc3339_seconds(*.at))]
    Expired { version: u64, at: SystemTime },
    #[error("the directory must expire between the years 1970 and 9999")]
    Expiry,

    #[error("{holder} has AS number 0, which is reserved (RFC 7607)")]
    AsnZero { holder: String },
    #[error("{first} and {second} have the same key: each needs its own")]
    SharedKey { first: String, second: String },
    #[error("the address {address} is listed twice: for {first} and for {second}")]
    SharedAddress { address: IpAddr, first: String, second: String },
    #[error("{member} has {count} addresses, and must have from 1 to {MAX_ADDRESSES}")]
    AddressCount { member: String, count: usize },
    #[error("{member} has {count} MAC addresses, and can have at most {MAX_ADDRESSES}")]
    MacCount { member: String, count: usize },
    #[error("the authorisation of AS{0} is repeated, out of order, or for AS number 0")]
    AuthorisationOrder(u32),
    #[error("the range {range} of AS{asn} has host bits, or lengths that do not fit its prefix")]
    Range { asn: u32, range: PrefixRange },
    #[error("{0:?} is not a prefix without host bits or a range within one, such as 2001:db8::/32^32-48")]
    RangeText(String),
    #[error("the name of {member} must have at most {MAX_NAME_BYTES} bytes and no control characters")]
    Name { member: String },
    #[error("the endpoint {0:?} is not a host and port, such as rs.example.net:7179 or [2001:db8::1]:7179")]
    Endpoint(String),
    #[error("two servers have the endpoint {0}: each needs its own")]
    SharedEndpoint(String),
    #[error("no pair of route servers is listed")]
    NoPair,
    #[error("the pair number {0} is listed twice, or is not from 0 to {max}", max = MAX_PAIRS - 1)]
    PairNumber(PairId),
    #[error("the gateway {gateway} has the same AS number as {other}: a gateway needs one of its own")]
    GatewayAsn { gateway: String, other: String },
    #[error("classic ports are listed, but no member is a gateway that could relay their routes")]
    NoGateway,
    #[error("{0} classic ports are listed, and the limit is {MAX_WIDTH}")]
    ClassicCount(usize),
    #[error("{0} peering LANs are listed, and the limit is {MAX_PEERING_LANS}")]
    PeeringLanCount(usize),
    #[error("the peering LAN {0} has host bits: write {lan}", lan = .0.trunc())]
    PeeringLan(IpNet),
    #[error("there can be only one blackhole next hop for IPv4 and one for IPv6")]
    BlackholeNextHops,
    #[error("{0} filter hosts are listed, and the limit is {MAX_FILTER_HOSTS}")]
    FilterHostCount(usize),
    #[error("{0} must have one address on the peering LAN, or one for IPv4 and one for IPv6")]
    HostAddresses(String),
    #[error("{count} SplitBox {role} hosts are listed, and the limit is {MAX_SPLITBOX_HOSTS}")]
    SplitboxHostCount { role: SplitboxRole, count: usize },
    #[error("{0} surelink endpoints are listed, and the limit is {MAX_SURELINK_ENDPOINTS}")]
    SurelinkCount(usize),
    #[error(
        "the network {0:?} of a surelink endpoint must be 1 to {MAX_NETWORK_BYTES} of a-z, 0-9 and -, and not start with via-"
    )]
    SurelinkNetwork(String),
    #[error(
        "{0} cannot be a surelink endpoint: it needs a port, and a unicast address that is not loopback or link-local"
    )]
    SurelinkAddress(SocketAddr),
    #[error("the surelink endpoints {first} and {second} have one address and port, or one network and family")]
    SurelinkRepeated { first: SurelinkEndpoint, second: SurelinkEndpoint },
    #[error("{member}: {reason}")]
    Surelink { member: String, reason: String },
    #[error("the directory needs {0} positions, counting those of former members, and the limit is {MAX_WIDTH}")]
    TooWide(usize),

    #[error("version {version} of the directory is older than version {previous}, which was already accepted")]
    Older { version: u64, previous: u64 },
    #[error("version {0} of the directory was already accepted with other content: build the next version from it")]
    Forked(u64),
    #[error("the directory forgets positions that version {0} gave out: build it from that version")]
    Narrower(u64),
    #[error("position {position} went to another member in version {previous} or earlier, and cannot go to {member}")]
    PositionReused { position: Position, member: String, previous: u64 },
}
