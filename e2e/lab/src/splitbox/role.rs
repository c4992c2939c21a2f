//! An `ixward-splitbox` process, on a host of its own.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ixward_lab::program;
use ixward_sandbox::{Daemon, Namespace};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::on_hub;
use crate::network::Station;

const MONITORING_PORT: u16 = 9184;
/// Frames that may wait for a role while the machine is busy with something else.
const QUEUE: u32 = 8192;

/// An entry, a processor or a client, running or not.
pub struct Role {
    pub(super) host: Namespace,
    pub(super) folder: PathBuf,
    /// On the management network.
    pub(super) address: Ipv4Addr,
    name: &'static str,
    daemon: Option<Daemon>,
}

fn management_address(number: u8) -> Ipv4Addr {
    Ipv4Addr::new(10, 1, 0, number)
}

/// A second bridge, by which the roles reach each other and the registries. Their other links are DPDK's alone.
pub(super) fn create_management_network() -> Result<()> {
    let hub = management_address(Station::HUB.0);
    on_hub(&format!(
        "ip link add name management address 02:00:00:00:02:fe up type bridge
         ip address add {hub}/24 dev management"
    ))
}

impl Role {
    pub(super) fn prepare(name: &'static str, number: u8, folder: &Path) -> Result<Self> {
        fs::create_dir(folder)?;
        let (host, link, address) = (Namespace::new()?, format!("management{number}"), management_address(number));
        host.cable(&link, "mgmt")?;
        on_hub(&format!("ip link set {link} master management up"))?;
        host.run(&format!(
            "echo 0 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
             ip link set lo up; ip address add {address}/24 dev mgmt; ip link set mgmt up
             ip route add {} via {}",
            Station::HUB.ipv4(),
            management_address(Station::HUB.0)
        ))?;
        Ok(Self { host, folder: folder.into(), address, name, daemon: None })
    }

    /// Keeps the kernel silent on one of the host's links, and gives it as DPDK's port with this index.
    pub(super) fn port(&self, index: usize, link: &str) -> Result<Value> {
        self.host.run(&format!("ip link set {link} arp off up"))?;
        Ok(json!({"virtual": format!("net_af_packet{index},iface={link},framecnt={QUEUE}")}))
    }

    pub(super) fn configure(&self, mut config: Value) -> Result<()> {
        config["monitoring"] = json!(self.monitoring());
        Ok(fs::write(self.folder.join("config.yaml"), format!("{config:#}\n"))?)
    }

    /// Where it has its metrics.
    pub fn monitoring(&self) -> SocketAddr {
        (self.address, MONITORING_PORT).into()
    }

    /// Starts it. It answers a moment later.
    pub fn start(&mut self) -> Result<()> {
        let mut command = self.host.command(program("ixward-splitbox")?);
        command.args([self.name, "--config"]).arg(self.folder.join("config.yaml"));
        // Where DPDK keeps its files, in place of /var/run.
        command.env("RUNTIME_DIRECTORY", &self.folder);
        self.daemon = Some(Daemon::spawn(&mut command, &self.folder.join(format!("{}.log", self.name)))?);
        Ok(())
    }

    /// Sends it a signal, and waits for it to end.
    pub fn stop(&mut self, signal: Signal) -> Result<()> {
        self.daemon.take().with_context(|| format!("the {} is not running", self.name))?.stop(signal)
    }

    /// All that it tells its operator: its log, and then its metrics.
    pub fn records(&self) -> Result<String> {
        let log = fs::read_to_string(self.folder.join(format!("{}.log", self.name)))?;
        let page = format!("http://{}/metrics", self.monitoring());
        Ok(log + &super::web::curl(&self.host, &[&page], 10)?)
    }
}
