//! Each operator's portal: Envoy as the chart configures it, an identity provider, and the users whom that knows.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ixward_directory::Side;
use ixward_e2e::Lab;
use ixward_lab::{Registry, program};
use ixward_sandbox::{Daemon, eventually};
use serde_json::{Value, json};

use super::doors::{Door, Doors};

/// By side.
pub const OPERATORS: [&str; 2] = ["exchange", "partner"];
const TITLES: [&str; 2] = ["Example IX", "Example Partner"];
/// Has the chart, Helm and Envoy.
const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct User {
    /// What tests call it.
    pub key: &'static str,
    pub email: &'static str,
    /// The options of `ixward user add`. Without them only the identity provider knows the user.
    role: Option<&'static str>,
}

pub const USERS: [User; 5] = [
    User { key: "admin", email: "noc@operator.example", role: Some("operator-admin") },
    User { key: "reader", email: "support@operator.example", role: Some("read-only") },
    User { key: "alder", email: "noc@alder.example", role: Some("member-admin --asn 64501") },
    User { key: "birch", email: "noc@birch.example", role: Some("member-admin --asn 64502") },
    User { key: "stranger", email: "noc@stranger.example", role: None },
];

/// An `ixward-front` that is starting.
pub struct Front {
    daemon: Daemon,
    log: PathBuf,
}

impl Front {
    /// Envoy's `metrics` must be on the loopback address.
    pub fn start(registry: &Registry, side: Side, doors: &Doors, metrics: SocketAddr) -> Result<Self> {
        let (role, index) = (OPERATORS[side.index()], side.index());
        let folder = registry.folder.with_file_name(format!("{role}-front"));
        fs::create_dir(&folder)?;
        let mut command = Command::new(program("ixward-front")?);
        command.args(["--role", role, "--repository", REPOSITORY, "--folder"]).arg(&folder);
        command.args(["--registry", registry.address.endpoint.as_str()]);
        command.arg("--registry-ca").arg(registry.folder.join("ca.crt"));
        let [portal, issuer] = [doors.portals[index], doors.issuers[index]].map(Door::address);
        command.args([format!("--portal={portal}"), format!("--issuer={issuer}"), format!("--monitoring={metrics}")]);
        command.args(USERS.map(|user| format!("--user={}", user.email)));
        let log = folder.join("front.log");
        Ok(Self { daemon: Daemon::spawn(&mut command, &log)?, log })
    }

    /// Waits until it is ready, and has the registry behind it trust its provider and serve the portal's pages.
    pub fn connect(mut self, registry: &mut Registry, side: Side, pages: &Path) -> Result<Daemon> {
        let ready = eventually("Envoy and the identity provider", || {
            let (has_ended, log) = (self.daemon.0.try_wait()?.is_some(), fs::read_to_string(&self.log)?);
            let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let ready = lines.find(|line| line["oidc"].is_object());
            ensure!(ready.is_some() || has_ended, "they are not ready: {log}");
            Ok(ready.with_context(|| format!("ixward-front has ended: {log}")))
        })??;
        registry.config["oidc"] = ready["oidc"].clone();
        let (folder, name) = (pages.join("portal"), TITLES[side.index()]);
        registry.config["portal"] = json!({"folder": folder, "name": name, "registry": registry.address.endpoint});
        Ok(self.daemon)
    }
}

pub fn add_users(lab: &Lab) -> Result<()> {
    let command = |user: &User| user.role.map(|role| format!("user add {} --role {role}", user.email));
    USERS.iter().filter_map(command).try_for_each(|command| lab.as_both_operators(&command))
}
