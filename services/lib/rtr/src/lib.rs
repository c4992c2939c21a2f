//! A client for RPKI caches.
