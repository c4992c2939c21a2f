//! Moving many words of a ring at once. Like an atomic's, these accesses may race with the other side's.

#![allow(unsafe_code, reason = "atomics move one word at a time, and prefetching has no safe form")]

#[cfg(target_arch = "x86_64")]
use std::arch::{asm, x86_64::*};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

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

/// Puts `bytes` at the start of `words`.
#[inline]
pub fn write(words: &[AtomicU64], bytes: &[u8]) {
    assert!(bytes.len() <= size_of_val(words));
    #[cfg(target_arch = "x86_64")]
    if let Some(last) = bytes.last_chunk() {
        // SAFETY: each piece ends within the length of `bytes`. Atomics may be written through a shared reference.
        let put = |at: usize, piece: &[u8; 32]| unsafe {
            let [low, high] = [0, 16].map(|half| _mm_loadu_si128(piece[half..].as_ptr().cast()));
            asm!("movups [{0}], {1}", "movups [{0} + 16], {2}", in(reg) words.as_ptr().byte_add(at),
                in(xmm_reg) low, in(xmm_reg) high, options(nostack, preserves_flags));
        };
        match bytes.first_chunk() {
            Some(first) if bytes.len() <= 64 => put(0, first),
            _ => bytes.as_chunks().0.iter().enumerate().for_each(|(index, piece)| put(32 * index, piece)),
        }
        return put(bytes.len() - 32, last);
    }
    for (word, bytes) in words.iter().zip(bytes.chunks(8)) {
        word.store(bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), Relaxed);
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

/// Starts to take words that will be written out of the other core's cache.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn claim(words: &[AtomicU64]) {
    #[cfg(target_arch = "x86_64")]
    for line in words.iter().step_by(8) {
        // SAFETY: a prefetch changes nothing.
        unsafe { asm!("prefetchw [{}]", in(reg) line.as_ptr(), options(nostack, preserves_flags, readonly)) };
    }
}
