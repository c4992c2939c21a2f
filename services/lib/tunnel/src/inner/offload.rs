//! The `virtio_net_hdr` before each packet of the device, as linux/virtio_net.h defines it, in host byte order.

const NEEDS_CHECKSUM: u8 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offload {
    /// Whether the checksum holds only the pseudo-header's sum.
    pub needs_checksum: bool,
    pub kind: u8,
    pub headers: u16,
    pub segment: u16,
    pub checksum_start: u16,
    pub checksum_offset: u16,
}

impl Offload {
    pub const HEADER: usize = 10;

    pub const WHOLE: u8 = 0;
    pub const TCP_V4: u8 = 1;
    pub const TCP_V6: u8 = 4;
    pub const UDP: u8 = 5;

    pub fn read(bytes: &[u8; Self::HEADER]) -> Self {
        let field = |at: usize| u16::from_ne_bytes([bytes[at], bytes[at + 1]]);
        Self {
            needs_checksum: bytes[0] & NEEDS_CHECKSUM != 0,
            kind: bytes[1],
            headers: field(2),
            segment: field(4),
            checksum_start: field(6),
            checksum_offset: field(8),
        }
    }

    pub fn bytes(&self) -> [u8; Self::HEADER] {
        let fields = [self.headers, self.segment, self.checksum_start, self.checksum_offset];
        let [[a, b], [c, d], [e, f], [g, h]] = fields.map(u16::to_ne_bytes);
        [if self.needs_checksum { NEEDS_CHECKSUM } else { 0 }, self.kind, a, b, c, d, e, f, g, h]
    }
}
