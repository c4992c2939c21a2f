//! A child process that cannot outlive its owner.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use rustix::process::{Pid, Signal, getpid, getppid, kill_process, set_parent_process_death_signal};

/// Killed when dropped, and by the kernel if this process dies first.
pub(crate) struct Process {
    child: Mutex<Child>,
    _keeps_parent_thread: mpsc::Sender<()>,
}

impl Process {
    pub(crate) fn spawn(mut command: Command) -> io::Result<Self> {
        // Ctrl-C goes to the owner alone, which then ends its children in order.
        command.process_group(0);
        die_with_parent(&mut command);

        // The parent-death signal follows the spawning thread, so that thread has to live as long as the child.
        let (report, spawned) = mpsc::channel();
        let (keep, kept) = mpsc::channel();
        thread::Builder::new().name("lab-parent".into()).spawn(move || {
            let _ = report.send(command.spawn());
            let _ = kept.recv();
        })?;
        let child = spawned.recv().map_err(io::Error::other)??;
        Ok(Self { child: Mutex::new(child), _keeps_parent_thread: keep })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child().id()
    }

    /// `None` while it runs.
    pub(crate) fn exit_status(&self) -> Option<ExitStatus> {
        self.child().try_wait().ok().flatten()
    }

    pub(crate) fn signal(&self, signal: Signal) -> io::Result<()> {
        let mut child = self.child();
        // Once reaped, the id may belong to another process.
        if child.try_wait()?.is_none() {
            kill_process(Pid::from_child(&child), signal)?;
        }
        Ok(())
    }

    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut child = self.child();
        let _ = child.kill();
        let _ = child.wait();
    }
}

#[allow(unsafe_code, reason = "the parent-death signal can be set only between fork and exec")]
pub(crate) fn die_with_parent(command: &mut Command) {
    let parent = getpid();
    let arm = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        let orphaned_already = getppid() != Some(parent);
        if orphaned_already { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    };
    // SAFETY: the closure makes two async-signal-safe system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(arm) };
}
