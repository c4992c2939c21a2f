use std::collections::HashSet;

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::window::Window;
use crate::*;

struct Vector {
    key_and_salt: &'static str,
    spi: u32,
    sequence: u64,
    esn: bool,
    iv: u64,
    payload: &'static str,
    next_header: u8,
    sealed: &'static str,
}

/// From David McGrew's "Test Cases for the use of Galois/Counter Mode (GCM) and Galois Message Authentication Code
/// (GMAC) in IPsec ESP" (draft-mcgrew-gcm-test-01, section 4).
const VECTORS: [Vector; 6] = [
    Vector {
        key_and_salt: "4c80cdefbb5d10da906ac73c3613a634 2e443b68",
        spi: 0x4321,
        sequence: 0x8765_4321_0000_0000,
        esn: true,
        iv: 0x4956_ed7e_3b24_4cfe,
        payload: "45000048699a000080114db7c0a80102c0a801010a9bf15638d3010000010000
                  00000000045f736970045f756470037369700963796265726369747902646b0000210001",
        next_header: 1,
        sealed: "fecf537e729d5b07dc30df528dd22b768d1b98736696a6fd348509fa13ceac34cfa2436f14a3f3cf65925bf1f4a13c5d
                 15b21e1884f5ff6247aeabb786b93bce61bc17d768fd9732 459018148f6cbe722fd04796562dfdb4",
    },
    Vector {
        key_and_salt: "feffe9928665731c6d6a8f9467308308 cafebabe",
        spi: 0xa5f8,
        sequence: 10,
        esn: false,
        iv: 0xface_dbad_deca_f888,
        payload: "4500003e698f000080114dccc0a80102c0a801010a980035002a2343b2d00100
                  0001000000000000037369700963796265726369747902646b0000010001",
        next_header: 1,
        sealed: "deb22cd9b07c72c16e3a65beeb8df304a5a5897d33ae530f1ba76d5d114d2a5c
                 3de81827c10e9a4f51330d0eec416642cfbb85a5b47e48a4ec3b9ba95d918bd1 83b70d3aa8bc6ee4c309e9d85a41ad4a",
    },
    Vector {
        key_and_salt: "abbccddef00112233445566778899aababbccddef00112233445566778899aab 11223344",
        spi: 0x4a2c_bfe3,
        sequence: 2,
        esn: false,
        iv: 0x0102_0304_0506_0708,
        payload: "4500003069a6400080062690c0a801029389155e0a9e008b2dc57ee0000000007002400020bf0000020405b401010402",
        next_header: 1,
        sealed: "ff425c9b724599df7a3bcd510194e00d6a78107f1b0b1cbf06efae9d65a5d763748a637985771d347f0545659f14e99d
                 ef842d8e b335f4eecfdbf831824b4c4915956c96",
    },
    Vector {
        key_and_salt: "abbccddef00112233445566778899aab decaf888",
        spi: 0x100,
        sequence: 1,
        esn: true,
        iv: 0xcafe_deba_cefa_ce74,
        payload: "4500004933ba00007f119106c3fb1d10c2b1d326c02831ce0035dd7b800302d500004e20001e8c18d75b81dc91baa047
                  6b91b924b280389d92c963bac046ec959b6266c04722b14923",
        next_header: 1,
        sealed: "18a6fd42f72cbf4ab2a2ea901f73d814e3e7f243d95412e1c349c1d2fbec168f9190feebaf2cb01984e65863965d7472
                 b79da345e0e780191f0d2f0e0f496c226f2127b27db35724e7845d68 651f57e65f354f75ff17015769623436",
    },
    Vector {
        key_and_salt: "abbccddef00112233445566778899aababbccddef00112233445566778899aab 73616c74",
        spi: 0x1740_5e67,
        sequence: 0x156f_3126_dd0d_b99b,
        esn: true,
        iv: 0x616e_6401_6976_6563,
        payload: "45080028732c00004006e9f90a0106120a01038f06b88023dd6bafbecb71260250101f646d54",
        next_header: 1,
        sealed: "f2d69ecdbd5a0d5b8d5ef38bad4da58d1f278fde98ef67549d524a3018d9a57ff4d3a31ce673119e
                 451626c2415771e3b7eebca614c89b35",
    },
    Vector {
        key_and_salt: "7d773d00c144c525ac619d18c84a3f47 d9664267",
        spi: 0x3354_67ae,
        sequence: 0xffff_ffff,
        esn: false,
        iv: 0x4345_7e91_8244_3bc6,
        payload: "",
        next_header: 1,
        sealed: "437f866b cb3f699fe9b0822bac961c4504bef270",
    },
];

fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<u32> = text.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect()
}

/// Both ends of an SA that has carried `last` packets.
fn pair(material: &[u8], spi: u32, esn: bool, iv_mask: u64, last: u64) -> (Sealer, Opener) {
    let key = || Key::new(material).expect("a key");
    let (mut sealer, mut opener) = (Sealer::new(spi, key(), esn, iv_mask), Opener::new(key(), esn));
    sealer.last = last;
    opener.window.mark(last);
    (sealer, opener)
}

fn seal(sealer: &mut Sealer, payload: &[u8], padded: usize, next_header: u8) -> Result<Vec<u8>, Exhausted> {
    let mut packet = vec![0xee; packet_length(padded)];
    packet[HEADER..][..payload.len()].copy_from_slice(payload);
    sealer.seal(&mut packet, payload.len(), padded, next_header).map(|_| packet)
}

#[test]
fn published_vectors_hold_in_both_directions() {
    for Vector { key_and_salt, spi, sequence, esn, iv, payload, next_header, sealed } in VECTORS {
        let (mut sealer, mut opener) = pair(&hex(key_and_salt), spi, esn, iv ^ sequence, sequence - 1);
        let mut packet = hex(&format!("{spi:08x} {:08x} {iv:016x} {sealed}", sequence as u32));
        let payload = hex(payload);
        assert_eq!(seal(&mut sealer, &payload, payload.len(), next_header).as_ref(), Ok(&packet));
        assert_eq!(opener.open(&mut packet), Ok(Opened { sequence, next_header, length: payload.len() }));
        assert_eq!(packet[HEADER..][..payload.len()], payload);
    }
}

#[test]
fn only_two_lengths_make_a_key() {
    let lengths: Vec<usize> = (0..64).filter(|&length| Key::new(&vec![1; length]).is_ok()).collect();
    assert_eq!(lengths, [20, 36]);
}

#[test]
fn size_padding_hides_the_length_and_what_the_buffer_held() {
    let (mut sealer, mut opener) = pair(&[7; 20], 256, true, 9, 0);
    for length in 0..=128 {
        let mut packet = seal(&mut sealer, &vec![1; length], 128, 4).expect("a number");
        assert_eq!(opener.open(&mut packet).map(|opened| opened.length), Ok(128));
        assert!(packet[HEADER + length..HEADER + 128].iter().all(|&byte| byte == 0));
    }
    for room in packet_length(0)..2000 {
        assert!(packet_length(largest_payload(room)) <= room && packet_length(largest_payload(room) + 1) > room);
    }
}

#[test]
fn numbers_end_and_never_wrap() {
    for esn in [false, true] {
        let (mut sealer, mut opener) = pair(&[7; 36], 256, esn, 0, last_sequence(esn) - 1);
        let mut packet = seal(&mut sealer, b"last", 4, 4).expect("a number");
        assert_eq!(opener.open(&mut packet).map(|opened| opened.sequence), Ok(last_sequence(esn)));
        assert_eq!(seal(&mut sealer, b"more", 4, 4), Err(Exhausted));
        assert_eq!(seal(&mut sealer, b"more", 4, 4), Err(Exhausted));
    }
}

#[test]
fn extended_numbers_cross_32_bits_in_any_order_once() {
    let mut rng = StdRng::seed_from_u64(1);
    let (mut sealer, mut opener) = pair(&[7; 20], 256, true, 3, (1 << 32) - 500);
    let mut packets: Vec<_> = (0..1000).map(|_| (sealer.last + 1, seal(&mut sealer, b"", 0, 59))).collect();
    while !packets.is_empty() {
        let (sequence, packet) = packets.swap_remove(rng.random_range(..packets.len()));
        let mut packet = packet.expect("a number");
        assert_eq!(opener.open(&mut packet.clone()).map(|opened| opened.sequence), Ok(sequence));
        assert_eq!(opener.open(&mut packet), Err(Rejected::Replayed));
    }
}

#[test]
fn a_changed_packet_is_rejected_and_leaves_the_window_alone() {
    let mut rng = StdRng::seed_from_u64(2);
    for esn in [false, true] {
        let (mut sealer, mut opener) = pair(&[7; 20], 256, esn, 3, 0);
        for _ in 0..2000 {
            let mut packet = seal(&mut sealer, &[5; 40], 40, 4).expect("a number");
            let mut changed = packet.clone();
            match rng.random_range(0..3) {
                0 => changed.truncate(rng.random_range(..packet.len())),
                1 => changed.push(rng.random()),
                _ => changed[rng.random_range(..packet.len())] ^= rng.random_range(1..=255),
            }
            assert!(opener.open(&mut changed).is_err());
            assert!(opener.open(&mut packet).is_ok());
        }
    }
}

#[test]
fn authentic_padding_longer_than_the_packet_is_malformed() {
    let key = || Key::new(&[7; 20]).expect("a key");
    let header = [0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0];
    let mut body = [&[1, 2, 3, 4][..], &[0; ICV]].concat();
    key().seal(&header, None, &mut body);
    assert_eq!(Opener::new(key(), false).open(&mut [&header[..], &body].concat()), Err(Rejected::Malformed));
}

#[test]
fn the_window_agrees_with_a_set_of_all_numbers() {
    let mut rng = StdRng::seed_from_u64(3);
    let (mut window, mut seen, mut highest) = (Window::new(), HashSet::from([0]), 0u64);
    for _ in 0..300_000 {
        let sequence = match rng.random_range(0..1000) {
            0 => highest + rng.random_range(..3 * WINDOW),
            1 => highest + rng.random_range(..1u64 << 31),
            2..300 => highest + rng.random_range(..130u64),
            300..500 => highest.saturating_sub(WINDOW - 70 + rng.random_range(..140u64)),
            500..800 => highest.saturating_sub(rng.random_range(..200)),
            _ => highest.saturating_sub(rng.random_range(..2 * WINDOW)),
        };
        assert_eq!(window.extend(sequence as u32), sequence);
        let is_fresh = sequence + WINDOW > highest && seen.insert(sequence);
        assert_eq!(window.is_fresh(sequence), is_fresh, "{sequence} after {highest}");
        if is_fresh {
            window.mark(sequence);
            highest = highest.max(sequence);
        }
    }
    assert!(highest > 1 << 33);
}
