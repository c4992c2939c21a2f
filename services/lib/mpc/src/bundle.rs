//! The unit in which OTs are kept and spent.

use std::{
    array, mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{BITS, Block};

/// The OTs that a bundle has in each direction.
pub const BUNDLE_OTS: usize = BITS;
/// The memory that a bundle takes.
pub const BUNDLE_BYTES: usize = size_of::<Bundle>() + 3 * BUNDLE_OTS * size_of::<Block>();

/// A block for each OT.
type Row = Box<[Block]>;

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
    spare: Spare,
}

/// The memory of a link's spent bundles. Returned to the allocator, it would go back to the kernel and be faulted in
/// again. It grows only when it is empty, so it adds nothing to the link's peak.
#[derive(Clone, Default)]
pub(crate) struct Spare(Arc<Mutex<Vec<[Row; 3]>>>);

impl Spare {
    /// Bundles with stale contents, all of which the caller must overwrite.
    pub(crate) fn bundles<const COUNT: usize>(&self) -> [Bundle; COUNT] {
        let mut reused = {
            let mut rows = self.rows();
            let kept = rows.len().saturating_sub(COUNT);
            rows.split_off(kept)
        };
        array::from_fn(|_| {
            let [zero, one, chosen] = reused.pop().unwrap_or_else(|| array::from_fn(|_| [[0; 16]; BUNDLE_OTS].into()));
            Bundle { offered: [zero, one], choices: 0, chosen, spare: self.clone() }
        })
    }

    fn rows(&self) -> MutexGuard<'_, Vec<[Row; 3]>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Bundle {
    fn drop(&mut self) {
        let [zero, one] = &mut self.offered;
        self.spare.rows().push([zero, one, &mut self.chosen].map(mem::take));
    }
}
