//! One member's connection to the route servers: the agent's core, with no router attached.
//!
//! A [`Member`] costs three tasks and two connections for each pair, so one process can run a whole exchange's worth.

mod announcements;
mod api;
mod changes;
mod connection;
mod driver;
mod metrics;
mod pairs;
mod selection;
mod state;
mod steering;

use std::{ops::Bound, sync::Arc, time::Duration};

use futures::future::join_all;
use ipnet::IpNet;
use ixward_bgp::{Attributes, Family, Nlri};
use ixward_directory::{Directory, PublicKey, SecretKey, Side};
use ixward_proto::agent::ServerStatus;
pub use ixward_ranking::{ImportPolicy, Outcome};
use ixward_routes::agent::{Agent, Link, Options};
pub use ixward_routes::{
    DEFAULT_STALE_TIME,
    agent::{Counts, Explanation, Refusal, Route, Steered},
};
use ixward_transport::ControlPath;
pub use ixward_vetting::{Filters, Reason};
use tokio::{
    sync::{broadcast, watch},
    task::JoinSet,
    time::timeout,
};
use tracing::Instrument;

pub use self::changes::Changes;
use self::{
    connection::Dialler,
    selection::Selection,
    state::{Shared, State},
};

/// How long a leaving member waits for its last changes to go out, and then for the servers to take its leave.
const LEAVE_TIME: Duration = Duration::from_secs(3);

/// What a member needs to start.
pub struct Settings {
    /// The key that the directory lists for the member.
    pub key: Arc<SecretKey>,
    /// The directory, and each later version.
    pub directory: watch::Receiver<Arc<Directory>>,
    /// How long routes are kept while the servers cannot confirm them.
    pub stale_time: Duration,
    /// The checks on the routes that it receives.
    pub filters: Filters,
    /// 0, or 1 for a port's second agent.
    pub instance: u8,
    /// Whether the servers keep an earlier run's routes until [`Member::router_is_complete`].
    pub awaits_router: bool,
    /// Where the route servers are dialled from.
    pub control_path: ControlPath,
}

impl Settings {
    /// A port's only agent, with every filter on.
    pub fn new(key: Arc<SecretKey>, directory: watch::Receiver<Arc<Directory>>) -> Self {
        let filters = Filters::default();
        Self {
            key,
            directory,
            stale_time: DEFAULT_STALE_TIME,
            filters,
            instance: 0,
            awaits_router: false,
            control_path: ControlPath::default(),
        }
    }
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
    /// Whether every prefix lives on a pair whose session has caught up.
    pub synchronised: bool,
    /// Its routes and sessions.
    pub counts: Counts,
    /// By pair, and then A before B.
    pub servers: Vec<ServerStatus>,
    /// The epochs of SELECT-BEST that have given it an answer.
    pub selection_answers: u64,
}

/// A running member. Its connections close when the last clone is dropped, and the servers withdraw its routes.
#[derive(Clone)]
pub struct Member {
    shared: Arc<Shared>,
    selection: Arc<Selection>,
    control_path: ControlPath,
    _tasks: Arc<JoinSet<()>>,
}

impl Member {
    /// Starts connecting to every server, on the current tokio runtime, and keeps trying.
    pub fn start(settings: Settings) -> Result<Self, NotEnrolled> {
        let Settings { key, directory, stale_time, filters, instance, awaits_router, control_path } = settings;
        let current = directory.borrow().clone();
        let record = current.member_by_key(&key.public()).cloned();
        let record = record.ok_or_else(|| NotEnrolled { key: key.public(), version: current.version() })?;
        let span = tracing::info_span!("member", asn = record.asn, address = %record.address());
        let agent = Agent::new(record.position, current, Options { stale_time, filters, awaits_router });
        let shared = Arc::new(Shared::new(agent, record));
        let mut tasks = JoinSet::new();
        let selection = Arc::new(Selection::new(shared.clone()));
        let leaving = shared.leaving.subscribe();
        let dialler = Dialler { key, instance: instance.into(), control_path, directory, leaving };
        tasks.spawn(selection.clone().run(dialler.clone()).instrument(span.clone()));
        tasks.spawn(pairs::run(shared.clone(), dialler).instrument(span));
        Ok(Self { shared, selection, control_path, _tasks: Arc::new(tasks) })
    }

    /// For a planned restart: the servers keep this agent's routes out for their `restart-grace`. Afterwards the member
    /// has no connections, and its table no longer changes.
    pub async fn leave(&self) {
        // Leaving goes ahead whether or not the servers answer in time.
        if *self.shared.synchronised.borrow() {
            let _ = timeout(LEAVE_TIME, self.settled()).await;
        }
        self.shared.leaving.send_replace(true);
        self.shared.state.lock().wake();
        let _ = timeout(LEAVE_TIME, self.shared.has_left.subscribe().wait_for(|has_left| *has_left)).await;
    }

    /// The member's entry in the directory.
    pub fn record(&self) -> ixward_directory::Member {
        self.shared.state.lock().record.clone()
    }

    /// Where the member's control connections are dialled from.
    pub fn control_path(&self) -> ControlPath {
        self.control_path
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

    /// Notes that the router has sent its whole table, so that the servers can drop an earlier run's routes.
    pub fn router_is_complete(&self) {
        self.change(Agent::router_is_complete);
    }

    /// Follows the servers' refusals of the member's own routes.
    pub fn refusals(&self) -> broadcast::Receiver<(Nlri, Reason)> {
        self.shared.state.lock().follow_refusals()
    }

    /// Why receivers with this member's filters will refuse one of its routes.
    pub fn foresee(&self, prefix: &IpNet, attributes: &Attributes) -> Option<Reason> {
        self.read(|agent| agent.foresee(prefix, attributes))
    }

    /// Ranks by a new import policy from now on.
    pub fn set_import_policy(&self, policy: ImportPolicy) {
        self.change(|agent| agent.set_import_policy(policy));
    }

    /// For a gateway: the paths to announce to the classic server for one of the routes that it holds.
    pub fn classic_paths(&self, prefix: &IpNet, route: &Route) -> Vec<Attributes> {
        self.read(|agent| agent.classic_paths(prefix, route))
    }

    /// The routes held for a prefix, best first.
    pub fn routes(&self, prefix: &IpNet) -> Vec<Route> {
        self.read(|agent| agent.routes(prefix))
    }

    /// Every route held for a prefix, usable or not, with the reason for its place.
    pub fn explain(&self, prefix: &IpNet) -> Explanation {
        self.read(|agent| agent.explain(prefix))
    }

    /// The routes held for the next `limit` prefixes, in prefix order and then best first.
    pub fn page(&self, after: Option<IpNet>, limit: usize) -> Vec<(IpNet, Vec<Route>)> {
        self.read(|agent| agent.table(after.map_or(Bound::Unbounded, Bound::Excluded)).take(limit).collect())
    }

    /// Follows the table, starting with every prefix in it.
    pub fn subscribe(&self) -> Changes {
        let State { agent, subscribers, .. } = &mut *self.shared.state.lock();
        subscribers.add(agent.held_prefixes(Bound::Unbounded))
    }

    /// The counts of its routes and sessions.
    pub fn counts(&self) -> Counts {
        self.read(Agent::counts)
    }

    /// Where the member stands.
    pub fn status(&self) -> Status {
        let selection_answers = self.selection.answers();
        let State { agent, pairs, .. } = &*self.shared.state.lock();
        let places = agent.directory().pairs().iter().flat_map(|pair| Side::BOTH.map(|side| (pair, side)));
        let servers = places.map(|(pair, side)| ServerStatus {
            pair: pair.id,
            side: side.to_string(),
            endpoint: pair.server(side).endpoint.clone(),
            connected: *agent.link(pair.id, side) != Link::Down,
            paired: matches!(agent.link(pair.id, side), Link::Paired(_)),
            error: pairs.get(&pair.id).map(|pair| pair.errors[side.index()].clone()).unwrap_or_default(),
            in_band: pairs.get(&pair.id).is_some_and(|pair| pair.in_band[side.index()]),
        });
        Status {
            synchronised: agent.is_synchronised(),
            counts: agent.counts(),
            servers: servers.collect(),
            selection_answers,
        }
    }

    /// Follows [`Status::synchronised`].
    pub fn ready(&self) -> watch::Receiver<bool> {
        self.shared.synchronised.subscribe()
    }

    /// Waits until the servers have dispatched every change so far, and this member holds all that came before.
    /// That never happens while they are out of reach, so the caller bounds the wait.
    pub async fn settled(&self) {
        let barrier = self.change(Agent::request_barrier);
        // The sender lives as long as `self`, so the wait cannot fail.
        let _ = self.shared.passed_barrier.subscribe().wait_for(|passed| *passed >= barrier).await;
    }

    fn read<T>(&self, read: impl FnOnce(&Agent) -> T) -> T {
        read(&self.shared.state.lock().agent)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Agent) -> T) -> T {
        let state = &mut *self.shared.state.lock();
        let result = change(&mut state.agent);
        state.wake();
        result
    }
}

/// Waits until every change made so far by any of the members has reached all of them.
pub async fn quiesce(members: &[Member]) {
    let sessions = || members.iter().map(|member| member.counts().sessions).sum::<u64>();
    loop {
        join_all(members.iter().map(Member::settled)).await;
        let before = sessions();
        join_all(members.iter().map(Member::settled)).await;
        // A session that began in between has sent its routes again, perhaps behind another member's barrier.
        if sessions() == before {
            return;
        }
    }
}
