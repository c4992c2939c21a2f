//! The networks between the sites, and the directory that lists them.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use ipnet::IpNet;
use ixward_directory::{
    Authorisation, Directory, Enrolment, PrefixRange, Roster, SecretKey, Server, ServerPair, SignedDirectory,
    SurelinkEndpoint,
};
use ixward_sandbox::{Namespace, eventually, output};
use ixward_service::{write_directory, write_key};

use super::{Middlebox, Site};

/// The names of the networks, and of each site's links to them.
pub const NETWORKS: [&str; 3] = ["fabric", "transit", "backbone"];
const TRANSIT: usize = 1;
const PORT: u16 = 4500;

/// What to build.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    /// How many sites there are.
    pub sites: usize,
    /// How many of [`NETWORKS`] join them.
    pub networks: usize,
    /// Whether transit is a [`Middlebox`] between the first two sites, and not a bridge between all.
    pub middlebox: bool,
    /// More YAML for every site.
    pub config: &'a str,
}

impl Default for Plan<'_> {
    fn default() -> Self {
        Self { sites: 2, networks: NETWORKS.len(), middlebox: false, config: "" }
    }
}

/// The first two sites route each other's prefixes over the fabric, in clear until they have a link.
pub struct Sites {
    /// By index.
    pub sites: Vec<Site>,
    /// What [`Self::publish`] lists.
    pub roster: Roster,
    /// If the plan has one.
    pub middlebox: Option<Middlebox>,
    /// The exchange's and the partner's.
    pub root_keys: [SecretKey; 2],
    directory: Option<Directory>,
}

/// A site's address on a network, with the network's length.
fn address(network: usize, site: usize) -> IpNet {
    let host = site as u8 + 1;
    match network {
        0 => IpNet::new_assert(Ipv4Addr::new(192, 0, 2, host).into(), 24),
        TRANSIT => IpNet::new_assert(Ipv4Addr::new(198, 51, 100, host).into(), 24),
        _ => IpNet::new_assert(Ipv6Addr::new(0x2001, 0xdb8, 0xffff, 0, 0, 0, 0, host.into()).into(), 64),
    }
}

fn ip(words: &str) -> Result<()> {
    output(Command::new("ip").args(words.split(' '))).map(drop)
}

/// Without the seconds that duplicate address detection takes.
fn bring_up(host: &Namespace, link: &str, address: IpNet) -> Result<()> {
    let script = format!("echo 0 >/proc/sys/net/ipv6/conf/{link}/accept_dad; ip address add {address} dev {link}");
    host.run(&format!("{script}; ip link set {link} up")).map(drop)
}

impl Sites {
    /// Makes the hosts and their files, and starts nothing on them.
    pub fn prepare(folder: &Path, plan: Plan) -> Result<Self> {
        let server = |endpoint: &str| Server { key: SecretKey::generate().public(), endpoint: endpoint.into() };
        let roster = Roster {
            route_server_asn: 64496,
            pairs: vec![ServerPair { id: 0, servers: ["192.0.2.253:7179", "192.0.2.254:7179"].map(server) }],
            peering_lans: vec![address(0, 0).trunc()],
            ..Roster::default()
        };
        let root_keys = [SecretKey::generate(), SecretKey::generate()];
        let mut lab = Self { sites: Vec::new(), roster, middlebox: None, root_keys, directory: None };
        for network in &NETWORKS[..plan.networks] {
            ip(&format!("link add {network} up type bridge mcast_snooping 0"))?;
        }
        (0..plan.sites).try_for_each(|index| lab.add_site(folder, index, plan))?;
        for (site, other) in lab.sites.iter().zip([1, 0]) {
            let (via, [ipv4, ipv6]) = (address(0, other).addr(), site.inside());
            site.host.run(&format!(
                "ip address add fe80::{}/64 dev fabric; ip route add default via {via} src {ipv4}
                 ip -6 route add default via fe80::{} dev fabric src {ipv6}",
                site.index + 1,
                other + 1
            ))?;
        }
        if plan.middlebox {
            lab.middlebox = Some(Middlebox::start([lab.impostor(0)?, lab.impostor(1)?])?);
        }
        lab.publish()?;
        Ok(lab)
    }

    fn add_site(&mut self, folder: &Path, index: usize, plan: Plan) -> Result<()> {
        let folder = folder.join(format!("site{index}"));
        fs::create_dir(&folder)?;
        let site = Site { index, host: Namespace::new()?, folder, tunnel: None, monitor: None };
        site.host.run("ip link set lo up")?;
        site.inside().into_iter().try_for_each(|address| site.host.add_address(address))?;
        let mut endpoints = Vec::new();
        for (network, name) in NETWORKS.into_iter().enumerate().take(plan.networks) {
            site.host.cable(&format!("{name}{index}"), name)?;
            ip(&format!("link set {name}{index} master {name} up"))?;
            bring_up(&site.host, name, address(network, index))?;
            let address = SocketAddr::new(address(network, index).addr(), PORT);
            endpoints.push(SurelinkEndpoint { network: name.into(), address });
        }

        let key = SecretKey::generate();
        write_key(&site.folder.join("port.key"), &key)?;
        let [exchange, partner] = self.root_keys.each_ref().map(SecretKey::public);
        let line = |it: &SurelinkEndpoint| format!("  - {{network: {}, address: '{}'}}\n", it.network, it.address.ip());
        let config = format!(
            "key: port.key\nsocket: surelink.sock\nstate: state\n\
             directory: {{file: directory.bin, exchange-key: '{exchange}', partner-key: '{partner}'}}\n\
             endpoints:\n{}{}\n",
            endpoints.iter().map(line).collect::<String>(),
            plan.config
        );
        fs::write(site.config(), config)?;

        let (asn, addresses): (_, Vec<IpAddr>) = (site.asn(), vec![address(0, index).addr()]);
        let (name, key, macs) = (String::new(), key.public(), Vec::new());
        let member = Enrolment { asn, name, key, addresses, macs, gateway: false, surelink_endpoints: endpoints };
        self.roster.members.push(member);
        let range =
            |prefix: IpNet| PrefixRange { prefix, min_length: prefix.prefix_len(), max_length: prefix.prefix_len() };
        let prefixes = site.prefixes().map(range).into();
        self.roster.authorisations.push(Authorisation { asn, prefixes, ..Authorisation::default() });
        self.sites.push(site);
        Ok(())
    }

    /// Ends a site's transit link in a namespace that has the other site's address, and listens there.
    fn impostor(&self, site: usize) -> Result<(Namespace, SocketAddr)> {
        let (host, link, other) = (Namespace::new()?, format!("transit{site}"), address(TRANSIT, 1 - site));
        ip(&format!("link set {link} netns {}", host.id()))?;
        bring_up(&host, &link, other)?;
        Ok((host, SocketAddr::new(other.addr(), PORT)))
    }

    /// Starts every site's tunnel and monitor.
    pub fn start(folder: &Path, plan: Plan) -> Result<Self> {
        let mut lab = Self::prepare(folder, plan)?;
        lab.sites.iter_mut().try_for_each(|site| site.start_tunnel().and_then(|()| site.start_monitor()))?;
        Ok(lab)
    }

    /// Gives every site the roster, as the next version of the directory.
    pub fn publish(&mut self) -> Result<()> {
        self.publish_to(&(0..self.sites.len()).collect::<Vec<_>>())
    }

    /// Gives it to some of them.
    pub fn publish_to(&mut self, sites: &[usize]) -> Result<()> {
        let expires = SystemTime::now() + Duration::from_secs(30 * 86_400);
        let directory = Directory::draft(self.roster.clone(), self.directory.as_ref(), expires)?;
        let mut signed = SignedDirectory::new(&directory);
        self.root_keys.iter().for_each(|key| signed.sign(key));
        self.directory = Some(directory);
        sites.iter().try_for_each(|&site| write_directory(&self.sites[site].folder.join("directory.bin"), &signed))
    }

    /// Has the first two sites name each other, and waits for their link.
    pub fn link(&self) -> Result<()> {
        for (site, other) in [(0, 1), (1, 0)] {
            let up = format!("up AS{} --wait 0s", self.sites[other].asn());
            eventually("a tunnel to have the directory", || self.sites[site].ask(&up))?;
        }
        self.await_link()
    }

    /// Waits until every path between the first two sites is established at both.
    pub fn await_link(&self) -> Result<()> {
        self.sites[..2].iter().try_for_each(|site| {
            eventually("every path", || {
                let paths = site.paths()?;
                ensure!(!paths.is_empty() && paths.iter().all(|path| path["established"] == true), "{paths:#?}");
                Ok(())
            })
        })
    }
}
