//! A roster, and a neighbour's choice from it.

use std::net::IpAddr;

use ipnet::IpNet;
use sha2::{Digest, Sha256};

use crate::MAX_INSTANCES;

/// The filter instances, or the SplitBox entry, in front of one protected prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Roster {
    /// The roster steers the routes for this prefix and for all inside it.
    pub prefix: IpNet,
    /// From 1 to [`MAX_INSTANCES`], each with a next hop of its own.
    pub instances: Vec<Entry>,
    /// The hash of the rule set that they apply. For SplitBox it is zero.
    pub rules: [u8; 32],
    /// The first second since the Unix epoch at which it no longer counts.
    pub expires: u64,
    /// Of two rosters from one port, the one with the higher serial counts.
    pub serial: u64,
}

/// One filter instance, or a SplitBox entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its host's address on the peering LAN, in the family of the roster's prefix.
    pub next_hop: IpAddr,
    /// The key that signs its reports.
    pub key: [u8; 32],
    /// Its Ethernet address.
    pub mac: [u8; 6],
    /// Its share of the neighbours, against the other instances' weights. At least 1.
    pub weight: u16,
}

/// Why something is not a roster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Invalid {
    #[error("a roster must have from 1 to {MAX_INSTANCES} instances")]
    InstanceCount,
    #[error("the roster's prefix has host bits, or is longer than its address")]
    Prefix,
    #[error("a next hop in the roster is not of its prefix's family")]
    Family,
    #[error("the roster has a next hop twice")]
    RepeatedNextHop,
    #[error("an instance in the roster has weight 0")]
    Weight,
    #[error("the roster has a format that this release of ixward cannot read")]
    Format,
    #[error("the roster is cut short, or has bytes left over")]
    Length,
}

impl Roster {
    /// The instance that a neighbour sends to. Its seed is its AS number, most significant byte first.
    ///
    /// This is weighted rendezvous hashing (Schindelhauer and Schomaker, 2005): a change to one instance moves only
    /// neighbours to it or from it. An instance counts by its next hop, so its restart moves nobody.
    ///
    /// # Panics
    ///
    /// If there is no instance, which cannot be in a roster that was signed or decoded.
    pub fn pick(&self, seed: &[u8]) -> &Entry {
        let common = Sha256::new_with_prefix(b"ixward instance choice\0")
            .chain_update(octets(self.prefix.addr()))
            .chain_update([self.prefix.prefix_len()])
            .chain_update(seed);
        let scored = self.instances.iter().map(|entry| {
            let hash = common.clone().chain_update(octets(entry.next_hop)).finalize();
            let bits = u64::from_be_bytes(std::array::from_fn(|index| hash[index])) >> 12;
            let uniform = (bits as f64 + 0.5) / (1u64 << 52) as f64;
            (-uniform.ln() / f64::from(entry.weight), entry)
        });
        scored.min_by(|(a, _), (b, _)| a.total_cmp(b)).expect("a roster has an instance").1
    }

    pub(crate) fn validate(&self) -> Result<(), Invalid> {
        if self.prefix != self.prefix.trunc() {
            return Err(Invalid::Prefix);
        }
        if !(1..=MAX_INSTANCES).contains(&self.instances.len()) {
            return Err(Invalid::InstanceCount);
        }
        for (index, entry) in self.instances.iter().enumerate() {
            if entry.next_hop.is_ipv4() != self.prefix.addr().is_ipv4() {
                return Err(Invalid::Family);
            }
            if entry.weight == 0 {
                return Err(Invalid::Weight);
            }
            if self.instances[..index].iter().any(|earlier| earlier.next_hop == entry.next_hop) {
                return Err(Invalid::RepeatedNextHop);
            }
        }
        Ok(())
    }
}

pub(crate) fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}
