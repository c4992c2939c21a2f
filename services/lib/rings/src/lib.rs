//! Shared-memory rings between a filter's host and its enclave. Both sides poll, so a packet costs no transition.
//!
//! The host puts a burst of frames in a slot. The enclave copies it in, and writes its verdicts in the same slot. No
//! frame is copied out, since the host still has it.
//!
//! A ring holds no pointer, and the enclave bounds every number in it. The enclave reads each word once, and reads and
//! writes only whole aligned words. So a host that writes at the wrong time causes no undefined behaviour, and cannot
//! make the enclave see two values for one byte. Aligned words are also what Intel asks of an enclave against
//! stale-data leaks (INTEL-SA-00615 and 00657).
//!
//! A cache line takes as long to cross between two cores as several packets take to judge. So each side finds the news
//! that a slot is ready in the same line as the start of its content, and fetches lines a burst before it needs them.

mod backoff;
mod enclave;
mod host;
#[cfg(unix)]
mod map;
mod words;

use std::sync::atomic::AtomicU64;

pub use backoff::Backoff;
pub use enclave::EnclaveSide;
pub use host::HostSide;
#[cfg(unix)]
pub use map::map;

/// The most frames in a burst.
pub const BURST: usize = 64;
/// The longest frame. The rest of a longer one is cut off.
pub const MAX_FRAME: usize = 9216;
/// More would push the frames that wait out of the host's cache. The port's own queue takes up a surge.
const SLOTS: usize = 8;

/// Where a frame goes: to this MAC, or nowhere.
pub type Verdict = Option<[u8; 6]>;
/// The memory of one ring. It starts as zeros.
pub type Ring = [AtomicU64; SLOTS * SLOT_WORDS];

/// Two cache lines, which processors fetch together.
const LINES: usize = 16;
/// Each frame's length has 16 bits.
const LENGTH_WORDS: usize = BURST / 4;
/// Each frame starts at a whole word.
const FRAME_WORDS: usize = BURST * MAX_FRAME / 8;
const SLOT_WORDS: usize = LINES + BURST + LINES + LENGTH_WORDS + FRAME_WORDS;
/// The most words of a burst that are fetched before they are needed.
const AHEAD: usize = 1024;

/// The enclave writes the first five, and the host the others.
struct Slot<'a> {
    /// The number of the last burst that was judged here, from 1.
    judged: &'a AtomicU64,
    /// A bit for each frame that passes.
    passes: &'a AtomicU64,
    /// Where they go, but for those with a bit in `exceptions`.
    usual: &'a AtomicU64,
    exceptions: &'a AtomicU64,
    /// Where each exception goes, by its place.
    macs: &'a [AtomicU64],
    /// The number of the last burst that was put here.
    submitted: &'a AtomicU64,
    /// How many frames it has.
    count: &'a AtomicU64,
    /// The lengths, and then the frames.
    content: &'a [AtomicU64],
}

/// Where the burst of this number goes.
#[inline]
fn slot(ring: &Ring, burst: u64) -> Slot<'_> {
    let (out, into) =
        ring[(burst.wrapping_sub(1) % SLOTS as u64) as usize * SLOT_WORDS..][..SLOT_WORDS].split_at(LINES + BURST);
    Slot {
        judged: &out[0],
        passes: &out[1],
        usual: &out[2],
        exceptions: &out[3],
        macs: &out[LINES..],
        submitted: &into[0],
        count: &into[1],
        content: &into[LINES..],
    }
}
