//! Receiving and sending.

use std::{ffi::c_void, mem::MaybeUninit, slice, sync::Arc};

use crate::{Port, ffi};

/// The most frames that one [`Queue::receive`] gives. It is `BURST` in `shim.c`.
pub const BURST: usize = 64;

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
        unsafe { ffi::ixward_free(self) }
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

    /// A frame to send, unless the port has no buffer left or it is longer than one.
    pub fn new_frame(&self, bytes: &[u8]) -> Option<Frame> {
        let mut frame = MaybeUninit::uninit();
        // SAFETY: the port is started, the shim only reads `bytes`, and it has filled the frame if it says so.
        unsafe {
            let made = ffi::ixward_new_frame(self.port.number, bytes.as_ptr(), bytes.len(), frame.as_mut_ptr());
            made.then(|| frame.assume_init())
        }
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

    /// Empties `frames`: sends those whose bit is set in `wanted`, in order, and frees the others. Returns how many the
    /// port had no room for.
    ///
    /// # Panics
    /// If there are more than [`BURST`].
    #[inline]
    pub fn send(&mut self, frames: &mut Vec<Frame>, wanted: u64) -> usize {
        assert!(frames.len() <= BURST);
        // SAFETY: no other thread has this queue. The shim takes every buffer, so the vector forgets its frames.
        unsafe {
            let unsent = ffi::ixward_send(self.port.number, self.index, frames.as_ptr(), frames.len(), wanted);
            frames.set_len(0);
            unsent
        }
    }
}
