//! A host of its own, inside a sandbox.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{panic, thread};

use anyhow::{Context, Result};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::process::{Daemon, output};

/// A network namespace.
#[derive(Clone)]
pub struct Namespace {
    /// An idle process, whose namespace this is.
    keeper: Arc<Daemon>,
}

impl Namespace {
    /// With no link up.
    pub fn new() -> Result<Self> {
        let mut keeper = Command::new("unshare");
        let mut keeper = Daemon(keeper.args(["--net", "cat"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        // An echo shows that `cat` runs, and so that the namespace exists.
        let (input, echo) = keeper.0.stdin.as_mut().zip(keeper.0.stdout.as_mut()).context("no pipes to cat")?;
        input.write_all(&[0]).and_then(|()| echo.read_exact(&mut [0])).context("cannot make a network namespace")?;
        Ok(Self { keeper: keeper.into() })
    }

    /// What `ip` takes after `netns`.
    pub fn id(&self) -> u32 {
        self.keeper.0.id()
    }

    /// Joins it to the caller's namespace by a veth. Each end is a name, with any of `ip link`'s options.
    pub fn cable(&self, hub_end: &str, own_end: &str) -> Result<()> {
        let cable = format!("link add {hub_end} type veth peer {own_end} netns {}", self.id());
        output(Command::new("ip").args(cable.split(' '))).map(drop)
    }

    /// Gives the host one more address, on its loopback.
    pub fn add_address(&self, address: IpAddr) -> Result<()> {
        self.run(&format!("ip address replace {address} dev lo")).map(drop)
    }

    /// Runs a shell script on this host.
    pub fn run(&self, script: &str) -> Result<String> {
        output(self.command("sh").args(["-ec", script]))
    }

    /// Opens a socket on this host. It stays there, whichever thread uses it.
    pub fn open<T: Send>(&self, socket: impl FnOnce() -> io::Result<T> + Send) -> Result<T> {
        let namespace = File::open(format!("/proc/{}/ns/net", self.id()))?;
        let visit = || {
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
            socket()
        };
        Ok(thread::scope(|scope| scope.spawn(visit).join()).unwrap_or_else(|cause| panic::resume_unwind(cause))?)
    }

    /// One of the host's network counters, such as `TcpPassiveOpens`.
    pub fn counter(&self, name: &str) -> Result<u64> {
        let listing = output(self.command("nstat").args(["--ignore", "--noupdate", "--zeros", name]))?;
        let value = listing.split_whitespace().skip_while(|&word| word != name).nth(1);
        Ok(value.with_context(|| format!("the kernel has no counter {name}"))?.parse()?)
    }

    /// A command that runs on this host.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command.arg("--net").arg(format!("--target={}", self.id())).arg(program);
        command
    }
}
