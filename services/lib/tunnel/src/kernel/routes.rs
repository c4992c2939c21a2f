//! Routes and rules that lead the peers' prefixes into the device, and nowhere else if the device is gone.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use parking_lot::Mutex;

use super::{guard, tool, tun};
use crate::error::require;
use crate::spans::Spans;
use crate::{Error, Options, Prefixes};

/// Marks the routes and rules as ours. No routing daemon has this number in rt_protos.
const PROTOCOL: u8 = 117;
const FAMILIES: [(&str, bool); 2] = [("-4", false), ("-6", true)];
/// What `ip` says when there is nothing to show or to remove.
const ABSENT: [&str; 5] = ["does not exist", "No such process", "No such file", "not supported", "Cannot find device"];

/// In the order in which they are added, so that a prefix is closed before it is opened.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Our own prefix inside a peer's, which goes on to the other tables.
    Throw,
    Blackhole,
    Device,
}

/// The kernel's part of a tunnel. All of it outlives the process, but not a reboot.
pub struct Routes {
    options: Options,
    table: u32,
    priority: u32,
    /// Whether the rules for an earlier process's endpoints are gone. It is held throughout a change.
    is_swept: Mutex<bool>,
}

impl Routes {
    /// The usual routing table.
    pub const TABLE: u32 = 0x5375;
    /// The usual priority of the first of three rules.
    pub const PRIORITY: u32 = 100;

    /// Touches nothing yet.
    pub fn new(options: &Options, table: u32, priority: u32) -> Self {
        Self { options: options.clone(), table, priority, is_swept: Mutex::new(false) }
    }

    /// Finds what can be found wrong without touching the system.
    pub fn check(&self) -> Result<(), Error> {
        let Self { table, priority, .. } = self;
        require(!matches!(table, 0 | 253..=255), || format!("routing table {table} is the kernel's own"))?;
        require((1..32_764).contains(priority), || format!("the rules' priority must be 1 to 32763, not {priority}"))?;
        self.options.check()
    }

    /// Makes the kernel protect exactly these peers' prefixes, with no gap for one that stays. It may take seconds.
    /// After an error, all that could be set is set. Call it again.
    pub fn set(&self, prefixes: &Prefixes) -> Result<(), Error> {
        self.check()?;
        let mut is_swept = self.is_swept.lock();
        let wanted = wanted(prefixes);
        let sides = (!wanted.is_empty()).then(|| Spans::new(prefixes.sides(())));
        // Each part guards by itself, so none is left out because another has failed.
        let guarded = guard::apply(&self.options, sides.as_ref());
        let device = if wanted.is_empty() { Ok(()) } else { tun::ensure(&self.options) };
        let [ipv4, ipv6] = FAMILIES.map(|family| self.set_family(family, &wanted, *is_swept));
        *is_swept |= ipv4.is_ok() && ipv6.is_ok();
        guarded.and(device).and(ipv4).and(ipv6)
    }

    fn set_family(
        &self,
        (family, is_v6): (&str, bool),
        all: &BTreeSet<(Kind, IpNet)>,
        is_swept: bool,
    ) -> Result<(), Error> {
        let wanted: BTreeSet<_> = all.iter().copied().filter(|(_, prefix)| prefix.addr().is_ipv6() == is_v6).collect();
        let present = self.present(family, is_v6)?;
        let mut removals: String = present.difference(&wanted).map(|route| self.route("delete", route)).collect();
        if wanted.is_empty() {
            removals += &format!("rule flush protocol {PROTOCOL}\n");
        } else {
            if !is_swept {
                tool::ip(&[family], &format!("rule flush priority {} protocol {PROTOCOL}\n", self.priority), &ABSENT)?;
            }
            let additions: String = wanted.difference(&present).map(|route| self.route("replace", route)).collect();
            tool::ip(&[family], &(additions + &self.rules(is_v6)), &["File exists"])?;
        }
        tool::ip(&[family], &removals, &ABSENT).map(drop)
    }

    /// The peers' prefixes that the kernel holds now.
    pub fn protected(&self) -> Result<Vec<IpNet>, Error> {
        let mut prefixes = Vec::new();
        for (family, is_v6) in FAMILIES {
            let routes = self.present(family, is_v6)?.into_iter();
            prefixes.extend(routes.filter(|(kind, _)| *kind == Kind::Blackhole).map(|(_, prefix)| prefix));
        }
        Ok(prefixes)
    }

    fn present(&self, family: &str, is_v6: bool) -> Result<BTreeSet<(Kind, IpNet)>, Error> {
        let listing = tool::ip(&[family], &format!("route show table {} protocol {PROTOCOL}\n", self.table), &ABSENT)?;
        Ok(listing.lines().filter_map(|line| read_route(line, is_v6)).collect())
    }

    fn route(&self, verb: &str, (kind, prefix): &(Kind, IpNet)) -> String {
        let route = match kind {
            Kind::Device => format!("{prefix} dev {} metric 1", self.options.device),
            Kind::Blackhole => format!("blackhole {prefix} metric 2"),
            Kind::Throw => format!("throw {prefix} metric 3"),
        };
        format!("route {verb} {route} table {} protocol {PROTOCOL}\n", self.table)
    }

    /// Outer packets skip the table by their mark. Reverse-path filtering sees no mark, so they do by their port too.
    fn rules(&self, is_v6: bool) -> String {
        let (skip, lookup, after) = (self.priority, self.priority + 1, self.priority + 2);
        let outer = |address: SocketAddr| {
            let from = if address.ip().is_unspecified() { "all".into() } else { address.ip().to_string() };
            format!("{skip} from {from} ipproto 17 sport {} goto {after}", address.port())
        };
        let addresses = self.options.endpoints.iter().map(|endpoint| endpoint.address);
        let rules = [format!("{after} nop"), format!("{lookup} not fwmark {} table {}", self.options.mark, self.table)];
        let rules = rules.into_iter().chain(addresses.filter(|address| address.is_ipv6() == is_v6).map(outer));
        rules.map(|rule| format!("rule add protocol {PROTOCOL} priority {rule}\n")).collect()
    }
}

fn wanted(prefixes: &Prefixes) -> BTreeSet<(Kind, IpNet)> {
    let own: BTreeSet<_> = prefixes.own.iter().map(IpNet::trunc).collect();
    let peer = prefixes.peer.iter().map(IpNet::trunc).filter(|prefix| !own.contains(prefix));
    let covered = Spans::new(peer.clone().map(|prefix| (prefix, ())));
    let throws = own.iter().filter(|prefix| covered.get(prefix.addr()).is_some()).map(|&prefix| (Kind::Throw, prefix));
    peer.flat_map(|prefix| [(Kind::Blackhole, prefix), (Kind::Device, prefix)]).chain(throws).collect()
}

fn read_route(line: &str, is_v6: bool) -> Option<(Kind, IpNet)> {
    let (kind, rest) = match line.split_once(' ')? {
        ("blackhole", rest) => (Kind::Blackhole, rest),
        ("throw", rest) => (Kind::Throw, rest),
        _ => (Kind::Device, line),
    };
    let prefix = match rest.split(' ').next()? {
        "default" if is_v6 => IpNet::V6(Default::default()),
        "default" => IpNet::V4(Default::default()),
        text => text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok()?,
    };
    Some((kind, prefix))
}
