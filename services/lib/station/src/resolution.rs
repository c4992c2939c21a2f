//! The messages of ARP (RFC 826) and neighbour discovery (RFC 4861), in untagged frames.

use std::net::{IpAddr, Ipv6Addr};

use ixward_packet::protocol::ICMPV6;

use crate::{IPV6, Mac, at, checksum};

const ARP: [u8; 2] = [0x08, 0x06];
const REQUEST: [u8; 2] = [0, 1];
const REPLY: [u8; 2] = [0, 2];
/// Ethernet, IPv4, and their lengths.
const ARP_KINDS: [u8; 6] = [0, 1, 8, 0, 6, 4];
const SOLICITATION: u8 = 135;
const ADVERTISEMENT: u8 = 136;
const SOURCE_MAC: u8 = 1;
const TARGET_MAC: u8 = 2;
const ROUTER_OVERRIDE: u8 = 0xa0;
const SOLICITED: u8 = 0x40;
const ALL_NODES_MAC: Mac = [0x33, 0x33, 0, 0, 0, 1];
const ALL_NODES: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0, 1);

/// Whether a frame to a host's MAC is ARP, or ICMPv6 to one of its `addresses`.
#[inline]
pub fn asks(frame: &[u8], addresses: &[IpAddr]) -> bool {
    match at(frame, 12) {
        Some(IPV6) if at(frame, 20) == Some([ICMPV6]) => {
            at::<16>(frame, 38).is_some_and(|to| addresses.contains(&to.into()))
        }
        kind => kind == Some(ARP),
    }
}

/// The answer, if the frame validly asks for the MAC of one of `addresses`.
pub fn answer(frame: &[u8], mac: Mac, addresses: &[IpAddr]) -> Option<Vec<u8>> {
    let asker = at::<6>(frame, 6).filter(is_unicast)?;
    match at(frame, 12)? {
        ARP => {
            let (sender, target) = (at::<10>(frame, 22)?, at::<4>(frame, 38)?);
            let wanted = at(frame, 14)? == ARP_KINDS && at(frame, 20)? == REQUEST && addresses.contains(&target.into());
            wanted.then(|| arp(asker, REPLY, mac, target, &sender))
        }
        IPV6 => advertise(frame, asker, mac, addresses),
        _ => None,
    }
}

/// Tells the whole LAN that `address` is at `mac` (RFC 5227, section 2.3; RFC 4861, section 7.2.6).
pub fn announcement(mac: Mac, address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(own) => arp([0xff; 6], REQUEST, mac, own.octets(), &[&[0; 6][..], &own.octets()].concat()),
        IpAddr::V6(own) => advertisement(ALL_NODES_MAC, ALL_NODES.octets(), ROUTER_OVERRIDE, mac, own.octets()),
    }
}

/// Asks for `target`'s MAC: from the one that it last had, or else from everyone. `own` is of the same family.
pub(crate) fn question(mac: Mac, own: IpAddr, target: IpAddr, last: Option<Mac>) -> Option<Vec<u8>> {
    match (own, target) {
        (IpAddr::V4(own), IpAddr::V4(target)) => {
            Some(arp(last.unwrap_or([0xff; 6]), REQUEST, mac, own.octets(), &[&[0; 6][..], &target.octets()].concat()))
        }
        (IpAddr::V6(own), IpAddr::V6(target)) => {
            // The solicited-node address (RFC 4291, section 2.7.1), and its MAC (RFC 2464, section 7).
            let target @ [.., a, b, c] = target.octets();
            let group = ([0x33, 0x33, 0xff, a, b, c], [0xff, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0xff, a, b, c]);
            let (to_mac, to) = last.map_or(group, |last| (last, target));
            let message = [&[SOLICITATION, 0, 0, 0, 0, 0, 0, 0][..], &target, &[SOURCE_MAC, 1], &mac].concat();
            Some(discovery(to_mac, to, mac, own.octets(), message))
        }
        _ => None,
    }
}

/// The address that a valid message says is in use, and its MAC. An advertisement may leave that out (section 7.2.4).
pub(crate) fn claim(frame: &[u8]) -> Option<(IpAddr, Option<Mac>)> {
    let (address, mac) = if at(frame, 12)? == ARP && at(frame, 14)? == ARP_KINDS {
        (IpAddr::from(at::<4>(frame, 28)?), Some(at(frame, 22)?))
    } else {
        let message = valid_discovery(frame)?;
        match message[0] {
            SOLICITATION => (at::<16>(frame, 22)?.into(), Some(option(message, SOURCE_MAC)?)),
            ADVERTISEMENT => (at::<16>(message, 8)?.into(), option(message, TARGET_MAC)),
            _ => return None,
        }
    };
    (!address.is_unspecified() && mac.as_ref().is_none_or(is_unicast)).then_some((address, mac))
}

fn is_unicast(mac: &Mac) -> bool {
    mac[0] & 1 == 0
}

/// `target` is a MAC and an address. Zeros fill the frame to Ethernet's least length.
fn arp(to: Mac, operation: [u8; 2], mac: Mac, address: [u8; 4], target: &[u8]) -> Vec<u8> {
    [&to[..], &mac, &ARP, &ARP_KINDS, &operation, &mac, &address, target, &[0; 18]].concat()
}

/// Sections 7.1.1 and 7.1.2. The hop limit shows that it comes from this link.
fn valid_discovery(frame: &[u8]) -> Option<&[u8]> {
    let (source, destination) = (at(frame, 22)?, at(frame, 38)?);
    let message = frame[54..].get(..u16::from_be_bytes(at(frame, 18)?).into())?;
    let is_valid = at(frame, 12)? == IPV6 && at(frame, 20)? == [ICMPV6, 255] && at(message, 1)? == [0];
    (is_valid && checksum(source, destination, ICMPV6, &[message]) == [0, 0]).then_some(message)
}

/// Section 4.6.1.
fn option(message: &[u8], wanted: u8) -> Option<Mac> {
    let mut options = message.get(24..)?;
    loop {
        match at(options, 0)? {
            [_, 0] => return None,
            [kind, 1] if kind == wanted => return at(options, 2),
            [_, length] => options = options.get(8 * usize::from(length)..)?,
        }
    }
}

fn advertise(frame: &[u8], asker: Mac, mac: Mac, addresses: &[IpAddr]) -> Option<Vec<u8>> {
    let message = valid_discovery(frame).filter(|message| message[0] == SOLICITATION)?;
    let (source, target) = (at(frame, 22)?, at::<16>(message, 8)?);
    // Section 7.2.4. A node that checks for a duplicate of the address has none of its own yet.
    addresses.contains(&target.into()).then(|| match source == [0; 16] {
        true => announcement(mac, target.into()),
        false => advertisement(asker, source, ROUTER_OVERRIDE | SOLICITED, mac, target),
    })
}

fn advertisement(to_mac: Mac, to: [u8; 16], flags: u8, mac: Mac, target: [u8; 16]) -> Vec<u8> {
    let message = [&[ADVERTISEMENT, 0, 0, 0, flags, 0, 0, 0][..], &target, &[TARGET_MAC, 1], &mac].concat();
    discovery(to_mac, to, mac, target, message)
}

fn discovery(to_mac: Mac, to: [u8; 16], mac: Mac, own: [u8; 16], mut message: Vec<u8>) -> Vec<u8> {
    let sum = checksum(own, to, ICMPV6, &[&message]);
    message[2..4].copy_from_slice(&sum);
    let header = [0x60, 0, 0, 0, 0, message.len() as u8, ICMPV6, 255];
    [&to_mac[..], &mac, &IPV6, &header, &own, &to, &message].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: Mac = [2, 0, 0, 0, 0, 1];
    const ASKER: Mac = [2, 0, 0, 0, 0, 2];

    fn solicitation(source: [u8; 16], destination: [u8; 16], target: [u8; 16]) -> Vec<u8> {
        let mut message = [&[SOLICITATION, 0, 0, 0, 0, 0, 0, 0][..], &target].concat();
        let sum = checksum(source, destination, ICMPV6, &[&message]);
        message[2..4].copy_from_slice(&sum);
        [&OWN[..], &ASKER, &IPV6, &[0x60, 0, 0, 0, 0, 24, ICMPV6, 255], &source, &destination, &message].concat()
    }

    #[test]
    fn only_whole_and_valid_questions_for_own_addresses_are_answered() {
        let addresses = [IpAddr::from([192, 0, 2, 9]), IpAddr::from([0x20; 16])];
        let arp = [&OWN[..], &ASKER, &ARP, &ARP_KINDS, &[0, 1], &ASKER, &[192, 0, 2, 1], &[0; 6], &[192, 0, 2, 9]];
        let (arp, neighbour) = (arp.concat(), solicitation([0x21; 16], [0x20; 16], [0x20; 16]));
        for (question, checked) in [(arp, vec![12..22, 38..42]), (neighbour, vec![12..14, 18..78])] {
            assert!(asks(&question, &addresses));
            assert_eq!(answer(&question, OWN, &addresses).unwrap()[..12], [ASKER, OWN].concat());
            assert!((0..question.len()).all(|length| answer(&question[..length], OWN, &addresses).is_none()));
            for place in checked.into_iter().flatten() {
                let mut damaged = question.clone();
                damaged[place] ^= 1;
                assert_eq!(answer(&damaged, OWN, &addresses), None, "byte {place}");
            }
        }
        assert!(!asks(&solicitation([0x21; 16], [0x22; 16], [0x20; 16]), &addresses));
        let defence = answer(&solicitation([0; 16], [0x20; 16], [0x20; 16]), OWN, &addresses).unwrap();
        assert_eq!((at(&defence, 38), defence[58]), (Some(ALL_NODES.octets()), ROUTER_OVERRIDE));
    }

    /// A request for the address itself, so another holder of that address would answer it.
    #[test]
    fn an_ipv4_announcement_is_a_broadcast_request_from_and_for_the_address() {
        let (address, frame) = ([192, 0, 2, 9], announcement(OWN, [192, 0, 2, 9].into()));
        assert_eq!((at(&frame, 0), at(&frame, 22), at(&frame, 28)), (Some([0xff; 6]), Some(OWN), Some(address)));
        assert!(answer(&frame, ASKER, &[address.into()]).is_some());
    }
}
