//! UPDATEs built from hexadecimal, and what becomes of them.

use std::time::{Duration, Instant};

use ixward_bgp::{AsnWidth, Encoding, Families, Family, Update};
use ixward_flowspec::{Refused, Table, Wanted, merge};

pub const STALE_TIME: Duration = Duration::from_secs(900);
pub const DISCARD: &str = "8006 0000 00000000";
/// To 192.0.2.0/24.
pub const TO_V4: &str = "01 18 c00002";
/// To 2001:db8::/32.
pub const TO_V6: &str = "01 20 00 20010db8";

pub fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<u8> = text.chars().filter_map(|digit| digit.to_digit(16)).map(|digit| digit as u8).collect();
    assert!(digits.len().is_multiple_of(2), "{text}");
    digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()
}

fn sized(head: &[u8], value: &[u8]) -> Vec<u8> {
    [head, &(value.len() as u16).to_be_bytes(), value].concat()
}

/// AFI and SAFI, `between`, and the flow behind its length.
fn multiprotocol(family: Family, between: &[u8], flow: &[u8]) -> Vec<u8> {
    let length =
        if flow.len() < 240 { vec![flow.len() as u8] } else { (0xf000 | flow.len() as u16).to_be_bytes().into() };
    [&[0, family as u8 + 1, 133], between, &length, flow].concat()
}

/// The body of an UPDATE with these extended communities.
pub fn announcement(family: Family, flow: &[u8], communities: &str) -> Vec<u8> {
    let mut attributes = [hex("400101 00 400200"), sized(&[0x90, 14], &multiprotocol(family, &[0, 0], flow))].concat();
    match hex(communities) {
        none if none.is_empty() => {}
        ipv6 if ipv6.len() == 20 => attributes.extend(sized(&[0xd0, 25], &ipv6)),
        extended => attributes.extend(sized(&[0xd0, 16], &extended)),
    }
    sized(&[0, 0], &attributes)
}

pub fn withdrawal(family: Family, flow: &[u8]) -> Vec<u8> {
    sized(&[0, 0], &sized(&[0x90, 15], &multiprotocol(family, &[], flow)))
}

pub fn table(neighbour: &str) -> Table {
    Table::new(neighbour.into(), STALE_TIME)
}

pub fn decode(body: &[u8]) -> Option<Update> {
    Update::decode(body, Encoding { flowspec: Families::BOTH, ..Encoding::recorded(AsnWidth::Four, false) }).ok()
}

/// Gives the flows that found no room.
pub fn receive(table: &mut Table, body: &[u8]) -> Vec<Refused> {
    let changes = decode(body).expect("a readable UPDATE").flows.into_iter();
    changes.flat_map(|(family, change)| table.apply(family, change, Instant::now())).collect()
}

/// What becomes of one flow, whose destination is authorised.
pub fn outcome(family: Family, flow: &[u8], communities: &str) -> Result<Wanted, Refused> {
    let mut table = table("router");
    receive(&mut table, &announcement(family, flow, communities));
    let (mut wanted, mut refused) = merge(&[table], |_| true);
    assert_eq!(wanted.len() + refused.len(), 1);
    wanted.pop().ok_or_else(|| refused.remove(0))
}
