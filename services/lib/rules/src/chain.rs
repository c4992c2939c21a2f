//! SplitBox's rules: functions that a packet passes through in turn.

use std::{fmt, net::IpAddr, sync::Arc};

use crate::{Rule, RuleSet};

/// The most functions in a chain.
pub const MAX_FUNCTIONS: usize = 16;
/// The most addresses in a pool.
pub const MAX_POOL: usize = 256;

/// Each function sees a packet as those before it left it. A packet that one drops goes no further.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chain {
    /// In order.
    pub functions: Vec<Function>,
}

/// Rules of which the first that matches decides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// For people.
    pub name: Option<String>,
    /// The rules' names and conditions. Their own actions do not count.
    pub conditions: RuleSet,
    /// The rest of each rule.
    pub steps: Vec<Step>,
    /// Whether a packet that matches no rule is dropped. Otherwise it passes.
    pub default_drops: bool,
}

/// What a rule of SplitBox has beyond a [`Rule`]'s conditions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// Whether the packet must, or must not, belong to a connection that the client knows.
    pub established: Option<bool>,
    /// What happens to a packet that meets every condition.
    pub effect: Effect,
}

/// What a rule of SplitBox does. All but [`Self::Drop`] pass the packet on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    #[default]
    Pass,
    /// Discards it.
    Drop,
    /// Puts it in this VLAN.
    Vlan(u16),
    /// Sends it somewhere else.
    Rewrite {
        /// Each flow goes to one of these, which are of the rule's family. With none, the address stays.
        pool: Arc<[IpAddr]>,
        /// The new destination port, for TCP and UDP.
        port: Option<u16>,
    },
    /// Discards what exceeds a rate.
    Limit(Limit),
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pass => f.write_str("pass"),
            Self::Drop => f.write_str("drop"),
            Self::Vlan(vlan) => write!(f, "vlan {vlan}"),
            Self::Rewrite { pool, port } => {
                match pool[..] {
                    [] => f.write_str("rewrite to"),
                    [address] => write!(f, "rewrite to {address}"),
                    _ => write!(f, "rewrite to a pool of {}", pool.len()),
                }?;
                port.iter().try_for_each(|port| write!(f, " port {port}"))
            }
            Self::Limit(Limit { unit: Unit::Packets, rate, .. }) => write!(f, "limit {rate} packets/s"),
            Self::Limit(Limit { unit: Unit::Bytes, rate, .. }) => {
                write!(f, "limit {} Mbit/s", *rate as f64 / 125_000.0)
            }
        }
    }
}

/// A token bucket for all the packets that one rule matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limit {
    /// What is counted.
    pub unit: Unit,
    /// How many may pass each second.
    pub rate: u64,
    /// How many may pass at once.
    pub burst: u64,
}

/// What a [`Limit`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// Packets.
    Packets,
    /// The bytes of IP packets, with their headers.
    Bytes,
}

impl Function {
    /// Each rule, in order.
    pub fn rules(&self) -> impl Iterator<Item = (&Rule, &Step)> {
        self.conditions.rules().iter().zip(&self.steps)
    }
}
