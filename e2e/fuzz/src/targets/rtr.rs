//! What an RPKI cache sends.

// The library reads PDUs only from its own sockets, so the reader is compiled here again.
#[path = "../../../../services/lib/rtr/src/pdu.rs"]
#[allow(dead_code, reason = "not every field has a property")]
mod pdu;

use std::{
    pin::pin,
    task::{Context, Poll, Waker},
};

use pdu::Pdu;

/// A PDU, and the length that it states.
fn read(stream: &mut &[u8]) -> Option<(usize, Pdu)> {
    let reading = pin!(pdu::read(stream));
    let Poll::Ready(outcome) = reading.poll(&mut Context::from_waker(Waker::noop())) else {
        unreachable!("a slice never waits")
    };
    outcome.ok().map(|(header, pdu)| (header.length() as usize, pdu))
}

pub fn check(mut data: &[u8]) -> bool {
    while !data.is_empty() {
        let before = data.len();
        let Some((length, pdu)) = read(&mut data) else { return false };
        assert_eq!(before - data.len(), length, "the next PDU is looked for in the wrong place");
        match pdu {
            Pdu::Roa(_, roa) => {
                assert!([roa.prefix.prefix_len(), roa.max_length, roa.prefix.max_prefix_len()].is_sorted());
            }
            Pdu::Aspa(_, _, providers) => assert!(12 + 4 * providers.len() <= length),
            Pdu::Error(_, text) => assert!(text.chars().count() <= 200),
            _ => {}
        }
    }
    true
}

/// RFC 8210 5, and both layouts of an ASPA.
pub fn seeds() -> Vec<Vec<u8>> {
    let pdu = |kind: u8, flags: u8, words: &[u32]| {
        let start = [u32::from_be_bytes([2, kind, flags, 0]), 8 + 4 * words.len() as u32];
        start.iter().chain(words).flat_map(|word| word.to_be_bytes()).collect::<Vec<u8>>()
    };
    let answer = [
        pdu(3, 0, &[]),
        pdu(4, 0, &[0x0118_1800, 0xc000_0200, 64500]),
        pdu(6, 0, &[0x0120_3000, 0x2001_0db8, 0, 0, 0, 64500]),
        pdu(11, 1, &[64500, 64501, 64502]),
        pdu(11, 0, &[0x0100_0001, 64500, 64501]),
        pdu(7, 0, &[1, 3600, 600, 7200]),
    ];
    vec![answer.concat(), pdu(10, 0, &[0, 4, u32::from_be_bytes(*b"busy")])]
}
