//! A Prometheus that scrapes every process, under the labels that the charts' ServiceMonitors give.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use ixward_sandbox::{Daemon, eventually};
use serde_json::{Value, json};

use super::doors::Door;

const ALERTS: [(&str, &str); 2] = [
    ("operators.yaml", include_str!("../../../../../charts/ixward/files/monitoring/alerts.yaml")),
    ("members.yaml", include_str!("../../../../../charts/ixward-member/files/monitoring/alerts.yaml")),
];

#[derive(Default)]
pub struct Targets(Vec<Value>);

impl Targets {
    /// `domain` is an operator or a member, and `program` is the job after `ixward-`.
    pub fn add(&mut self, domain: &str, program: &str, index: usize, address: SocketAddr) {
        let labels = json!({
            "job": format!("ixward-{program}"),
            "namespace": domain.to_lowercase(),
            "pod": format!("{program}-{index}"),
        });
        self.0.push(json!({"targets": [address], "labels": labels}));
    }

    pub fn scrape(self, lab: &Path, door: Door) -> Result<Daemon> {
        let folder = lab.join("prometheus");
        fs::create_dir(&folder)?;
        ALERTS.into_iter().try_for_each(|(name, rules)| fs::write(folder.join(name), rules))?;
        let config = json!({
            "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
            "rule_files": ALERTS.map(|(name, _)| name),
            "scrape_configs": [{"job_name": "ixward", "static_configs": self.0}],
        });
        fs::write(folder.join("prometheus.yaml"), format!("{config:#}\n"))?;
        let mut command = Command::new("prometheus");
        command.args(["--config.file=prometheus.yaml", "--storage.tsdb.path=data"]);
        command.arg(format!("--web.listen-address={}", door.address())).current_dir(&folder);
        let daemon = Daemon::spawn(&mut command, &folder.join("prometheus.log"))?;
        eventually("Prometheus to listen", || TcpStream::connect(door.address()).context("it does not"))?;
        door.lead_to(lab, None)?;
        Ok(daemon)
    }
}
