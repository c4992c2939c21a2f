//! The process that holds the enclave.

use std::os::{fd::AsRawFd, unix::process::CommandExt};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::{fs::File, io, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use ixward_rings::Ring;
use rustix::fs::{MemfdFlags, memfd_create};
use tokio::{sync::Mutex, task::spawn_blocking};

type Remote = ixward_enclave_runtime::Remote<ChildStdout, ChildStdin>;

/// The enclave does one thing at a time, and callers take turns in the order that they came. It ends when this process
/// does, which closes its input.
#[derive(Clone)]
pub struct Enclave(Arc<Mutex<Remote>>);

impl Enclave {
    /// Runs `command` with the path of the rings as its last argument.
    pub fn launch(mut command: Command, cores: usize) -> Result<(Self, &'static [Ring])> {
        // The child inherits the descriptor, so the path means the same to both.
        let memory = File::from(memfd_create("ixward-rings", MemfdFlags::empty()).context("cannot create the rings")?);
        memory.set_len((cores * size_of::<Ring>()) as u64).context("cannot size the rings")?;
        let path = PathBuf::from(format!("/proc/self/fd/{}", memory.as_raw_fd()));
        let rings = ixward_rings::map(&path).context("cannot map the rings")?;
        // In a group of its own, Ctrl-C does not end it before the rings are empty.
        command.arg(path).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let (replies, orders) = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        std::thread::spawn(move || child.wait());
        Ok((Self(Arc::new(Remote::new(replies, orders).into())), rings))
    }

    /// Once begun, a call goes on even if its future is dropped.
    pub async fn call<T: Send + 'static>(
        &self,
        order: impl FnOnce(&mut Remote) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut remote = self.0.clone().lock_owned().await;
        spawn_blocking(move || order(&mut remote)).await?.context("the enclave has stopped, and its slices are lost")
    }
}
