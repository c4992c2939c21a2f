//! The import filters, without I/O.
