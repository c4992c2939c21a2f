//! MRT files as a stream of routing events.
