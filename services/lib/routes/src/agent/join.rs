//! Joining the two servers' halves of a dispatch, and opening what is meant for this member.

use ixward_mpc::Block;
use ixward_proto::routes::{Batch, Dispatch, dispatch::Content};
use prost::Message;
use sha2::{Digest, Sha256};

use crate::{
    policy::Treatment,
    seal::{Forgery, Handle, PlainRoute, RouteKey},
};

/// Two halves that do not make a dispatch. Nothing in them is used, and the session starts again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the two route servers sent {0}")]
pub struct Mismatch(pub(super) &'static str);

/// A dispatch on which both servers agree.
pub struct Joined {
    batch: Batch,
    halves: [Dispatch; 2],
}

impl Joined {
    /// Checks that the halves belong together, and that the server that did not send the batch vouches for it.
    pub fn new(halves: [Dispatch; 2], is_gateway: bool) -> Result<Self, Mismatch> {
        let header = |half: &Dispatch| (half.session, half.id, half.acknowledged, half.stage);
        if header(&halves[0]) != header(&halves[1]) {
            return Err(Mismatch("halves of different dispatches"));
        }
        let encoded = match (&halves[0].content, &halves[1].content) {
            (Some(Content::Batch(batch)), Some(Content::BatchDigest(digest)))
            | (Some(Content::BatchDigest(digest)), Some(Content::Batch(batch)))
                if Sha256::digest(batch)[..] == digest[..] =>
            {
                batch.clone()
            }
            _ => return Err(Mismatch("different batches")),
        };
        let batch = Batch::decode(encoded).map_err(|_| Mismatch("a malformed batch"))?;
        let routes = batch.routes.len();
        if halves.iter().any(|half| half.keys.len() != routes * size_of::<Block>() || half.treatments.len() != routes) {
            return Err(Mismatch("shares that do not match the batch"));
        }
        if is_gateway && halves.iter().any(|half| half.classic_shares.len() != routes) {
            return Err(Mismatch("no classic shares, so one of them does not list this agent as a gateway"));
        }
        Ok(Self { batch, halves })
    }

    /// Every handle that is withdrawn, whoever held it.
    pub fn withdrawn(&self) -> impl Iterator<Item = Handle> {
        Handle::split(&self.batch.withdrawn)
    }

    /// The routes that open for this member, each with its index in the batch.
    pub fn opened(&self) -> impl Iterator<Item = (usize, Result<(Handle, PlainRoute, Treatment), Forgery>)> {
        let [a, b] = &self.halves;
        let (keys_a, keys_b) = (a.keys.as_chunks().0, b.keys.as_chunks().0);
        self.batch.routes.iter().enumerate().filter_map(move |(index, envelope)| {
            let (binding, sealed) = envelope.split_first_chunk()?;
            let opened = RouteKey::from_shares(&keys_a[index], &keys_b[index]).open(binding, sealed)?;
            let treatment = Treatment::from_bits(a.treatments[index] ^ b.treatments[index]);
            Some((index, opened.map(|(handle, route)| (handle, route, treatment))))
        })
    }

    /// The XOR of a route's two classic shares, which only a gateway is sent.
    pub fn classic_share(&self, index: usize) -> Option<Box<[u8]>> {
        let [a, b] = self.halves.each_ref().map(|half| half.classic_shares.get(index));
        Some(std::iter::zip(a?, b?).map(|(a, b)| a ^ b).collect())
    }
}
