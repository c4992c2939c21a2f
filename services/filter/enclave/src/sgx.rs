//! All that is particular to SGX.

#![allow(unsafe_code, reason = "the rings are outside the enclave, at an address that the host names")]

use std::{arch::asm, env, io, ptr, slice};

use ixward_rings::Ring;
use sgx_isa::{Report, Targetinfo};

unsafe extern "C" {
    /// Set when the image is made, so the measurement covers it.
    safe static ENCLAVE_SIZE: usize;
}

pub fn run() -> io::Result<()> {
    let rings = rings().ok_or_else(|| io::Error::other("the rings must be aligned, and wholly outside the enclave"))?;
    ixward_enclave_runtime::serve(io::stdin(), io::stdout(), rings, |target, data| {
        let report = Report::for_target(&Targetinfo::try_copy_from(target)?, data);
        Some(AsRef::<[u8]>::as_ref(&report).to_vec())
    })
}

/// Rings inside the enclave would let the host read and write its secrets.
fn rings() -> Option<&'static [Ring]> {
    let mut numbers = env::args().skip(1).map(|text| text.parse::<usize>().ok());
    let (start, count) = (numbers.next()??, numbers.next()??);
    let bytes = count.checked_mul(size_of::<Ring>()).filter(|&bytes| isize::try_from(bytes).is_ok())?;
    let (end, base) = (start.checked_add(bytes)?, image_base());
    let outside = end <= base || start > base + (ENCLAVE_SIZE - 1);
    // SAFETY: it is aligned, not null, and no part of the enclave. Any bytes are valid atomics, and if the host unmaps
    // them the enclave only stops.
    (outside && start != 0 && start.is_multiple_of(align_of::<Ring>()))
        .then(|| unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(start), count) })
}

/// The standard library's own check of a range is not stable, so this reads the symbols that it reads.
fn image_base() -> usize {
    let base;
    // SAFETY: it only computes the address of a symbol that the target's entry code defines.
    unsafe { asm!("lea {}, [rip + IMAGE_BASE]", lateout(reg) base, options(nostack, preserves_flags, nomem, pure)) };
    base
}
