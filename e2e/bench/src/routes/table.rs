//! Seeded routing tables that pass every import filter, and what each member must get from them.

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    net::Ipv4Addr,
    ops::Range,
};

use anyhow::ensure;
use ipnet::{IpNet, Ipv4Net};
use ixward_bgp::{Attributes, Community, Nlri, Origin};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::index::sample};

/// The filters refuse private and documentation numbers, so these are public ones. They never leave the machine.
pub const ROUTE_SERVER_ASN: u16 = 50_000;
const FIRST_MEMBER_ASN: u16 = 30_000;
const TRANSIT_ASNS: Range<u32> = 40_000..45_000;
const FIRST_ORIGIN_ASN: u32 = 200_000;
const FIRST_BLOCK: Ipv4Addr = Ipv4Addr::new(11, 0, 0, 0);
/// From the benchmarking range (RFC 2544).
pub const PEERING_LAN: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(198, 18, 0, 1), 16);

const PREFIXES_PER_UPDATE: usize = 3;
/// The paper's exchange has 240,000 prefixes in 400,000 routes, of which one member announces 150,000.
const PREFIXES_PER_ROUTE: f64 = 0.6;
const LARGEST_SHARE: f64 = 0.375;
const MOST_ROUTES_PER_PREFIX: usize = 25;

pub fn asn(member: usize) -> u16 {
    FIRST_MEMBER_ASN + member as u16
}

pub fn address(member: usize) -> Ipv4Addr {
    (PEERING_LAN.addr().to_bits() + 1 + member as u32).into()
}

/// An export policy.
#[derive(Clone)]
pub enum Audience {
    AllBut(Vec<usize>),
    Only(Vec<usize>),
}

impl Audience {
    /// Most routes are hidden from 3 members, and one in 20 goes to only 20.
    fn typical(members: usize, rng: &mut StdRng) -> Self {
        match rng.random_ratio(1, 20) {
            true => Self::Only(sample(rng, members, 20).into_vec()),
            false => Self::AllBut(sample(rng, members, 3).into_vec()),
        }
    }

    fn communities(&self) -> Vec<Community> {
        match self {
            Self::AllBut(denied) => denied.iter().map(|&member| Community(0, asn(member))).collect(),
            Self::Only(allowed) => {
                let allowed = allowed.iter().map(|&member| Community(ROUTE_SERVER_ASN, asn(member)));
                allowed.chain([Community(0, ROUTE_SERVER_ASN)]).collect()
            }
        }
    }
}

/// The routes of one UPDATE: the first few /24s of a /22.
pub struct Update {
    pub announcer: usize,
    pub block: Ipv4Net,
    prefixes: usize,
    /// Without the export communities.
    pub plain: Attributes,
    pub audience: Audience,
}

impl Update {
    pub fn routes(&self) -> impl Iterator<Item = Nlri> + use<> {
        let prefixes = self.block.subnets(24).into_iter().flatten().take(self.prefixes);
        prefixes.map(|prefix| Nlri { prefix: prefix.into(), path_id: 0 })
    }

    /// As the router sends them. The communities are sorted, because BIRD would sort them.
    pub fn attributes(&self) -> Attributes {
        let mut communities = self.audience.communities();
        communities.extend(self.plain.communities());
        communities.sort_by_key(|&Community(high, low)| (high, low));
        communities
            .into_iter()
            .fold(self.plain.retain_communities(|_| false, |_| false), |all, c| all.with_community(c))
    }

    pub fn reaches(&self, member: usize) -> bool {
        member != self.announcer
            && match &self.audience {
                Audience::AllBut(denied) => !denied.contains(&member),
                Audience::Only(allowed) => allowed.contains(&member),
            }
    }
}

pub struct Table {
    pub members: usize,
    pub updates: Vec<Update>,
}

impl Table {
    /// Members announce equal numbers of prefixes, and no prefix has two routes.
    pub fn even(members: usize, routes: usize) -> Self {
        let places = (0..).map(|block| (block % members, block));
        Self::new(members, routes, places, &mut StdRng::seed_from_u64(1))
    }

    /// The paper's exchange: members' sizes follow a power law, and so do the routes for each prefix.
    pub fn skewed(members: usize, routes: usize) -> Self {
        Self::skewed_among(0..members, members, routes)
    }

    /// The same, where only the `active` members announce.
    pub fn skewed_among(active: Range<usize>, members: usize, routes: usize) -> Self {
        let rng = &mut StdRng::seed_from_u64(1);
        let updates = routes.div_ceil(PREFIXES_PER_UPDATE);
        let new_share = (PREFIXES_PER_ROUTE - LARGEST_SHARE) / (1.0 - LARGEST_SHARE);
        let (mut places, mut announcers) = (Vec::new(), Vec::<Vec<usize>>::new());
        for (member, size) in power_law(active.len(), updates).into_iter().enumerate() {
            for _ in 0..size {
                let (blocks, wants_new) = (announcers.len(), member == 0 || rng.random_bool(new_share));
                let popular = std::iter::repeat_with(|| (rng.random::<f64>().powi(3) * blocks as f64) as usize);
                let is_open = |others: &Vec<usize>| others.len() < MOST_ROUTES_PER_PREFIX && !others.contains(&member);
                let mut tried = popular.take(if wants_new { 0 } else { 64 });
                let block = tried.find(|&block| announcers.get(block).is_some_and(is_open)).unwrap_or(blocks);
                announcers.resize(blocks.max(block + 1), Vec::new());
                announcers[block].push(member);
                places.push((active.start + member, block));
            }
        }
        Self::new(members, routes, places.into_iter(), rng)
    }

    /// Each of the `places` is an announcer and the number of a block.
    fn new(members: usize, routes: usize, places: impl Iterator<Item = (usize, usize)>, rng: &mut StdRng) -> Self {
        let update = |(first, (announcer, block)): (usize, (usize, usize))| {
            let mut path = vec![asn(announcer).into()];
            path.extend((0..rng.random_range(0..3)).map(|_| rng.random_range(TRANSIT_ASNS)));
            path.push(FIRST_ORIGIN_ASN + block as u32 / 8);
            let plain = Attributes::new(Origin::Igp, &path, address(announcer).into());
            Update {
                announcer,
                block: Ipv4Net::new_assert((FIRST_BLOCK.to_bits() + ((block as u32) << 10)).into(), 22),
                prefixes: PREFIXES_PER_UPDATE.min(routes - first),
                plain: plain.with_community(Community(asn(announcer), rng.random())),
                audience: Audience::typical(members, rng),
            }
        };
        Self { members, updates: (0..routes).step_by(PREFIXES_PER_UPDATE).zip(places).map(update).collect() }
    }

    /// Each member's UPDATEs.
    pub fn by_announcer(&self) -> Vec<Vec<&Update>> {
        let mut members = vec![Vec::new(); self.members];
        self.updates.iter().for_each(|update| members[update.announcer].push(update));
        members
    }

    /// What each member must hold in the end, where `delivered` gives an UPDATE's attributes on arrival.
    pub fn expected(&self, delivered: impl Fn(&Update) -> Attributes) -> Vec<Tally> {
        let mut members = vec![Tally::default(); self.members];
        for update in &self.updates {
            let (mut routes, attributes) = (Tally::default(), delivered(update));
            update.routes().for_each(|nlri| routes.add(nlri.prefix, &attributes));
            let reached = members.iter_mut().enumerate().filter(|(member, _)| update.reaches(*member));
            reached.for_each(|(_, tally)| tally.merge(routes));
        }
        members
    }

    pub fn describe(&self) -> String {
        let routes = || self.updates.iter().flat_map(Update::routes);
        let prefixes = routes().map(|nlri| nlri.prefix).collect::<BTreeSet<_>>().len();
        format!("{} members, {} routes to {prefixes} prefixes", self.members, routes().count())
    }
}

/// Sizes that add up to `total`, of which the first has [`LARGEST_SHARE`].
fn power_law(members: usize, total: usize) -> Vec<usize> {
    let weights = |exponent: f64| (1..=members).map(move |rank| LARGEST_SHARE * (rank as f64).powf(-exponent));
    let exponents = (1000..2000).map(|thousandths| f64::from(thousandths) / 1e3);
    let exponent = exponents.into_iter().find(|&exponent| weights(exponent).sum::<f64>() <= 1.0).unwrap_or(2.0);
    let mut sizes: Vec<_> = weights(exponent).map(|weight| (weight * total as f64) as usize).collect();
    let left_over = total - sizes.iter().sum::<usize>();
    (0..members).rev().cycle().take(left_over).for_each(|member| sizes[member] += 1);
    sizes
}

/// Stands for a set of routes, whatever their order, without keeping them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub routes: usize,
    sum_of_hashes: u64,
}

impl Tally {
    pub fn add(&mut self, prefix: IpNet, attributes: &Attributes) {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((prefix, attributes));
        self.merge(Self { routes: 1, sum_of_hashes: hash });
    }

    fn merge(&mut self, other: Self) {
        self.routes += other.routes;
        self.sum_of_hashes = self.sum_of_hashes.wrapping_add(other.sum_of_hashes);
    }

    /// The routes in all of them.
    pub fn total(tallies: impl IntoIterator<Item = Self>) -> usize {
        tallies.into_iter().map(|tally| tally.routes).sum()
    }

    /// Fails unless each member has exactly the routes that it is due.
    pub fn check(held: impl IntoIterator<Item = Self>, expected: &[Self]) -> anyhow::Result<()> {
        for (member, (held, due)) in held.into_iter().zip(expected).enumerate() {
            ensure!(held == *due, "member {member} has {} routes, which are not its {}", held.routes, due.routes);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn the_skewed_table_has_the_shape_of_the_papers_exchange() {
        let table = Table::skewed(750, 400_000);
        let mut prefixes = HashMap::<_, usize>::new();
        table.updates.iter().flat_map(Update::routes).for_each(|nlri| *prefixes.entry(nlri).or_default() += 1);
        assert_eq!(prefixes.values().sum::<usize>(), 400_000);
        assert!((238_000..242_000).contains(&prefixes.len()), "{}", prefixes.len());
        assert_eq!(prefixes.values().max(), Some(&25));
        assert!(prefixes.values().filter(|&&routes| routes == 1).count() > prefixes.len() / 2);
        assert_eq!(table.by_announcer().iter().map(|updates| updates.len() * 3).max(), Some(150_000));
    }

    #[test]
    fn the_check_refuses_a_route_with_other_attributes() {
        let table = Table::even(32, 300);
        let plain = table.expected(|update| update.plain.clone());
        assert!(Tally::check(plain.clone(), &plain).is_ok());
        assert!(Tally::check(table.expected(Update::attributes), &plain).is_err());
    }
}
