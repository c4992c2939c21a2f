//! All that the host tells an enclave about itself, and all that it learns.

use ipnet::IpNet;
use ixward_attest::OperatorKeys;
use ixward_audit::Mac;
use ixward_directory::Position;
use serde::{Deserialize, Serialize};

use crate::channel::Broken;

/// The most packet cores of one enclave.
pub const MAX_CORES: usize = 16;

/// The host's name for a channel.
pub type ChannelId = u64;

/// What an enclave starts with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Setup {
    /// Whose signatures the directory needs. The quote binds them.
    pub operators: OperatorKeys,
    /// The instance's address on the peering LAN.
    pub mac: Mac,
    /// From 1 to [`MAX_CORES`].
    pub cores: usize,
    /// The bytes that all slices and audits may take.
    pub memory: usize,
    /// The bytes that one member's may take.
    pub member_memory: usize,
}

/// Placement's leave to install a slice. It only restricts: the directory must allow the slice too.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Grant {
    /// Who may install it.
    pub member: Position,
    /// What it protects.
    pub prefix: IpNet,
    /// The most rules that an install may have.
    pub rules: usize,
}

/// What placement needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Load {
    /// The bytes in use, of [`Setup::memory`].
    pub memory: usize,
    /// In the order of their prefixes.
    pub slices: Vec<SliceLoad>,
}

/// The size of one slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SliceLoad {
    /// Whose it is, which the host sees anyway from where its packets go.
    pub member: Position,
    /// What it protects.
    pub prefix: IpNet,
    /// How many rules it has.
    pub rules: usize,
    /// The frames that have arrived for it, whether they passed or not.
    pub bytes: u64,
}

/// Why an enclave refuses its host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum HostError {
    /// See [`Setup::cores`].
    #[error("an enclave has 1 to {MAX_CORES} cores")]
    Cores,
    /// The enclave keeps the one that it has.
    #[error("the enclave refuses the directory: {0}")]
    Directory(String),
    /// See [`Broken`].
    #[error("{}", Broken)]
    Broken,
    /// Until one is closed.
    #[error("the enclave has as many channels as it can hold")]
    Channels,
}

impl From<Broken> for HostError {
    fn from(_: Broken) -> Self {
        Self::Broken
    }
}
