//! An exchange on the loopback address with registries, route servers and a filter fleet.

mod fleet;
mod lan;

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use ipnet::IpNet;
use ixward_directory::{Authorisation, Directory, Mac, PrefixRange, SecretKey, Side};
use ixward_member::{Filters, Member, Settings};
use ixward_proto::registry::{EnrolRequest, ImportIrrRequest, PutMemberRequest, PutPortRequest};
use ixward_service::{watch_directory, write_key};
use serde_json::json;
use tokio::sync::watch;

pub use self::fleet::{FilterPlace, Fleet};
pub use self::lan::on_lan;
use crate::{Port, Registries, Servers, irr_answers};

const ROUTE_SERVER_ASN: u32 = 64496;

/// A member that can use the filter.
#[derive(Clone, Debug)]
pub struct Tenant {
    /// Its port, which is its AS's only one.
    pub port: Port,
    /// The port's MAC.
    pub mac: [u8; 6],
    /// It may announce and protect these, and all more specific ones.
    pub prefixes: Vec<IpNet>,
}

/// Every process ends when this is dropped, or when this process dies.
pub struct FilterExchange {
    /// Placement and the filter instances.
    pub fleet: Fleet,
    /// One pair, with its filters off.
    pub servers: Servers,
    /// Both operators' registries.
    pub registries: Registries,
    folder: PathBuf,
    keys: Vec<Arc<SecretKey>>,
    directory: watch::Receiver<Arc<Directory>>,
}

impl FilterExchange {
    /// Starts everything in `folder`, which is as for [`Registries::start`]. Each tenant's position is its index.
    pub async fn start(folder: &Path, tenants: &[Tenant], places: &[FilterPlace]) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let registries = Registries::start(&folder, ROUTE_SERVER_ASN, Ipv4Addr::LOCALHOST.into()).await?;
        let servers = registries.start_servers().await?;
        let mut keys = Vec::new();
        for (position, tenant) in tenants.iter().enumerate() {
            let (key, own) = (Arc::new(SecretKey::generate()), member_folder(&folder, position));
            fs::create_dir(&own)?;
            write_key(&own.join("agent.key"), &key)?;
            enrol(&registries, tenant, &key).await?;
            registries[Side::A].until("did not list a port", |status| status.listed_ports as usize > position).await?;
            keys.push(key);
        }
        let fleet = Fleet::start(&registries, places).await?;
        let mut directory =
            watch_directory(&registries.directory_config(), &folder, &servers.server_key(Side::A)).await?;
        directory.wait_for(|directory| directory.filter_fleet().is_some()).await?;
        Ok(Self { fleet, servers, registries, folder, keys, directory })
    }

    /// The latest directory.
    pub fn directory(&self) -> Arc<Directory> {
        self.directory.borrow().clone()
    }

    /// The key of the tenant at `position`. Panics if there is none.
    pub fn member_key(&self, position: usize) -> Arc<SecretKey> {
        self.keys[position].clone()
    }

    /// Starts a tenant's agent in this process, with its filters off.
    pub fn member(&self, position: usize) -> Result<Member> {
        let settings = Settings::new(self.member_key(position), self.directory.clone());
        Ok(Member::start(Settings { filters: Filters::none(), ..settings })?)
    }

    /// The start of the configuration of a tenant's `ixward-agent`: its `key`, `directory` and `filters`.
    pub fn agent_config(&self, position: usize) -> String {
        let own = member_folder(&self.folder, position);
        let mut directory = self.registries.directory_config();
        directory.accepted = Some(own.join("directory.accepted"));
        format!("key: {}\ndirectory: {}\nfilters: none\n", json!(own.join("agent.key")), json!(directory))
    }
}

fn member_folder(lab: &Path, position: usize) -> PathBuf {
    lab.join(format!("member{position}"))
}

async fn enrol(registries: &Registries, Tenant { port, mac, prefixes }: &Tenant, key: &SecretKey) -> Result<()> {
    let asn = port.asn;
    let range =
        |&prefix: &IpNet| PrefixRange { prefix, min_length: prefix.prefix_len(), max_length: prefix.max_prefix_len() };
    let prefixes = prefixes.iter().map(range).collect();
    let irr = irr_answers(&Authorisation { asn, prefixes, origins: vec![asn], ..Authorisation::default() });
    for registry in Side::BOTH.map(|side| &registries[side]) {
        let mut admin = registry.admin().await?;
        admin.put_member(PutMemberRequest { asn, name: port.name.clone() }).await?;
        let (addresses, macs) = (port.addresses.iter().map(ToString::to_string).collect(), vec![Mac(*mac).to_string()]);
        admin.put_port(PutPortRequest { asn, addresses, macs, ..PutPortRequest::default() }).await?;
        let files = irr.iter().map(|(_, answer)| answer.clone().into()).collect();
        admin.import_irr(ImportIrrRequest { asn, files, dry_run: false }).await?;
        let token = registry.token(port.addresses[0]).await?;
        registry.connect(key).await?.enrol(EnrolRequest { token }).await?;
    }
    Ok(())
}
