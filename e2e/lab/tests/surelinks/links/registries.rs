use std::fs;
use std::net::Ipv4Addr;
use std::process::Command;

use ixward_directory::{Authorisation, Side};
use ixward_lab::{Port, Registries, irr_answers, program};
use ixward_sandbox::{output, sandboxed};
use serde_json::json;
use tokio::runtime::Runtime;

use super::*;

/// On the fabric's bridge.
const REGISTRIES: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 254);

fn as_operator(registries: &Registries, side: Side, command: &str) -> Result<()> {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(". ./admin.env && exec \"$0\" {command}")]).arg(program("ixward")?);
    output(shell.current_dir(&registries[side].folder)).map(drop)
}

fn authorise(registries: &Registries, authorisation: &Authorisation) -> Result<()> {
    Side::BOTH.into_iter().try_for_each(|side| {
        for (name, answer) in irr_answers(authorisation) {
            fs::write(registries[side].folder.join(name), answer)?;
        }
        as_operator(registries, side, &format!("member prefixes import-irr {} ipv4 ipv6 origins", authorisation.asn))
    })
}

/// Enrols the site's key, and has its tunnel follow the registries in place of the file.
fn enrol(runtime: &Runtime, registries: &Registries, site: &Site, port: &Port) -> Result<()> {
    let mut command = Command::new(program("ixward")?);
    command.args(["enrol", "--key"]).arg(site.folder.join("port.key"));
    for (side, variable) in [(Side::A, "IXWARD_EXCHANGE"), (Side::B, "IXWARD_PARTNER")] {
        let registry = &registries[side];
        command.env(variable, registry.address.endpoint.as_str());
        command.envs(registry.address.ca.iter().map(|ca| (format!("{variable}_CA"), ca)));
        command.env(format!("{variable}_TOKEN"), runtime.block_on(registry.token(port.addresses[0]))?);
    }
    let (section, config) = (output(&mut command)?, fs::read_to_string(site.config())?);
    let rest: Vec<_> = config.lines().filter(|line| !line.starts_with("directory:")).collect();
    Ok(fs::write(site.config(), section + &rest.join("\n"))?)
}

#[test]
fn endpoints_and_a_revocation_go_through_real_registries() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, Plan { networks: 2, ..Plan::default() })?;
        output(
            Command::new("sh").args(["-ec", &format!("ip link set lo up; ip address add {REGISTRIES}/24 dev fabric")]),
        )?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let registries = runtime.block_on(Registries::start(folder, 64496, REGISTRIES.into()))?;
        let _servers = runtime.block_on(registries.start_servers())?;
        let members = lab.roster.members.iter();
        let ports: Vec<_> =
            members.map(|it| Port { asn: it.asn, name: it.name.clone(), addresses: it.addresses.clone() }).collect();
        runtime.block_on(registries.import(&ports))?;
        let mut authorisations = lab.roster.authorisations.clone();
        for ((site, port), authorisation) in lab.sites.iter().zip(&ports).zip(&mut authorisations) {
            authorisation.origins = vec![port.asn];
            authorise(&registries, authorisation)?;
            enrol(&runtime, &registries, site, port)?;
        }

        lab.sites[0].start_tunnel()?;
        eventually("the peer to be a member", || lab.sites[0].ask("up AS64501 --wait 0s"))?;
        awaits(&lab.sites[0], "/links/0/reason", "AS64501 lists no surelink endpoints")?;
        lab.sites[1].start_tunnel()?;
        eventually("a directory", || lab.sites[1].ask("up AS64500 --wait 0s"))?;
        await_traffic(&lab)?;
        lab.await_link()?;
        assert_eq!(lab.sites[1].paths()?.len(), 2);
        assert_eq!(lab.sites[1].status()?["warnings"], json!([]));

        authorisations[1].prefixes.push(format!("{REGISTRIES}/32").try_into()?);
        authorise(&registries, &authorisations[1])?;
        awaits(&lab.sites[0], "/links/0/warnings", "at 192.0.2.254 is reached only through this link")?;
        let link = up(&lab.sites[0], "AS64501 --prefix 10.2.0.0/16")?;
        assert_eq!((&link["state"], &link["warnings"]), (&json!("up"), &json!([])));

        as_operator(&registries, Side::B, "member revoke 192.0.2.2")?;
        awaits(&lab.sites[0], "/links/0/state", "waiting")?;
        awaits(&lab.sites[0], "/links/0/paths", "[]")?;
        assert!(lab.sites[0].host.run("ip route get 10.2.0.1")?.contains("surelink0"));
        assert!(!crosses(&lab.sites[0], &lab.sites[1], 0)? && !crosses(&lab.sites[1], &lab.sites[0], 0)?);
        Ok(())
    })
}
