//! UDP over IPv4 to the victim.

use rand::RngExt;
use rand::rngs::StdRng;

pub const TTL: usize = 8;
const FLOOD_PORT: u16 = 53;

pub fn udp(source: u32, port: u16, payload: &[u8]) -> Vec<u8> {
    let length = 8 + payload.len() as u16;
    let mut packet = Vec::with_capacity(20 + usize::from(length));
    packet.extend([[0x45, 0], (20 + length).to_be_bytes(), [0, 0], [0x40, 0], [64, 17], [0, 0]].as_flattened());
    packet.extend([source.to_be_bytes(), [203, 0, 113, 9]].as_flattened());
    let sum: u32 = packet.chunks(2).map(|word| u32::from(u16::from_be_bytes([word[0], word[1]]))).sum();
    packet[10..12].copy_from_slice(&(!((sum % 0xffff) as u16)).to_be_bytes());
    packet.extend([port, 443, length, 0].map(u16::to_be_bytes).as_flattened());
    packet.extend(payload);
    packet
}

/// A tenth are one and the same packet, and a fifth are a flood.
pub fn random_packet(rng: &mut StdRng) -> Vec<u8> {
    match rng.random_range(0..10) {
        0 => udp(0xc000_0201, 123, b"keepalive"),
        1 | 2 => udp(rng.random(), FLOOD_PORT, &[0xaa; 1200]),
        _ => udp(rng.random(), 4000, &[0x55; 100][rng.random_range(0..100)..]),
    }
}

/// A packet that nobody sent.
pub fn forged(rng: &mut StdRng) -> Vec<u8> {
    udp(rng.random(), 666, b"forged")
}

pub fn passes(packet: &[u8]) -> bool {
    packet[20..22] != FLOOD_PORT.to_be_bytes()
}
