//! What each party can read, with the formats and the token written out again from the docs.

use std::collections::HashSet;

use aes::Aes128Enc;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use ixward_matching::{BATCH_TIME, Bits, Field, Mask, Recipient, Row, Table};
use ixward_packet::{Family, Header};
use rand::{SeedableRng, rngs::StdRng};
use serde::Deserialize;

use crate::{network::Network, random};

type Block = [u8; 16];

/// A processor's set-up.
#[derive(Deserialize)]
pub struct View {
    _epoch_and_party: (u64, u8),
    pub from_entry: Block,
    pub to_client: Block,
    _masks: u16,
    keys: Vec<(Block, u16)>,
    pub shares: Vec<Block>,
}

/// The start of the entry's.
#[derive(Deserialize)]
pub struct EntryView {
    _epoch: u64,
    key: Block,
    pub to_client: Block,
}

impl View {
    pub fn of(setup: &[u8]) -> Self {
        postcard::from_bytes(setup).unwrap()
    }
}

impl EntryView {
    pub fn of(setup: &[u8]) -> Self {
        postcard::from_bytes(setup).unwrap()
    }
}

fn link(key: Block, header: &[u8]) -> (LessSafeKey, Nonce) {
    let cipher = LessSafeKey::new(UnboundKey::new(&AES_128_GCM, &key).unwrap());
    (cipher, Nonce::try_assume_unique_for_key(&header[4..16]).unwrap())
}

pub fn seal(key: Block, party: u8, core: u8, mut records: Vec<u8>) -> Vec<u8> {
    let header = [&[0; 8][..], &[party, core], &[0; 6]].concat();
    let (cipher, nonce) = link(key, &header);
    cipher.seal_in_place_append_tag(nonce, Aad::from(&header), &mut records).unwrap();
    [header, records].concat()
}

struct Seen {
    nonce: Vec<u8>,
    batch: (u8, u64),
    begins_batch: bool,
    tokens: Vec<u64>,
}

/// All that the first processor has been sent.
fn seen(network: &mut Network) -> Vec<Seen> {
    network.flush();
    let key = View::of(&network.setups[1]).from_entry;
    let own = network.in_flight.drain(..).filter(|(to, _)| *to == Recipient::Processor(0));
    let open = |(_, mut datagram): (_, Vec<u8>)| {
        let (header, sealed) = datagram.split_at_mut(16);
        let (cipher, nonce) = link(key, header);
        let records = cipher.open_in_place(nonce, Aad::from(&*header), sealed).unwrap();
        Seen {
            nonce: header[4..].into(),
            batch: (header[9], u64::from_le_bytes(*records.first_chunk().unwrap())),
            begins_batch: records[8..12] == [0; 4],
            tokens: records[12..].as_chunks().0.iter().map(|token| u64::from_le_bytes(*token)).collect(),
        }
    };
    own.map(open).collect()
}

fn aes(cipher: &Aes128Enc, input: u128) -> u128 {
    let mut block = input.to_le_bytes().into();
    cipher.encrypt_block(&mut block);
    u128::from_le_bytes(block.into())
}

fn to_port(port: u16) -> Header {
    Header { protocol: 6, destination_port: port, ..Header::default() }
}

fn ports(ports: &[u16]) -> Table {
    let mask = Mask { v4: Bits::default().with(Family::V4, Field::DestinationPort, u128::MAX), v6: Bits::default() };
    let row = |&port| Row { mask: 0, family: Family::V4, value: Bits::of(&to_port(port)), verdict: port.into() };
    Table { masks: vec![mask], rows: ports.iter().map(row).collect(), miss: 0 }
}

#[test]
fn one_flow_repeats_no_token_and_no_batch_id_or_nonce_repeats_across_cores() {
    let rng = &mut StdRng::seed_from_u64(1);
    let (mut network, flow) = (Network::new(random::table(rng, 8, 100), 2, rng), random::header(rng));
    for number in 0..20_000 {
        network.offer(number % 2, flow, 8);
        if number % 3001 == 0 {
            network.probe();
            network.now += BATCH_TIME;
        }
    }
    let seen = seen(&mut network);
    let tokens: HashSet<_> = seen.iter().flat_map(|it| &it.tokens).collect();
    assert_eq!(tokens.len(), 20_007 * 8);
    assert_eq!(seen.iter().map(|it| &it.nonce).collect::<HashSet<_>>().len(), seen.len());
    let batches: Vec<_> = seen.iter().filter(|it| it.begins_batch).map(|it| it.batch).collect();
    assert!(batches.len() > 20 && batches.iter().collect::<HashSet<_>>().len() == batches.len());
}

/// The processor knows that some rule is for port 443, and sees a packet to 8080, which no rule names.
#[test]
fn a_search_over_every_port_finds_nothing_without_the_entrys_key() {
    let rng = &mut StdRng::seed_from_u64(2);
    let mut network = Network::new(ports(&[22, 443, 3389, 5432]), 2, rng);
    network.offer(0, to_port(8080), 8);
    let (token, view) = (seen(&mut network)[0].tokens[0], View::of(&network.setups[1]));
    let keys: Vec<_> = view.keys.iter().map(|(key, _)| u128::from_le_bytes(*key)).collect();
    let cipher = |key: Block| Aes128Enc::new(&key.into());
    let fixed = cipher(*b"ixward splitbox1");
    let search = |key_of: &dyn Fn(u128) -> u128| -> Vec<u16> {
        let explains = |key| keys.contains(&key) || (aes(&fixed, key) ^ key) as u64 == token;
        (0..=u16::MAX).filter(|&port| explains(key_of(u128::from(port) << 16))).collect()
    };
    let under = |key| {
        let cipher = cipher(key);
        let start = aes(&cipher, 0);
        search(&|bits| aes(&cipher, start ^ bits))
    };
    assert_eq!(under(EntryView::of(&network.setups[0]).key), [22, 443, 3389, 5432, 8080]);

    let held = view.keys.iter().map(|(key, _)| *key).chain(view.shares.iter().copied());
    for key in held.chain([view.from_entry, view.to_client, *b"ixward splitbox1", [0; 16]]) {
        assert_eq!(under(key), []);
    }
    assert_eq!(search(&|bits| bits), []);
    // This undoes the paper's blinds. It returns only the guess that was put in.
    for key in &keys {
        assert_eq!(search(&|bits| key ^ 443 << 16 ^ bits), [443]);
    }
}

#[test]
fn the_entrys_view_depends_on_the_masks_alone() {
    let view = |table| {
        let mut network = Network::new(table, 2, &mut StdRng::seed_from_u64(3));
        [22, 443, 8080].into_iter().for_each(|port| network.offer(0, to_port(port), 64));
        network.flush();
        (network.setups.remove(0), network.in_flight)
    };
    assert_eq!(view(ports(&[22, 443])), view(Table { miss: 7, ..ports(&[25, 80, 8080]) }));
}
