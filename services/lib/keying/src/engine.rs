//! Keying's thread, which stands between the plane, charon and each path's decisions.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use ixward_tunnel::{Direction, Event, PathId, Plane};
use parking_lot::Mutex;
use serde_json::json;

use crate::inbox::{Inbox, Input};
use crate::path::{Action, FAREWELL, Path};
use crate::supervisor::Supervisor;
use crate::wire::{self, Message, Serial};
use crate::{Daemon, Error, Peer, Status, Timers, stranger};

const TICK: Duration = Duration::from_millis(50);
/// charon puts IKE_AUTH after all its other work, so if a thousand handshakes begin at once, none may finish.
const ATTEMPTS_PER_TICK: usize = 5;
/// How many waiting inputs go before a tick. They may hold the sign of life that it would miss.
const BACKLOG: usize = 4096;

/// What the handle reads. It adds and removes the paths, and the thread only updates them.
#[derive(Default)]
pub(crate) struct Published {
    pub paths: HashMap<PathId, Status>,
    pub daemon: Daemon,
}

struct Entry {
    serial: Serial,
    peer: Peer,
    path: Path,
    /// Whether charon has its connection.
    loaded: bool,
    attempted: Option<Instant>,
    /// Dropped with the entry, which wakes whoever removes it.
    remover: Option<Sender<()>>,
}

impl Entry {
    fn initiate(&mut self, charon: &mut Supervisor, own_key: &[u8; 32], timers: &Timers) -> Result<(), Error> {
        if !self.loaded {
            self.peer.check()?;
            charon.command("load-conn", &self.peer.connection(self.serial, own_key, timers))?;
            self.loaded = true;
        }
        charon.command("initiate", &json!({ "ike": self.serial, "child": self.serial, "timeout": -1 }))
    }
}

pub(crate) struct Engine {
    timers: Timers,
    own_key: [u8; 32],
    plane: Arc<Plane>,
    charon: Supervisor,
    published: Arc<Mutex<Published>>,
    entries: HashMap<PathId, Entry>,
    ids: HashMap<Serial, PathId>,
    last_serial: Serial,
    stopping: bool,
}

impl Engine {
    pub(crate) fn new(
        timers: Timers,
        own_key: [u8; 32],
        plane: Arc<Plane>,
        charon: Supervisor,
        published: Arc<Mutex<Published>>,
    ) -> Self {
        let (entries, ids) = Default::default();
        Self { timers, own_key, plane, charon, published, entries, ids, last_serial: 0, stopping: false }
    }

    pub(crate) fn run(mut self, inbox: &Inbox) {
        let mut next_tick = Instant::now();
        while !(self.stopping && self.entries.is_empty()) {
            if let Some(input) = inbox.next(next_tick.saturating_duration_since(Instant::now())) {
                self.handle(input);
            }
            if Instant::now() >= next_tick {
                std::iter::from_fn(|| inbox.next(Duration::ZERO)).take(BACKLOG).for_each(|input| self.handle(input));
                self.tick();
                next_tick = Instant::now() + TICK;
            }
        }
    }

    fn handle(&mut self, input: Input) {
        let now = Instant::now();
        match input {
            Input::Plane(Event::Ike { path: Some(id), message, .. }) => {
                // Without the connection, charon would answer that this end has not consented.
                let entry = self.entries.get(&id).filter(|entry| entry.loaded || entry.path.is_leaving());
                if let Some(datagram) = entry.and_then(|entry| wire::datagram(entry.serial, &message)) {
                    self.charon.send(&datagram);
                }
            }
            Input::Plane(Event::Ike { path: None, local, remote, via, message, .. }) => {
                if let Some(refusal) = stranger::refusal(&message) {
                    let _ = self.plane.send_ike_to(local, remote, via, &refusal);
                }
            }
            Input::Plane(Event::Worn { path, direction, spi, hard }) => {
                self.update(path, |entry| entry.path.worn(direction, spi, hard, now));
            }
            Input::Plugin { run, .. } if !self.charon.is_current(run) => {}
            Input::Plugin { message: Some(Message::Datagram(serial, message)), .. } => {
                if let Some(Err(error)) = self.ids.get(&serial).map(|&id| self.plane.send_ike(id, &message)) {
                    tracing::debug!(%error, "cannot send an IKE message");
                }
            }
            Input::Plugin { message: Some(Message::Notice(serial, notice)), .. } => {
                if let Some(&id) = self.ids.get(&serial) {
                    self.update(id, |entry| entry.path.notice(notice, rand::random(), now));
                }
            }
            Input::Plugin { message: None | Some(Message::Hello { .. }), .. } => self.charon.bury(),
            Input::Set(id, peer) => self.set(id, peer, now),
            Input::Remove(id, remover) => self.update(id, |entry| {
                entry.remover = Some(remover);
                entry.path.leave(now + FAREWELL);
            }),
            Input::Rekey(id) => self.update(id, |entry| entry.path.rekey(now)),
            Input::Stop => {
                self.stopping = true;
                self.update_all(|entry| entry.path.leave(now + FAREWELL));
            }
        }
    }

    fn tick(&mut self) {
        if !self.stopping && self.charon.revive(Instant::now()) {
            for entry in self.entries.values_mut() {
                entry.path.orphan(Instant::now());
                entry.loaded = false;
            }
        }
        self.published.lock().daemon = self.charon.daemon();
        self.update_all(|_| {});
        self.connect();
    }

    /// Opens IKE SAs for the paths that have waited longest.
    fn connect(&mut self) {
        let now = Instant::now();
        let mut waiting: Vec<_> = self.entries.values_mut().filter(|entry| entry.path.wants_attempt(now)).collect();
        waiting.sort_unstable_by_key(|entry| (entry.attempted, entry.serial));
        for entry in waiting.into_iter().take(ATTEMPTS_PER_TICK) {
            entry.attempted = Some(now);
            entry.path.begin_attempt(now);
            if let Err(error) = entry.initiate(&mut self.charon, &self.own_key, &self.timers) {
                tracing::warn!(%error, path = self.ids.get(&entry.serial), "cannot connect");
                entry.path.cannot_connect(now);
            }
        }
    }

    fn set(&mut self, id: PathId, peer: Peer, now: Instant) {
        if self.entries.get(&id).is_some_and(|entry| entry.peer == peer && !entry.path.is_leaving()) {
            return;
        }
        self.update(id, |entry| entry.path.leave(now));
        self.last_serial += 1;
        let (serial, path) = (self.last_serial, Path::new(self.timers, peer.role(&self.own_key), now));
        self.ids.insert(serial, id);
        self.entries.insert(id, Entry { serial, peer, path, loaded: false, attempted: None, remover: None });
        self.update(id, |_| {});
    }

    fn update_all(&mut self, change: impl Fn(&mut Entry)) {
        for id in self.entries.keys().copied().collect::<Vec<_>>() {
            self.update(id, &change);
        }
    }

    /// Changes a path, and does what follows from that.
    fn update(&mut self, id: PathId, change: impl FnOnce(&mut Entry)) {
        let Some(mut entry) = self.entries.remove(&id) else { return };
        let _span = tracing::info_span!("keying", path = id).entered();
        let before = entry.path.status().state;
        change(&mut entry);
        if entry.loaded && entry.path.is_leaving() {
            entry.loaded = false;
            let _ = self.charon.command("unload-conn", &json!({ "name": entry.serial }));
        }
        let usage = |spi| self.plane.usage(id, Direction::Inbound, spi);
        entry.path.confirm(|spi| usage(spi).is_some_and(|usage| usage.packets > 0));
        let actions = entry.path.poll(Instant::now());
        // Commands come last, since a charon that is stuck holds them up for seconds.
        let (for_plane, for_charon): (Vec<_>, Vec<_>) = actions.into_iter().partition(Action::is_for_plane);
        for_plane.into_iter().for_each(|action| self.act(id, &mut entry, action));
        let status = entry.path.status();
        if !entry.path.is_leaving() {
            if status.state != before {
                tracing::debug!(state = %status.state, "IKE's state has changed");
            }
            self.published.lock().paths.entry(id).and_modify(|published| *published = status);
        }
        for_charon.into_iter().for_each(|action| self.act(id, &mut entry, action));

        if entry.path.has_left() {
            self.ids.remove(&entry.serial);
        } else {
            self.entries.insert(id, entry);
        }
    }

    fn act(&mut self, id: PathId, entry: &mut Entry, action: Action) {
        match action {
            Action::Install(direction, sa) => {
                let spi = sa.spi;
                if let Err(error) = self.plane.add_sa(id, direction, sa) {
                    tracing::warn!(%error, "cannot install an SA");
                    entry.path.refused(direction, spi, Instant::now());
                }
            }
            Action::SendWith(spi) => {
                if let Err(error) = self.plane.send_with(id, spi) {
                    tracing::warn!(%error, "cannot send with an SA");
                }
            }
            Action::Remove(direction, spi) => self.plane.remove_sa(id, direction, spi),
            Action::Rekey(direction, spi) => self.charon.send(&wire::rekey(entry.serial, direction, spi)),
            Action::Close(session) | Action::Abort(session) => {
                let force = matches!(action, Action::Abort(_));
                // It may have gone already.
                let _ = self.charon.command("terminate", &json!({ "ike-id": session, "force": force, "timeout": -1 }));
            }
        }
    }
}
