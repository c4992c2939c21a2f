//! DPDK's null port, which receives the frames of a tape.

#![expect(unsafe_code, reason = "DPDK is a C library")]

use std::{cell::Cell, ffi::c_int, ffi::c_void, ptr, slice};

use anyhow::{Context, Result};
use ixward_enclave::Mac;
use ixward_packetio::{PortConfig, Queue};

use super::tape::{FILLER, MAX_FRAME, Record};
use crate::acl;

/// Sees each frame that is sent.
pub type Watcher<'a> = &'a mut dyn FnMut(&[u8]);

/// `struct bench_tape` of port.c.
#[repr(C)]
struct Deck {
    next: Cell<*const Record>,
    end: Cell<*const Record>,
    filler: &'static [u8; MAX_FRAME],
    watch: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    watcher: Cell<*mut c_void>,
}

unsafe extern "C" {
    safe fn bench_port_attach(deck: &'static Deck) -> c_int;
}

unsafe extern "C" fn watch(watcher: *mut c_void, frame: *const u8, length: usize) {
    // SAFETY: `Port::play` keeps the watcher alive while the deck names it, and the frame is in one buffer.
    unsafe { (*watcher.cast::<Watcher>())(slice::from_raw_parts(frame, length)) }
}

/// It receives nothing but during [`Self::play`], and only the thread that opened it may poll it.
pub struct Port {
    deck: &'static Deck,
    pub mac: Mac,
}

impl Port {
    /// Starts DPDK with this port alone.
    pub fn open() -> Result<(Self, Queue)> {
        let config = PortConfig { pci: None, r#virtual: Some("net_null0".into()), queues: 1, mtu: 1500 };
        let (port, mut queues) = ixward_packetio::open(&[config])?.remove(0);
        let (next, end, watcher) = (ptr::null::<Record>().into(), ptr::null::<Record>().into(), Cell::default());
        let deck = Box::leak(Box::new(Deck { next, end, filler: &FILLER, watch, watcher }));
        acl::start()?;
        acl::check(bench_port_attach(deck)).context("cannot attach the tape to the port")?;
        // The first burst gives this thread a cache in the pool, which both filters then use.
        queues[0].receive(&mut Vec::new());
        Ok((Self { deck, mac: port.mac() }, queues.remove(0)))
    }

    /// Has the port receive `tape` once, while `filter` runs.
    pub fn play<T>(&self, tape: &[Record], mut watcher: Option<Watcher>, filter: impl FnOnce() -> T) -> T {
        self.deck.next.set(tape.as_ptr_range().start);
        self.deck.end.set(tape.as_ptr_range().end);
        self.deck.watcher.set(watcher.as_mut().map_or(ptr::null_mut(), |watcher| ptr::from_mut(watcher).cast()));
        let outcome = filter();
        self.deck.end.set(self.deck.next.get());
        self.deck.watcher.take();
        outcome
    }
}
