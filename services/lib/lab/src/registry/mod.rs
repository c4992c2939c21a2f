//! Both operators' registries, each with its own CA and its own database in one PostgreSQL.

mod listing;
mod operator;
mod postgres;

use std::net::IpAddr;
use std::ops::{Index, IndexMut};
use std::path::{Path, PathBuf};

use anyhow::Result;
use ixward_directory::{Server, Side};
use ixward_proto::registry::{ImportMembersRequest, ReplaceRouteServersRequest, RouteServer};
use ixward_service::DirectoryConfig;
use serde_json::json;

pub use self::operator::Registry;
use self::postgres::Postgres;
use crate::{Port, Servers, domain};

/// The exchange's registry at [`Side::A`], and the partner's at [`Side::B`]. They end when this is dropped, or when
/// this process dies.
pub struct Registries {
    registries: [Registry; 2],
    postgres: Postgres,
    pub(crate) folder: PathBuf,
    pub(crate) listen: IpAddr,
}

impl Registries {
    /// Starts PostgreSQL, and both registries on free ports of `listen`. `folder` must have a short path, which every
    /// user can follow if this is run as root.
    pub async fn start(folder: &Path, route_server_asn: u32, listen: IpAddr) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let postgres = Postgres::create(&folder).await?;
        let prepare = async |side| {
            Registry::prepare(side, &folder, listen, route_server_asn, postgres.create_database(domain(side)).await?)
        };
        let (mut exchange, mut partner) = (prepare(Side::A).await?, prepare(Side::B).await?);
        exchange.config["peer"] =
            json!({"root-key": partner.root_key, "endpoint": partner.address.endpoint, "ca": partner.address.ca});
        partner.config["peer"] = json!({"root-key": exchange.root_key});
        partner.start().await?;
        exchange.start().await?;
        Ok(Self { registries: [exchange, partner], postgres, folder, listen })
    }

    /// Starts one pair of route servers with their filters off.
    pub async fn start_servers(&self) -> Result<Servers> {
        self.start_pairs(1, Default::default()).await
    }

    /// Has each operator list its route servers, and starts them. They follow the registries. `server_config` is as in
    /// a [`Layout`](crate::Layout).
    pub async fn start_pairs(&self, count: u32, server_config: [String; 2]) -> Result<Servers> {
        let mut servers = Servers::new(&self.folder, self.listen, server_config)?;
        let pairs = (0..count).map(|_| servers.prepare_pair()).collect::<Result<Vec<_>>>()?;
        for side in Side::BOTH {
            let own = pairs.iter().map(|pair| {
                let Server { key, endpoint } = pair.server(side).clone();
                RouteServer { pair: pair.id, key: key.as_bytes().to_vec().into(), endpoint }
            });
            self[side]
                .admin()
                .await?
                .replace_route_servers(ReplaceRouteServersRequest { servers: own.collect() })
                .await?;
        }
        for registry in &self.registries {
            registry.until("has no directory", |status| status.directory_version > 0).await?;
        }
        for pair in pairs {
            servers.launch(pair.id, &self.directory_config()).await?;
        }
        Ok(servers)
    }

    /// Has both operators import an IX-F export of these ports.
    pub async fn import(&self, ports: &[Port]) -> Result<()> {
        let request = ImportMembersRequest { file: ixf_export(ports).into(), ..ImportMembersRequest::default() };
        for registry in &self.registries {
            registry.admin().await?.import_members(request.clone()).await?;
        }
        Ok(())
    }

    /// What a service needs to follow both registries, with the root keys that they started with.
    pub fn directory_config(&self) -> DirectoryConfig {
        let [exchange_key, partner_key] = self.registries.each_ref().map(|registry| registry.root_key);
        let registries = self.registries.iter().map(|registry| registry.address.clone()).collect();
        DirectoryConfig { exchange_key, partner_key, file: None, registries, accepted: None }
    }

    /// Takes both registries' databases away.
    pub async fn stop_database(&mut self) -> Result<()> {
        self.postgres.stop().await
    }

    /// Brings them back.
    pub async fn start_database(&mut self) -> Result<()> {
        self.postgres.start().await
    }
}

impl Index<Side> for Registries {
    type Output = Registry;

    fn index(&self, side: Side) -> &Registry {
        &self.registries[side.index()]
    }
}

impl IndexMut<Side> for Registries {
    fn index_mut(&mut self, side: Side) -> &mut Registry {
        &mut self.registries[side.index()]
    }
}

/// An IX-F member export, version 1.0, with a member for each port and its first address of each family.
pub fn ixf_export(ports: &[Port]) -> String {
    let member = |port: &Port| {
        let mut attachment = json!({"vlan_id": 1});
        for address in port.addresses.iter().rev() {
            attachment[if address.is_ipv4() { "ipv4" } else { "ipv6" }] =
                json!({"address": address, "routeserver": true});
        }
        let connection = json!({"ixp_id": 1, "state": "active", "vlan_list": [attachment]});
        json!({"asnum": port.asn, "name": port.name, "member_type": "peering", "connection_list": [connection]})
    };
    let ixp = json!({"ixp_id": 1, "ixf_id": 1, "shortname": "Lab", "vlan": [{"id": 1, "name": "Peering LAN"}]});
    let members: Vec<_> = ports.iter().map(member).collect();
    json!({"version": "1.0", "timestamp": "2026-01-01T00:00:00Z", "ixp_list": [ixp], "member_list": members})
        .to_string()
}
