//! Moving many words of a ring at once. Like an atomic's, these accesses may race with the other side's.

#![allow(unsafe_code, reason = "atomics move one word at a time, and prefetching has no safe form")]

#[cfg(target_arch = "x86_64")]
use std::arch::{asm, x86_64::*};
use std::sync::atomic::AtomicU64;
#[cfg(not(target_arch = "x86_64"))]
use std::sync::atomic::Ordering::Relaxed;

/// Reads each word once.
#[inline]
pub fn read(words: &[AtomicU64], copy: &mut [[u8; 8]]) {
    assert_eq!(words.len(), copy.len());
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it does what a relaxed load of each word would, and `copy` has room for them.
    unsafe {
        asm!("rep movsq", inout("rsi") words.as_ptr() => _, inout("rdi") copy.as_mut_ptr() => _,
            inout("rcx") words.len() => _, options(nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    copy.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.load(Relaxed).to_le_bytes());
}

/// Puts `bytes` at the start of `words`, past the caches, so that no line has to be taken from the other core first.
/// The other side may see them only after [`settle`].
#[inline]
pub fn write(words: &[AtomicU64], bytes: &[u8]) {
    let (whole, rest) = bytes.as_chunks();
    let words = &words[..bytes.len().div_ceil(8)];
    words.iter().zip(whole).for_each(|(word, bytes)| stream(word, u64::from_le_bytes(*bytes)));
    if let Some(word) = words.get(whole.len()) {
        let shifted = bytes.last_chunk().map(|last| u64::from_le_bytes(*last) >> (64 - 8 * rest.len()));
        stream(word, shifted.unwrap_or_else(|| rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))));
    }
}

#[inline]
fn stream(word: &AtomicU64, value: u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it writes one whole atomic, which may be done through a shared reference.
    unsafe {
        asm!("movnti [{}], {}", in(reg) word.as_ptr(), in(reg) value, options(nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    word.store(value, Relaxed);
}

/// Orders every [`write`] so far before the stores that follow.
#[inline]
pub fn settle() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        _mm_sfence();
    }
}

/// Starts to fetch words that will be read.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch(words: &[AtomicU64]) {
    #[cfg(target_arch = "x86_64")]
    for line in words.iter().step_by(8) {
        // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) };
    }
}

/// Starts to take a word that will be written out of the other core's cache.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn claim(word: &AtomicU64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes nothing.
    unsafe {
        asm!("prefetchw [{}]", in(reg) word.as_ptr(), options(nostack, preserves_flags, readonly));
    }
}
