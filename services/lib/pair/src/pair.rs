//! What a server does with an established link.

use std::{collections::VecDeque, time::Duration};

use bytes::{Bytes, BytesMut};
use ixward_directory::Side;
use ixward_mpc::export_all::{Party, Shares};
use ixward_proto::mpc::Round;

use crate::{
    MAX_NOTE_BYTES, PATIENCE, PairError,
    link::{Ending, Link},
    work::{CORES, offload_unless, within},
};

/// Shares and outputs up to these sizes take tens of microseconds, so they are not worth another thread.
const INLINE_SHARE_BYTES: usize = 32 << 10;
const INLINE_OUTPUT_BYTES: usize = 256 << 10;

/// One server's end of an established link. Dropping it closes the link.
pub struct Pair {
    side: Side,
    epoch: [u8; 16],
    link: Link,
    pub(crate) patience: Duration,
}

impl Pair {
    pub(crate) fn new(side: Side, epoch: [u8; 16], link: Link) -> Self {
        Self { side, epoch, link, patience: PATIENCE }
    }

    /// Which server this is.
    pub fn side(&self) -> Side {
        self.side
    }

    /// Names the link. It is the same at both ends, and random if either server is.
    pub fn epoch(&self) -> [u8; 16] {
        self.epoch
    }

    /// How many outputs, one for each route and recipient, the pool has OTs for.
    pub fn pool_level(&self) -> usize {
        self.link.pool_level()
    }

    /// Sends one of the caller's own messages, of up to [`MAX_NOTE_BYTES`]. Notes arrive in order.
    pub async fn send_note(&mut self, note: Bytes) -> Result<(), PairError> {
        if note.len() > MAX_NOTE_BYTES {
            return Err(PairError::NoteTooLarge(note.len()));
        }
        let sent = within(self.patience, self.link.send_note(note)).await;
        sent.inspect_err(|error| self.link.ending().end(error.clone()))
    }

    /// Waits for the other server's next note. It is cancel-safe, and fails once the link is lost and its notes are read.
    pub async fn next_note(&mut self) -> Result<Bytes, PairError> {
        self.link.next_note().await
    }

    /// Computes this server's output for each recipient and route: recipient `j` gets `[j * routes * 16..][..routes * 16]`.
    ///
    /// Both servers must call this in the same order, with the same `agreement` (a hash of the batch) and the same shape,
    /// which may be of any size. An error closes the link, and so does dropping the future before it ends.
    pub async fn export_all(
        &mut self,
        agreement: [u8; 32],
        shares: Shares,
        recipients: usize,
    ) -> Result<Bytes, PairError> {
        let mut unfinished = Unfinished(Some(self.link.ending()));
        let output = self.compute(agreement, shares, recipients).await;
        unfinished.0 = None;
        output.inspect_err(|error| self.link.ending().end(error.clone()))
    }

    async fn compute(&mut self, agreement: [u8; 32], shares: Shares, recipients: usize) -> Result<Bytes, PairError> {
        let batch = Round {
            agreement: agreement.to_vec().into(),
            routes: shares.keys.len() as u64,
            recipients: recipients as u64,
            corrections: Bytes::new(),
        };
        let small = shares.bits.len() <= INLINE_SHARE_BYTES;
        let mut party = offload_unless(small, move || Ok(Party::new(shares, recipients)?)).await?;

        // Each slice writes its own part of one buffer, so joining the parts again copies nothing.
        let (mut unwritten, mut written) = (BytesMut::zeroed(party.output_bytes()), BytesMut::new());
        let mut writing = VecDeque::new();
        loop {
            let (slice, corrections) = within(self.patience, self.link.round(&mut party, &batch)).await?;
            let mut part = unwritten.split_to(slice.output_bytes());
            writing.push_back(offload_unless(part.len() <= INLINE_OUTPUT_BYTES, move || {
                slice.finish(&corrections, &mut part)?;
                Ok(part)
            }));
            let last = party.bundles_wanted() == 0;
            let due = if last { writing.len() } else { writing.len().saturating_sub(*CORES) };
            for part in writing.drain(..due) {
                written.unsplit(part.await?);
            }
            if last {
                return Ok(written.freeze());
            }
        }
    }
}

/// Closes the link if a batch is dropped half-way.
struct Unfinished(Option<Ending>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some(ending) = &self.0 {
            ending.end(PairError::Abandoned);
        }
    }
}
