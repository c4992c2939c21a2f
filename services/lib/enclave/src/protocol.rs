//! What a member and an enclave say on a channel.
//!
//! After the handshake the member sends a [`Proof`] and gets a [`Welcome`]. Then each [`Call`] gets an [`Answer`].
//! Every reply is a `Result` whose error is a [`Refusal`].

use ipnet::IpNet;
use ixward_audit::{Mac, SignedReport};
use serde::{Deserialize, Serialize};

/// The version of these messages and of the channel.
pub const PROTOCOL: u32 = 1;
/// The most probes and comparisons that one slice's rules may cost a packet. Members share the cores.
pub const MAX_STEPS: usize = 1024;

/// Names the member at the other end.
#[derive(Serialize, Deserialize)]
pub struct Proof {
    /// Its key in the directory.
    pub key: [u8; 32],
    /// That key's signature on the handshake.
    pub signature: Vec<u8>,
}

/// Admits a member.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Welcome {
    /// The MAC that the instance's reports name.
    pub mac: Mac,
}

/// What a member asks.
#[derive(Serialize, Deserialize)]
pub enum Call {
    /// Installs a slice, or replaces the member's slice for the same prefix and those inside it.
    Apply(Application),
    /// Removes a slice, if it is there.
    Stop(IpNet),
    /// An encoded [`ixward_audit::Request`].
    Audit(Vec<u8>),
    /// What the rules of the member's own slice have matched.
    Counts(IpNet),
}

/// A protected prefix with the rules that touch it.
#[derive(Serialize, Deserialize)]
pub struct Application {
    /// It lies within one that the directory authorises for the member.
    pub prefix: IpNet,
    /// Where to send what passes: one of the member's MACs in the directory.
    pub deliver_to: Mac,
    /// An encoded [`ixward_rules::RuleSet`].
    pub rules: Vec<u8>,
    /// Decides which flows a rule with a drop share takes, and hides the rules in their [`ixward_audit::commitment`].
    pub sampling_key: [u8; 16],
}

/// The enclave has done as asked.
#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// Every core has the change.
    Done,
    /// For [`Call::Audit`].
    Report(SignedReport),
    /// For [`Call::Counts`].
    Counts(Counts),
}

/// What a slice's rules have matched since they were installed. Applying the same rules again resets nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// The [`ixward_audit::commitment`] to the rules.
    pub rules: [u8; 32],
    /// For each rule, in the set's order, whether the packets passed or not.
    pub matched: Vec<Volume>,
    /// What matched no rule, and passed.
    pub unmatched: Volume,
    /// All that passed, whether it matched a rule or not.
    pub passed: Volume,
}

/// An amount of traffic. Its encoding has a fixed width, so that an answer's length tells the host nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Volume {
    /// How many packets.
    #[serde(with = "postcard::fixint::le")]
    pub packets: u64,
    /// Their bytes, from the IP header on.
    #[serde(with = "postcard::fixint::le")]
    pub bytes: u64,
}

/// Why the enclave changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    /// The key is not listed, or it is revoked.
    #[error("the key is not a member's in version {0} of the directory, which the instance has")]
    Stranger(u64),
    /// The host may have held the call back, to undo later ones.
    #[error("a newer channel has changed this member's slices, so this one cannot: connect again")]
    Superseded,
    /// To guess between the host and its network could protect the wrong addresses.
    #[error("{0} has host bits set")]
    HostBits(IpNet),
    /// No prefix of the member's AS covers it.
    #[error("the directory does not authorise this member for {0}")]
    NotAuthorised(IpNet),
    /// As a place to deliver to, or as a neighbour to audit.
    #[error("the directory does not list {} as a MAC of this member alone", ixward_directory::Mac(*.0))]
    ForeignMac(Mac),
    /// A packet belongs to one slice, or the audit of the other would miss it.
    #[error("it overlaps {0}, which the instance already holds")]
    Overlap(IpNet),
    /// Only its owner may change a slice, or learn what its rules do.
    #[error("the instance holds {0} for another member")]
    NotOwner(IpNet),
    /// It was never installed, or it was stopped or lost its grant, or the enclave has restarted.
    #[error("the instance does not hold {0}")]
    NoSlice(IpNet),
    /// An install can arrive before its grant, and is then tried again.
    #[error("placement has not granted {0} with so many rules to this member on the instance")]
    NotGranted(IpNet),
    /// By its place, from 1.
    #[error("rule {0} cannot match any packet to the prefix, so it is not part of the slice")]
    Outside(usize),
    /// Rules or an audit request that cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// With the steps that the worst packet would take.
    #[error("so many rules overlap that a packet could take {0} steps, and the limit is {MAX_STEPS}")]
    TooSlow(usize),
    /// With the quota, in bytes.
    #[error("it does not fit this member's quota of {0} bytes on the instance")]
    Quota(usize),
    /// Another instance may have room.
    #[error("the instance's memory is full")]
    Full,
}
