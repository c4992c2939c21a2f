//! An exchange without registries: the lab makes every key, and signs a directory file for both operators.

use std::fs;
use std::net::IpAddr;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use ixward_directory::{Directory, Enrolment, Roster, SecretKey, Side, SignedDirectory};
use ixward_member::{DEFAULT_STALE_TIME, Member, Settings};
use ixward_service::DirectoryConfig;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::watch;

use crate::{Servers, domain};

const DIRECTORY_FILE: &str = "directory.bin";
const DIRECTORY_LIFETIME: Duration = Duration::from_secs(365 * 24 * 3600);
/// An in-process agent has a connection to each server, and may have an API socket.
const DESCRIPTORS_PER_PORT: u64 = 3;
const SPARE_DESCRIPTORS: u64 = 64;

/// A member of the lab's exchange.
#[derive(Clone, Debug)]
pub struct Port {
    /// The member's AS number.
    pub asn: u32,
    /// Its name in the directory.
    pub name: String,
    /// Its addresses on the peering LAN.
    pub addresses: Vec<IpAddr>,
}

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
        allow_descriptors(ports.len())?;
        let servers = Servers::prepare(folder, listen)?;
        let root_keys = Side::BOTH.map(|_| SecretKey::generate());
        for side in Side::BOTH {
            ixward_service::write_key(&folder.join(domain(side)).join("operator.key"), &root_keys[side.index()])?;
        }
        let member_keys: Vec<_> = ports.iter().map(|_| Arc::new(SecretKey::generate())).collect();
        let members = ports.iter().zip(&member_keys).map(|(port, key)| enrol(port.clone(), key)).collect();
        let roster = Roster {
            route_server_asn,
            pairs: vec![ixward_directory::ServerPair { id: 0, servers: servers.records() }],
            members,
            ..Roster::default()
        };
        let directory = watch::Sender::new(publish(&servers.folder, &root_keys, roster, None)?);

        let mut exchange = Self { servers, root_keys, member_keys, directory };
        let own_copy = DirectoryConfig { file: Some(DIRECTORY_FILE.into()), ..exchange.directory_config() };
        exchange.servers.launch(&own_copy).await?;
        Ok(exchange)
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

    /// Starts an agent in this process for the member at position `index`.
    pub fn member(&self, index: usize) -> anyhow::Result<Member> {
        let key = self.member_keys.get(index).with_context(|| format!("the lab has no port {index}"))?.clone();
        Ok(Member::start(Settings { key, directory: self.directory.subscribe(), stale_time: DEFAULT_STALE_TIME })?)
    }

    /// Publishes a directory with one more member, and returns its position. The servers load it a moment later.
    pub fn add_port(&mut self, port: Port) -> anyhow::Result<usize> {
        let key = Arc::new(SecretKey::generate());
        self.revise(|members| members.push(enrol(port, &key)))?;
        self.member_keys.push(key);
        Ok(self.member_keys.len() - 1)
    }

    /// Publishes a directory without the member at position `index`.
    pub fn remove_port(&mut self, index: usize) -> anyhow::Result<()> {
        let directory = self.directory();
        let leaver = directory.member(index.try_into()?).with_context(|| format!("the lab has no port {index}"))?;
        self.revise(|members| members.retain(|member| member.key != leaver.key))
    }

    fn revise(&self, change: impl FnOnce(&mut Vec<Enrolment>)) -> anyhow::Result<()> {
        let previous = self.directory();
        let mut roster = previous.roster();
        change(&mut roster.members);
        self.directory.send_replace(publish(&self.servers.folder, &self.root_keys, roster, Some(&previous))?);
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
    }
}

/// Has both operators sign the next directory, and gives a copy to each of them and one to the members.
fn publish(
    lab: &Path,
    root_keys: &[SecretKey; 2],
    roster: Roster,
    previous: Option<&Directory>,
) -> anyhow::Result<Arc<Directory>> {
    let directory = Directory::draft(roster, previous, SystemTime::now() + DIRECTORY_LIFETIME)?;
    let mut signed = SignedDirectory::new(&directory);
    root_keys.iter().for_each(|key| signed.sign(key));
    for folder in [lab.join(domain(Side::A)), lab.join(domain(Side::B)), lab.into()] {
        let next = folder.join("directory.next");
        fs::write(&next, signed.encode())
            .and_then(|()| fs::rename(&next, folder.join(DIRECTORY_FILE)))
            .with_context(|| format!("cannot publish the directory in {}", folder.display()))?;
    }
    Ok(Arc::new(directory))
}

/// Raises the soft limit on open files to the hard one. The servers inherit it.
fn allow_descriptors(ports: usize) -> anyhow::Result<()> {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let needed = ports as u64 * DESCRIPTORS_PER_PORT + SPARE_DESCRIPTORS;
    let allowed = maximum.unwrap_or(u64::MAX);
    ensure!(
        needed <= allowed,
        "{ports} members need {needed} open files, but the hard limit (ulimit -Hn) is {allowed}"
    );
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).context("cannot raise the limit on open files")
}
