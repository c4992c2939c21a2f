//! Communities (RFC 1997) and large communities (RFC 8092).

use std::fmt;

/// A community, as its two halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Community(pub u16, pub u16);

impl Community {
    /// The receiver keeps the route inside its AS.
    pub const NO_EXPORT: Self = Self(0xffff, 0xff01);
    /// The receiver passes the route to no peer at all.
    pub const NO_ADVERTISE: Self = Self(0xffff, 0xff02);
    /// The receiver discards traffic to the prefix (RFC 7999).
    pub const BLACKHOLE: Self = Self(0xffff, 666);
    /// The route is about to be withdrawn, so the receiver prefers any other (RFC 8326).
    pub const GRACEFUL_SHUTDOWN: Self = Self(0xffff, 0);

    pub(crate) fn read(&[a, b, c, d]: &[u8; 4]) -> Self {
        Self(u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d]))
    }

    pub(crate) fn to_bytes(self) -> [[u8; 2]; 2] {
        [self.0, self.1].map(u16::to_be_bytes)
    }
}

impl fmt::Display for Community {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}

/// A large community, as its three parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LargeCommunity(pub u32, pub u32, pub u32);

impl LargeCommunity {
    pub(crate) fn read(bytes: &[u8; 12]) -> Self {
        let part = |index: usize| u32::from_be_bytes(bytes.as_chunks().0[index]);
        Self(part(0), part(1), part(2))
    }

    pub(crate) fn to_bytes(self) -> [[u8; 4]; 3] {
        [self.0, self.1, self.2].map(u32::to_be_bytes)
    }
}

impl fmt::Display for LargeCommunity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.0, self.1, self.2)
    }
}
