//! Seeded random announcements, changes of policy and withdrawals.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_bgp::{Attributes, Community, LargeCommunity, Origin};
use ixward_e2e::ROUTE_SERVER_ASN as RS;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use super::cases::{CASES, CUSTOMER, Case, Draft, SHARED};
use super::namex::Port;
use super::twins::Twins;

/// Each export community as the first half of its standard form, the middle of its large one, and whether it names a
/// peer.
const ACTIONS: [(u32, u32, bool); 12] = [
    (0, 0, true),
    (RS, 1, true),
    (0, 0, false),
    (RS, 1, false),
    (65511, 101, true),
    (65512, 102, true),
    (65513, 103, true),
    (65501, 101, false),
    (65502, 102, false),
    (65503, 103, false),
    (65281, 65281, true),
    (65282, 65282, true),
];
/// The start of a large community that tells each of the churn's routes from all others.
const SERIAL: (u32, u32) = (CUSTOMER, 9999);

pub struct Churn<'a> {
    ports: &'a [Port],
    /// The ASes that policies name: few, so that their communities often disagree.
    named: Vec<u32>,
    random: StdRng,
    serial: u32,
    /// What stands, by port and prefix, with its serial number.
    standing: BTreeMap<(usize, IpNet), (u32, &'static Case)>,
}

impl<'a> Churn<'a> {
    pub fn new(ports: &'a [Port], seed: u64) -> Self {
        let wide = ports.iter().filter(|port| port.asn > u16::MAX.into()).take(2);
        let twofold = ports.iter().filter(|port| sibling(ports, **port).is_some()).take(1);
        let named = ports.iter().take(2).chain(wide).chain(twofold).map(|port| port.asn).collect();
        Self { ports, named, random: StdRng::seed_from_u64(seed), serial: 0, standing: BTreeMap::new() }
    }

    pub fn step(&mut self, twins: &mut Twins) -> Result<()> {
        let any = twins.announced.iter().choose(&mut self.random).map(|(key, attributes)| (*key, attributes.clone()));
        let own = self.standing.keys().choose(&mut self.random).copied();
        let ((prefix, port), attributes) = any.context("nothing is announced")?;
        match (self.random.random_range(0..10), own) {
            (0, Some((port, prefix))) => self.withdraw(twins, port, prefix),
            (1, _) => self.withdraw(twins, port, prefix),
            (2, _) => twins.announce(port, prefix, &self.with_policy(attributes)),
            _ => self.announce(twins),
        }
    }

    fn withdraw(&mut self, twins: &mut Twins, port: usize, prefix: IpNet) -> Result<()> {
        self.standing.remove(&(port, prefix));
        twins.withdraw(port, prefix)
    }

    fn announce(&mut self, twins: &mut Twins) -> Result<()> {
        self.serial += 1;
        let turn = self.serial as usize;
        let (case, ipv6) = (&CASES[turn % CASES.len()], turn / CASES.len() % 2 == 1);
        // Half of the routes come from the ports that are special: of an AS with two, or transit-free.
        let is_special =
            |index: &usize| index + 1 == self.ports.len() || sibling(self.ports, self.ports[*index]).is_some();
        let anyone = self.random.random();
        let index = (0..self.ports.len()).filter(|index| anyone || is_special(index)).choose(&mut self.random);
        let index = index.context("no port")?;
        let Draft { prefix, attributes, .. } = (case.make)(self.draft(self.ports[index], ipv6)?)?;
        let attributes = attributes.with_large_community(LargeCommunity(SERIAL.0, SERIAL.1, self.serial));
        self.standing.insert((index, prefix), (self.serial, case));
        twins.announce(index, prefix, &self.with_policy(attributes))
    }

    fn draft(&mut self, port: Port, ipv6: bool) -> Result<Draft> {
        let random = &mut self.random;
        let neighbour = *self.ports.iter().filter(|other| other.asn != port.asn).choose(random).context("one AS")?;
        let prefix = SHARED.nth(ipv6, random.random_range(0..32));
        let path = &[port.asn, CUSTOMER, CUSTOMER][..random.random_range(1..=3)];
        let origin = *[Origin::Igp, Origin::Egp, Origin::Incomplete].choose(random).context("no origin")?;
        // MEDs of different ASes are not compared, so these must decide nothing.
        let attributes = Attributes::new(origin, path, port.station.address_for(prefix)).with_med(port.asn % 7);
        Ok(Draft { port, sibling: sibling(self.ports, port), neighbour, luck: random.random(), prefix, attributes })
    }

    /// Adds up to four export communities.
    fn with_policy(&mut self, mut attributes: Attributes) -> Attributes {
        for _ in 0..self.random.random_range(0..=4) {
            let (high, function, names_peer) = ACTIONS[self.random.random_range(0..ACTIONS.len())];
            let peer = names_peer.then(|| self.named[self.random.random_range(0..self.named.len())]);
            attributes = match u16::try_from(peer.unwrap_or(RS)) {
                Ok(low) if self.random.random() => attributes.with_community(Community(high as u16, low)),
                _ => attributes.with_large_community(LargeCommunity(RS, function, peer.unwrap_or(0))),
            };
        }
        attributes
    }

    /// Agreement would also come of a case that misses its aim. So nobody may hold a flawed route, and BIRD must have
    /// given the flaw as its reason. Gives each case and family that was refused so, or is sound and reached a member.
    pub fn check_outcomes(&self, twins: &Twins) -> Result<BTreeSet<(&'static str, bool)>> {
        let mut delivered = BTreeSet::new();
        twins.for_each_delivered(|attributes| {
            let serials = attributes.large_communities().filter(|tag| (tag.0, tag.1) == SERIAL);
            delivered.extend(serials.map(|tag| tag.2));
        })?;
        let (log, mut tried) = (twins.classic.log()?, BTreeSet::new());
        let log: Vec<_> = log.lines().filter(|line| !line.contains("NOT ANNOUNCING")).collect();
        for (&(_, prefix), (serial, case)) in &self.standing {
            let is_delivered = delivered.contains(serial);
            ensure!(case.refusal.is_none() || !is_delivered, "{prefix} was delivered in spite of its {}", case.name);
            // arouteserver's filters name the prefix, and BIRD's own checks do not.
            let is_about = |line: &str| !line.contains("REJECTING") || line.ends_with(&format!(" {prefix}"));
            let is_logged = |reason| log.iter().any(|line| line.contains(reason) && is_about(line));
            if case.refusal.map_or(is_delivered, is_logged) {
                tried.insert((case.name, prefix.addr().is_ipv6()));
            }
        }
        Ok(tried)
    }
}

fn sibling(ports: &[Port], port: Port) -> Option<Port> {
    ports.iter().copied().find(|other| other.asn == port.asn && other.station != port.station)
}
