//! All that the lab runs for a browser: portals, consoles and Prometheus, and what gives them more to show.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ixward_directory::Side;
use ixward_e2e::{Station, output};
use ixward_lab::{Registries, StayRtr, program};
use ixward_sandbox::Daemon;
use ixward_vetting::Roa;
use serde_json::json;

use super::doors::Doors;
use super::portals::{self, Front, OPERATORS};
use super::prometheus::Targets;
use super::{Live, floods};
use crate::stage::Policy::Everyone;
use crate::stage::{ALDER, BIRCH, MAPLE, MEMBERS, Offer};
use crate::surelink::{ENDS, Surelink};

/// The exchange's. The partner has the next of each.
const REGISTRY_METRICS_PORT: u16 = 9100;
const ENVOY_METRICS_PORT: u16 = 9110;
const SERVER_METRICS_PORT: u16 = 9120;
const AGENT_METRICS_PORT: u16 = 9180;
const RTR_VERSION: u8 = 1;
const UNWANTED_PREFIX: &str = "198.18.99.0/24";
const UNWANTED_COMMUNITY: &str = "64511:503";
const IMPORT_POLICY: &str = r#"rules:
  - name: under maintenance
    community: "64511:503"
    action: reject
  - name: prefer Hazel
    neighbour: AS64504
    local-preference: 200
"#;

/// Its processes end when it is dropped.
pub struct Web {
    pub doors: Doors,
    /// Has the folders `portal` and `console`.
    pages: PathBuf,
    folder: PathBuf,
    targets: Targets,
    daemons: Vec<Daemon>,
    cache: Option<StayRtr>,
}

impl Web {
    /// Outside the sandbox: checks that the pages are built, and opens the doors.
    pub fn prepare(folder: &Path, pages: &Path) -> Result<()> {
        for index in ["portal", "console"].map(|host| pages.join(host).join("index.html")) {
            ensure!(index.is_file(), "there is no {}; `make build` puts the pages in bin/web", index.display());
        }
        Doors::open(folder)
    }

    /// Inside it. Nothing runs yet.
    pub fn new(folder: &Path, pages: &Path) -> Result<Self> {
        let (doors, pages) = (Doors::find(folder)?, std::path::absolute(pages)?);
        Ok(Self { doors, pages, folder: folder.into(), targets: Targets::default(), daemons: Vec::new(), cache: None })
    }

    /// Puts a portal in front of each stopped registry, and gives more YAML for each side's route server.
    pub async fn equip_operators(&mut self, registries: &mut Registries) -> Result<[String; 2]> {
        let metrics = |host: Ipv4Addr, port: u16, side: Side| SocketAddr::from((host, port + side.index() as u16));
        let envoy = |side| metrics(Ipv4Addr::LOCALHOST, ENVOY_METRICS_PORT, side);
        let fronts = Side::BOTH.map(|side| Front::start(&registries[side], side, &self.doors, envoy(side)));

        let mut cache = StayRtr::new()?;
        let roa = |member: usize| Roa { prefix: floods::prefix(member), max_length: 24, asn: MEMBERS[member].asn };
        cache.publish(&[ALDER, BIRCH].map(roa), &[])?;
        cache.start(RTR_VERSION).await?;
        let rpki = json!({"caches": [self.cache.insert(cache).address()]});

        let mut configs = <[String; 2]>::default();
        for (side, front) in Side::BOTH.into_iter().zip(fronts) {
            let [registry, server] =
                [REGISTRY_METRICS_PORT, SERVER_METRICS_PORT].map(|port| metrics(Station::HUB.ipv4(), port, side));
            registries[side].config["monitoring"] = json!(registry);
            self.daemons.push(front?.connect(&mut registries[side], side, &self.pages)?);
            self.doors.portals[side.index()].lead_to(&self.folder, None)?;
            self.doors.issuers[side.index()].lead_to(&self.folder, None)?;
            for (program, address) in [("registry", registry), ("envoy", envoy(side)), ("route-server", server)] {
                self.targets.add(OPERATORS[side.index()], program, 0, address);
            }
            let load = if side == Side::A { ", load: {max-age: 24h}" } else { "" };
            configs[side.index()] = format!("monitoring: {server}\nrpki: {rpki}\nselection: {{period: 5s{load}}}\n");
        }
        Ok(configs)
    }

    /// Writes a member's import policy, and gives more YAML for its agent.
    pub fn equip_agent(&mut self, member: usize) -> Result<String> {
        let name = MEMBERS[member].name.to_lowercase();
        fs::create_dir(self.folder.join(&name))?;
        fs::write(self.folder.join(&name).join("import-policy.yaml"), IMPORT_POLICY)?;
        let metrics = SocketAddr::from((Station(member as u8 + 1).ipv4(), AGENT_METRICS_PORT));
        self.targets.add(&name, "agent", 0, metrics);

        let mut console = json!({"listen": self.doors.consoles[member].address(), "files": self.pages.join("console")});
        if member == BIRCH {
            console["splitbox-socket"] = json!(self.folder.join("birch-client/client.sock"));
        }
        if ENDS.contains(&member) {
            console["surelink-socket"] = json!(self.folder.join(format!("site{member}/surelink.sock")));
        }
        Ok(format!("monitoring: {metrics}\nimport-policy: import-policy.yaml\nconsole: {console}"))
    }

    /// Once all else runs: lets users in, and starts Prometheus.
    pub fn open(&mut self, live: &mut Live) -> Result<()> {
        let unwanted = Offer::new(MAPLE, UNWANTED_PREFIX, &[], Everyone)?.with_attributes(0, &[UNWANTED_COMMUNITY]);
        live.stage.announce(&[unwanted])?;
        let lab = &live.stage.lab;
        portals::add_users(lab)?;
        for (door, router) in self.doors.consoles.iter().zip(lab.routers()) {
            door.lead_to(&self.folder, Some(router.host.clone()))?;
        }
        let loads =
            lab.routers().zip(1..).map(|(it, step)| format!("{}={}", it.host.station.ipv4(), 0.18 * f64::from(step)));
        let mut report = Command::new(program("ixward")?);
        output(report.args(["server", "load", "--socket"]).arg(lab.servers.server_socket(Side::A)).args(loads))?;

        self.add_targets(live)?;
        self.daemons.push(std::mem::take(&mut self.targets).scrape(&self.folder, self.doors.prometheus)?);
        Ok(())
    }

    fn add_targets(&mut self, Live { stage, firewall, .. }: &Live) -> Result<()> {
        let ([exchange, partner], targets) = (OPERATORS, &mut self.targets);
        let (placement, filters) = stage.lab.fleet.as_ref().context("the lab has no fleet")?.monitoring();
        targets.add(exchange, "placement", 0, placement);
        filters.into_iter().enumerate().for_each(|(index, address)| targets.add(exchange, "filter", index, address));
        for (index, entry) in firewall.splitbox.entries.iter().enumerate() {
            targets.add(exchange, "splitbox-entry", index, entry.role.monitoring());
        }
        for (index, processor) in firewall.splitbox.processors.iter().enumerate() {
            targets.add(partner, "splitbox-processor", index, processor.role.monitoring());
        }
        targets.add(MEMBERS[BIRCH].name, "splitbox-client", 0, firewall.office.client.monitoring());
        for member in ENDS {
            let [tunnel, monitor] = Surelink::monitoring(member);
            targets.add(MEMBERS[member].name, "surelink", 0, tunnel);
            targets.add(MEMBERS[member].name, "surelink-monitor", 0, monitor);
        }
        Ok(())
    }
}
