//! Members behind SplitBox, and a neighbour that sends to them.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use ixward_e2e::splitbox::{Office, SplitBox};
use ixward_e2e::{Announcement, Host, Lab, Numbered, Profile, Station};
use ixward_sandbox::sandboxed;
use serde_json::Value;

pub const NEIGHBOUR: usize = 0;
pub const ALDER: usize = 1;
pub const BIRCH: usize = 2;
pub const ENTRY: Station = Station::entry(0);
const MEMBERS: [Profile; 3] =
    [Profile::forwarding("Maple", 65550), Profile::forwarding("Alder", 64501), Profile::forwarding("Birch", 64502)];
const PREFIXES: [[&str; 2]; 2] = [["198.51.100.0/24", "2001:db8:a::/48"], ["203.0.113.0/24", "2001:db8:b::/48"]];

pub const WEB: u16 = 80;
pub const BLOCKED_WEB: u16 = 81;
/// Where the rewrite of [`WEB`] leads.
pub const INNER_WEB: u16 = 8080;
const ALLOWED: u16 = 7000;
const FORBIDDEN: u16 = 7001;
/// Each version of the rules rewrites it to one of [`SWITCHED_TO`], in turn.
const SWITCHED: u16 = 7002;
const SWITCHED_TO: [u16; 3] = [7100, 7101, 7102];

pub struct Site {
    pub lab: Lab,
    pub splitbox: SplitBox,
    /// Alder, and then Birch if there are two.
    pub tenants: Vec<Tenant>,
}

pub struct Tenant {
    pub member: usize,
    pub office: Office,
    /// IPv4 first.
    pub prefixes: [IpNet; 2],
}

pub struct Layout {
    pub filters: usize,
    pub entries: usize,
    pub processors: usize,
    /// Each tenant's settings for its client.
    pub clients: Vec<Value>,
}

/// Gives `test` tenants whose first rules are in force. Without filters, no agent has a `filter` section.
pub fn with_site(layout: Layout, test: impl FnOnce(&mut Site) -> Result<()>) -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Lab::start(folder, &[], 1)?;
        if layout.filters > 0 {
            lab.start_fleet(layout.filters)?;
        }
        lab.join(&MEMBERS[..=layout.clients.len()])?;
        let (splitbox, mut tenants) = (SplitBox::start(&lab, layout.entries, layout.processors)?, Vec::new());
        for ((member, [ipv4, ipv6]), settings) in (ALDER..).zip(PREFIXES).zip(layout.clients) {
            let prefixes = [ipv4.parse()?, ipv6.parse()?];
            prefixes.iter().try_for_each(|&prefix| lab.members[member].router.announce(&Announcement::new(prefix)))?;
            tenants.push(Tenant { member, office: Office::open(&lab, member, &prefixes, settings)?, prefixes });
        }
        lab.await_members()?;
        let mut site = Site { lab, splitbox, tenants };
        for tenant in &site.tenants {
            tenant.office.insist(&tenant.rules(0))?;
            site.await_path(tenant, site.entry_of(tenant)?)?;
        }
        test(&mut site)
    })
}

impl Site {
    pub fn neighbour(&self) -> &Host {
        &self.lab.router(NEIGHBOUR).host
    }

    /// The entry that a tenant's client uses, once it is served.
    pub fn entry_of(&self, tenant: &Tenant) -> Result<Station> {
        let status = tenant.office.await_state("serving")?;
        let entry = self.splitbox.entries.iter().find(|entry| status["entry"] == entry.listing.server.endpoint);
        entry.map(|entry| entry.station).ok_or_else(|| anyhow::anyhow!("no such entry is listed: {status:#}"))
    }

    /// Waits until the neighbour sends a tenant's traffic of both families to a station.
    pub fn await_path(&self, tenant: &Tenant, station: Station) -> Result<()> {
        tenant.prefixes.iter().try_for_each(|&it| self.lab.await_path(&[NEIGHBOUR], Office::public(it), station))
    }

    /// Starts datagrams of both families to a tenant: allowed, forbidden and switched ones, in turn.
    pub fn send(&self, tenant: &Tenant) -> Result<Traffic> {
        let each = |ports: &[u16]| ports.iter().flat_map(|&port| tenant.at(port)).collect::<Vec<_>>();
        let targets = each(&[ALLOWED, FORBIDDEN, SWITCHED]);
        let listeners = [targets.clone(), each(&SWITCHED_TO)].concat();
        let stream = Numbered::start(self.neighbour(), &targets, &tenant.office.server, &listeners)?;
        let [allowed, forbidden, switched] = [ALLOWED, FORBIDDEN, SWITCHED].map(|port| tenant.at(port));
        let traffic = Traffic { stream, allowed, forbidden, switched, versions: vec![(0, 0)] };
        traffic.await_flow()?;
        Ok(traffic)
    }
}

impl Tenant {
    /// A port of its server, in both families.
    pub fn at(&self, port: u16) -> [SocketAddr; 2] {
        self.prefixes.map(|prefix| SocketAddr::new(Office::public(prefix), port))
    }

    /// Each version has other rows, in another order.
    pub fn rules(&self, version: usize) -> String {
        let mut rules: Vec<_> =
            (0..version % 5).map(|n| format!("{{source: 198.18.{n}.0/24, action: drop}}")).collect();
        rules.push(format!("{{protocol: udp, destination-port: {ALLOWED}, action: pass}}"));
        let port = SWITCHED_TO[version % SWITCHED_TO.len()];
        rules.push(format!(
            "{{protocol: udp, destination-port: {SWITCHED}, action: {{rewrite: {{destination-port: {port}}}}}}}"
        ));
        for prefix in self.prefixes {
            let [public, spare, private] = [Office::public, Office::spare, Office::private].map(|it| it(prefix));
            let web = format!("protocol: tcp, destination-port: {WEB}");
            let rewrite = format!("{{rewrite: {{destination: '{private}', destination-port: {INNER_WEB}}}}}");
            rules.push(format!("{{destination: '{public}', {web}, action: pass}}"));
            rules.push(format!("{{destination: '{spare}', {web}, action: {rewrite}}}"));
        }
        let turn = version % rules.len();
        rules.rotate_left(turn);
        format!("default: drop\nrules:\n  - {}\n", rules.join("\n  - "))
    }
}

pub struct Traffic {
    pub stream: Numbered,
    pub allowed: [SocketAddr; 2],
    forbidden: [SocketAddr; 2],
    switched: [SocketAddr; 2],
    /// For each version of the rules, the first round that it may judge, and the first that it must.
    versions: Vec<(u64, u64)>,
}

impl Traffic {
    pub fn await_flow(&self) -> Result<()> {
        self.allowed.iter().try_for_each(|&target| self.stream.await_flow(target))
    }

    /// Has `apply` put the next version of the rules in force.
    pub fn update(&mut self, tenant: &Tenant, apply: fn(&Office, &str) -> Result<String>) -> Result<()> {
        // A later datagram may still be on its way to the entry.
        let began = self.stream.await_arrival(self.switched[1])?;
        apply(&tenant.office, &tenant.rules(self.versions.len()))?;
        self.versions.push((began, self.stream.now()));
        Ok(())
    }

    /// Waits until all that the rules pass has arrived, from a round until now. Gives the number of datagrams.
    pub fn await_all_since(&self, first: u64) -> Result<u64> {
        let rounds = first..self.stream.next(10)?.end;
        let passed = [self.allowed, self.switched].concat();
        passed.iter().try_for_each(|&target| self.stream.await_all(target, rounds.clone()))?;
        Ok((rounds.end - rounds.start) * passed.len() as u64)
    }

    /// Fails if anything has ever arrived twice, damaged, or otherwise than the rules of its time said.
    pub fn check_verdicts(&self) -> Result<()> {
        for target in self.forbidden {
            let arrivals = self.stream.arrivals(target)?;
            ensure!(arrivals.is_empty(), "forbidden datagrams arrived: {arrivals:?}");
        }
        for target in self.allowed {
            let astray = self.stream.arrivals(target)?.into_iter().find(|(_, at)| *at != target);
            ensure!(astray.is_none(), "a datagram to {target} went astray: {astray:?}");
        }
        for target in self.switched {
            // Versions only advance, and one is in force from when its `apply` returns.
            let mut version = 0;
            for (round, at) in self.stream.arrivals(target)? {
                let oldest = version.max(self.versions.partition_point(|(_, returned)| *returned <= round) - 1);
                let newest = self.versions.partition_point(|(began, _)| *began <= round) - 1;
                let fits =
                    |version: &usize| at == SocketAddr::new(target.ip(), SWITCHED_TO[version % SWITCHED_TO.len()]);
                version = (oldest..=newest).find(fits).ok_or_else(|| {
                    anyhow::anyhow!("datagram {round} to {target} reached {at}, with updates at {:?}", self.versions)
                })?;
            }
        }
        Ok(())
    }
}
