//! What a router has been sent, and the UPDATEs that bring it up to date (RFC 4271 3.2).

mod sent;

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};

use bytes::BytesMut;
use ipnet::IpNet;
use sent::Sent;

use crate::update::write::Template;
use crate::{Attributes, Encoding, Family, Nlri};

/// The UPDATEs for one batch of changes.
#[derive(Debug, Default)]
pub struct Written {
    /// Whole messages, or nothing if nothing changed.
    pub messages: BytesMut,
    /// How many routes they announce.
    pub announced: usize,
    /// How many routes they withdraw.
    pub withdrawn: usize,
    /// The routes that this router cannot be sent, with the reason.
    pub withheld: Vec<(IpNet, &'static str)>,
}

/// The routes that one session has advertised.
///
/// Of a route's attributes it keeps only a 64-bit fingerprint, under a random key so that no announcer can make two
/// alike. Whatever has to be sent again is read from the table that it came from.
pub struct AdjRibOut {
    encoding: Encoding,
    router_is_local: bool,
    sent: Sent,
    fingerprints: RandomState,
    /// For each family that is being sent again, the last prefix that was.
    refreshes: BTreeMap<Family, Option<IpNet>>,
}

impl AdjRibOut {
    /// An empty table. Only a router that is reached over loopback is sent next hops on loopback: others would reset
    /// their session.
    pub fn new(encoding: Encoding, router_is_local: bool) -> Self {
        let (sent, fingerprints, refreshes) = Default::default();
        Self { encoding, router_is_local, sent, fingerprints, refreshes }
    }

    /// How many routes the router holds.
    pub fn routes(&self) -> usize {
        self.sent.len()
    }

    /// Brings the prefixes up to date. `ranked` gives a prefix's routes, best first. The router gets the best that it
    /// can be sent, or under ADD-PATH all that differ. A path keeps its identifier while it stays the same, and a new
    /// one takes the place of one that has gone.
    pub fn update<R>(&mut self, mut prefixes: Vec<IpNet>, mut ranked: impl FnMut(&IpNet) -> R) -> Written
    where
        R: IntoIterator<Item = Attributes>,
    {
        prefixes.retain(|prefix| self.encoding.families.contains(Family::of(prefix)));
        prefixes.sort_unstable();
        prefixes.dedup();
        let mut batch = Batch::default();
        prefixes.into_iter().for_each(|prefix| self.replace(prefix, ranked(&prefix), &mut batch));
        batch.write(self.encoding)
    }

    fn obstacle(&self, family: Family, attributes: &Attributes) -> Option<&'static str> {
        if !self.encoding.allows_next_hop(family, attributes.next_hop_field()) {
            Some(match family {
                Family::Ipv4 => "it has an IPv6 next hop, and the router has not offered to take those (RFC 8950)",
                Family::Ipv6 => "it has an IPv4 next hop",
            })
        } else if attributes.next_hop().is_loopback() && !self.router_is_local {
            Some("its next hop is a loopback address")
        } else if !Template::fits(family, attributes, self.encoding) {
            Some("it does not fit in an UPDATE to this router")
        } else {
            None
        }
    }

    fn replace(&mut self, prefix: IpNet, ranked: impl IntoIterator<Item = Attributes>, batch: &mut Batch) {
        let family = Family::of(&prefix);
        let ids = if self.encoding.add_path.contains(family) { 1..=u16::MAX } else { 0..=0 };
        let sendable = ranked.into_iter().filter(|route| {
            let obstacle = self.obstacle(family, route);
            batch.withheld.extend(obstacle.map(|reason| (prefix, reason)));
            obstacle.is_none()
        });
        let due: Vec<_> = sendable.take(ids.len()).map(|route| (self.fingerprints.hash_one(&route), route)).collect();
        let mut unplaced: BTreeMap<u64, &Attributes> = due.iter().map(|(print, route)| (*print, route)).collect();

        let nlri = |id: u16| Nlri { prefix, path_id: id.into() };
        let (held, mut vacated) = (self.sent.paths(prefix), Vec::new());
        for &(id, print) in &held {
            match unplaced.remove(&print) {
                Some(route) if batch.repeats => batch.announce(nlri(id), route.clone()),
                Some(_) => {}
                None => vacated.push(id),
            }
        }
        let mut vacated = vacated.into_iter();
        let mut unused = ids.filter(|id| held.binary_search_by_key(id, |path| path.0).is_err());
        for (print, route) in due.iter().filter(|(print, _)| unplaced.remove(print).is_some()) {
            let id = vacated.next().or_else(|| unused.next()).expect("no more routes are due than identifiers exist");
            self.sent.set(prefix, id, Some(*print));
            batch.announce(nlri(id), route.clone());
        }
        for id in vacated {
            self.sent.set(prefix, id, None);
            batch.withdrawn.entry(family).or_default().push(nlri(id));
        }
    }

    /// Starts to send a family again from its beginning (RFC 2918).
    pub fn start_refresh(&mut self, family: Family) {
        self.refreshes.insert(family, None);
    }

    /// Whether [`refresh`](Self::refresh) has more to do.
    pub fn is_refreshing(&self) -> bool {
        !self.refreshes.is_empty()
    }

    /// Sends up to `limit` more prefixes again. Calls to [`update`](Self::update) may come in between.
    pub fn refresh<R>(&mut self, limit: usize, mut ranked: impl FnMut(&IpNet) -> R) -> Written
    where
        R: IntoIterator<Item = Attributes>,
    {
        let mut batch = Batch { repeats: true, ..Batch::default() };
        if let Some((family, mut last)) = self.refreshes.pop_first() {
            for _ in 0..limit {
                last = self.sent.prefix_after(family, last);
                let Some(prefix) = last else { break };
                self.replace(prefix, ranked(&prefix), &mut batch);
            }
            self.refreshes.extend(last.is_some().then_some((family, last)));
        }
        batch.write(self.encoding)
    }

    /// The End-of-RIB marker of each family.
    pub fn end_of_rib(&self) -> Written {
        let withdrawn = self.encoding.families.iter().map(|family| (family, Vec::new())).collect();
        Batch { withdrawn, ..Batch::default() }.write(self.encoding)
    }
}

/// Changes to distinct routes, grouped by what can share a message.
#[derive(Default)]
struct Batch {
    /// Whether routes that have not changed are sent too.
    repeats: bool,
    announced: Vec<((Family, Attributes), Vec<Nlri>)>,
    groups: HashMap<(Family, Attributes), usize>,
    withdrawn: BTreeMap<Family, Vec<Nlri>>,
    withheld: Vec<(IpNet, &'static str)>,
}

impl Batch {
    fn announce(&mut self, nlri: Nlri, attributes: Attributes) {
        let group = *self.groups.entry((Family::of(&nlri.prefix), attributes)).or_insert_with_key(|key| {
            self.announced.push((key.clone(), Vec::new()));
            self.announced.len() - 1
        });
        self.announced[group].1.push(nlri);
    }

    /// Announcements go first, so that a prefix whose path is replaced by another is never without one.
    fn write(self, encoding: Encoding) -> Written {
        let mut written = Written { withheld: self.withheld, ..Written::default() };
        for ((family, attributes), routes) in self.announced {
            Template::announcement(family, &attributes, encoding).write(&routes, &mut written.messages);
            written.announced += routes.len();
        }
        for (family, routes) in self.withdrawn {
            Template::withdrawal(family, encoding).write(&routes, &mut written.messages);
            written.withdrawn += routes.len();
        }
        written
    }
}
