//! The 128 public-key OTs in each direction from which all others are extended.
//!
//! This is Chou and Orlandi's "The Simplest Protocol for Oblivious Transfer" on ristretto255. Each party sends an offer
//! `S = yG`, and answers the other's with `R = xG + cS` for each choice bit `c`. The chooser's key comes from `xS`, and
//! the offerer's two keys from `yR` and `y(R - S)`.

use std::array;

use curve25519_dalek::{
    RistrettoPoint, Scalar,
    ristretto::CompressedRistretto,
    traits::{Identity, IsIdentity},
};
use rand::{CryptoRng, RngExt};
use sha2::{Digest, Sha256};
use subtle::{Choice, ConditionallySelectable};

use crate::{
    BITS, Block, Error, check_length,
    cipher::Cipher,
    extension::{Extender, ReceiverKeys, SenderKeys},
    seeds::{Four, Three},
};

const POINT_BYTES: usize = 32;

/// A party that has made its offer.
pub struct Offered {
    secret: Scalar,
    offer: RistrettoPoint,
}

/// A party that has answered the other's offer, and awaits the answer to its own.
pub struct Answered {
    own: Offered,
    transcript: Transcript,
    sender: SenderKeys,
}

impl Offered {
    /// Begins the base OTs. The bytes are the offer, for the other party.
    pub fn new(rng: &mut impl CryptoRng) -> (Self, Vec<u8>) {
        let secret = random_scalar(rng);
        let offer = RistrettoPoint::mul_base(&secret);
        (Self { secret, offer }, offer.compress().as_bytes().to_vec())
    }

    /// Makes 128 secret choices from the other party's offer. The bytes are the answer, for the other party.
    pub fn answer(self, peer_offer: &[u8], rng: &mut impl CryptoRng) -> Result<(Answered, Vec<u8>), Error> {
        check_length("the base OT offer", peer_offer, POINT_BYTES)?;
        let peer_offer = decode(peer_offer)?;
        let transcript = Transcript::new(&peer_offer, &self.offer);
        let choices: u128 = rng.random();
        let choice = |i: usize| Choice::from((choices >> i & 1) as u8);
        let mut answer = Vec::with_capacity(BITS * POINT_BYTES);
        let keys: Vec<_> = (0..BITS)
            .map(|i| {
                let secret = random_scalar(rng);
                let shift = RistrettoPoint::conditional_select(&RistrettoPoint::identity(), &peer_offer, choice(i));
                let point = (RistrettoPoint::mul_base(&secret) + shift).compress();
                answer.extend_from_slice(point.as_bytes());
                transcript.seed(i, point.as_bytes(), &(secret * peer_offer))
            })
            .collect();
        let seeds =
            keys.as_chunks().0.iter().enumerate().map(|(i, keys)| Three::new(*keys, choice(2 * i + 1))).collect();
        let sender = SenderKeys { delta: !choices, seeds, hash: transcript.hash_key() };
        Ok((Answered { transcript: Transcript::new(&self.offer, &peer_offer), own: self, sender }, answer))
    }
}

impl Answered {
    /// Ends the base OTs with the other party's answer.
    pub fn finish(self, peer_answer: &[u8]) -> Result<Extender, Error> {
        check_length("the base OT answer", peer_answer, BITS * POINT_BYTES)?;
        let shift = self.own.secret * self.own.offer;
        let keys: Vec<_> = (peer_answer.chunks_exact(POINT_BYTES).enumerate())
            .map(|(i, point)| {
                let shared = self.own.secret * decode(point)?;
                Ok([shared, shared - shift].map(|shared| self.transcript.seed(i, point, &shared)))
            })
            .collect::<Result<_, _>>()?;
        let seeds = keys.as_chunks().0.iter().copied().map(Four::new).collect();
        Ok(Extender::new(self.sender, ReceiverKeys { seeds, hash: self.transcript.hash_key() }))
    }
}

/// Binds the keys of one direction to both offers, and so to this link and this direction.
struct Transcript(Sha256);

impl Transcript {
    fn new(offerer: &RistrettoPoint, chooser: &RistrettoPoint) -> Self {
        let offers = [offerer, chooser].map(|offer| offer.compress().to_bytes());
        Self(Sha256::new_with_prefix("ixward base OT 1").chain_update(offers.as_flattened()))
    }

    fn seed(&self, index: usize, answer: &[u8], shared: &RistrettoPoint) -> Block {
        self.derive(&[b"seed", &[index as u8], answer, shared.compress().as_bytes()])
    }

    /// The hash's AES key is public. It differs for each link so that work spent on attacking one is of no use on another.
    fn hash_key(&self) -> Cipher {
        Cipher::new(self.derive(&[b"hash"]))
    }

    fn derive(&self, parts: &[&[u8]]) -> Block {
        let digest = parts.iter().fold(self.0.clone(), Sha256::chain_update).finalize();
        array::from_fn(|i| digest[i])
    }
}

fn random_scalar(rng: &mut impl CryptoRng) -> Scalar {
    Scalar::from_bytes_mod_order_wide(&rng.random())
}

/// Refuses the identity, with which a shared secret would be known to all.
fn decode(bytes: &[u8]) -> Result<RistrettoPoint, Error> {
    let point = CompressedRistretto::from_slice(bytes).ok().and_then(|point| point.decompress());
    point.filter(|point| !point.is_identity()).ok_or(Error::Point)
}
