//! ESP from a peer that holds the key. Each message is a sequence number, and a plaintext with its trailer.

use std::collections::BTreeSet;

use ixward_esp::{HEADER, Key, Opener, Rejected, Sealer, next_header, packet_length};

use crate::{gcm, input, samples};

const MATERIAL: [u8; 20] = [7; 20];
const SPI: u32 = 256;

fn key() -> Key {
    Key::new(&MATERIAL).expect("it has a key's length")
}

/// RFC 4106, sections 4 and 5. The high half of an extended sequence number is 0.
fn seal(sequence: [u8; 4], plain: &[u8], esn: bool) -> Vec<u8> {
    let (spi, zeros) = (SPI.to_be_bytes(), [0; 4]);
    let aad = if esn { [spi, zeros, sequence].concat() } else { [spi, sequence].concat() };
    let nonce = [&MATERIAL[16..], &zeros, &sequence].concat();
    [[spi, sequence, zeros, sequence].concat(), gcm::seal(&MATERIAL[..16], &nonce, &aad, plain)].concat()
}

fn receive(data: &[u8], esn: bool) -> bool {
    let (mut opener, mut seen) = (Opener::new(key(), esn), BTreeSet::new());
    for (&low, plain) in input::split(data).filter_map(|message| message.split_first_chunk::<4>()) {
        let (mut packet, sequence) = (seal(low, plain, esn), u64::from(u32::from_be_bytes(low)));
        let forged = opener.open(&mut input::changed(&packet));
        assert!(matches!(forged, Err(Rejected::Corrupt | Rejected::Replayed)), "a changed packet is authentic");
        match opener.open(&mut packet) {
            Ok(opened) => {
                let (padded, trailer) = plain.split_at(plain.len() - 2);
                assert!(seen.insert(sequence), "a packet is accepted twice");
                assert_eq!((opened.sequence, opened.next_header), (sequence, trailer[1]));
                assert_eq!(packet[HEADER..][..opened.length], padded[..padded.len() - usize::from(trailer[0])]);
            }
            Err(Rejected::Malformed) => assert!(seen.insert(sequence), "a packet is authentic twice"),
            Err(_) => {
                let is_newest = sequence > seen.last().copied().unwrap_or(0);
                assert!(esn || !is_newest || packet.len() < packet_length(0), "a fresh packet is refused");
            }
        }
    }
    !seen.is_empty()
}

pub fn check(data: &[u8]) -> bool {
    [false, true].map(|esn| receive(data, esn)) == [true; 2]
}

pub fn seeds() -> Vec<Vec<u8>> {
    let (mut sealer, mut opener) = (Sealer::new(SPI, key(), false, 0), Opener::new(key(), false));
    let messages = samples::packets().map(|inner| {
        let mut packet = vec![0; packet_length(inner.len())];
        packet[HEADER..][..inner.len()].copy_from_slice(&inner);
        sealer.seal(&mut packet, inner.len(), inner.len(), next_header::IPV4).expect("the SA is new");
        opener.open(&mut packet).expect("the key is the same");
        [&packet[4..8], &packet[HEADER..packet.len() - 16]].concat()
    });
    vec![input::join(&messages)]
}
