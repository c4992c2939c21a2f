//! The outside.

use std::io::{self, Read, Write};
use std::time::SystemTime;

use ixward_attest::Binding;
use ixward_enclave::{ChannelId, Grant, HostError, Load, Setup};
use serde::{Serialize, de::DeserializeOwned};

use crate::wire::{self, Order, Start};

/// An [`Enclave`](ixward_enclave::Enclave) at the other end of a stream. Each method blocks, and an I/O error means
/// that the enclave is gone. Dropping this stops it.
pub struct Remote<R, W> {
    replies: R,
    orders: W,
}

impl<R: Read, W: Write> Remote<R, W> {
    /// For an enclave that is waiting in [`serve`](crate::serve).
    pub fn new(replies: R, orders: W) -> Self {
        Self { replies, orders }
    }

    /// Comes first, and once.
    pub fn start(&mut self, setup: Setup, directory: &[u8], now: SystemTime) -> io::Result<Result<Binding, HostError>> {
        self.call(&Start { setup, directory, now })
    }

    /// The processor's report for a quoting enclave, unless `target` is not one's TARGETINFO or this is a simulation.
    pub fn report(&mut self, target: &[u8]) -> io::Result<Option<Vec<u8>>> {
        self.call(&Order::Report(target))
    }

    /// See [`Enclave::offer_directory`](ixward_enclave::Enclave::offer_directory).
    pub fn offer_directory(&mut self, file: &[u8], now: SystemTime) -> io::Result<Result<(), HostError>> {
        self.call(&Order::Directory(file, now))
    }

    /// See [`Enclave::receive`](ixward_enclave::Enclave::receive).
    pub fn receive(&mut self, id: ChannelId, message: &[u8]) -> io::Result<Result<Vec<u8>, HostError>> {
        self.call(&Order::Receive(id, message))
    }

    /// See [`Enclave::close`](ixward_enclave::Enclave::close).
    pub fn close(&mut self, id: ChannelId) -> io::Result<()> {
        self.call(&Order::Close(id))
    }

    /// See [`Enclave::grant`](ixward_enclave::Enclave::grant).
    pub fn grant(&mut self, grants: Vec<Grant>) -> io::Result<()> {
        self.call(&Order::Grant(grants))
    }

    /// See [`Enclave::load`](ixward_enclave::Enclave::load).
    pub fn load(&mut self) -> io::Result<Load> {
        self.call(&Order::Load)
    }

    fn call<T: DeserializeOwned>(&mut self, order: &impl Serialize) -> io::Result<T> {
        wire::write(&mut self.orders, order)?;
        wire::read(&mut self.replies)
    }
}
