//! gRPC over mutual TLS between directory keys, and over local sockets.
