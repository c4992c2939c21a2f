//! BGP messages, path attributes and sessions, without I/O.
