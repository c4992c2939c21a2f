//! The two XOR shares of a route's key and export vector.
//!
//! A share is 16 bytes of key, then one export bit for each position, then four treatment bits for each position.

use aes::cipher::{KeyIvInit, StreamCipher};
use ixward_directory::Position;
use ixward_mpc::Block;
use rand::{CryptoRng, RngExt};

use crate::policy::Treatment;

const KEY_BYTES: usize = size_of::<Block>();

/// One server's share. Alone it is uniformly random; the XOR of both is the secret, so it has no `Debug`.
#[derive(Clone)]
pub struct Share {
    width: u32,
    bytes: Box<[u8]>,
}

impl Share {
    /// The size of a share for a directory of `width` positions.
    pub fn size(width: u32) -> usize {
        Self::treatments_start(width) + width.div_ceil(2) as usize
    }

    fn treatments_start(width: u32) -> usize {
        KEY_BYTES + width.div_ceil(8) as usize
    }

    fn zero(width: u32) -> Self {
        Self { width, bytes: vec![0; Self::size(width)].into() }
    }

    /// The share that a seed stands for.
    pub fn from_seed(seed: &Block, width: u32) -> Self {
        Self::zero(width).masked(seed)
    }

    /// A share sent in full, or `None` if it has the wrong size.
    pub fn from_bytes(bytes: &[u8], width: u32) -> Option<Self> {
        (bytes.len() == Self::size(width)).then(|| Self { width, bytes: bytes.into() })
    }

    fn masked(mut self, seed: &Block) -> Self {
        ctr::Ctr128BE::<aes::Aes128Enc>::new(seed.into(), &Default::default()).apply_keystream(&mut self.bytes);
        self
    }

    /// The share as it is sent.
    pub fn into_bytes(self) -> Box<[u8]> {
        self.bytes
    }

    /// The number of positions that the announcer knew of.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The share of the route's key.
    pub fn key(&self) -> Block {
        std::array::from_fn(|index| self.bytes[index])
    }

    /// The shares of the export bits, lowest position first.
    pub fn export_bits(&self) -> &[u8] {
        &self.bytes[KEY_BYTES..Self::treatments_start(self.width)]
    }

    /// The shares of one member's export bit and treatment. Both servers use zero for a member that joined after
    /// the vector was made, which denies it the route until the announcer shares a bit for it.
    pub(crate) fn of_member(&self, position: Position) -> (u8, u8) {
        if position >= self.width {
            return (0, 0);
        }
        let index = position as usize;
        let bit = self.bytes[KEY_BYTES + index / 8] >> (index % 8) & 1;
        let treatment = self.bytes[Self::treatments_start(self.width) + index / 2] >> (index % 2 * 4) & 15;
        (bit, treatment)
    }
}

/// Who gets a route and how, in clear, laid out as a share is. It never leaves the announcer.
pub struct ExportVector(Share);

impl ExportVector {
    /// The vector in which only `recipients`, all below `width`, get the route.
    pub fn new(width: u32, recipients: impl IntoIterator<Item = (Position, Treatment)>) -> Self {
        let mut clear = Share::zero(width);
        let (bits, treatments) = clear.bytes[KEY_BYTES..].split_at_mut(width.div_ceil(8) as usize);
        for (position, treatment) in recipients {
            let index = position as usize;
            bits[index / 8] |= 1 << (index % 8);
            treatments[index / 2] |= treatment.to_bits() << (index % 2 * 4);
        }
        Self(clear)
    }

    /// Undoes [`ExportVector::split`] for a vector of `width` positions, given the XOR of the two shares.
    pub(crate) fn recipients(joined: &[u8], width: u32) -> Option<impl Iterator<Item = (Position, Treatment)> + use<>> {
        let clear = Share::from_bytes(joined, width)?;
        Some((0..width).filter_map(move |position| {
            let (bit, treatment) = clear.of_member(position);
            (bit == 1).then(|| (position, Treatment::from_bits(treatment)))
        }))
    }

    /// Splits the vector and a key into a fresh seed for server A and the matching share for server B.
    pub fn split(&self, key: &Block, rng: &mut impl CryptoRng) -> (Block, Share) {
        let seed: Block = rng.random();
        let mut clear = self.0.clone();
        clear.bytes[..KEY_BYTES].copy_from_slice(key);
        (seed, clear.masked(&seed))
    }
}
