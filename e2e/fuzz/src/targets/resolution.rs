//! ARP and neighbour discovery.

use std::net::IpAddr;

use ixward_station::resolution::{announcement, answer, asks};

use crate::samples::{self, MEMBER_MAC};

/// Anyone can compute it, but the fuzzer cannot.
fn mend_checksum(frame: &mut [u8]) {
    let Some(&[high, low]) = frame.get(18..20) else { return };
    let end = 54 + usize::from(u16::from_be_bytes([high, low]));
    if frame[12..14] == [0x86, 0xdd] && (58..=frame.len()).contains(&end) {
        frame[56..58].fill(0);
        let sum = internet_checksum::checksum(&[&[high, low, 0, 58][..], &frame[22..end]].concat());
        frame[56..58].copy_from_slice(&sum);
    }
}

pub fn check(data: &[u8]) -> bool {
    let (mut frame, own) = (data.to_vec(), samples::addresses());
    mend_checksum(&mut frame);
    assert_eq!(answer(&frame, MEMBER_MAC, &[]), None, "it answers for another's address");
    let is_question = asks(&frame, &own);
    let Some(reply) = answer(&frame, MEMBER_MAC, &own) else { return false };
    assert!(is_question || frame[12..14] == [0x86, 0xdd], "ARP is not recognised");
    assert!(reply[..6] == frame[6..12] || reply == announcement(MEMBER_MAC, own[1]), "it goes to a third party");
    assert_eq!(reply[6..12], MEMBER_MAC);
    assert_eq!(answer(&reply, MEMBER_MAC, &own), None, "an answer gets an answer");
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let announce = |address: IpAddr| announcement([2, 0, 0, 0, 0, 2], address);
    let [arp, mut solicitation] = samples::addresses().map(announce);
    // An advertisement has the same layout, but for its type, its flags and its option's type.
    (solicitation[54], solicitation[58], solicitation[78]) = (135, 0, 1);
    vec![arp, solicitation]
}
