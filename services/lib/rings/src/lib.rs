//! Shared-memory rings between a filter's host and its enclave. Both sides poll, so a packet costs no transition.
//!
//! The host puts a burst of frames in a slot. The enclave copies it in, and writes a verdict for each frame in the same
//! slot. No frame is copied out, since the host still has it.
//!
//! A ring holds no pointer, and the enclave bounds every number in it. Every access is one aligned atomic word. So a
//! host that writes at the wrong time causes no undefined behaviour, and cannot make the enclave see two values for one
//! byte. Aligned words are also what Intel asks of an enclave against stale-data leaks (INTEL-SA-00615 and 00657).

mod backoff;
mod enclave;
mod host;
#[cfg(unix)]
mod map;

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
/// The most bursts that wait in a ring.
pub const SLOTS: usize = 32;

/// Where a frame goes: to this MAC, or nowhere.
pub type Verdict = Option<[u8; 6]>;
/// The memory of one ring. It starts as zeros.
pub type Ring = [AtomicU64; RING_WORDS];

/// Two cache lines, which processors fetch together.
const LINE: usize = 16;
/// The counts of bursts that each side has finished.
const SUBMITTED: usize = 0;
const JUDGED: usize = LINE;
/// Each frame is its length, and then its bytes in whole words.
const FRAME_WORDS: usize = BURST * (1 + MAX_FRAME / 8);
const SLOT_WORDS: usize = BURST + LINE + FRAME_WORDS;
const RING_WORDS: usize = 2 * LINE + SLOTS * SLOT_WORDS;

struct Slot<'a> {
    verdicts: &'a [AtomicU64],
    /// How many words of `frames` are filled.
    used: &'a AtomicU64,
    frames: &'a [AtomicU64],
}

#[inline]
fn slot(ring: &Ring, burst: u64) -> Slot<'_> {
    let words = &ring[2 * LINE + (burst % SLOTS as u64) as usize * SLOT_WORDS..][..SLOT_WORDS];
    Slot { verdicts: &words[..BURST], used: &words[BURST], frames: &words[BURST + 1..][..FRAME_WORDS] }
}
