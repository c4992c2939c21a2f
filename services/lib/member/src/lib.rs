//! One member's connection to the route servers: the agent's core, with no router attached.
//!
//! A [`Member`] costs three tasks and two connections, so one process can run a whole exchange's worth.

mod api;
mod changes;
mod connection;
mod driver;
mod metrics;

use std::{
    ops::Bound,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::join_all;
use ipnet::IpNet;
use ixward_bgp::{Attributes, Family, Nlri};
use ixward_directory::{Directory, PublicKey, SecretKey, Side};
use ixward_proto::agent::ServerStatus;
use ixward_routes::agent::{Agent, Link};
pub use ixward_routes::{
    DEFAULT_STALE_TIME,
    agent::{Counts, Refusal, Route},
};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
};
use tracing::Instrument;

pub use self::changes::Changes;
use self::changes::Subscribers;

/// What a member needs to start.
pub struct Settings {
    /// The key that the directory lists for the member.
    pub key: Arc<SecretKey>,
    /// The directory, and each later version.
    pub directory: watch::Receiver<Arc<Directory>>,
    /// How long routes are kept while the servers cannot confirm them.
    pub stale_time: Duration,
}

/// The key is no member's.
#[derive(Debug, thiserror::Error)]
#[error("directory version {version} lists no member with the key {key}: enrol it with both operators")]
pub struct NotEnrolled {
    key: PublicKey,
    version: u64,
}

/// Where a member stands.
#[derive(Clone, Debug)]
pub struct Status {
    /// Whether there is a session with both servers and it has caught up.
    pub synchronised: bool,
    /// Its routes and sessions.
    pub counts: Counts,
    /// Server A, then server B.
    pub servers: [ServerStatus; 2],
}

struct State {
    agent: Agent,
    /// The member's entry in the last directory that had it.
    record: ixward_directory::Member,
    subscribers: Subscribers,
    /// Why each server is not connected.
    errors: [String; 2],
}

struct Shared {
    state: Mutex<State>,
    /// Tells the driver that there may be something to send.
    work: Notify,
    synchronised: watch::Sender<bool>,
    passed_barrier: watch::Sender<u64>,
}

/// A running member. Its connections close when the last clone is dropped, and the servers withdraw its routes.
#[derive(Clone)]
pub struct Member {
    shared: Arc<Shared>,
    _tasks: Arc<JoinSet<()>>,
}

impl Member {
    /// Starts connecting to both servers, on the current tokio runtime, and keeps trying.
    pub fn start(Settings { key, mut directory, stale_time }: Settings) -> Result<Self, NotEnrolled> {
        let current = directory.borrow_and_update().clone();
        let record = current.member_by_key(&key.public()).cloned();
        let record = record.ok_or_else(|| NotEnrolled { key: key.public(), version: current.version() })?;
        let span = tracing::info_span!("member", asn = record.asn, address = %record.address());
        let agent = Agent::new(record.position, current, stale_time);
        let shared = Arc::new(Shared {
            state: Mutex::new(State { agent, record, subscribers: Subscribers::default(), errors: Default::default() }),
            work: Notify::new(),
            synchronised: watch::Sender::new(false),
            passed_barrier: watch::Sender::new(0),
        });
        let mut tasks = JoinSet::new();
        let events = Side::BOTH.map(|side| {
            let (events, task) = connection::maintain(side, key.clone(), directory.clone());
            tasks.spawn(task.instrument(span.clone()));
            events
        });
        tasks.spawn(driver::run(shared.clone(), events, directory).instrument(span));
        Ok(Self { shared, _tasks: Arc::new(tasks) })
    }

    /// The member's entry in the directory.
    pub fn record(&self) -> ixward_directory::Member {
        self.shared.state.lock().record.clone()
    }

    /// The directory in use.
    pub fn directory(&self) -> Arc<Directory> {
        self.read(|agent| agent.directory().clone())
    }

    /// Announces a route or replaces it. It never waits for the servers: unsent changes to one route coalesce.
    pub fn announce(&self, nlri: Nlri, attributes: &Attributes) -> Result<(), Refusal> {
        self.change(|agent| agent.announce(nlri, attributes))
    }

    /// Withdraws a route, if it was announced.
    pub fn withdraw(&self, nlri: Nlri) {
        self.change(|agent| agent.withdraw(nlri));
    }

    /// Withdraws every route of a family, as when the router's session is lost.
    pub fn withdraw_family(&self, family: Family) {
        self.change(|agent| agent.withdraw_family(family));
    }

    /// The routes held for a prefix, best first.
    pub fn routes(&self, prefix: &IpNet) -> Vec<Route> {
        self.read(|agent| agent.routes(prefix))
    }

    /// The routes held for the next `limit` prefixes, in prefix order and then best first.
    pub fn page(&self, after: Option<IpNet>, limit: usize) -> Vec<(IpNet, Vec<Route>)> {
        self.read(|agent| agent.table(after.map_or(Bound::Unbounded, Bound::Excluded)).take(limit).collect())
    }

    /// Follows the table, starting with every prefix in it.
    pub fn subscribe(&self) -> Changes {
        let State { agent, subscribers, .. } = &mut *self.shared.state.lock();
        subscribers.add(agent.prefixes())
    }

    /// The counts of its routes and sessions.
    pub fn counts(&self) -> Counts {
        self.read(Agent::counts)
    }

    /// Where the member stands.
    pub fn status(&self) -> Status {
        let State { agent, errors, .. } = &*self.shared.state.lock();
        Status {
            synchronised: agent.is_synchronised(),
            counts: agent.counts(),
            servers: Side::BOTH.map(|side| ServerStatus {
                endpoint: agent.directory().server(side).endpoint.clone(),
                connected: *agent.link(side) != Link::Down,
                paired: matches!(agent.link(side), Link::Paired(_)),
                error: errors[side.index()].clone(),
                pair: 0,
                side: side.to_string(),
            }),
        }
    }

    /// Follows [`Status::synchronised`].
    pub fn ready(&self) -> watch::Receiver<bool> {
        self.shared.synchronised.subscribe()
    }

    /// Waits until the servers have dispatched every change so far, and this member holds all that came before.
    async fn barrier(&self) {
        let barrier = self.change(Agent::request_barrier);
        // The sender lives as long as `self`, so the wait cannot fail.
        let _ = self.shared.passed_barrier.subscribe().wait_for(|passed| *passed >= barrier).await;
    }

    fn read<T>(&self, read: impl FnOnce(&Agent) -> T) -> T {
        read(&self.shared.state.lock().agent)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Agent) -> T) -> T {
        let result = change(&mut self.shared.state.lock().agent);
        self.shared.work.notify_one();
        result
    }
}

impl State {
    fn set_directory(&mut self, directory: Arc<Directory>) {
        if let Some(record) = directory.member(self.record.position) {
            self.record = record.clone();
        }
        self.agent.set_directory(directory, Instant::now());
    }
}

/// Waits until every change made so far by any of the members has reached all of them.
pub async fn quiesce(members: &[Member]) {
    let sessions = || members.iter().map(|member| member.counts().sessions).sum::<u64>();
    loop {
        join_all(members.iter().map(Member::barrier)).await;
        let before = sessions();
        join_all(members.iter().map(Member::barrier)).await;
        // A session that began in between has sent its routes again, perhaps behind another member's barrier.
        if sessions() == before {
            return;
        }
    }
}
