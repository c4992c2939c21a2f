//! Oblivious transfer and the two-party circuits, without I/O.
