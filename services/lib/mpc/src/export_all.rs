//! EXPORT-ALL: each recipient gets a route's key if its export bit is set, and noise otherwise.
//!
//! One (route, recipient) takes an OT in each direction. A party with shares `k` and `b` announces `b ^ choice`, which
//! makes `b` its choice in the OT that it received. It outputs `k`, XOR the message that it chose, XOR message `1 ^ b` of
//! those that it offered. If the two shares of the bit differ, the messages cancel and the outputs add up to the key. If
//! they are equal, all four messages remain, and each party lacks one of them.

use std::sync::Arc;

use crate::{
    BITS, Block, Error, check_length,
    extension::{BUNDLE_OTS, Bundle},
    transpose::transpose_one,
    vector::Vectors,
};

/// One server's XOR shares of a batch of routes.
pub struct Shares {
    /// The share of each route's key.
    pub keys: Vec<Block>,
    /// The shares of the export bits: one row of `ceil(recipients / 8)` bytes for each route, in which recipient `j` has
    /// bit `j % 8` of byte `j / 8`.
    pub bits: Vec<u8>,
}

/// One server's side of a batch. Its output is a block for each route for the first recipient, then for the second, and
/// so on. That may be computed in any number of slices, if both servers slice alike.
pub struct Party {
    routes: usize,
    /// The keys and then the first ones again, so that any bundle's keys lie in one run.
    keys: Arc<[Block]>,
    /// The bits not yet in a slice, in the order of the output.
    bits: std::vec::IntoIter<u128>,
    done: usize,
    total: usize,
}

/// A slice of the output that awaits the other server's corrections.
pub struct Slice {
    routes: usize,
    keys: Arc<[Block]>,
    first: usize,
    outputs: usize,
    bundles: Vec<(Bundle, u128)>,
}

impl Party {
    /// Checks the shape of the shares. Bits past the last recipient are ignored.
    pub fn new(shares: Shares, recipients: usize) -> Result<Self, Error> {
        let routes = shares.keys.len();
        let total = routes.checked_mul(recipients).filter(|&total| total <= isize::MAX as usize / size_of::<Block>());
        let total = total.ok_or(Error::TooLarge)?;
        check_length("the share of the export bits", &shares.bits, routes * recipients.div_ceil(8))?;
        let keys = shares.keys.iter().copied().cycle().take(routes + BUNDLE_OTS).collect();
        let bits = by_recipient(&shares.bits, routes, recipients).into_iter();
        Ok(Self { routes, keys, bits, done: 0, total })
    }

    /// The bundles that the rest of the batch takes.
    pub fn bundles_wanted(&self) -> usize {
        self.bits.len()
    }

    /// The size in bytes of the output not yet in a slice.
    pub fn output_bytes(&self) -> usize {
        (self.total - self.done) * size_of::<Block>()
    }

    /// Spends the bundles on the next slice. The bytes are the corrections, one bit for each OT, for the other server.
    pub fn slice(&mut self, bundles: Vec<Bundle>) -> (Slice, Vec<u8>) {
        let bundles: Vec<_> = bundles.into_iter().zip(&mut self.bits).collect();
        let corrections: Vec<_> = bundles.iter().map(|(bundle, bits)| (bundle.choices ^ bits).to_le_bytes()).collect();
        let (first, outputs) = (self.done, (bundles.len() * BUNDLE_OTS).min(self.total - self.done));
        self.done += outputs;
        let slice = Slice { routes: self.routes, keys: Arc::clone(&self.keys), first, outputs, bundles };
        (slice, corrections.into_flattened())
    }
}

impl Slice {
    /// The size in bytes of this slice's output.
    pub fn output_bytes(&self) -> usize {
        self.outputs * size_of::<Block>()
    }

    /// Writes the slice's output, which must have room for exactly [`Self::output_bytes`].
    pub fn finish(self, peer_corrections: &[u8], output: &mut [u8]) -> Result<(), Error> {
        check_length("the list of corrections", peer_corrections, self.bundles.len() * size_of::<Block>())?;
        check_length("the output", output, self.output_bytes())?;
        let vectors = Vectors::widest();
        let outputs = output.as_chunks_mut().0.chunks_mut(BUNDLE_OTS);
        let inputs = self.bundles.into_iter().zip(peer_corrections.as_chunks().0);
        for (i, (output, ((mut bundle, bits), corrections))) in outputs.zip(inputs).enumerate() {
            let Bundle { offered: [difference, one], chosen, .. } = &mut bundle;
            let route = (self.first + i * BUNDLE_OTS) % self.routes;
            output.copy_from_slice(&self.keys[route..][..output.len()]);
            vectors.xor(output, chosen);
            // A correction swaps the offered messages, so the one wanted is `1 ^ bit ^ correction`.
            vectors.xor(output, one);
            vectors.xor(difference, one);
            vectors.xor_where(output, difference, bits ^ u128::from_le_bytes(*corrections));
        }
        Ok(())
    }
}

/// Turns a row of bits for each route into one run of bits, in which `recipient * routes + route` is the position.
fn by_recipient(rows: &[u8], routes: usize, recipients: usize) -> Vec<u128> {
    let row_bytes = recipients.div_ceil(8);
    let words = (routes * recipients).div_ceil(BITS);
    let mut run = vec![0; words + 1];
    for first_route in (0..routes).step_by(BITS) {
        for first_recipient in (0..recipients).step_by(BITS) {
            let mut square = [[0; 16]; BITS];
            for (block, row) in square.iter_mut().zip(rows[first_route * row_bytes..].chunks_exact(row_bytes)) {
                let bytes = &row[first_recipient / 8..];
                let length = bytes.len().min(block.len());
                block[..length].copy_from_slice(&bytes[..length]);
            }
            for (recipient, bits) in (first_recipient..recipients).zip(transpose_one(square)) {
                let position = recipient * routes + first_route;
                let (word, shift) = (position / BITS, position % BITS);
                run[word] |= bits << shift;
                run[word + 1] |= bits >> 1 >> (BITS - 1 - shift);
            }
        }
    }
    run.truncate(words);
    run
}
