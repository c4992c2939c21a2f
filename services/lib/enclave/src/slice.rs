//! One protected prefix: its rules, and the counters of those who audit it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ipnet::IpNet;
use ixward_audit::{Mac, Role, Tally, commitment};
use ixward_classifier::{Engine, Error};
use ixward_directory::{Directory, Position};
use ixward_rules::RuleSet;
use rustc_hash::FxHashMap;

use crate::protocol::{Application, Counts, MAX_STEPS, Refusal, Volume};

/// A change makes a new slice, which shares its counters with the old one. So no packet goes uncounted.
#[derive(Clone)]
pub struct Slice {
    pub prefix: IpNet,
    pub owner: Position,
    pub deliver_to: Mac,
    pub rules: Arc<Rules>,
    pub rule_changes: u64,
    pub bytes: Arc<AtomicU64>,
    pub passed: Tally,
    pub neighbours: FxHashMap<u64, Neighbour>,
}

/// A member that audits what it sends from one MAC.
#[derive(Clone)]
pub struct Neighbour {
    pub member: Position,
    pub mac: Mac,
    pub sent: Tally,
    /// The place of its last request among all neighbours' requests.
    pub asked: Arc<AtomicU64>,
}

pub struct Rules {
    pub engine: Engine,
    pub hash: [u8; 32],
    pub count: usize,
    /// For each core, what each rule has matched, then what none has, and last what has passed.
    pub meters: Arc<[Box<[Meter]>]>,
}

/// A [`Volume`] that one core adds to.
#[derive(Default)]
#[repr(align(16))]
pub struct Meter {
    packets: AtomicU64,
    bytes: AtomicU64,
}

impl Meter {
    /// With one writer, a load and a store do the work of a locked add.
    #[inline]
    pub fn add(&self, packets: usize, bytes: usize) {
        self.packets.store(self.packets.load(Relaxed) + packets as u64, Relaxed);
        self.bytes.store(self.bytes.load(Relaxed) + bytes as u64, Relaxed);
    }
}

/// A MAC as a key of [`Slice::neighbours`]. The bytes that differ most come lowest, where its hash mixes best.
#[inline]
pub fn mac_bits(&[a, b, c, d, e, f]: &Mac) -> u64 {
    u64::from_be_bytes([0, 0, a, b, c, d, e, f])
}

/// What an audit takes with two keys, so that a rotation can never fail for lack of memory.
pub fn audit_memory(role: Role, cores: usize) -> usize {
    2 * Tally::memory_per_key(role, cores)
}

/// Whether the member at `position` may protect `prefix`, and have it delivered to `mac`.
pub fn authorise(directory: &Directory, position: Position, prefix: IpNet, mac: Mac) -> Result<(), Refusal> {
    let authorisation = directory.member(position).and_then(|member| directory.authorisation(member.asn));
    if prefix != prefix.trunc() {
        Err(Refusal::HostBits(prefix))
    } else if authorisation.is_none_or(|allowed| allowed.covering(&prefix).next().is_none()) {
        Err(Refusal::NotAuthorised(prefix))
    } else if !has_mac(directory, position, mac) {
        Err(Refusal::ForeignMac(mac))
    } else {
        Ok(())
    }
}

pub fn has_mac(directory: &Directory, position: Position, mac: Mac) -> bool {
    directory.member(position).is_some_and(|member| member.macs.contains(&ixward_directory::Mac(mac)))
}

impl Slice {
    /// What its owner is charged.
    pub fn memory(&self) -> usize {
        self.rules.engine.memory() + overhead(self.rules.count, self.rules.meters.len())
    }
}

fn overhead(rules: usize, cores: usize) -> usize {
    size_of::<Slice>() + audit_memory(Role::Victim, cores) + (rules + 2) * cores * size_of::<Meter>()
}

impl Rules {
    /// Refuses more than the `granted` rules before it spends time on them, and with `no_room` more than `room` bytes.
    pub fn compile(
        application: &Application,
        cores: usize,
        granted: usize,
        room: usize,
        no_room: Refusal,
    ) -> Result<Self, Refusal> {
        let set = RuleSet::decode(&application.rules).map_err(|cause| Refusal::Invalid(cause.to_string()))?;
        if let Some(index) = set.rules().iter().position(|rule| !rule.touches(&application.prefix)) {
            return Err(Refusal::Outside(index + 1));
        }
        let count = set.rules().len();
        if count > granted {
            return Err(Refusal::NotGranted(application.prefix));
        }
        let Some(room) = room.checked_sub(overhead(count, cores)) else { return Err(no_room) };
        let engine = Engine::new(&set, application.sampling_key, room).map_err(|Error::Memory(_)| no_room)?;
        if engine.worst_steps() > MAX_STEPS {
            return Err(Refusal::TooSlow(engine.worst_steps()));
        }
        let meters = (0..cores).map(|_| (0..count + 2).map(|_| Meter::default()).collect()).collect();
        let hash = commitment(application.sampling_key, application.deliver_to, &application.rules);
        Ok(Self { engine, hash, count, meters })
    }

    /// Summed over the cores.
    pub fn counts(&self) -> Counts {
        let total = |rule: usize| Volume {
            packets: self.meters.iter().map(|core| core[rule].packets.load(Relaxed)).sum(),
            bytes: self.meters.iter().map(|core| core[rule].bytes.load(Relaxed)).sum(),
        };
        let passed = total(self.count + 1);
        Counts { rules: self.hash, matched: (0..self.count).map(total).collect(), unmatched: total(self.count), passed }
    }
}
