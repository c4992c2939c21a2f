//! What the staff of the exchange and of its partner do, with the `ixward` command.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_directory::{Authorisation, PrefixRange, Side};
use ixward_lab::{Port, Registries, program};
use ixward_sandbox::output;
use serde_json::json;

use crate::irr;
use crate::lab::Lab;
use crate::network::Station;
use crate::router::{Profile, ROUTE_SERVER_ASN};

/// The gateway's own ASN.
pub const GATEWAY_ASN: u32 = 64497;
/// The lab's numbers are for documentation (RFC 5737, RFC 3849, RFC 5398) and benchmarks (RFC 2544), so are bogons.
pub(crate) const FILTERS: &str = "filters: {off: [bogon-prefix, bogon-asn]}\n";
/// What the IRR lets every member announce, each with the one length that it allows.
const REGISTERED: [(&str, u8); 4] =
    [("198.18.0.0/16", 24), ("198.51.100.0/24", 24), ("203.0.113.0/24", 24), ("2001:db8::/32", 48)];
/// The origins that it allows every member, beside the member's own.
const CUSTOMERS: [u32; 3] = [64509, 64510, 64511];

/// What the IRR says of a member of the lab.
pub fn authorisation(asn: u32) -> Authorisation {
    let range = |(prefix, length): (&str, u8)| {
        let prefix: IpNet = prefix.parse().expect("a constant");
        PrefixRange { prefix, min_length: length, max_length: length }
    };
    let origins = [&[asn], &CUSTOMERS[..]].concat();
    Authorisation { asn, prefixes: REGISTERED.map(range).into(), origins, ..Authorisation::default() }
}

/// Makes both registries, tells them about the LAN, and leaves them stopped.
pub(crate) async fn prepare_registries(folder: &Path) -> Result<Registries> {
    let mut registries = Registries::start(folder, ROUTE_SERVER_ASN, Station::HUB.ipv4().into()).await?;
    for side in Side::BOTH {
        registries[side].stop().await?;
        registries[side].config["peering-lans"] = json!(Station::lans());
        registries[side].config["blackhole-next-hops"] = json!(Station::BLACKHOLE.addresses());
    }
    Ok(registries)
}

impl Lab {
    /// Runs a command, such as `member list`, as one operator's admin.
    pub fn as_operator(&self, side: Side, command: &str) -> Result<String> {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(". ./admin.env && exec \"$0\" {command}")]).arg(program("ixward")?);
        output(shell.current_dir(&self.registries[side].folder))
    }

    /// Has each operator run a command. A new directory follows a moment later.
    pub fn as_both_operators(&self, command: &str) -> Result<()> {
        Side::BOTH.into_iter().try_for_each(|side| self.as_operator(side, command).map(drop))
    }

    /// Has both operators import what the IRR says of an AS, in place of what it said.
    pub fn import_irr(&self, authorisation: &Authorisation) -> Result<()> {
        let files = irr::write(&self.folder, "irr", authorisation)?;
        let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        self.as_both_operators(&format!("member prefixes import-irr AS{} {}", authorisation.asn, files.join(" ")))
    }

    /// Has both operators import members, with their IRR data.
    pub(crate) fn import(&self, members: &[(&Profile, Station)]) -> Result<()> {
        let port = |(profile, station): &(&Profile, Station)| Port {
            asn: profile.asn,
            name: profile.name.to_owned(),
            addresses: station.addresses().into(),
        };
        self.runtime.block_on(self.registries.import(&members.iter().map(port).collect::<Vec<_>>()))?;
        members.iter().try_for_each(|(profile, _)| self.import_irr(&authorisation(profile.asn)))
    }

    /// Runs `ixward enrol` with a token from each operator, which makes `agent.key` in a folder. Gives the start of an
    /// agent's configuration. Waiting for the listing makes positions follow the order of enrolling.
    pub(crate) fn enrol(&self, folder: &Path, port: Station) -> Result<String> {
        fs::create_dir_all(folder)?;
        let mut command = Command::new(program("ixward")?);
        command.args(["enrol", "--wait", "--key"]).arg(folder.join("agent.key"));
        for (side, variable) in [(Side::A, "IXWARD_EXCHANGE"), (Side::B, "IXWARD_PARTNER")] {
            let registry = &self.registries[side];
            command.env(variable, registry.address.endpoint.as_str());
            command.envs(registry.address.ca.iter().map(|ca| (format!("{variable}_CA"), ca)));
            command.env(format!("{variable}_TOKEN"), self.runtime.block_on(registry.token(port.ipv4().into()))?);
        }
        Ok(format!("key: agent.key\n{}{FILTERS}", output(&mut command).context("cannot enrol")?))
    }
}
