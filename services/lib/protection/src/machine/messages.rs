//! What the machine is told, and what it asks for.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use ixward_audit::{Mac, Outcome};
use ixward_directory::{FilterHost, Server};
use ixward_filter_client::{Counts, Refusal};
use ixward_proto::placement::MemberResponse;
use ixward_steering::Roster;

use super::{Id, Rules};

/// What the directory allows.
pub struct Fleet {
    /// The only places that are dialled or steered to.
    pub hosts: Vec<FilterHost>,
    /// The exchange offers blackholing in their families.
    pub blackhole_next_hops: Vec<IpAddr>,
    /// Where instances send what passes, or why no contract can run.
    pub deliver_to: Result<Mac, String>,
}

impl Fleet {
    /// The host at `endpoint`, and its next hop for `prefix`.
    pub(super) fn host(&self, endpoint: &str, prefix: IpNet) -> Option<(&Server, IpAddr)> {
        let host = self.hosts.iter().find(|host| host.server.endpoint.eq_ignore_ascii_case(endpoint))?;
        Some((&host.server, *host.addresses.iter().find(|address| address.is_ipv4() == prefix.addr().is_ipv4())?))
    }
}

/// Something that has happened.
pub enum Event {
    /// Placement has sent its orders.
    Orders(MemberResponse),
    /// Why it sends none.
    PlacementFailed(String),
    /// A call about one slice has been answered.
    Slice(Id, IpNet, News),
    /// An instance cannot be called.
    Instance(Id, Failure),
    /// The steering with this serial has been dispatched by the route servers, and set by the member's program.
    Announced(IpNet, u64),
    /// Why that program has not set it.
    ProgramFailed(IpNet, String),
    /// The route servers have just answered, when [`Machine::doubts`](super::Machine::doubts) had them asked.
    ServersAnswered,
    /// The member's audit of these instances has ended a round.
    Audited(IpNet, Vec<Id>, Outcome),
}

/// An instance's answer about one slice.
pub enum News {
    /// It has taken the rules with this hash.
    Installed(Enclave, [u8; 32]),
    /// It holds the slice.
    Counted(Enclave, Counts),
    /// It does not, or no longer.
    Absent,
    /// It has not taken the rules with this hash.
    Declined([u8; 32], Refusal),
}

/// An instance as attested.
#[derive(Clone)]
pub struct Enclave {
    /// For a roster.
    pub mac: Mac,
    /// What its quote showed.
    pub attestation: String,
    /// Whether that was under a test root.
    pub simulated: bool,
}

/// Why an instance cannot be called.
pub enum Failure {
    /// Its host refuses connections, or runs another boot.
    Gone(String),
    /// The member's policy refuses its quote.
    Untrusted(String),
    /// Nothing is known. The member's own port may be full.
    Silent(String),
}

/// Something to do once. The contracts are stored first, and the instances get their [`Work`] afterwards.
pub enum Effect {
    /// Store the book.
    StoreBook,
    /// Store the flows.
    StoreFlows,
    /// Tell the audit that rules with this hash are about to be sent.
    ExpectRules(IpNet, [u8; 32]),
    /// Announce a roster or withdraw it, and answer with [`Event::Announced`] and the serial.
    Steer(IpNet, Option<Roster>, u64),
}

/// All that is to be done at one instance.
#[derive(Clone, PartialEq)]
pub struct Work {
    /// From the directory.
    pub host: Server,
    /// By prefix.
    pub tasks: BTreeMap<IpNet, Task>,
}

/// What is to become of one slice.
#[derive(Clone, PartialEq)]
pub enum Task {
    /// Install it, and follow its counts.
    Hold(Slice),
    /// Only follow its counts.
    Watch,
    /// Stop it.
    Remove,
}

/// What an instance is sent.
#[derive(Clone, PartialEq)]
pub struct Slice {
    /// In order.
    pub rules: Arc<Rules>,
    /// The member's router.
    pub deliver_to: Mac,
    /// The same for every instance, so that they drop the same flows.
    pub sampling_key: [u8; 16],
}
