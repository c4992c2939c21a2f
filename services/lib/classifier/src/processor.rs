//! Instructions that not every processor has.

/// Runs `work`, compiled for AVX2 and the bit instructions if this processor has them. That covers only what is inlined
/// into it, so mark it and what it calls `#[inline(always)]`.
///
/// An enclave is compiled for such a processor, and so never asks.
#[inline(always)]
pub fn accelerated<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,movbe,popcnt")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("movbe") && has!("popcnt") {
            #[expect(unsafe_code, reason = "the compiler cannot see the check")]
            // SAFETY: the processor has each of the features.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}
