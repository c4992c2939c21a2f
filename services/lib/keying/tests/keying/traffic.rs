//! ping and iperf3 through the tunnel, each in IPv4 and IPv6.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ixward_sandbox::{Daemon, eventually};

use crate::network::Host;

pub trait Traffic {
    /// Counts that grow while it flows.
    fn progress(&self) -> Result<Vec<usize>>;

    /// Waits until more of it has come through.
    fn flows(&self) -> Result<()> {
        let before = self.progress()?;
        eventually("traffic", || {
            let now = self.progress()?;
            ensure!(now.iter().zip(&before).all(|(now, before)| now > &(before + 2)), "from {before:?} to {now:?}");
            Ok(())
        })
    }
}

struct Run {
    log: PathBuf,
    _process: Daemon,
}

impl Run {
    fn start(host: &Host, name: &str, line: &str) -> Result<Self> {
        let (log, mut words) = (host.folder.join(format!("{name}.log")), line.split(' '));
        fs::write(&log, "")?;
        let process = Daemon::spawn(host.namespace.command(words.next().context("no program")?).args(words), &log)?;
        Ok(Self { log, _process: process })
    }

    fn printed(&self) -> Result<String> {
        Ok(fs::read_to_string(&self.log)?)
    }
}

/// 200 pings a second in each family.
pub struct Ping(Vec<Run>);

impl Ping {
    pub fn start(from: &Host, to: &Host) -> Result<Self> {
        let start = |(source, target)| {
            Run::start(from, &format!("ping-{target}"), &format!("ping -n -i 0.005 -c 50000 -I {source} {target}"))
        };
        let ping = Self(from.inner().into_iter().zip(to.inner()).map(start).collect::<Result<_>>()?);
        ping.flows().map(|()| ping)
    }

    fn answered(&self) -> Result<Vec<BTreeSet<usize>>> {
        let sequence = |line: &str| line.split_once("icmp_seq=")?.1.split_once(" ttl=")?.0.parse().ok();
        self.0.iter().map(|run| Ok(run.printed()?.lines().filter_map(sequence).collect())).collect()
    }

    pub fn lost_none(self) -> Result<()> {
        self.flows()?;
        for answered in self.answered()? {
            let lost: Vec<_> = (1..*answered.last().context("no answer")?).filter(|n| !answered.contains(n)).collect();
            ensure!(lost.is_empty(), "pings {lost:?} were lost, and {} answered", answered.len());
        }
        Ok(())
    }
}

impl Traffic for Ping {
    fn progress(&self) -> Result<Vec<usize>> {
        Ok(self.answered()?.iter().map(BTreeSet::len).collect())
    }
}

/// A TCP connection each way in each family, at 10 Mbit/s. None is opened again if it breaks.
pub struct Iperf {
    runs: Vec<Run>,
}

impl Iperf {
    pub fn start(from: &Host, to: &Host) -> Result<Self> {
        let (mut runs, common) = (Vec::new(), "iperf3 --interval 0.1 --forceflush --bind");
        for (source, target) in from.inner().into_iter().zip(to.inner()) {
            let server = Run::start(to, &format!("iperf-{target}"), &format!("{common} {target} --server --one-off"))?;
            eventually("iperf3 to listen", || server.printed()?.find("listening").context("it does not"))?;
            let client = format!("{common} {source} --client {target} --bidir --bitrate 10M --length 16K --time 250");
            runs.extend([server, Run::start(from, &format!("iperf-{source}"), &client)?]);
        }
        let iperf = Self { runs };
        iperf.flows().map(|()| iperf)
    }
}

impl Traffic for Iperf {
    /// The intervals in which each end received something.
    fn progress(&self) -> Result<Vec<usize>> {
        let received =
            |line: &&str| line.contains("[RX-") && line.contains("bits/sec") && !line.contains(" 0.00 Bytes");
        self.runs.iter().map(|run| Ok(run.printed()?.lines().filter(received).count())).collect()
    }
}
