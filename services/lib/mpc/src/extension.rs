//! IKNP extension (Ishai, Kilian, Nissim and Petrank) of the base OTs into random OTs, in both directions at once.
//!
//! A chunk depends on nothing but the base OTs and its number, so any number of chunks can be made at the same time.

use std::{array, sync::Arc};

use rand::{CryptoRng, RngExt};

use crate::{
    BITS, Block, Error, check_length,
    cipher::{Cipher, counters},
    transpose::{transpose, transpose_one},
    vector::Vectors,
};

/// The OTs that a bundle has in each direction.
pub const BUNDLE_OTS: usize = BITS;
/// The memory that a bundle takes.
pub const BUNDLE_BYTES: usize = size_of::<Bundle>() + 3 * BUNDLE_OTS * size_of::<Block>();
/// The bundles that one exchange of matrices gives.
pub const CHUNK_BUNDLES: usize = BITS;
/// The size of the matrix that each party sends for a chunk: 16 bytes for each OT.
pub const MATRIX_BYTES: usize = CHUNK_BUNDLES * BUNDLE_OTS * size_of::<Block>();

/// 128 blocks. Each row is allocated alone, because it ends up in a bundle that is spent alone.
pub(crate) type Row = Box<[Block]>;

/// 128 random OTs in each direction, which match the other party's bundle of the same rank.
///
/// A bundle cannot be read, copied or serialised, and a circuit takes it by value, so an OT is used at most once.
///
/// ```compile_fail
/// fn twice(bundle: ixward_mpc::extension::Bundle) {
///     let _ = bundle.clone();
/// }
/// ```
pub struct Bundle {
    /// Both messages of each OT that this party sends.
    pub(crate) offered: [Row; 2],
    /// Bit `i` is this party's choice in OT `i` of those that it receives.
    pub(crate) choices: u128,
    /// The message that each choice gave.
    pub(crate) chosen: Row,
}

/// The extension's sender was the chooser in the base OTs: it has one seed of each pair, as the bits of `delta` say.
pub(crate) struct SenderKeys {
    pub(crate) delta: u128,
    pub(crate) seeds: Vec<Cipher>,
    pub(crate) hash: Cipher,
}

/// The extension's receiver has both seeds of each base OT.
pub(crate) struct ReceiverKeys {
    pub(crate) seeds: Vec<[Cipher; 2]>,
    pub(crate) hash: Cipher,
}

/// Hands out each chunk of a link once. The two parties' chunks match in the order in which they are handed out.
pub struct Extender {
    keys: Arc<(SenderKeys, ReceiverKeys)>,
    next: u64,
}

/// The right to make one chunk.
pub struct Chunk {
    keys: Arc<(SenderKeys, ReceiverKeys)>,
    number: u64,
}

/// A chunk that awaits the other party's matrix.
pub struct PendingChunk {
    chunk: Chunk,
    choices: [u128; BITS],
    rows: [Row; BITS],
}

impl Extender {
    pub(crate) fn new(sender: SenderKeys, receiver: ReceiverKeys) -> Self {
        Self { keys: Arc::new((sender, receiver)), next: 0 }
    }

    /// The next chunk, which costs nothing until it is begun.
    pub fn next_chunk(&mut self) -> Chunk {
        let number = self.next;
        self.next += 1;
        Chunk { keys: Arc::clone(&self.keys), number }
    }
}

impl Chunk {
    /// Makes this party's random choices. The bytes are the matrix `G(seed0) ^ G(seed1) ^ choices`, for the other party.
    pub fn begin(self, rng: &mut impl CryptoRng) -> (PendingChunk, Vec<u8>) {
        let (_, receiver) = &*self.keys;
        let vectors = Vectors::widest();
        let counters = counters(self.number);
        let mut choices = [[0; 16]; BITS];
        rng.fill(choices.as_flattened_mut());

        let mut matrix = Vec::with_capacity(BITS * BITS);
        let mut rows = array::from_fn(|i| {
            let [zero, one] = &receiver.seeds[i];
            let mut row = Row::from(counters.as_slice());
            zero.encrypt(&mut row);
            matrix.extend_from_slice(&counters);
            let sent = &mut matrix[i * BITS..];
            one.encrypt(sent);
            vectors.xor(sent, &row);
            vectors.xor(sent, &choices);
            row
        });
        transpose(vectors, &mut rows);
        // Block `t` of row `i` is now the OT whose choice was bit `i` of block `t`.
        let choices = transpose_one(choices);
        (PendingChunk { chunk: self, choices, rows }, matrix.into_flattened())
    }
}

impl PendingChunk {
    /// Gives the chunk's [`CHUNK_BUNDLES`] bundles.
    pub fn finish(self, peer_matrix: &[u8]) -> Result<Vec<Bundle>, Error> {
        let (keys, number) = (Arc::clone(&self.chunk.keys), self.chunk.number);
        let (sender, receiver) = &*keys;
        let vectors = Vectors::widest();
        let hashed = self.correlate(peer_matrix)?.enumerate().map(|(i, mut bundle)| {
            let tweaks = counters(number * CHUNK_BUNDLES as u64 + i as u64);
            bundle.offered.iter_mut().for_each(|row| sender.hash.hash(vectors, row, &tweaks));
            receiver.hash.hash(vectors, &mut bundle.chosen, &tweaks);
            bundle
        });
        Ok(hashed.collect())
    }

    /// OTs whose two messages all differ by the same `delta`. Used without the hash, they would give keys away.
    pub(crate) fn correlate(self, peer_matrix: &[u8]) -> Result<impl Iterator<Item = Bundle>, Error> {
        check_length("the extension matrix", peer_matrix, MATRIX_BYTES)?;
        let (sender, _) = &*self.chunk.keys;
        let vectors = Vectors::widest();
        let counters = counters(self.chunk.number);
        let (matrix, _) = peer_matrix.as_chunks();
        let mut zeros = array::from_fn(|i| {
            let mut row = Row::from(counters.as_slice());
            sender.seeds[i].encrypt(&mut row);
            vectors.xor_where(&mut row, &matrix[i * BITS..], (sender.delta >> i & 1).wrapping_neg());
            row
        });
        transpose(vectors, &mut zeros);

        let deltas = [sender.delta.to_le_bytes(); BITS];
        Ok(zeros.into_iter().zip(self.rows).zip(self.choices).map(move |((zero, chosen), choices)| {
            let mut one = zero.clone();
            vectors.xor(&mut one, &deltas);
            Bundle { offered: [zero, one], choices, chosen }
        }))
    }
}
