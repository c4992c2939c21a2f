//! One run of EXPORT-ALL: its inputs, and the dispatches made from its output.

use std::time::Duration;

use bytes::Bytes;
use ixward_directory::Side;
use ixward_mpc::{Block, export_all::Shares};
use ixward_proto::routes::{self as wire, Dispatch, Stage, dispatch::Content};
use prost::Message;
use sha2::{Digest, Sha256};

use super::{Seat, budget, request::SharedRoute};
use crate::{half_key::HalfKey, seal::Handle};

/// A member that gets a dispatch, and where its session stands.
pub(super) struct Recipient {
    pub member: Seat,
    pub is_gateway: bool,
    pub session: u64,
    pub half_key: Option<HalfKey>,
    pub acknowledged: u64,
    pub stage: Stage,
}

/// What the two servers have to compute for a plan.
pub struct Computation {
    /// A hash of the batch and its recipients. Neither server computes unless the other has the same.
    pub agreement: [u8; 32],
    /// This server's inputs.
    pub shares: Shares,
    /// How many members get an output.
    pub recipients: usize,
    /// How long server A should then let changes gather before its next plan.
    pub pause: Duration,
}

/// The part of each dispatch that is known before the computation.
pub(super) struct Pending {
    side: Side,
    id: u64,
    /// Whether each member gets both halves from its carrier.
    pub is_carried: bool,
    /// The routes that are gone for good with this batch.
    pub outdated: Vec<Handle>,
    batch: Bytes,
    digest: Bytes,
    routes: usize,
    recipients: Vec<Recipient>,
    treatments: Bytes,
    /// Empty unless a gateway is among the recipients.
    classic_shares: Vec<Bytes>,
}

pub(super) fn prepare(
    side: Side,
    id: u64,
    mut withdrawn: Vec<Handle>,
    mut outdated: Vec<Handle>,
    mut routes: Vec<&SharedRoute>,
    recipients: Vec<Recipient>,
    carried_bytes: usize,
) -> (Computation, Pending) {
    // Handles look random to members, so this order hides which routes came from one announcer.
    withdrawn.sort_unstable();
    routes.sort_unstable_by_key(|route| route.handle);
    outdated.retain(|handle| routes.binary_search_by_key(handle, |route| route.handle).is_err());
    let envelopes = routes.iter().map(|route| route.envelope.clone()).collect();
    let batch = wire::Batch { withdrawn: Handle::join(&withdrawn), routes: envelopes }.encode_to_vec();
    let digest = Sha256::digest(&batch);

    let mut agreement = Sha256::new_with_prefix(id.to_be_bytes()).chain_update(digest);
    for recipient in &recipients {
        agreement.update(recipient.member.number().to_be_bytes());
        agreement.update(recipient.session.to_be_bytes());
    }

    let row_bytes = recipients.len().div_ceil(8);
    let mut bits = vec![0; routes.len() * row_bytes];
    let mut treatments = vec![0; routes.len() * recipients.len()];
    for (row, route) in routes.iter().enumerate() {
        for (column, recipient) in recipients.iter().enumerate() {
            let (bit, treatment) = route.share.of_member(recipient.member.position());
            bits[row * row_bytes + column / 8] |= bit << (column % 8);
            treatments[column * routes.len() + row] = treatment;
        }
    }

    let pause = budget::pause(recipients.len(), routes.len(), withdrawn.len(), batch.len());
    let is_carried = batch.len() < carried_bytes && recipients.len() > 1;
    let (batch, digest) = (batch.into(), Bytes::copy_from_slice(&digest));
    let shares = Shares { keys: routes.iter().map(|route| route.share.key()).collect(), bits };
    let computation =
        Computation { agreement: agreement.finalize().into(), shares, recipients: recipients.len(), pause };
    let has_gateway = recipients.iter().any(|recipient| recipient.is_gateway);
    let classic_shares = routes.iter().filter(|_| has_gateway).map(|route| route.classic_share.clone()).collect();
    let treatments = treatments.into();
    (
        computation,
        Pending {
            side,
            id,
            is_carried,
            outdated,
            batch,
            digest,
            routes: routes.len(),
            recipients,
            treatments,
            classic_shares,
        },
    )
}

impl Pending {
    /// Cuts EXPORT-ALL's output into one dispatch for each recipient. Any one of them keeps the whole output in
    /// memory, so none may wait in a queue.
    pub fn finish(self, output: &Bytes) -> impl Iterator<Item = (Recipient, Dispatch)> {
        let Self { side, id, is_carried, batch, digest, routes, recipients, treatments, classic_shares, .. } = self;
        recipients.into_iter().enumerate().map(move |(column, recipient)| {
            let part = |all: &Bytes, size: usize| all.slice(column * size..(column + 1) * size);
            let sender = if is_carried { recipient.member.carrier() } else { Side::BOTH[id as usize % 2] };
            let content =
                if sender == side { Content::Batch(batch.clone()) } else { Content::BatchDigest(digest.clone()) };
            let dispatch = Dispatch {
                session: recipient.session,
                id,
                content: Some(content),
                keys: part(output, routes * size_of::<Block>()),
                treatments: part(&treatments, routes),
                acknowledged: recipient.acknowledged,
                stage: recipient.stage.into(),
                classic_shares: if recipient.is_gateway { classic_shares.clone() } else { Vec::new() },
                sealed_half: Bytes::new(),
            };
            (recipient, dispatch)
        })
    }
}
