//! One run of iperf3 through a tunnel.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ixward_sandbox::{Daemon, eventually, output};
use rand::Rng;
use serde_json::Value;

use crate::tunnels::Tunnel;

/// The UDP payload of a 64-byte IPv4 packet.
pub const SMALL_PAYLOAD: f64 = 36.0;
const CHECKED_BYTES: usize = 8 << 20;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workload {
    Streams(u8),
    SmallPackets,
}

pub struct Trial {
    /// Of payload, at the receiving iperf3.
    pub bytes: f64,
    pub seconds: f64,
    /// The sending daemon's and the receiving one's.
    pub cpu_seconds: [f64; 2],
}

impl Trial {
    pub fn busier(&self) -> f64 {
        self.cpu_seconds[0].max(self.cpu_seconds[1])
    }
}

/// The user and system time of all of a process's threads.
fn cpu_seconds(process: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).context("a daemon has ended")?;
    // Fields 14 and 15 of proc_pid_stat(5). The second is the name, which may hold spaces.
    let ticks = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
    Ok(ticks.map(str::parse::<f64>).sum::<Result<f64, _>>()? / rustix::param::clock_ticks_per_second() as f64)
}

impl Tunnel {
    /// Checks that random bytes come through unchanged.
    pub fn verify(&self) -> Result<()> {
        let (from, to) = (&self.lab.sites[0], &self.lab.sites[1]);
        let listener = to.host.open(|| TcpListener::bind((to.inside()[0], 0)))?;
        let mut client = from.host.open(|| TcpStream::connect_timeout(&listener.local_addr()?, PATIENCE))?;
        let (mut server, _) = listener.accept()?;
        client.set_write_timeout(Some(PATIENCE))?;
        server.set_read_timeout(Some(PATIENCE))?;
        let (mut sent, mut received) = (vec![0; CHECKED_BYTES], vec![0; CHECKED_BYTES]);
        rand::rng().fill_bytes(&mut sent);
        thread::scope(|scope| {
            scope.spawn(|| client.write_all(&sent));
            server.read_exact(&mut received)
        })?;
        ensure!(sent == received, "{} changed what it carried", self.name);
        Ok(())
    }

    pub fn trial(&self, workload: Workload, seconds: u32) -> Result<Trial> {
        let (from, to) = (&self.lab.sites[0], &self.lab.sites[1]);
        let address = to.inside()[0].to_string();
        let mut server = to.host.command("iperf3");
        let _server =
            Daemon::spawn(server.args(["--server", "--one-off", "--bind", &address]), &to.folder.join("iperf3.log"))?;
        eventually("iperf3 to listen", || to.host.run("ss -Htl sport 5201 | grep -q ."))?;

        let options = match workload {
            Workload::Streams(streams) => format!("--parallel {streams}"),
            Workload::SmallPackets => format!("--udp --bitrate 0 --length {SMALL_PAYLOAD}"),
        };
        let mut client = from.host.command("timeout");
        let limit = u64::from(seconds) + PATIENCE.as_secs();
        client.args(format!("{limit} iperf3 --json --client {address} --time {seconds} {options}").split(' '));
        let cpu = || Ok::<_, anyhow::Error>([cpu_seconds(self.daemons[0])?, cpu_seconds(self.daemons[1])?]);
        let (delivered, before) = (self.delivered()?, cpu()?);
        let report = output(&mut client)?;
        let after = cpu()?;

        let report: Value = serde_json::from_str(&report)?;
        let field =
            |name| report["end"]["sum_received"][name].as_f64().with_context(|| format!("iperf3 said {report}"));
        let (bytes, seconds) = (field("bytes")?, field("seconds")?);
        ensure!(bytes > 0.0 && self.delivered()? - delivered >= bytes, "the traffic did not go through {}", self.name);
        Ok(Trial { bytes, seconds, cpu_seconds: [after[0] - before[0], after[1] - before[1]] })
    }

    /// The bytes that have come out of the far end's device.
    fn delivered(&self) -> Result<f64> {
        let listing = self.lab.sites[1].host.run(&format!("ip -json -stats link show {}", self.device))?;
        serde_json::from_str::<Value>(&listing)?[0]["stats64"]["rx"]["bytes"].as_f64().context("no device statistics")
    }
}
