//! Replays an MRT file through a lab exchange, with a member for each of its peers.

mod events;
mod feed;
mod ports;
mod progress;
mod report;
mod tables;

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use ixward_member::{Filters, Member, Settings, quiesce};
use tokio::sync::watch;

use self::feed::Feed;
pub use self::progress::{Progress, show_progress};
pub use self::report::{Findings, Summary};
use crate::{Exchange, Layout};

/// A file has no IRR data, without which that filter would refuse everything.
const SERVER_FILTERS: &str = "filters: {off: [irr]}\n";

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
    /// Starts an exchange in `folder`, and replays `file` as fast as the slowest member takes it. If
    /// `filtered`, every import filter applies that needs no data from outside the file.
    ///
    /// A file that is only partly readable is no error: see [`Summary::unreadable`].
    pub async fn run(
        file: &Path,
        route_server_asn: u32,
        filtered: bool,
        folder: &Path,
        progress: &watch::Sender<Progress>,
    ) -> anyhow::Result<Self> {
        let ports = ports::find(file, route_server_asn, filtered, progress).await?;

        progress.send_replace(Progress { stage: "starting the exchange", fraction: None });
        let (count, mut layout) = (ports.len(), Layout::new(route_server_asn, ports, Ipv4Addr::LOCALHOST.into()));
        if filtered {
            layout.server_config = [SERVER_FILTERS; 2].map(String::from);
        }
        let exchange = Exchange::start_with(folder, layout).await?;
        let filters = if filtered { Filters::default() } else { Filters::none() };
        let start = |index| Member::start(Settings { filters: filters.clone(), ..exchange.settings(index) });
        let members = (0..count).map(start).collect::<Result<Vec<_>, _>>()?;
        let summary = exchange.supervise(play(file, &members, progress)).await??;
        Ok(Self { members, exchange, summary })
    }

    /// Serves each member's API, on a socket named by its address, for as long as the runtime lasts. Gives the socket of
    /// the member with the most routes.
    pub fn serve_members(&self) -> anyhow::Result<PathBuf> {
        let socket =
            |member: &Member| self.exchange.socket_folder().join(format!("{}.sock", member.record().address()));
        for member in &self.members {
            tokio::spawn(ixward_transport::serve_local(
                ixward_transport::bind_local(&socket(member))?,
                member.api(Vec::new),
            ));
        }
        self.members.iter().max_by_key(|member| member.counts().held_routes).map(socket).context("there is no member")
    }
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
    for (_, reason) in members.iter().flat_map(Member::refused) {
        *feed.summary.filtered.entry(reason).or_default() += 1;
    }
    Ok(feed.summary)
}
