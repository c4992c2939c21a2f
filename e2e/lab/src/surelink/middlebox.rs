//! A path that carries every datagram itself, and can be told to mistreat them.

use std::collections::VecDeque;
use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use ixward_sandbox::Namespace;
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::receiver;

/// Below this, a datagram is of the smallest size class, as acknowledgements are.
const SMALLEST: usize = 200;
/// Above this, it is of the largest.
const LARGEST: usize = 1100;

/// What it does to the ESP packets from the first site to the second, unless it says otherwise.
#[derive(Clone, Copy, Debug, Default)]
pub enum Conduct {
    /// Nothing.
    #[default]
    Honest,
    /// Drops this share.
    Drop(f64),
    /// Drops this share of the largest.
    DropLarge(f64),
    /// Holds each.
    Delay(Duration),
    /// Holds all but the smallest, which a ping would be among.
    FavourSmall(Duration),
    /// Drops all that could be an acknowledgement, on the way back.
    DropAcknowledgements,
    /// Sends this share twice.
    Replay(f64),
    /// Replaces this share by the packet before, so that the totals stay right.
    Substitute(f64),
    /// Changes a bit in this share.
    Corrupt(f64),
    /// Drops IKE both ways, and nothing else.
    BlockIke,
}

struct Shared {
    conduct: Mutex<Conduct>,
    carried: [AtomicU64; 2],
}

/// It runs until it is dropped.
pub struct Middlebox {
    shared: Arc<Shared>,
    _hosts: [Namespace; 2],
}

impl Middlebox {
    /// Each host faces one site, under the other site's address.
    pub(super) fn start(
        [(first, first_address), (second, second_address)]: [(Namespace, SocketAddr); 2],
    ) -> Result<Self> {
        let sockets = [first.open(|| receiver(first_address))?, second.open(|| receiver(second_address))?];
        let shared = Arc::new(Shared { conduct: Mutex::default(), carried: Default::default() });
        for (from, to) in [(0, first_address), (1, second_address)] {
            let (input, output) = (sockets[from].try_clone()?, sockets[1 - from].try_clone()?);
            let shared = Arc::downgrade(&shared);
            thread::spawn(move || carry(from, &input, &output, to, &shared));
        }
        Ok(Self { shared, _hosts: [first, second] })
    }

    /// From the next datagram on.
    pub fn behave(&self, conduct: Conduct) {
        *self.shared.conduct.lock() = conduct;
    }

    /// How many datagrams a site has sent it.
    pub fn carried(&self, from: usize) -> u64 {
        self.shared.carried[from].load(Relaxed)
    }
}

fn carry(from: usize, input: &UdpSocket, output: &UdpSocket, to: SocketAddr, shared: &Weak<Shared>) {
    let (mut buffer, mut previous, mut rng) = ([0; 2048], Vec::new(), StdRng::seed_from_u64(from as u64));
    let mut held = VecDeque::<(Instant, Vec<u8>)>::new();
    // A site that is down refuses datagrams, which is no failure of the path.
    let send = |datagram: &[u8]| _ = output.send_to(datagram, to);
    while let Some(shared) = shared.upgrade() {
        while let Some((_, datagram)) = held.pop_front_if(|(until, _)| *until <= Instant::now()) {
            send(&datagram);
        }
        let Ok(length) = input.recv(&mut buffer) else { continue };
        shared.carried[from].fetch_add(1, Relaxed);
        let (datagram, conduct) = (&mut buffer[..length], *shared.conduct.lock());
        let is_ike = datagram.starts_with(&[0; 4]);
        let mut hold = |delay: Duration| held.push_back((Instant::now() + delay, datagram.to_vec()));
        match conduct {
            Conduct::BlockIke if is_ike => {}
            _ if is_ike => send(datagram),
            Conduct::DropAcknowledgements if from == 1 && length < SMALLEST => {}
            _ if from == 1 => send(datagram),
            Conduct::Drop(share) if rng.random_bool(share) => {}
            Conduct::DropLarge(share) if length > LARGEST && rng.random_bool(share) => {}
            Conduct::Delay(delay) => hold(delay),
            Conduct::FavourSmall(delay) if length >= SMALLEST => hold(delay),
            Conduct::Replay(share) if rng.random_bool(share) => (0..2).for_each(|_| send(datagram)),
            Conduct::Substitute(share) if rng.random_bool(share) => send(&previous),
            Conduct::Corrupt(share) if rng.random_bool(share) => {
                datagram[rng.random_range(8..length)] ^= 1;
                send(datagram);
            }
            _ => {
                send(datagram);
                datagram[..].clone_into(&mut previous);
            }
        }
    }
}
