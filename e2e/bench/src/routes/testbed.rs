//! An exchange whose directory authorises a table's routes.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    net::{Ipv4Addr, SocketAddr, TcpListener},
    ops::Range,
    path::PathBuf,
};

use anyhow::Context;
use ixward_directory::{Authorisation, PrefixRange, Side};
use ixward_lab::{Exchange, Layout, Port};
use ixward_member::{Filters, Member, Settings};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{
    reach,
    table::{PEERING_LAN, ROUTE_SERVER_ASN, Table, Update, address, asn},
};
use crate::usage::{self, Traffic};

pub struct Testbed {
    pub exchange: Exchange,
    /// The processes of the first pair: server A, then server B.
    pub servers: [u32; 2],
    pub folder: TempDir,
}

impl Testbed {
    pub async fn start(table: &Table, pairs: u32) -> anyhow::Result<Self> {
        let port = |member| Port {
            asn: asn(member).into(),
            name: format!("member {member}"),
            addresses: vec![address(member).into()],
        };
        let ports: Vec<_> = (0..table.members).map(port).collect();
        let layout = Layout {
            pairs,
            authorisations: table.by_announcer().iter().enumerate().map(authorise).collect(),
            peering_lans: vec![PEERING_LAN.trunc().into()],
            server_config: Side::BOTH.map(|_| "filters: {}\n".to_owned()),
            ..Layout::new(ROUTE_SERVER_ASN.into(), ports, Ipv4Addr::LOCALHOST.into())
        };
        let folder = TempDir::new()?;
        let exchange = Exchange::start_with(folder.path(), layout).await?;
        let [a, b] = Side::BOTH.map(|side| exchange.server_pid(side).context("a route server has ended"));
        Ok(Self { servers: [a?, b?], exchange, folder })
    }

    /// Starts the first `count` members in this process, and waits until all are in session.
    pub async fn members(&self, count: usize) -> anyhow::Result<Vec<Member>> {
        self.members_in(0..count).await
    }

    pub async fn members_in(&self, indexes: Range<usize>) -> anyhow::Result<Vec<Member>> {
        let start = |index| Member::start(Settings { filters: Filters::default(), ..self.exchange.settings(index) });
        let members = indexes.map(start).collect::<Result<Vec<_>, _>>()?;
        let ready = || Ok(members.iter().filter(|member| *member.ready().borrow()).count());
        self.exchange.supervise(reach("members in session", members.len(), ready)).await??;
        Ok(members)
    }

    /// Starts a member's agent as a process, with this `console` section. Gives its address for BGP too.
    pub fn agent(&self, index: usize, console: Value) -> anyhow::Result<(Child, SocketAddr)> {
        let (folder, listen) = (self.folder.path(), TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?);
        ixward_service::write_key(&folder.join("member.key"), &self.exchange.member_key(index))?;
        let config = serde_json::json!({
            "key": "member.key",
            "directory": self.exchange.directory_config(),
            "socket": self.agent_socket(),
            "bgp": {"listen": [listen], "neighbours": [{"address": listen.ip()}]},
            "console": console,
        });
        fs::write(folder.join("agent.yaml"), config.to_string())?;
        let mut command = Command::new(ixward_lab::program("ixward-agent")?);
        command.arg("--config").arg(folder.join("agent.yaml")).stderr(File::create(folder.join("agent.log"))?);
        Ok((command.kill_on_drop(true).spawn()?, listen))
    }

    pub fn agent_socket(&self) -> PathBuf {
        self.exchange.socket_folder().join("agent.sock")
    }

    /// Each server's peak, in MiB.
    pub fn peak_memory(&self) -> anyhow::Result<[f64; 2]> {
        let [a, b] = self.servers.map(usage::peak_memory);
        Ok([a?, b?])
    }

    /// Prints the bytes on each link since it came up.
    pub fn print_traffic(&self) -> anyhow::Result<()> {
        let directory = self.exchange.directory();
        let [(a, endpoint_a), (b, endpoint_b)] =
            Side::BOTH.map(|side| (self.servers[side.index()], &directory.pairs()[0].server(side).endpoint));
        let between = Traffic::of(b, &format!("dst {endpoint_a}"))?;
        println!("  server A to all members: {}", Traffic::of(a, &format!("src {endpoint_a}"))?.without(between));
        println!("  server B to all members: {}", Traffic::of(b, &format!("src {endpoint_b}"))?);
        println!("  server B to server A: {between}");
        Ok(())
    }
}

/// Hands each member all its UPDATEs at once, as a router does.
pub fn announce(table: &Table, members: &[Member]) -> anyhow::Result<()> {
    announce_by(table, |announcer| &members[announcer])
}

pub fn announce_by<'a>(table: &Table, member: impl Fn(usize) -> &'a Member) -> anyhow::Result<()> {
    for update in table.by_announcer().into_iter().flatten() {
        let attributes = update.attributes();
        update.routes().try_for_each(|nlri| member(update.announcer).announce(nlri, &attributes))?;
    }
    Ok(())
}

fn authorise((member, updates): (usize, &Vec<&Update>)) -> Authorisation {
    let range = |update: &&Update| PrefixRange { prefix: update.block.into(), min_length: 22, max_length: 24 };
    let origins: BTreeSet<_> = updates.iter().filter_map(|update| update.plain.as_path().origin()).collect();
    Authorisation {
        asn: asn(member).into(),
        prefixes: updates.iter().map(range).collect(),
        origins: origins.into_iter().collect(),
        max_prefixes: [Some(4 * updates.len() as u32 + 1), None],
        ..Authorisation::default()
    }
}
