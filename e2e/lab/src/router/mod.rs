//! Members' routers: real daemons, each configured and read through its own command line.

mod bird;
mod frr;
mod gobgp;
mod profile;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use ipnet::IpNet;
use ixward_sandbox::{Daemon, eventually, output};

use crate::network::Host;
use crate::route::{Announcement, Route};

pub use bird::Bird;
pub use frr::Frr;
pub use gobgp::GoBgp;
pub use profile::{Peer, Profile};

/// The route servers' ASN, which every agent speaks as.
pub const ROUTE_SERVER_ASN: u32 = 64496;
/// The ASN of a router's customer, which connects from the hub.
pub const CUSTOMER_ASN: u32 = 64511;
const RECORDING: &str = "received.mrt";
/// The local preference of routes from the classic route server. All others have 100.
const FALLBACK_PREFERENCE: u32 = 50;

/// How to drive one make of router.
pub trait Make: Sync {
    /// Writes a configuration, and returns the command that runs the daemon in the foreground.
    fn prepare(&self, router: &Router) -> Result<Command>;
    /// Tells a daemon that has just started what its configuration could not.
    fn complete(&self, _: &Router) -> Result<()> {
        Ok(())
    }
    /// Has the daemon announce a route, in place of any earlier one for its prefix.
    fn announce(&self, router: &Router, announcement: &Announcement) -> Result<()>;
    /// Has the daemon withdraw a prefix.
    fn withdraw(&self, router: &Router, prefix: IpNet) -> Result<()>;
    /// Has the daemon enable or disable the sessions with a peer, as the router now says.
    fn switch(&self, router: &Router, peer: Peer) -> Result<()>;
    /// How many of the sessions with a peer are established.
    fn established(&self, router: &Router, peer: Peer) -> Result<usize>;
    /// The routes learned from a peer.
    fn table(&self, router: &Router, peer: Peer) -> Result<Vec<Route>>;
}

/// A member's router. It has an IPv4 and an IPv6 session with each peer, as is usual at an exchange.
pub struct Router {
    /// How it is set up.
    pub profile: Profile,
    /// Where it runs.
    pub host: Host,
    folder: PathBuf,
    announcements: BTreeMap<IpNet, Announcement>,
    disabled: BTreeSet<Peer>,
    has_crashed: bool,
    daemon: Option<Daemon>,
}

/// One BGP session of a router.
struct Session {
    peer: Peer,
    address: IpAddr,
    families: &'static [&'static str],
    enabled: bool,
}

impl Router {
    pub(crate) fn new(profile: Profile, host: Host, folder: &Path) -> Self {
        let disabled = profile.classic.then_some(Peer::Agent).into_iter().collect();
        let (folder, announcements) = (folder.to_owned(), BTreeMap::new());
        Self { profile, host, folder, announcements, disabled, has_crashed: false, daemon: None }
    }

    /// Starts the daemon, with whatever it announced before and an empty recording.
    pub fn start(&mut self) -> Result<()> {
        let make = self.profile.make;
        fs::write(self.recording(), [])?;
        self.daemon = Some(Daemon::spawn(make.prepare(self)?.current_dir(&self.folder), &self.file("router.log"))?);
        eventually(&format!("{}'s router to start", self.profile.name), || self.established(Peer::Agent))?;
        make.complete(self)
    }

    /// Kills the daemon, which has no chance to withdraw anything or say goodbye.
    pub fn crash(&mut self) {
        self.daemon = None;
        self.has_crashed = true;
    }

    /// Announces a route, in place of any earlier one for its prefix.
    pub fn announce(&mut self, announcement: &Announcement) -> Result<()> {
        self.announcements.insert(announcement.prefix, announcement.clone());
        self.profile.make.announce(self, announcement)
    }

    /// Withdraws a prefix. A router that is down starts without it.
    pub fn withdraw(&mut self, prefix: IpNet) -> Result<()> {
        self.announcements.remove(&prefix);
        self.daemon.as_ref().map_or(Ok(()), |_| self.profile.make.withdraw(self, prefix))
    }

    /// Enables the sessions with a peer. They come up a moment later.
    pub fn connect(&mut self, peer: Peer) -> Result<()> {
        self.disabled.remove(&peer);
        self.profile.make.switch(self, peer)
    }

    /// Shuts the sessions with a peer down.
    pub fn disconnect(&mut self, peer: Peer) -> Result<()> {
        self.disabled.insert(peer);
        self.profile.make.switch(self, peer)
    }

    /// The agents and route servers that it is meant to have sessions with.
    pub fn route_servers(&self) -> Vec<Peer> {
        self.profile.peers().filter(|peer| *peer != Peer::Customer && !self.disabled.contains(peer)).collect()
    }

    /// How many of the sessions with a peer are established.
    pub fn established(&self, peer: Peer) -> Result<usize> {
        self.profile.make.established(self, peer)
    }

    /// Whether all of them are.
    pub fn is_connected(&self, peer: Peer) -> Result<bool> {
        Ok(self.established(peer)? == self.sessions_with(peer).len())
    }

    /// The routes that the router says it has learned from a peer, sorted.
    pub fn table(&self, peer: Peer) -> Result<Vec<Route>> {
        let mut routes = self.profile.make.table(self, peer)?;
        routes.sort();
        Ok(routes)
    }

    /// What another router should hold if it gets this router's `announcement`.
    pub fn as_received(&self, announcement: &Announcement) -> Route {
        Route {
            prefix: announcement.prefix,
            path: [&[self.profile.asn], &announcement.behind[..]].concat(),
            next_hop: self.next_hop(announcement.prefix),
            med: Some(announcement.med),
            communities: announcement.communities.iter().cloned().collect(),
        }
    }

    /// The MRT file in which the daemon records each UPDATE that it receives.
    pub fn recording(&self) -> PathBuf {
        self.file(RECORDING)
    }

    /// A file in the member's folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Runs a client beside the daemon.
    fn run<'a>(&self, program: &str, arguments: impl IntoIterator<Item = &'a str>) -> Result<String> {
        output(self.host.command(program).args(arguments).current_dir(&self.folder))
    }

    fn next_hop(&self, prefix: IpNet) -> IpAddr {
        if self.profile.ipv6_only { self.host.station.ipv6().into() } else { self.host.station.address_for(prefix) }
    }

    /// Whether it starts as a speaker that has kept forwarding (RFC 4724 4.1).
    fn is_restarting(&self) -> bool {
        self.has_crashed && self.profile.graceful_restart
    }

    fn sessions(&self) -> impl Iterator<Item = Session> {
        self.profile.peers().flat_map(|peer| self.sessions_with(peer))
    }

    fn sessions_with(&self, peer: Peer) -> Vec<Session> {
        let [ipv4, ipv6] = peer.station(self.host.station).addresses();
        let session = |address, families| Session { peer, address, families, enabled: !self.disabled.contains(&peer) };
        match self.profile.ipv6_only {
            true => vec![session(ipv6, &FAMILIES[..])],
            false => vec![session(ipv4, &FAMILIES[..1]), session(ipv6, &FAMILIES[1..])],
        }
    }
}

/// The address families as all three makes name them, IPv4 first.
const FAMILIES: [&str; 2] = ["ipv4", "ipv6"];

fn family(prefix: IpNet) -> &'static str {
    FAMILIES[usize::from(prefix.addr().is_ipv6())]
}
