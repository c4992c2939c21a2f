//! What a router has been sent, and the UPDATEs that bring it up to date (RFC 4271 3.2).

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use bytes::BytesMut;
use ipnet::IpNet;

use crate::update::write::Template;
use crate::{Attributes, Encoding, Family, Nlri};

/// A route that the router may be sent.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// Tells it from the prefix's other routes, and stays the same when its attributes change.
    pub source: u64,
    /// Its attributes.
    pub attributes: Attributes,
}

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

/// The routes that one session has advertised. It shares their attributes with the table that they came from.
pub struct AdjRibOut {
    encoding: Encoding,
    router_is_local: bool,
    sent: BTreeMap<Nlri, Candidate>,
    /// For each family that is being sent again, where to go on.
    refreshes: BTreeMap<Family, Bound<Nlri>>,
}

impl AdjRibOut {
    /// An empty table. Only a router that is reached over loopback is sent next hops on loopback: others would reset
    /// their session.
    pub fn new(encoding: Encoding, router_is_local: bool) -> Self {
        Self { encoding, router_is_local, sent: BTreeMap::new(), refreshes: BTreeMap::new() }
    }

    /// How many routes the router holds.
    pub fn routes(&self) -> usize {
        self.sent.len()
    }

    /// Brings the prefixes up to date. `ranked` gives a prefix's routes, best first. The router gets the best that it
    /// can be sent, or under ADD-PATH all of them, each under a path identifier that lasts as long as its source.
    pub fn update(&mut self, mut prefixes: Vec<IpNet>, mut ranked: impl FnMut(&IpNet) -> Vec<Candidate>) -> Written {
        prefixes.retain(|prefix| self.encoding.families.contains(Family::of(prefix)));
        prefixes.sort_unstable();
        prefixes.dedup();
        let mut batch = Batch::default();
        for prefix in prefixes {
            let add_path = self.encoding.add_path.contains(Family::of(&prefix));
            let sendable = ranked(&prefix).into_iter().filter(|route| {
                let obstacle = self.obstacle(&prefix, &route.attributes);
                batch.withheld.extend(obstacle.map(|reason| (prefix, reason)));
                obstacle.is_none()
            });
            // Without ADD-PATH the router cannot tell sources apart, so a change of source alone is no change.
            let due = match add_path {
                true => sendable.collect(),
                false => sendable.take(1).map(|route| Candidate { source: 0, ..route }).collect(),
            };
            self.replace(prefix, due, u32::from(add_path), &mut batch);
        }
        batch.write(self.encoding)
    }

    fn obstacle(&self, prefix: &IpNet, attributes: &Attributes) -> Option<&'static str> {
        let next_hop = attributes.next_hop();
        if Family::of_address(next_hop) != Family::of(prefix) {
            Some("its next hop is of the other family")
        } else if next_hop.is_loopback() && !self.router_is_local {
            Some("its next hop is a loopback address")
        } else if !Template::fits(attributes, self.encoding) {
            Some("it does not fit in an UPDATE to this router")
        } else {
            None
        }
    }

    fn replace(&mut self, prefix: IpNet, due: Vec<Candidate>, first_id: u32, batch: &mut Batch) {
        let paths = self.sent.range(Nlri { prefix, path_id: 0 }..=Nlri { prefix, path_id: u32::MAX });
        let (taken, mut ids): (Vec<u32>, BTreeMap<u64, u32>) =
            paths.map(|(nlri, route)| (nlri.path_id, (route.source, nlri.path_id))).unzip();
        let mut free = (first_id..).filter(|id| taken.binary_search(id).is_err());
        for route in due {
            let Some(path_id) = ids.remove(&route.source).or_else(|| free.next()) else { break };
            let (nlri, attributes) = (Nlri { prefix, path_id }, route.attributes.clone());
            // Even an unchanged route is stored again, so that its old copy is not kept alive here.
            if self.sent.insert(nlri, route).is_none_or(|old| old.attributes != attributes) {
                batch.announce(nlri, attributes);
            }
        }
        for nlri in ids.into_values().map(|path_id| Nlri { prefix, path_id }) {
            self.sent.remove(&nlri);
            batch.withdrawn.entry(Family::of(&prefix)).or_default().push(nlri);
        }
    }

    /// Starts to send a family again from its beginning (RFC 2918).
    pub fn start_refresh(&mut self, family: Family) {
        let start = match family {
            Family::Ipv4 => Unbounded,
            Family::Ipv6 => Included(IpNet::V6(Default::default()).into()),
        };
        self.refreshes.insert(family, start);
    }

    /// Whether [`refresh`](Self::refresh) has more to do.
    pub fn is_refreshing(&self) -> bool {
        !self.refreshes.is_empty()
    }

    /// Sends up to `limit` more routes again. Calls to [`update`](Self::update) may come in between.
    pub fn refresh(&mut self, limit: usize) -> Written {
        let mut batch = Batch::default();
        if let Some((family, start)) = self.refreshes.pop_first() {
            let rest = self.sent.range((start, Unbounded)).take_while(|(nlri, _)| Family::of(&nlri.prefix) == family);
            for (count, (&nlri, route)) in (1..=limit).zip(rest) {
                batch.announce(nlri, route.attributes.clone());
                if count == limit {
                    self.refreshes.insert(family, Excluded(nlri));
                }
            }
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
    announced: Vec<(Attributes, Vec<Nlri>)>,
    groups: HashMap<Attributes, usize>,
    withdrawn: BTreeMap<Family, Vec<Nlri>>,
    withheld: Vec<(IpNet, &'static str)>,
}

impl Batch {
    fn announce(&mut self, nlri: Nlri, attributes: Attributes) {
        let group = *self.groups.entry(attributes).or_insert_with_key(|attributes| {
            self.announced.push((attributes.clone(), Vec::new()));
            self.announced.len() - 1
        });
        self.announced[group].1.push(nlri);
    }

    /// Announcements go first, so that a prefix whose path is replaced by another is never without one.
    fn write(self, encoding: Encoding) -> Written {
        let mut written = Written { withheld: self.withheld, ..Written::default() };
        for (attributes, routes) in self.announced {
            Template::announcement(&attributes, encoding).write(&routes, &mut written.messages);
            written.announced += routes.len();
        }
        for (family, routes) in self.withdrawn {
            Template::withdrawal(family, encoding).write(&routes, &mut written.messages);
            written.withdrawn += routes.len();
        }
        written
    }
}
