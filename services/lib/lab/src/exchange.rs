//! An exchange without registries: the lab makes every key, and signs a directory file for both operators.

use std::fs;
use std::net::IpAddr;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use ixward_directory::{
    Directory, Enrolment, PairId, Roster, SecretKey, Side, SignedDirectory, SplitboxHost, SplitboxRole,
    SurelinkEndpoint,
};
use ixward_member::{Filters, Member, Settings};
use ixward_service::DirectoryConfig;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::watch;

use crate::{Layout, Port, Servers, domain};

const DIRECTORY_FILE: &str = "directory.bin";
const DIRECTORY_LIFETIME: Duration = Duration::from_secs(365 * 24 * 3600);
const SPARE_DESCRIPTORS: u64 = 64;

/// A running exchange. It has the methods of its [`Servers`] too.
pub struct Exchange {
    servers: Servers,
    root_keys: [SecretKey; 2],
    /// By position, removed ports included.
    member_keys: Vec<Arc<SecretKey>>,
    directory: watch::Sender<Arc<Directory>>,
}

impl Exchange {
    /// Sets an exchange up in `folder`, with the servers on free ports of `listen`, and waits until they have paired.
    /// Each port's position is its index in `ports`.
    pub async fn start(folder: &Path, route_server_asn: u32, ports: &[Port], listen: IpAddr) -> anyhow::Result<Self> {
        Self::start_with(folder, Layout::new(route_server_asn, ports, listen)).await
    }

    /// Sets an exchange up in `folder`, and waits until the servers of every pair have their link.
    pub async fn start_with(folder: &Path, layout: Layout) -> anyhow::Result<Self> {
        let Layout {
            route_server_asn, ports, classic_ports, authorisations, peering_lans, blackhole_next_hops, ..
        } = layout;
        allow_descriptors(ports.len(), layout.pairs)?;
        let mut servers = Servers::new(folder, layout.listen, layout.server_config)?;
        let pairs = (0..layout.pairs).map(|_| servers.prepare_pair()).collect::<Result<_, _>>()?;
        let member_keys: Vec<_> = ports.iter().map(|_| Arc::new(SecretKey::generate())).collect();
        let mut members: Vec<_> = ports.into_iter().zip(&member_keys).map(|(port, key)| enrol(port, key)).collect();
        for index in layout.gateways {
            members.get_mut(index).with_context(|| format!("the lab has no port {index}"))?.gateway = true;
        }
        let roster = Roster {
            route_server_asn,
            pairs,
            members,
            classic_ports,
            authorisations,
            peering_lans,
            blackhole_next_hops,
            ..Roster::default()
        };
        let root_keys = Side::BOTH.map(|_| SecretKey::generate());
        let directory = watch::Sender::new(publish(&servers, &root_keys, roster, None)?);
        for side in Side::BOTH {
            ixward_service::write_key(&folder.join(domain(side)).join("operator.key"), &root_keys[side.index()])?;
        }

        let mut exchange = Self { servers, root_keys, member_keys, directory };
        for pair in 0..layout.pairs {
            exchange.launch(pair).await?;
        }
        Ok(exchange)
    }

    async fn launch(&mut self, pair: PairId) -> anyhow::Result<()> {
        let own_copy = DirectoryConfig { file: Some(DIRECTORY_FILE.into()), ..self.directory_config() };
        self.servers.launch(pair, &own_copy).await
    }

    /// The latest directory.
    pub fn directory(&self) -> Arc<Directory> {
        self.directory.borrow().clone()
    }

    /// What an agent in another process needs to follow the directory.
    pub fn directory_config(&self) -> DirectoryConfig {
        let [exchange_key, partner_key] = self.root_keys.each_ref().map(SecretKey::public);
        let file = Some(self.servers.folder.join(DIRECTORY_FILE));
        DirectoryConfig { exchange_key, partner_key, file, registries: Vec::new(), accepted: None }
    }

    /// The key of the member at position `index`. Panics if that position was never given out.
    pub fn member_key(&self, index: usize) -> Arc<SecretKey> {
        self.member_keys[index].clone()
    }

    /// The settings of an agent in this process, with its filters off. Panics as [`Self::member_key`] does.
    pub fn settings(&self, index: usize) -> Settings {
        Settings { filters: Filters::none(), ..Settings::new(self.member_key(index), self.directory.subscribe()) }
    }

    /// Starts an agent with [`Self::settings`] for the member at position `index`.
    pub fn member(&self, index: usize) -> anyhow::Result<Member> {
        ensure!(index < self.member_keys.len(), "the lab has no port {index}");
        Ok(Member::start(self.settings(index))?)
    }

    /// Publishes a directory with one more member, and returns its position. The servers load it a moment later.
    pub fn add_port(&mut self, port: Port) -> anyhow::Result<usize> {
        let key = Arc::new(SecretKey::generate());
        self.amend(|roster| roster.members.push(enrol(port, &key)))?;
        self.member_keys.push(key);
        Ok(self.member_keys.len() - 1)
    }

    /// Publishes a directory without the member at position `index`.
    pub fn remove_port(&mut self, index: usize) -> anyhow::Result<()> {
        let directory = self.directory();
        let leaver = directory.member(index.try_into()?).with_context(|| format!("the lab has no port {index}"))?;
        self.amend(|roster| roster.members.retain(|member| member.key != leaver.key))
    }

    /// Publishes a directory with one more pair, starts it, and returns its number.
    pub async fn add_pair(&mut self) -> anyhow::Result<PairId> {
        let pair = self.servers.prepare_pair()?;
        let id = pair.id;
        self.amend(|roster| roster.pairs.push(pair))?;
        self.launch(id).await?;
        Ok(id)
    }

    /// Publishes a directory without a pair, and kills its servers.
    pub fn remove_pair(&mut self, id: PairId) -> anyhow::Result<()> {
        ensure!(self.directory().pair(id).is_some(), "the lab has no pair {id}");
        self.amend(|roster| roster.pairs.retain(|pair| pair.id != id))?;
        self.servers.discard(id);
        Ok(())
    }

    /// Publishes a directory with these as the SplitBox hosts of one role.
    pub fn list_splitbox_hosts(&self, role: SplitboxRole, hosts: impl Into<Vec<SplitboxHost>>) -> anyhow::Result<()> {
        self.amend(|roster| match role {
            SplitboxRole::Entry => roster.splitbox_entries = hosts.into(),
            SplitboxRole::Processor => roster.splitbox_processors = hosts.into(),
        })
    }

    /// Publishes a directory with these as the surelink endpoints of the member at position `index`.
    pub fn list_surelink_endpoints(
        &self,
        index: usize,
        endpoints: impl Into<Vec<SurelinkEndpoint>>,
    ) -> anyhow::Result<()> {
        let found = self.directory().members().iter().position(|member| member.position as usize == index);
        let found = found.with_context(|| format!("the lab has no port {index}"))?;
        self.amend(|roster| roster.members[found].surelink_endpoints = endpoints.into())
    }

    /// Signs and publishes the next directory. The servers load it a moment later.
    pub fn amend(&self, change: impl FnOnce(&mut Roster)) -> anyhow::Result<()> {
        let previous = self.directory();
        let mut roster = previous.roster();
        change(&mut roster);
        self.directory.send_replace(publish(&self.servers, &self.root_keys, roster, Some(&previous))?);
        Ok(())
    }
}

impl Deref for Exchange {
    type Target = Servers;

    fn deref(&self) -> &Servers {
        &self.servers
    }
}

impl DerefMut for Exchange {
    fn deref_mut(&mut self) -> &mut Servers {
        &mut self.servers
    }
}

fn enrol(port: Port, key: &SecretKey) -> Enrolment {
    Enrolment {
        asn: port.asn,
        name: port.name,
        key: key.public(),
        addresses: port.addresses,
        macs: Vec::new(),
        gateway: false,
        surelink_endpoints: Vec::new(),
    }
}

/// Has both operators sign the next directory, and gives a copy to each server and one to the members.
fn publish(
    servers: &Servers,
    root_keys: &[SecretKey; 2],
    mut roster: Roster,
    previous: Option<&Directory>,
) -> anyhow::Result<Arc<Directory>> {
    roster.authorisations.sort_by_key(|entry| entry.asn);
    let directory = Directory::draft(roster, previous, SystemTime::now() + DIRECTORY_LIFETIME)?;
    let mut signed = SignedDirectory::new(&directory);
    root_keys.iter().for_each(|key| signed.sign(key));
    for folder in servers.folders().chain([&servers.folder]) {
        let next = folder.join("directory.next");
        fs::write(&next, signed.encode())
            .and_then(|()| fs::rename(&next, folder.join(DIRECTORY_FILE)))
            .with_context(|| format!("cannot publish the directory in {}", folder.display()))?;
    }
    Ok(Arc::new(directory))
}

/// Raises the soft limit on open files to the hard one. The servers inherit it.
fn allow_descriptors(ports: usize, pairs: u32) -> anyhow::Result<()> {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    // An agent in this process has a connection to each server, and may have an API socket.
    let needed = ports as u64 * (2 * u64::from(pairs) + 1) + SPARE_DESCRIPTORS;
    let allowed = maximum.unwrap_or(u64::MAX);
    ensure!(
        needed <= allowed,
        "{ports} members need {needed} open files, but the hard limit (ulimit -Hn) is {allowed}"
    );
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).context("cannot raise the limit on open files")
}
