//! Runs a loop on the widest vectors that the processor has.
//!
//! A kernel is written once, as plain Rust, and compiled for each instruction set by inlining it here.

use std::hint::black_box;

use crate::{BITS, Block};

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Vectors(Width);

#[derive(Clone, Copy, Debug)]
enum Width {
    /// What the target always has, such as SSE2 or NEON.
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Vectors {
    pub(crate) const PORTABLE: Self = Self(Width::Portable);

    /// Every set that can run here, widest first.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx512f").then_some(Width::Avx512),
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx2").then_some(Width::Avx2),
            Some(Width::Portable),
        ]
        .into_iter()
        .flatten()
        .map(Self)
    }

    pub(crate) fn widest() -> Self {
        Self::available().next().unwrap_or(Self::PORTABLE)
    }

    /// The kernel, and all that it calls, must be `#[inline(always)]` to be compiled for this set.
    #[allow(unsafe_code, reason = "calls code compiled for instructions that are detected at run time")]
    pub(crate) fn run<T>(self, kernel: impl FnOnce() -> T) -> T {
        match self.0 {
            Width::Portable => kernel(),
            // SAFETY: only `available` makes this value, after it has detected AVX2.
            #[cfg(target_arch = "x86_64")]
            Width::Avx2 => unsafe { avx2(kernel) },
            // SAFETY: only `available` makes this value, after it has detected AVX-512F.
            #[cfg(target_arch = "x86_64")]
            Width::Avx512 => unsafe { avx512(kernel) },
        }
    }

    /// `target ^= source`, over the shorter of the two.
    pub(crate) fn xor(self, target: &mut [Block], source: &[Block]) {
        self.run(
            #[inline(always)]
            || target.as_flattened_mut().iter_mut().zip(source.as_flattened()).for_each(|(to, from)| *to ^= from),
        );
    }

    /// XORs block `i` of `source` into `target` where bit `i` of `bits` is set, in time that does not depend on `bits`.
    pub(crate) fn xor_where(self, target: &mut [Block], source: &[Block], bits: u128) {
        self.run(
            #[inline(always)]
            || {
                let mut masks = [[0; 16]; BITS];
                for (half, masks) in [bits as u64, (bits >> 64) as u64].into_iter().zip(masks.chunks_exact_mut(64)) {
                    for (i, mask) in masks.as_flattened_mut().as_chunks_mut().0.iter_mut().enumerate() {
                        *mask = (half >> (i / 2) & 1).wrapping_neg().to_le_bytes();
                    }
                }
                // Hidden from the optimiser, which could otherwise turn a mask back into a branch.
                let masked = source.as_flattened().iter().zip(black_box(&masks).as_flattened());
                target.as_flattened_mut().iter_mut().zip(masked).for_each(|(to, (from, mask))| *to ^= from & mask);
            },
        );
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn avx2<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
fn avx512<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}
