//! What the client does with a packet, and the chain read in clear.

use std::{net::IpAddr, sync::Arc};

use ixward_packet::{Family, Header};
use ixward_rules::{Chain, Effect, Limit};
use sha2::{Digest, Sha256};

/// A rule of a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId {
    /// The function's index.
    pub function: usize,
    /// The rule's index in it, or nothing for the function's default.
    pub rule: Option<usize>,
}

/// A rule's rate limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bucket {
    /// It comes from the rule's conditions, so it stays when other rules change.
    pub id: u128,
    /// What may pass.
    pub limit: Limit,
}

/// The sum of what a chain's functions do with a packet. If it drops, it does nothing else.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Treatment {
    /// What decided in each function that the packet reached.
    pub rules: Vec<RuleId>,
    /// Whether the packet is discarded.
    pub drops: bool,
    /// It passes only if each of these has room.
    pub buckets: Vec<Bucket>,
    /// Its VLAN.
    pub vlan: Option<u16>,
    /// Its flow goes to one of these, which are sorted. With none, its address stays.
    pub pool: Arc<[IpAddr]>,
    /// Its new destination port, if it is TCP or UDP.
    pub port: Option<u16>,
}

/// What a label stands for. Only the client knows which of the two holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// For a packet of no connection that the client knows.
    pub new: Treatment,
    /// For a packet of one.
    pub established: Treatment,
}

impl Verdict {
    pub(crate) fn of(chain: &Chain, paths: &[Vec<RuleId>; 2]) -> Self {
        let [new, established] = paths.each_ref().map(|path| Treatment::of(chain, path));
        Self { new, established }
    }
}

impl Treatment {
    pub(crate) fn of(chain: &Chain, path: &[RuleId]) -> Self {
        let mut treatment = Self::default();
        path.iter().for_each(|&id| treatment.add(chain, id));
        treatment
    }

    fn add(&mut self, chain: &Chain, id: RuleId) {
        let function = &chain.functions[id.function];
        self.rules.push(id);
        let default = if function.default_drops { &Effect::Drop } else { &Effect::Pass };
        match id.rule.map_or(default, |rule| &function.steps[rule].effect) {
            Effect::Pass => {}
            Effect::Drop => *self = Self { rules: std::mem::take(&mut self.rules), drops: true, ..Self::default() },
            Effect::Vlan(vlan) => self.vlan = Some(*vlan),
            Effect::Rewrite { pool, port } => {
                if !pool.is_empty() {
                    self.pool = pool.clone();
                }
                self.port = port.or(self.port);
            }
            &Effect::Limit(limit) => {
                let rule = id.rule.expect("no default limits");
                let state = function.steps[rule].established.map_or(2, u8::from);
                let hash = Sha256::new_with_prefix(function.conditions.rules()[rule].fingerprint());
                let hash = hash.chain_update([id.function as u8, state]).finalize();
                self.buckets.push(Bucket { id: u128::from_le_bytes(hash.0.as_chunks().0[0]), limit });
            }
        }
    }
}

/// Tries each rule of each function in turn. This is the definition that the compiler is tested against.
pub fn decide(chain: &Chain, header: &Header, established: bool) -> Treatment {
    let (mut header, mut treatment) = (*header, Treatment::default());
    for (index, function) in chain.functions.iter().enumerate() {
        let mut rules = function.rules();
        let rule = rules.position(|(rule, step)| step.established != Some(!established) && rule.matches(&header));
        treatment.add(chain, RuleId { function: index, rule });
        if treatment.drops {
            break;
        }
        // No later rule may tell a pool's addresses apart, so any will do.
        header.destination = treatment.pool.first().map_or(header.destination, |&address| Family::split(address).1);
        if header.has_ports() {
            header.destination_port = treatment.port.unwrap_or(header.destination_port);
        }
    }
    treatment
}
