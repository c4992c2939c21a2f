//! The plain filter of peer.c, at its best settings.

#![expect(unsafe_code, reason = "DPDK is a C library")]

use std::fmt;

use anyhow::{Context, Result};

use super::{
    busy::Busy,
    exchange::{VICTIM, member_mac},
    port::{Port, Watcher},
    tape::{self, Record},
};
use crate::{
    acl::{ALGORITHMS, Acl, Layout, Raw},
    traffic::Traffic,
};

const BURSTS: [u16; 4] = [32, 64, 128, 256];
/// The frames that each setting is tried on, and how often.
const TRIAL: usize = 1 << 17;
const TRIES: usize = 3;

unsafe extern "C" {
    fn bench_peer_poll(acl: Raw, burst: u16, macs: &[[u8; 6]; 2]) -> u16;
}

pub struct Peer {
    acl: Acl,
    layout: Layout,
    algorithm: &'static str,
    burst: u16,
}

impl Peer {
    /// Tries each layout, algorithm and size of burst.
    pub fn fastest(port: &Port, traffic: &Traffic, tape: &[Record]) -> Result<Self> {
        let mut fastest = None::<(f64, Self)>;
        for layout in Layout::all() {
            let acl = Acl::build(&traffic.rules, traffic.family, tape::offsets(traffic.family), layout)?;
            let (mut peer, mut trials) = (Self { acl, layout, algorithm: "", burst: 0 }, Vec::new());
            for algorithm in ALGORITHMS {
                for burst in BURSTS {
                    if peer.acl.select(algorithm.1) {
                        peer.burst = burst;
                        let parts = tape.chunks(TRIAL).take(TRIES);
                        trials.extend(parts.map(|part| (peer.pass(port, part, None), algorithm, burst)));
                    }
                }
            }
            let best = trials.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
            let (time, (algorithm, number), burst) = best.context("rte_acl has no algorithm for this processor")?;
            if fastest.as_ref().is_none_or(|fastest| time < fastest.0) {
                peer.acl.select(number);
                fastest = Some((time, Self { algorithm, burst, ..peer }));
            }
        }
        Ok(fastest.context("rte_acl has no layout")?.1)
    }

    /// Nanoseconds for each frame.
    pub fn pass(&self, port: &Port, tape: &[Record], watcher: Option<Watcher>) -> f64 {
        let macs = [member_mac(VICTIM), port.mac];
        port.play(tape, watcher, || {
            let mut busy = Busy::start();
            // SAFETY: the context is built for these frames, and no other thread polls the port.
            while unsafe { bench_peer_poll(self.acl.raw, self.burst, &macs) } > 0 {
                busy.after(true);
            }
            busy.nanoseconds_each(tape.len())
        })
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "rte_acl {} with {} in bursts of {}", env!("DPDK_VERSION"), self.algorithm, self.burst)?;
        if to.alternate() { write!(to, ", {:?}", self.layout) } else { Ok(()) }
    }
}
