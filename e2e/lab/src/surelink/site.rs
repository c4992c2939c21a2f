//! One member's host, with its tunnel and monitor.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_lab::program;
use ixward_sandbox::{Daemon, Namespace, eventually, output};
use rustix::process::Signal;
use serde_json::Value;

/// Site `n` is AS 64500 + `n`, and holds 10.(`n` + 1).0.0/16 and 2001:db8:(`n` + 1)::/48.
pub struct Site {
    /// Its place among the sites, and in the directory.
    pub index: usize,
    /// It has a link for each network, named after that.
    pub host: Namespace,
    /// Holds `surelink.yaml`, `port.key`, `directory.bin` and the logs.
    pub folder: PathBuf,
    /// While it runs.
    pub tunnel: Option<Daemon>,
    /// While it runs.
    pub monitor: Option<Daemon>,
}

impl Site {
    /// Its AS number.
    pub fn asn(&self) -> u32 {
        64500 + self.index as u32
    }

    /// An address of its host in each of its prefixes, IPv4 first.
    pub fn inside(&self) -> [IpAddr; 2] {
        let number = self.index as u8 + 1;
        [Ipv4Addr::new(10, number, 0, 1).into(), Ipv6Addr::new(0x2001, 0xdb8, number.into(), 0, 0, 0, 0, 1).into()]
    }

    /// What the directory authorises for it at first, IPv4 first.
    pub fn prefixes(&self) -> [IpNet; 2] {
        let [ipv4, ipv6] = self.inside();
        [IpNet::new_assert(ipv4, 16).trunc(), IpNet::new_assert(ipv6, 48).trunc()]
    }

    /// The configuration of both roles.
    pub fn config(&self) -> PathBuf {
        self.folder.join("surelink.yaml")
    }

    /// The tunnel's.
    pub fn socket(&self) -> PathBuf {
        self.folder.join("surelink.sock")
    }

    /// Adds to its configuration, for the next start.
    pub fn configure(&self, more: &str) -> Result<()> {
        Ok(fs::write(self.config(), fs::read_to_string(self.config())? + more + "\n")?)
    }

    fn spawn(&self, role: &str) -> Result<Daemon> {
        let mut command = self.host.command(program("ixward-surelink")?);
        Daemon::spawn(command.arg(role).arg("--config").arg(self.config()), &self.folder.join(format!("{role}.log")))
    }

    /// Returns once it answers.
    pub fn start_tunnel(&mut self) -> Result<()> {
        self.tunnel = Some(self.spawn("tunnel")?);
        eventually("a tunnel to answer", || self.status().map(drop))
    }

    /// Waits for its end.
    pub fn stop_tunnel(&mut self, signal: Signal) -> Result<()> {
        self.tunnel.take().context("the tunnel is not running")?.stop(signal)
    }

    /// In place of any that runs.
    pub fn start_monitor(&mut self) -> Result<()> {
        self.monitor = None;
        self.monitor = Some(self.spawn("monitor")?);
        Ok(())
    }

    /// Runs `ixward surelink` with these words, and returns what it printed.
    pub fn ask(&self, words: &str) -> Result<String> {
        let mut command = Command::new(program("ixward")?);
        output(command.arg("surelink").args(words.split(' ')).arg("--socket").arg(self.socket()))
    }

    /// `ixward surelink status`, in JSON.
    pub fn status(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.ask("status --output json")?)?)
    }

    /// The paths of its first link.
    pub fn paths(&self) -> Result<Vec<Value>> {
        self.status()?["links"][0]["paths"].as_array().cloned().context("it has no link")
    }

    /// One of them, by name.
    pub fn path(&self, name: &str) -> Result<Value> {
        self.paths()?.into_iter().find(|path| path["name"] == name).with_context(|| format!("it has no path {name}"))
    }
}
