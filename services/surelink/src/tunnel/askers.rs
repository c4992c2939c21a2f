//! Who sends us IKE by a path that we do not have.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use ixward_directory::{Directory, Member, Position};
use ixward_tunnel::Event;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::Tunnel;

/// Several times the longest pause between a tunnel's attempts.
const MEMORY: Duration = Duration::from_secs(30);
const QUEUED_KNOCKS: usize = 64;
const MAX_ASKERS: usize = 256;

pub struct Knock {
    remote: SocketAddr,
    /// The sender's position, if `remote` only relayed it.
    origin: Option<Position>,
}

pub struct Knocks(mpsc::Sender<Knock>);

pub fn channel() -> (Knocks, mpsc::Receiver<Knock>) {
    let (sender, receiver) = mpsc::channel(QUEUED_KNOCKS);
    (Knocks(sender), receiver)
}

impl Knocks {
    /// It never blocks. Whoever is missed knocks again.
    pub fn note(&self, event: &Event) {
        if let Event::Ike { path: None, remote, via, .. } = event {
            let _ = self.0.try_send(Knock { remote: *remote, origin: via.as_ref().map(|via| via.peer.into()) });
        }
    }
}

/// When each port last asked, by each relay's AS or by none.
#[derive(Default)]
pub struct Askers(Mutex<BTreeMap<(Position, Option<u32>), Instant>>);

pub struct Asker<'a> {
    pub port: &'a Member,
    pub relay: Option<u32>,
    pub age: Duration,
}

impl Askers {
    /// By position.
    pub fn recent<'a>(&self, directory: &'a Directory) -> Vec<Asker<'a>> {
        let mut seen = self.0.lock();
        seen.retain(|_, at| at.elapsed() < MEMORY);
        let asker = |(&(position, relay), at): (&(Position, Option<u32>), &Instant)| {
            Some(Asker { port: directory.member(position)?, relay, age: at.elapsed() })
        };
        seen.iter().filter_map(asker).collect()
    }

    /// What was heard before a link changed says nothing about it now.
    pub fn forget(&self, directory: &Directory, asn: u32) {
        self.0.lock().retain(|&(position, _), _| directory.member(position).is_some_and(|port| port.asn != asn));
    }

    fn hear(&self, directory: &Directory, Knock { remote, origin }: Knock) {
        let lists = |port: &&Member| port.surelink_endpoints.iter().any(|endpoint| endpoint.address == remote);
        let mut seen = self.0.lock();
        for sender in directory.members().iter().filter(lists) {
            let key = origin.map_or((sender.position, None), |origin| (origin, Some(sender.asn)));
            if seen.len() < MAX_ASKERS || seen.contains_key(&key) {
                seen.insert(key, Instant::now());
            }
        }
    }
}

pub async fn follow(tunnel: &Tunnel, mut knocks: mpsc::Receiver<Knock>) -> Infallible {
    while let Some(knock) = knocks.recv().await {
        if let Some(directory) = &tunnel.view().directory {
            tunnel.askers.hear(directory, knock);
        }
    }
    std::future::pending().await
}
