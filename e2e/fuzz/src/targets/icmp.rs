//! The packets that ICMP errors are made about.

use ixward_icmp::{Problem, error};
use ixward_packet::parse;

use crate::samples;

pub fn check(data: &[u8]) -> bool {
    let mut is_answered = false;
    for from in samples::addresses() {
        let (ether_type, header, most) = if from.is_ipv4() { ([8, 0], 28, 576) } else { ([0x86, 0xdd], 48, 1280) };
        let read = |packet: &[u8]| parse(&[&[0; 12][..], &ether_type, packet].concat()).expect("it is IP").header;
        for problem in [Problem::Expired, Problem::TooBig(1280)] {
            let Some(answer) = error(problem, from, data) else { continue };
            assert!(answer.len() <= most && data.starts_with(&answer[header..]));
            assert_eq!(read(&answer).destination_address(), read(data).source_address());
            assert_eq!(error(problem, from, &answer), None, "an error gets an error");
            is_answered = true;
        }
    }
    is_answered
}

pub fn seeds() -> Vec<Vec<u8>> {
    samples::packets().into()
}
