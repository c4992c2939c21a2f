//! Replays an MRT file through a lab exchange, with a member for each of its peers.

mod events;
mod feed;
mod progress;
mod report;
mod tables;

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use ixward_member::{Member, quiesce};
use ixward_mrt::{Peer, Peers};
use tokio::sync::watch;

use self::feed::Feed;
pub use self::progress::{Progress, show_progress};
pub use self::report::{Findings, Summary};
use crate::{Exchange, Port};

/// An exchange that has heard a whole file and is quiet. It runs until it is dropped.
pub struct Replay {
    /// One for each peer, by address. The index is the member's position.
    pub members: Vec<Member>,
    /// The route servers, on the loopback address.
    pub exchange: Exchange,
    /// What the file held.
    pub summary: Summary,
}

impl Replay {
    /// Starts an exchange in `folder`, and replays `file` as fast as the slowest member takes it.
    ///
    /// A file that is only partly readable is no error: see [`Summary::unreadable`].
    pub async fn run(
        file: &Path,
        route_server_asn: u32,
        folder: &Path,
        progress: &watch::Sender<Progress>,
    ) -> anyhow::Result<Self> {
        let port = |Peer { address, asn }| Port {
            // A router dumps its own routes under AS 0, which no member can have.
            asn: if asn == 0 { route_server_asn } else { asn },
            name: String::new(),
            addresses: vec![address],
        };
        let ports: Vec<_> = find_peers(file, progress).await?.into_iter().map(port).collect();

        progress.send_replace(Progress { stage: "starting the exchange", fraction: None });
        let exchange = Exchange::start(folder, route_server_asn, &ports, Ipv4Addr::LOCALHOST.into()).await?;
        let members = (0..ports.len()).map(|index| exchange.member(index)).collect::<anyhow::Result<Vec<_>>>()?;
        let summary = exchange.supervise(play(file, &members, progress)).await??;
        Ok(Self { members, exchange, summary })
    }

    /// Serves each member's API, on a socket named by its address, for as long as the runtime lasts. Gives the socket of
    /// the member with the most routes.
    pub fn serve_members(&self) -> anyhow::Result<PathBuf> {
        let socket =
            |member: &Member| self.exchange.socket_folder().join(format!("{}.sock", member.record().address()));
        for member in &self.members {
            tokio::spawn(ixward_transport::serve_local(ixward_transport::bind_local(&socket(member))?, member.api()));
        }
        self.members.iter().max_by_key(|member| member.counts().held_routes).map(socket).context("there is no member")
    }
}

/// The directory lists every member before any route moves, which takes a pass of its own.
async fn find_peers(file: &Path, progress: &watch::Sender<Progress>) -> anyhow::Result<Vec<Peer>> {
    let (mut peers, mut first_problem) = (Peers::default(), None);
    let mut pass = events::Pass::new(file, "finding peers", progress);
    while let Some(events) = pass.next().await? {
        for event in events {
            peers.observe(&event);
            if let ixward_mrt::Event::Unreadable(problem) = event {
                first_problem.get_or_insert(problem);
            }
        }
    }
    let peers = peers.list();
    let reason = first_problem.map(|problem| format!(" that can be read ({problem})")).unwrap_or_default();
    ensure!(!peers.is_empty(), "cannot replay {}: it has no BGP peer{reason}", file.display());
    Ok(peers)
}

async fn play(file: &Path, members: &[Member], progress: &watch::Sender<Progress>) -> anyhow::Result<Summary> {
    quiesce(members).await;
    let mut feed = Feed::new(members);
    let mut pass = events::Pass::new(file, "replaying", progress);
    while let Some(events) = pass.next().await? {
        for event in events {
            feed.apply(event).await?;
        }
    }
    progress.send_replace(Progress { stage: "delivering the last routes", fraction: None });
    quiesce(members).await;
    Ok(feed.summary)
}
