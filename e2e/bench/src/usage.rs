//! What processes and their connections have used, as the kernel counts it.

use std::{fmt, fs, process::Command, time::Duration};

use anyhow::{Context, ensure};

/// The user and system time of all of a process's threads, in seconds.
pub fn cpu(pid: u32) -> anyhow::Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).with_context(|| format!("process {pid} has ended"))?;
    // Fields 14 and 15 of proc_pid_stat(5). The second is the name, which may hold spaces.
    let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
    Ok(times.map(str::parse::<f64>).sum::<Result<f64, _>>()? / rustix::param::clock_ticks_per_second() as f64)
}

/// Waits until the processes have nothing left to do, and gives their CPU time so far.
pub async fn cpu_at_rest(pids: &[u32]) -> anyhow::Result<f64> {
    let mut before = f64::NEG_INFINITY;
    loop {
        let now = pids.iter().map(|&pid| cpu(pid)).sum::<anyhow::Result<f64>>()?;
        // Keepalives never stop, so one tick of the clock is rest too.
        if now - before < 0.015 {
            return Ok(now);
        }
        before = now;
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
}

/// The most memory that a process has had resident, in MiB.
pub fn peak_memory(pid: u32) -> anyhow::Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    Ok(number_after("VmHWM:", &status).with_context(|| format!("process {pid} has ended"))? / 1024.0)
}

/// The bytes that a process has written, to sockets among the rest.
pub fn written(pid: u32) -> anyhow::Result<f64> {
    number_after("wchar:", &fs::read_to_string(format!("/proc/{pid}/io"))?).context("the kernel does not count writes")
}

/// The TCP payload, in bytes, on some of a process's open connections.
#[derive(Clone, Copy)]
pub struct Traffic {
    sent: f64,
    received: f64,
}

impl Traffic {
    /// `filter` chooses the connections, in the language of ss(8).
    pub fn of(pid: u32, filter: &str) -> anyhow::Result<Self> {
        let output = Command::new("ss").args(["-tinpHO", filter]).output().context("cannot run ss, of iproute2")?;
        ensure!(output.status.success(), "ss failed: {}", String::from_utf8_lossy(&output.stderr));
        let (text, owner) = (String::from_utf8_lossy(&output.stdout), format!(",pid={pid},"));
        let sum =
            |key| text.lines().filter(|line| line.contains(&owner)).flat_map(|line| number_after(key, line)).sum();
        Ok(Self { sent: sum("bytes_acked:"), received: sum("bytes_received:") })
    }

    /// Leaves out some of the connections, as counted at their other end.
    pub fn without(self, far_end: Self) -> Self {
        Self { sent: self.sent - far_end.received, received: self.received - far_end.sent }
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} MB out, {:.1} MB in", self.sent / 1e6, self.received / 1e6)
    }
}

fn number_after(key: &str, text: &str) -> Option<f64> {
    text.split_once(key)?.1.split_whitespace().next()?.parse().ok()
}
