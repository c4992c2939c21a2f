//! Extension of the base OTs into random OTs, in both directions at once.
//!
//! This is Roy's SoftSpokenOT with k = 2. It gives the same rows as IKNP (Ishai, Kilian, Nissim and Petrank), but two
//! of them for each row that is sent. Row `j` of a pair is the XOR of the two streams whose seeds have bit `j` set. The
//! sender XORs those whose bit differs from `delta`'s, so it gets that row plus, if its bit is set, the sum of all four.
//!
//! A chunk depends on nothing but the base OTs and its number, so any number of chunks can be made at the same time.

use std::sync::Arc;

use rand::{CryptoRng, RngExt};

pub use crate::bundle::{BUNDLE_BYTES, BUNDLE_OTS, Bundle};
use crate::{
    BITS, Block, Error,
    bundle::Spare,
    check_length,
    cipher::{Cipher, counters},
    seeds::{Four, Three},
    transpose::{transpose, transpose_one},
    vector::Vectors,
};

/// The bundles that one exchange of matrices gives.
pub const CHUNK_BUNDLES: usize = BITS;
/// The size of the matrix that each party sends for a chunk: a little over 8 bytes for each OT.
pub const MATRIX_BYTES: usize = BITS / 2 * SENT_BLOCKS * size_of::<Block>();
/// A row, and then its seeds' two sums. Those never change, but repeating them keeps the chunks independent.
pub(crate) const SENT_BLOCKS: usize = BITS + 2;

/// The extension's sender was the chooser in the base OTs: of each four seeds it lacks the one that two bits of
/// `delta` name.
pub(crate) struct SenderKeys {
    pub(crate) delta: u128,
    pub(crate) seeds: Vec<Three>,
    pub(crate) hash: Cipher,
}

/// The extension's receiver has all the seeds.
pub(crate) struct ReceiverKeys {
    pub(crate) seeds: Vec<Four>,
    pub(crate) hash: Cipher,
}

struct Shared {
    sender: SenderKeys,
    receiver: ReceiverKeys,
    spare: Spare,
}

/// Hands out each chunk of a link once. The two parties' chunks match in the order in which they are handed out.
pub struct Extender {
    shared: Arc<Shared>,
    next: u64,
}

/// The right to make one chunk.
pub struct Chunk {
    shared: Arc<Shared>,
    number: u64,
}

/// A chunk that awaits the other party's matrix.
pub struct PendingChunk {
    chunk: Chunk,
    bundles: Box<[Bundle; CHUNK_BUNDLES]>,
}

impl Extender {
    pub(crate) fn new(sender: SenderKeys, receiver: ReceiverKeys) -> Self {
        Self { shared: Arc::new(Shared { sender, receiver, spare: Spare::default() }), next: 0 }
    }

    /// The next chunk, which costs nothing until it is begun.
    pub fn next_chunk(&mut self) -> Chunk {
        let number = self.next;
        self.next += 1;
        Chunk { shared: Arc::clone(&self.shared), number }
    }
}

impl Chunk {
    /// Makes this party's random choices. The bytes, for the other party, hide them under each four seeds' streams.
    pub fn begin(self, rng: &mut impl CryptoRng) -> (PendingChunk, Vec<u8>) {
        let vectors = Vectors::widest();
        let counters = counters(self.number);
        let mut choices = [[0; 16]; BITS];
        rng.fill(choices.as_flattened_mut());

        let mut bundles = Box::new(self.shared.spare.bundles());
        let mut rows = bundles.each_mut().map(|bundle| &mut *bundle.chosen);
        let mut matrix = Vec::with_capacity(BITS / 2 * SENT_BLOCKS);
        let [mut sent, mut common] = [[[0; 16]; BITS]; 2];
        for ([first, second], Four { seeds, sums }) in
            rows.as_chunks_mut().0.iter_mut().zip(&self.shared.receiver.seeds)
        {
            seeds[0][0].stretch(&counters, &mut sent);
            seeds[1][0].stretch(&counters, first);
            seeds[0][1].stretch(&counters, second);
            seeds[1][1].stretch(&counters, &mut common);
            vectors.xor(first, &common);
            [&**first, &**second, &choices].into_iter().for_each(|row| vectors.xor(&mut sent, row));
            vectors.xor(second, &common);
            matrix.extend_from_slice(&sent);
            matrix.extend_from_slice(sums);
        }
        transpose(vectors, &mut rows);
        // Block `t` of row `i` is now the OT whose choice was bit `i` of block `t`.
        bundles.iter_mut().zip(transpose_one(choices)).for_each(|(bundle, choices)| bundle.choices = choices);
        (PendingChunk { chunk: self, bundles }, matrix.into_flattened())
    }
}

impl PendingChunk {
    /// Gives the chunk's [`CHUNK_BUNDLES`] bundles.
    pub fn finish(self, peer_matrix: &[u8]) -> Result<Vec<Bundle>, Error> {
        let (shared, number) = (Arc::clone(&self.chunk.shared), self.chunk.number);
        let vectors = Vectors::widest();
        let hashed = self.correlate(peer_matrix)?.enumerate().map(|(i, mut bundle)| {
            let tweaks = counters(number * CHUNK_BUNDLES as u64 + i as u64);
            bundle.offered.iter_mut().for_each(|row| shared.sender.hash.hash(vectors, row, &tweaks));
            shared.receiver.hash.hash(vectors, &mut bundle.chosen, &tweaks);
            bundle
        });
        Ok(hashed.collect())
    }

    /// OTs whose two messages all differ by the same `delta`. Used without the hash, they would give keys away.
    pub(crate) fn correlate(mut self, peer_matrix: &[u8]) -> Result<impl Iterator<Item = Bundle>, Error> {
        check_length("the extension matrix", peer_matrix, MATRIX_BYTES)?;
        let sender = &self.chunk.shared.sender;
        let vectors = Vectors::widest();
        let counters = counters(self.chunk.number);
        let (matrix, _) = peer_matrix.as_chunks();
        let mut rows = self.bundles.each_mut().map(|bundle| &mut *bundle.offered[0]);
        let mut common = [[0; 16]; BITS];
        for (i, (pair, seeds)) in rows.as_chunks_mut::<2>().0.iter_mut().zip(&sender.seeds).enumerate() {
            let sent = &matrix[i * SENT_BLOCKS..];
            seeds.chosen.stretch(&counters, &mut common);
            seeds.sibling.stretch(&counters, pair[0]);
            seeds.cousin(&[sent[BITS], sent[BITS + 1]]).stretch(&counters, pair[1]);
            for (j, row) in pair.iter_mut().enumerate() {
                vectors.xor(row, &common);
                vectors.xor_where(row, sent, (sender.delta >> (2 * i + j) & 1).wrapping_neg());
            }
        }
        transpose(vectors, &mut rows);

        let deltas = [sender.delta.to_le_bytes(); BITS];
        Ok(self.bundles.into_iter().map(move |mut bundle| {
            let [zero, one] = &mut bundle.offered;
            one.copy_from_slice(&deltas);
            vectors.xor(one, zero);
            bundle
        }))
    }
}
