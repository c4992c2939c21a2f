//! Members' routers: real daemons, each configured and read through its own command line.

mod bird;
mod frr;
mod gobgp;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use ipnet::IpNet;

use crate::network::{Host, Station};
use crate::process::{Daemon, eventually, output};
use crate::route::{Announcement, Route};

pub use bird::Bird;
pub use frr::Frr;
pub use gobgp::GoBgp;

/// The route servers' ASN, which every agent speaks as.
pub const ROUTE_SERVER_ASN: u32 = 64496;
/// The ASN of a router's customer, which connects from [`Station::HUB`].
pub const CUSTOMER_ASN: u32 = 64511;
const RECORDING: &str = "received.mrt";

/// How to drive one make of router.
pub trait Make: Sync {
    /// Writes a configuration, and returns the command that runs the daemon in the foreground.
    fn prepare(&self, router: &Router) -> Result<Command>;
    /// Has the daemon announce a route, in place of any earlier one for its prefix.
    fn announce(&self, router: &Router, announcement: &Announcement) -> Result<()>;
    /// Has the daemon withdraw a prefix.
    fn withdraw(&self, router: &Router, prefix: IpNet) -> Result<()>;
    /// How many of the two sessions with the agent are established.
    fn sessions(&self, router: &Router) -> Result<usize>;
    /// The routes learned from the agent.
    fn table(&self, router: &Router) -> Result<Vec<Route>>;
}

/// What to set a member's router up as.
#[derive(Clone)]
pub struct Profile {
    /// The member's name. In lower case, it names its folder.
    pub name: &'static str,
    /// The member's ASN.
    pub asn: u32,
    /// The daemon to run.
    pub make: &'static dyn Make,
    /// Whether the router asks for every path (RFC 7911).
    pub add_path: bool,
    /// The TCP MD5 password (RFC 2385) that the router uses, and the one that its agent uses.
    pub passwords: Option<(&'static str, &'static str)>,
    /// Whether the router accepts a customer's session, and announces that customer's routes too.
    pub customer: bool,
}

impl Profile {
    /// A router with no options.
    pub const fn new(name: &'static str, asn: u32, make: &'static dyn Make) -> Self {
        Self { name, asn, make, add_path: false, passwords: None, customer: false }
    }
}

/// A member's router. It has an IPv4 and an IPv6 session with its agent, as it would with a route server.
pub struct Router {
    /// How it is set up.
    pub profile: Profile,
    /// Where it runs.
    pub host: Host,
    /// Where its agent runs.
    pub agent: Station,
    folder: PathBuf,
    announcements: BTreeMap<IpNet, Announcement>,
    daemon: Option<Daemon>,
}

impl Router {
    pub(crate) fn new(profile: Profile, host: Host, agent: Station, folder: &Path) -> Self {
        Self { profile, host, agent, folder: folder.to_owned(), announcements: BTreeMap::new(), daemon: None }
    }

    /// Starts the daemon, with whatever it announced before and an empty recording.
    pub fn start(&mut self) -> Result<()> {
        let make = self.profile.make;
        fs::write(self.recording(), [])?;
        self.daemon = Some(Daemon::spawn(make.prepare(self)?.current_dir(&self.folder), &self.file("router.log"))?);
        eventually(&format!("{}'s router to start", self.profile.name), || self.sessions())?;
        self.announcements.values().try_for_each(|announcement| make.announce(self, announcement))
    }

    /// Kills the daemon, which has no chance to withdraw anything or say goodbye.
    pub fn crash(&mut self) {
        self.daemon = None;
    }

    /// Announces a route, in place of any earlier one for its prefix.
    pub fn announce(&mut self, announcement: &Announcement) -> Result<()> {
        self.announcements.insert(announcement.prefix, announcement.clone());
        self.profile.make.announce(self, announcement)
    }

    /// Withdraws a prefix.
    pub fn withdraw(&mut self, prefix: IpNet) -> Result<()> {
        self.announcements.remove(&prefix);
        self.profile.make.withdraw(self, prefix)
    }

    /// How many of the two sessions with the agent are established.
    pub fn sessions(&self) -> Result<usize> {
        self.profile.make.sessions(self)
    }

    /// The routes that the router says it has learned from its agent, sorted.
    pub fn table(&self) -> Result<Vec<Route>> {
        let mut routes = self.profile.make.table(self)?;
        routes.sort();
        Ok(routes)
    }

    /// What another router should hold if it gets this router's `announcement`.
    pub fn as_received(&self, announcement: &Announcement) -> Route {
        Route {
            prefix: announcement.prefix,
            path: [&[self.profile.asn], &announcement.behind[..]].concat(),
            next_hop: self.host.station.addresses()[usize::from(announcement.prefix.addr().is_ipv6())],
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

    fn password(&self) -> Option<&str> {
        self.profile.passwords.map(|(router, _)| router)
    }
}

/// The address families as all three makes name them, in the order of [`Station::addresses`].
const FAMILIES: [&str; 2] = ["ipv4", "ipv6"];

fn family(prefix: IpNet) -> &'static str {
    FAMILIES[usize::from(prefix.addr().is_ipv6())]
}
