//! Sealed datagrams between two parties, under AES-128-GCM.
//!
//! A datagram is `epoch (8) | party (1) | core (1) | sequence (6) | records | tag (16)`. Each link of each epoch has its
//! own key, and the nonce is the sender's core and sequence number. Records say where they belong, so a repeated
//! datagram changes nothing and there is no replay window.

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};

use crate::token::Block;

/// The longest datagram. It fits UDP over IPv6 on a link of 1,500 bytes.
pub const MAX_DATAGRAM: usize = 1452;
/// What sealing adds to a datagram's records.
pub const DATAGRAM_OVERHEAD: usize = HEADER + TAG;
pub const ROOM: usize = MAX_DATAGRAM - DATAGRAM_OVERHEAD;
/// The entry's number as a party. The processors follow it.
pub const ENTRY: u8 = 0;

const HEADER: usize = 16;
const TAG: usize = 16;

/// The random name of one set of keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Epoch(pub u64);

impl Epoch {
    /// The epoch that a datagram claims, by which its receiver finds the keys.
    pub fn of(datagram: &[u8]) -> Option<Self> {
        datagram.first_chunk().map(|bytes| Self(u64::from_le_bytes(*bytes)))
    }
}

/// Why a datagram changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejected {
    /// It is damaged, or sealed under another key.
    #[error("the datagram is not authentic")]
    Forged,
    /// Its sender has the key, and breaks the protocol.
    #[error("the datagram's records are malformed")]
    Malformed,
}

fn cipher(key: &Block) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&AES_128_GCM, key).expect("the key has 16 bytes"))
}

fn nonce(header: &[u8]) -> Nonce {
    Nonce::try_assume_unique_for_key(&header[4..HEADER]).expect("it has 12 bytes")
}

pub struct Sealer {
    cipher: LessSafeKey,
    sequence: u64,
    datagram: Vec<u8>,
}

impl Sealer {
    pub fn new(key: &Block, epoch: Epoch, party: u8, core: u8) -> Self {
        let datagram = [&epoch.0.to_le_bytes()[..], &[party, core], &[0; 6]].concat();
        Self { cipher: cipher(key), sequence: 0, datagram }
    }

    pub fn seal(&mut self, records: &[u8]) -> &[u8] {
        assert!(self.sequence < 1 << 48, "an epoch ends long before its nonces do");
        self.datagram.truncate(10);
        self.datagram.extend_from_slice(&self.sequence.to_le_bytes()[..6]);
        self.datagram.extend_from_slice(records);
        self.sequence += 1;
        let (header, records) = self.datagram.split_at_mut(HEADER);
        let tag = self.cipher.seal_in_place_separate_tag(nonce(header), Aad::from(&*header), records);
        self.datagram.extend_from_slice(tag.expect("the records are short").as_ref());
        &self.datagram
    }
}

/// The receiving ends of the links from parties 0, 1 and so on.
pub struct Opener(Vec<LessSafeKey>);

pub struct Opened<'a> {
    pub party: u8,
    pub core: u8,
    pub records: &'a [u8],
}

impl Opener {
    pub fn new(keys: &[Block]) -> Self {
        Self(keys.iter().map(cipher).collect())
    }

    pub fn open<'a>(&self, datagram: &'a mut [u8]) -> Result<Opened<'a>, Rejected> {
        let (header, sealed) = datagram.split_first_chunk_mut::<HEADER>().ok_or(Rejected::Forged)?;
        let (party, core) = (header[8], header[9]);
        let cipher = self.0.get(usize::from(party)).ok_or(Rejected::Forged)?;
        let records = cipher.open_in_place(nonce(header), Aad::from(&*header), sealed).map_err(|_| Rejected::Forged)?;
        Ok(Opened { party, core, records })
    }
}

/// Takes a field off the front of some records.
#[inline]
pub fn take<const N: usize>(records: &mut &[u8]) -> Result<[u8; N], Rejected> {
    let (field, rest) = records.split_first_chunk().ok_or(Rejected::Malformed)?;
    *records = rest;
    Ok(*field)
}

/// Takes a packet's serial, which leaves room for any index to be added.
pub fn take_serial(records: &mut &[u8]) -> Result<u64, Rejected> {
    Some(u64::from_le_bytes(take(records)?)).filter(|&serial| serial < 1 << 63).ok_or(Rejected::Malformed)
}
