//! Receiving and sending.

use std::{ffi::c_void, mem, slice, sync::Arc};

use crate::{Port, ffi};

/// The most frames that one [`Queue::receive`] gives. It is `BURST` in `shim.c`.
pub const BURST: usize = 64;
/// Tries in a row that send nothing, after which the port counts as stuck.
const PATIENCE: u32 = 256;

/// An Ethernet frame in one of DPDK's buffers, which it owns.
#[repr(C)]
pub struct Frame {
    mbuf: *mut c_void,
    data: *mut u8,
    length: usize,
}

impl Frame {
    /// Cuts bytes off the front.
    ///
    /// # Panics
    /// If it has fewer.
    pub fn advance(&mut self, bytes: usize) {
        self.length = self.length.checked_sub(bytes).expect("the frame is long enough");
        self.data = self.data.wrapping_add(bytes);
    }

    /// Makes it another frame.
    ///
    /// # Panics
    /// If that does not fit. A frame as it was received has room for 2,048 bytes.
    pub fn replace(&mut self, bytes: &[u8]) {
        // SAFETY: the frame owns its buffer, and the copy is checked to stay within that.
        unsafe {
            assert!(bytes.len() <= ffi::ixward_room(self));
            self.data.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        self.length = bytes.len();
    }
}

impl AsRef<[u8]> for Frame {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the frame owns these bytes.
        unsafe { slice::from_raw_parts(self.data, self.length) }
    }
}

impl AsMut<[u8]> for Frame {
    #[inline]
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: the frame owns these bytes.
        unsafe { slice::from_raw_parts_mut(self.data, self.length) }
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        // SAFETY: the frame owns its buffer.
        unsafe { ffi::ixward_free(self, 1) }
    }
}

/// Empties `frames`, faster than by dropping each.
#[inline]
pub fn discard(frames: &mut Vec<Frame>) {
    // SAFETY: each buffer is freed once, because the vector then forgets its frames.
    unsafe {
        ffi::ixward_free(frames.as_ptr(), frames.len());
        frames.set_len(0);
    }
}

/// One receive queue and one transmit queue of a port. Its user should hold at most 3,000 frames at a time.
pub struct Queue {
    port: Arc<Port>,
    index: u16,
}

impl Queue {
    pub(crate) fn new(port: Arc<Port>, index: u16) -> Self {
        Self { port, index }
    }

    /// Appends the frames that wait, up to [`BURST`].
    #[inline]
    pub fn receive(&mut self, frames: &mut Vec<Frame>) {
        frames.reserve(BURST);
        // SAFETY: there is room for a burst, the shim fills as many as it says, and no other thread has this queue.
        unsafe {
            let count = ffi::ixward_receive(self.port.number, self.index, frames.as_mut_ptr().add(frames.len()));
            frames.set_len(frames.len() + usize::from(count));
        }
    }

    /// Sends `frames` in order, and leaves in it those for which the port has no room.
    #[inline]
    pub fn send(&mut self, frames: &mut Vec<Frame>) {
        let mut failures = 0;
        while !frames.is_empty() && failures < PATIENCE {
            // SAFETY: no other thread has this queue. The frames that the port takes are forgotten below.
            let sent = unsafe { ffi::ixward_send(self.port.number, self.index, frames.as_ptr(), frames.len()) };
            frames.drain(..usize::from(sent)).for_each(mem::forget);
            failures = if sent == 0 { failures + 1 } else { 0 };
        }
    }
}
