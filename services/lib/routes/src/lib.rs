//! The private route exchange protocol, without I/O.
