//! The handle to keying's thread.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use ixward_tunnel::{PathId, Plane};
use parking_lot::Mutex;

use crate::engine::{Engine, Published};
use crate::inbox::Input;
use crate::path::FAREWELL;
use crate::supervisor::Supervisor;
use crate::{Daemon, Error, Inbox, Peer, Settings, Status};

/// Keeps paths keyed. Dropping it tells the peers, removes the SAs and ends charon.
pub struct Keying {
    inputs: Sender<Input>,
    published: Arc<Mutex<Published>>,
    thread: Option<JoinHandle<()>>,
}

impl Keying {
    /// Waits until charon runs and holds the Ed25519 key `pkcs8`, whose public half is `public`.
    pub fn start(
        settings: Settings,
        pkcs8: &[u8],
        public: [u8; 32],
        plane: Arc<Plane>,
        inbox: Inbox,
    ) -> Result<Self, Error> {
        let (timers, inputs) = (settings.timers, inbox.sender.clone());
        timers.check()?;
        let supervisor = Supervisor::start(settings, pkcs8, inputs.clone())?;
        let published = Arc::new(Mutex::new(Published { daemon: supervisor.daemon(), ..Published::default() }));
        let engine = Engine::new(timers, public, plane, supervisor, published.clone());
        let thread = thread::Builder::new().name("keying".into()).spawn(move || engine.run(&inbox))?;
        Ok(Self { inputs, published, thread: Some(thread) })
    }

    /// Keys a path that the plane has. Another peer for the same path loses it its SAs at once.
    pub fn set_path(&self, path: PathId, peer: Peer) {
        self.published.lock().paths.entry(path).or_insert_with(|| Status::new(Instant::now()));
        self.send(Input::Set(path, peer));
    }

    /// Tells the peers, which takes a round trip and at most 0.4 s in all. Remove the paths from the plane afterwards.
    pub fn remove_paths(&self, paths: &[PathId]) {
        let (pending, gone) = mpsc::channel();
        for &path in paths {
            self.published.lock().paths.remove(&path);
            self.send(Input::Remove(path, pending.clone()));
        }
        drop(pending);
        let _ = gone.recv_timeout(2 * FAREWELL);
    }

    /// Replaces the path's ESP SAs now.
    pub fn rekey(&self, path: PathId) {
        self.send(Input::Rekey(path));
    }

    /// `None` for a path that is not set.
    pub fn status(&self, path: PathId) -> Option<Status> {
        self.published.lock().paths.get(&path).copied()
    }

    /// The charon process.
    pub fn daemon(&self) -> Daemon {
        let mut daemon = self.published.lock().daemon.clone();
        daemon.running &= self.thread.as_ref().is_some_and(|thread| !thread.is_finished());
        daemon
    }

    fn send(&self, input: Input) {
        let _ = self.inputs.send(input);
    }
}

impl Drop for Keying {
    fn drop(&mut self) {
        self.send(Input::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
