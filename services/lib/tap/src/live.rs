//! A tap on a Linux interface.

mod ring;
#[cfg(test)]
mod tests;

use std::net::Ipv4Addr;
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{fs, io, mem, thread};

use ipnet::IpNet;
use ixward_audit::{AuditKey, Mac, Role, Snapshot};
use parking_lot::Mutex;

use self::ring::{PacketSocket, Ring};
use crate::observer::Observer;
use crate::{Error, Port, Survey};

/// How often an idle reader looks whether its tap is gone.
const IDLE: Duration = Duration::from_millis(200);
const CATCH_UP_LIMIT: Duration = Duration::from_secs(10);

/// Unix time at the first call, and from there a clock that never steps. Snapshots are on it.
pub fn now() -> Duration {
    static START: LazyLock<(Duration, Instant)> =
        LazyLock::new(|| (UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now()));
    START.0 + START.1.elapsed()
}

/// An interface's speed in bits a second, as its driver reports it.
pub fn speed(interface: &str) -> Result<u64, Error> {
    let socket = PacketSocket::new().and_then(|socket| socket.bind(interface, false).map(|_| socket));
    let socket = socket.map_err(|cause| Error::Open { interface: interface.into(), cause })?;
    let megabits = socket.megabits(interface).ok_or_else(|| Error::NoSpeed(interface.into()))?;
    Ok(u64::from(megabits) * 1_000_000)
}

/// What an interface is to the port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    /// The port itself, on a Linux router.
    Direct,
    /// It receives a copy of the port's traffic in the audited direction.
    Mirror,
}

/// Counts one direction of a port on a thread of its own, for any number of prefixes, until it is dropped.
pub struct Tap {
    state: Arc<Mutex<State>>,
}

struct State {
    interface: String,
    outgoing: bool,
    socket: Arc<PacketSocket>,
    ring: Ring,
    observer: Observer,
    /// Frames that the kernel has put in the ring.
    queued: u64,
    read: u64,
    interface_drops: u64,
    drops_counted: Instant,
}

impl Tap {
    /// Starts to read an interface of this thread's network namespace.
    pub fn open(interface: &str, attachment: Attachment, port: Port) -> Result<Self, Error> {
        let failed = |cause| Error::Open { interface: interface.into(), cause };
        let outgoing = attachment == Attachment::Direct && port.role == Role::Neighbour;
        let socket = Arc::new(PacketSocket::new().map_err(failed)?);
        let ring = Ring::new(&socket, outgoing).map_err(failed)?;
        let mac = socket.bind(interface, attachment == Attachment::Mirror).map_err(failed)?;
        if attachment == Attachment::Direct && mac != port.mac {
            return Err(Error::WrongInterface(interface.into()));
        }
        let mut observer = Observer::new(port);
        observer.addresses.extend(arp_table()?);
        let state = Arc::new(Mutex::new(State {
            interface: interface.into(),
            outgoing,
            socket: socket.clone(),
            ring,
            observer,
            queued: 0,
            read: 0,
            interface_drops: interface_drops(interface, outgoing)?,
            drops_counted: Instant::now(),
        }));
        let weak = Arc::downgrade(&state);
        thread::Builder::new().name("tap".into()).spawn(move || keep_reading(&weak, &socket)).map_err(failed)?;
        Ok(Self { state })
    }

    /// Counts a prefix's packets from or to the roster's MACs under a request's keys. Known keys keep their counters.
    pub fn watch(&self, prefix: IpNet, roster: &[Mac], keys: &[AuditKey]) {
        self.state.lock().observer.watch(prefix, roster, keys);
    }

    /// Stops counting a prefix.
    pub fn forget(&self, prefix: IpNet) {
        self.state.lock().observer.forget(prefix);
    }

    /// Starts a survey, and returns the one before.
    pub fn survey(&self, next: Survey) -> Survey {
        mem::replace(&mut self.state.lock().observer.survey, next)
    }

    /// The address that a MAC has claimed in ARP.
    pub fn address_of(&self, mac: &Mac) -> Option<Ipv4Addr> {
        self.state.lock().observer.addresses.get(mac).copied()
    }

    /// Blocks until every frame that the kernel had at the call is counted, which takes some milliseconds.
    pub fn snapshot(&self, prefix: IpNet) -> Result<Snapshot, Error> {
        let mut state = self.state.lock();
        let start = now();
        state.count_drops()?;
        while state.read < state.queued {
            if now() > start + CATCH_UP_LIMIT {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "the kernel holds frames back").into());
            } else if !state.read_block() {
                state.socket.wait(IDLE);
            }
        }
        state.observer.snapshot(prefix, start..now())
    }
}

fn keep_reading(state: &Weak<Mutex<State>>, socket: &PacketSocket) {
    while let Some(state) = state.upgrade() {
        let was_busy = state.lock().read_block();
        if !was_busy {
            socket.wait(IDLE);
        }
    }
}

impl State {
    fn read_block(&mut self) -> bool {
        let found = self.ring.read_block(|frame, outgoing| {
            self.read += 1;
            if outgoing == self.outgoing {
                self.observer.observe(frame);
            }
        });
        // The kernel reports an interface that went down, and resumes when it is up. The loss meanwhile is our own.
        if !found && !matches!(self.socket.take_error(), Ok(None)) {
            self.observer.faults.interruptions += 1;
        }
        found
    }

    fn count_drops(&mut self) -> io::Result<()> {
        let (queued, dropped) = self.socket.take_statistics()?;
        self.queued += queued;
        self.observer.faults.interruptions += u64::from(self.socket.take_error()?.is_some());
        let total = interface_drops(&self.interface, self.outgoing)?;
        // An interface drops what arrives before the tap, and what leaves after it.
        let new = total.abs_diff(self.interface_drops);
        let (unsent, unseen) = if self.outgoing { (new, 0) } else { (0, new) };
        self.observer.faults.unsent += unsent;
        let last = std::mem::replace(&mut self.drops_counted, Instant::now());
        self.observer.miss(dropped + unseen, last.elapsed());
        self.interface_drops = total;
        Ok(())
    }
}

/// What the kernel has learnt from ARP before the tap could.
fn arp_table() -> io::Result<Vec<(Mac, Ipv4Addr)>> {
    let entry = |line: &str| {
        let mut columns = line.split_whitespace();
        let address = columns.next()?.parse().ok()?;
        let bytes = columns.nth(2)?.split(':').map(|byte| u8::from_str_radix(byte, 16).ok());
        Some((bytes.collect::<Option<Vec<_>>>()?.try_into().ok()?, address))
    };
    Ok(fs::read_to_string("/proc/thread-self/net/arp")?.lines().filter_map(entry).collect())
}

/// Errors, drops and overruns in one direction. Unlike sysfs, this file follows the network namespace.
fn interface_drops(interface: &str, outgoing: bool) -> io::Result<u64> {
    let table = fs::read_to_string("/proc/thread-self/net/dev")?;
    let row = table.lines().find_map(|line| line.trim_start().strip_prefix(interface)?.strip_prefix(':'));
    let row = row.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("{interface} is gone")))?;
    let columns = row.split_whitespace().skip(if outgoing { 10 } else { 2 }).take(3);
    columns.map(|column| column.parse::<u64>().map_err(io::Error::other)).sum()
}
