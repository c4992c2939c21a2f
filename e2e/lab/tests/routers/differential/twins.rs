//! Both route servers on one LAN. Every port is played towards BIRD and towards ixward alike.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use ixward_bgp::{Attributes, Family, Nlri, Origin};
use ixward_e2e::{Classic, Client, Greeting, Setup, Speaker, Station, create_lan, eventually};

use super::Mode;
use super::cases::MARKERS;
use super::comparison::Tally;
use super::namex::{Port, Table};
use super::subject::{Subject, bgp_addresses};

/// The BIRD that ixward is compared with.
const REFERENCE: Station = Station(249);

/// One port's sessions of one family.
struct Sessions {
    classic: Speaker,
    ixward: Speaker,
}

pub struct Twins {
    /// What stands, by prefix and port.
    pub announced: BTreeMap<(IpNet, usize), Attributes>,
    pub classic: Classic,
    ports: Vec<Port>,
    /// By port, IPv4 first.
    sessions: Vec<[Sessions; 2]>,
    mode: Mode,
    rounds: u32,
    _subject: Subject,
}

impl Twins {
    pub fn start(folder: &Path, table: &Table, mode: Mode) -> Result<Self> {
        create_lan()?;
        let add_path = mode != Mode::BestPath;
        let ports = table.ports.clone();
        ports.iter().try_for_each(|port| port.station.add_to_hub())?;
        let setup = Setup {
            clients: ports.iter().map(|&Port { asn, station }| Client { asn, station, add_path }).collect(),
            authorisations: table.authorisations(),
            roas: table.roas(),
            refuses_bogons: true,
            ..Setup::default()
        };
        let classic = Classic::start(folder, REFERENCE, &setup)?;
        let subject = Subject::start(folder, &ports, setup, mode)?;
        let connect = |port: Port, index: usize, family| {
            let greeting = Greeting { asn: port.asn, id: port.station.ipv4(), families: vec![family], add_path };
            let from = port.station.addresses()[index];
            let dial =
                |to: SocketAddr| eventually(&format!("a session with {to}"), || Speaker::connect(from, to, &greeting));
            let classic = dial(bgp_addresses(REFERENCE)[index])?;
            anyhow::Ok(Sessions { classic, ixward: dial(subject.addresses(port)[index])? })
        };
        let sessions = ports.iter().map(|&port| Ok([connect(port, 0, Family::Ipv4)?, connect(port, 1, Family::Ipv6)?]));
        let sessions = sessions.collect::<Result<_>>()?;
        Ok(Self { announced: BTreeMap::new(), classic, ports, sessions, mode, rounds: 0, _subject: subject })
    }

    pub fn announce(&mut self, port: usize, prefix: IpNet, attributes: &Attributes) -> Result<()> {
        self.announced.insert((prefix, port), attributes.clone());
        self.speakers(port, prefix).try_for_each(|speaker| speaker.announce(prefix, attributes))
    }

    pub fn withdraw(&mut self, port: usize, prefix: IpNet) -> Result<()> {
        self.announced.remove(&(prefix, port));
        self.speakers(port, prefix).try_for_each(|speaker| speaker.withdraw(prefix))
    }

    /// Waits until both servers have passed everything on, and until the members' tables from both agree.
    pub fn settle(&mut self) -> Result<Tally> {
        self.flush()?;
        eventually("the two tables to agree", || {
            let mut tally = Tally::new(self.mode);
            for (port, sessions) in self.ports.iter().copied().enumerate().zip(&self.sessions) {
                for Sessions { classic, ixward } in sessions {
                    tally.compare(port, &classic.heard()?.routes, &ixward.heard()?.routes, &self.announced)?;
                }
            }
            tally.verdict()
        })
    }

    /// Visits every route that every member has from ixward.
    pub fn for_each_delivered(&self, mut visit: impl FnMut(&Attributes)) -> Result<()> {
        for sessions in self.sessions.iter().flatten() {
            sessions.ixward.heard()?.routes.values().for_each(&mut visit);
        }
        Ok(())
    }

    /// Sends one more route on every session, and waits until everyone else has it.
    fn flush(&mut self) -> Result<()> {
        self.rounds += 1;
        let markers = [false, true].map(|ipv6| (0..self.ports.len()).map(|index| MARKERS.nth(ipv6, index)).collect());
        let markers: [Vec<IpNet>; 2] = markers;
        for ((index, port), &prefix) in markers.iter().flat_map(|list| self.ports.iter().enumerate().zip(list)) {
            let marker = Attributes::new(Origin::Igp, &[port.asn], port.station.address_for(prefix));
            self.speakers(index, prefix)
                .try_for_each(|speaker| speaker.announce(prefix, &marker.with_med(self.rounds)))?;
        }
        for (port, sessions) in self.ports.iter().zip(&self.sessions) {
            for (Sessions { classic, ixward }, markers) in sessions.iter().zip(&markers) {
                for (speaker, name) in [(classic, "BIRD"), (ixward, "ixward")] {
                    eventually(&format!("{name} to send AS{} every marker", port.asn), || {
                        let heard = speaker.heard()?;
                        let is_current = |&&prefix: &&IpNet| {
                            let next = heard.routes.range(Nlri::from(prefix)..).next();
                            next.is_some_and(|(nlri, route)| nlri.prefix == prefix && route.med() == Some(self.rounds))
                        };
                        let lacking: Vec<_> = markers.iter().filter(|prefix| !is_current(prefix)).collect();
                        ensure!(lacking.len() == 1, "it lacks more than its own: {lacking:?}");
                        Ok(())
                    })?;
                }
            }
        }
        Ok(())
    }

    fn speakers(&self, port: usize, prefix: IpNet) -> impl Iterator<Item = &Speaker> {
        let Sessions { classic, ixward } = &self.sessions[port][usize::from(prefix.addr().is_ipv6())];
        [classic, ixward].into_iter()
    }
}
