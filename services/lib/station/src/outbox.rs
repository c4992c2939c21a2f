//! Frames that are ready to leave.

use crate::VLAN;

/// One buffer holds them all, so that a frame costs no allocation.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Outbox {
    /// Adds a frame: two MACs, any tag, and then `parts`, which start with the EtherType.
    #[inline]
    pub fn push(&mut self, macs: &[u8], vlan: Option<u16>, parts: &[&[u8]]) {
        self.bytes.extend_from_slice(macs);
        if let Some(vlan) = vlan {
            self.bytes.extend_from_slice([VLAN, vlan.to_be_bytes()].as_flattened());
        }
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        // Not every driver fills a frame to Ethernet's least length.
        self.bytes.resize(self.bytes.len().max(self.ends.last().unwrap_or(&0) + 60), 0);
        self.ends.push(self.bytes.len());
    }

    /// Adds an untagged frame, with any tag.
    pub fn push_frame(&mut self, frame: &[u8], vlan: Option<u16>) {
        self.push(&frame[..12], vlan, &[&frame[12..]]);
    }

    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in self.ends.drain(..) {
            take(&self.bytes[start..end]);
            start = end;
        }
        self.bytes.clear();
    }
}
