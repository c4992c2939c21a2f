//! Rings in a file that two processes map.

use std::{fs::File, io, path::Path, slice};

use memmap2::MmapRaw;

use crate::Ring;

/// Maps the rings that fill a file, for the rest of the process's life. The file must not shrink.
#[allow(unsafe_code, reason = "shared memory")]
pub fn map(path: &Path) -> io::Result<&'static [Ring]> {
    let memory = Box::leak(Box::new(MmapRaw::map_raw(&File::options().read(true).write(true).open(path)?)?));
    // SAFETY: the mapping is page-aligned and never ends. Any bytes are valid atomics, which others may change.
    Ok(unsafe { slice::from_raw_parts(memory.as_ptr().cast(), memory.len() / size_of::<Ring>()) })
}
