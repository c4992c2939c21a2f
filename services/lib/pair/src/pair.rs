//! What a server does with an established link.

use std::{collections::VecDeque, future::ready, time::Duration};

use bytes::{Bytes, BytesMut};
use ixward_mpc::{
    export_all::{Party, Shares},
    select_best::{self, Progress, Shape, Winner},
};
use ixward_proto::mpc::Round;

use crate::{
    MAX_NOTE_BYTES, PATIENCE, PairError,
    link::{Ending, Link},
    work::{CORES, offload_unless, within},
};

/// Shares, outputs and rounds up to these sizes take tens of microseconds, so they are not worth another thread.
const INLINE_SHARE_BYTES: usize = 32 << 10;
const INLINE_OUTPUT_BYTES: usize = 256 << 10;
const INLINE_GATES: usize = 128;

/// One server's end of an established link. Dropping it closes the link.
pub struct Pair {
    epoch: [u8; 16],
    link: Link,
    /// Shares its memory with the last output, and takes that back if it was dropped. New memory is slow to fault in.
    output: BytesMut,
    pub(crate) patience: Duration,
}

impl Pair {
    pub(crate) fn new(epoch: [u8; 16], link: Link) -> Self {
        Self { epoch, link, output: BytesMut::new(), patience: PATIENCE }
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
        all_or_close(self.link.ending(), self.run_export_all(agreement, shares, recipients)).await
    }

    /// Computes this server's share of each query's winner, on the same terms as [`Self::export_all`].
    pub async fn select_best(
        &mut self,
        agreement: [u8; 32],
        shares: select_best::Shares,
        shape: Shape,
    ) -> Result<Vec<Winner>, PairError> {
        all_or_close(self.link.ending(), self.run_select_best(agreement, shares, shape)).await
    }

    /// Exchanges `own`, of up to [`MAX_NOTE_BYTES`], for the other server's, on the same terms as [`Self::export_all`].
    pub async fn swap(&mut self, agreement: [u8; 32], own: Vec<u8>) -> Result<Bytes, PairError> {
        let (ending, batch) = (self.link.ending(), header(agreement, 0, 0, 0));
        let round = self.link.round(&batch, 0, |_| ready(Ok(((), own))));
        all_or_close(ending, within(self.patience, round)).await.map(|((), others)| others)
    }

    async fn run_select_best(
        &mut self,
        agreement: [u8; 32],
        shares: select_best::Shares,
        shape: Shape,
    ) -> Result<Vec<Winner>, PairError> {
        let batch = header(agreement, shape.candidates, shape.queries, shape.preference_bits);
        let small = size_of_val(shares.preferences.as_slice()) <= INLINE_SHARE_BYTES;
        let mut party = offload_unless(small, move || Ok(select_best::Party::new(shares, shape)?)).await?;
        loop {
            let round = self.link.round(&batch, party.bundles_wanted(), |bundles| {
                offload_unless(bundles.len() <= INLINE_GATES, move || Ok(party.round(bundles)))
            });
            let (pending, corrections) = within(self.patience, round).await?;
            match pending.finish(&corrections)? {
                Progress::Running(next) => party = next,
                Progress::Done(winners) => return Ok(winners),
            }
        }
    }

    async fn run_export_all(
        &mut self,
        agreement: [u8; 32],
        shares: Shares,
        recipients: usize,
    ) -> Result<Bytes, PairError> {
        let batch = header(agreement, shares.keys.len(), recipients, 0);
        let small = shares.bits.len() <= INLINE_SHARE_BYTES;
        let mut party = offload_unless(small, move || Ok(Party::new(shares, recipients)?)).await?;

        // Each slice writes its own part of one buffer, so joining the parts again copies nothing.
        self.output.resize(party.output_bytes(), 0);
        let (mut unwritten, mut written) = (self.output.split(), BytesMut::new());
        let mut writing = VecDeque::new();
        loop {
            let round = self.link.round(&batch, party.bundles_wanted(), |bundles| ready(Ok(party.slice(bundles))));
            let (slice, corrections) = within(self.patience, round).await?;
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

/// A round without its corrections.
fn header(agreement: [u8; 32], routes: usize, recipients: usize, preference_bits: usize) -> Round {
    Round {
        agreement: agreement.to_vec().into(),
        routes: routes as u64,
        recipients: recipients as u64,
        preference_bits: preference_bits as u64,
        corrections: Bytes::new(),
    }
}

/// A batch that fails or is dropped leaves the two pools out of step, so it closes the link.
async fn all_or_close<T>(ending: Ending, batch: impl Future<Output = Result<T, PairError>>) -> Result<T, PairError> {
    let mut unfinished = Unfinished(Some(ending.clone()));
    let output = batch.await;
    unfinished.0 = None;
    output.inspect_err(|error| ending.end(error.clone()))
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
