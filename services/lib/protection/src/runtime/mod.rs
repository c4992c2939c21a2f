//! The machine's clock, files and connections.

pub(crate) mod announcer;
mod api;
mod driver;
mod instance;
mod monitoring;
mod placement;
pub(crate) mod store;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use announcer::Program;
use anyhow::{Context as _, Result};
pub use api::add_refusal;
use driver::Driver;
use ipnet::IpNet;
use ixward_attest::Policy;
use ixward_auditing::{Audits, Outcome};
use ixward_directory::SecretKey;
use ixward_flowspec::{Refused, Wanted};
use ixward_member::Member;
use ixward_proto::agent::{ListContractsResponse, WatchContractsResponse};
use ixward_rules::RuleSet;
use prometheus_client::registry::Registry;
use store::Store;
pub use store::load;
use tokio::runtime::Handle;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::sleep;
use tonic::{Status, service::Routes};

use crate::machine::{self, Application, Event, InForce, Machine, Time};
use crate::{Claims, Config};

/// Messages that may wait for the driver.
const QUEUE: usize = 256;
const TICK: Duration = Duration::from_millis(250);
const PROBE_PAUSE: Duration = Duration::from_secs(1);

type Flows = (Vec<Wanted>, Vec<Refused>);
type Answer<T> = oneshot::Sender<Result<T, Status>>;

enum Message {
    Tick,
    /// With its own time, since the driver may be busy and rates follow from it.
    Event(Time, Event),
    Apply(Application, Answer<Vec<IpNet>>),
    Check(Application, Answer<Result<Vec<IpNet>, machine::Refused>>),
    Applied(IpNet, Answer<Option<InForce>>),
    Stop {
        prefixes: Vec<IpNet>,
        standby: bool,
        answer: Answer<Vec<IpNet>>,
    },
    List(Answer<ListContractsResponse>),
    Close,
}

pub(crate) fn now() -> Time {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// What every task has.
#[derive(Clone)]
struct Context {
    member: Member,
    key: Arc<SecretKey>,
    policy: Policy,
    program: Arc<Program>,
    messages: mpsc::Sender<Message>,
}

impl Context {
    async fn tell(&self, event: Event) {
        // The driver ends only with the agent.
        let _ = self.messages.send(Message::Event(now(), event)).await;
    }

    async fn announce(self, prefix: IpNet, changes: watch::Receiver<announcer::Change>) {
        let tell = |outcome| match outcome {
            Ok(serial) => self.tell(Event::Announced(prefix, serial)),
            Err(cause) => self.tell(Event::ProgramFailed(prefix, cause)),
        };
        announcer::run(self.member.clone(), self.program.clone(), prefix, changes, tell).await;
    }
}

/// A port's running contracts, and their audits.
#[derive(Clone)]
pub struct Protection {
    context: Context,
    audits: Audits,
    flows: watch::Sender<Flows>,
    status: watch::Receiver<WatchContractsResponse>,
}

impl Protection {
    /// Carries on with the stored contracts, whose rosters the member has when this returns. So call it before any
    /// route is announced. An earlier run's FlowSpec rules stay for `grace` without their routes.
    pub fn start(
        config: Config,
        member: Member,
        key: Arc<SecretKey>,
        claims: Claims,
        grace: Duration,
        registry: &mut Registry,
    ) -> Result<Self> {
        let Config { attestation: policy, state, on_steering, audit } = config;
        let (stored, store, evidence) = (load(&state)?, Store::open(state.clone())?, state.join("audit"));
        let audit = audit.unwrap_or_default();
        let audits = Audits::start(audit, &evidence, member.clone(), key.clone(), policy.clone(), registry)?;
        let (directory, (messages, inbox)) = (member.directory(), mpsc::channel(QUEUE));
        let context = Context { member, key, policy, program: Arc::new(Program::new(on_steering)), messages };
        let flows = watch::Sender::default();
        let mut driver = Driver {
            machine: Machine::new(stored, driver::fleet(&directory, &audits), grace, rand::make_rng(), now()),
            context: context.clone(),
            audits: audits.clone(),
            claims,
            store,
            store_error: String::new(),
            directory,
            flows: flows.subscribe(),
            unplaced: monitoring::Unplaced::new(registry),
            report: watch::Sender::default(),
            status: watch::Sender::default(),
            doubts: watch::Sender::default(),
            instances: HashMap::new(),
            announcers: HashMap::new(),
            contracted: BTreeSet::new(),
        };
        tokio::spawn(pass_on_audits(context.clone(), audits.outcomes()));
        driver.step();
        tokio::spawn(placement::run(context.clone(), driver.report.subscribe()));
        tokio::spawn(probe_servers(context.clone(), driver.doubts.subscribe()));
        tokio::spawn(tick(context.messages.clone()));
        let (status, runtime) = (driver.status.subscribe(), Handle::current());
        registry.register_collector(Box::new(monitoring::Metrics(status.clone())));
        let thread = std::thread::Builder::new().name("contracts".into()).spawn(move || {
            let _runtime = runtime.enter();
            driver.run(inbox);
        });
        thread.context("cannot start the contracts' thread")?;
        Ok(Self { context, audits, flows, status })
    }

    /// Takes all FlowSpec routes, in the order of RFC 8955, and those that are refused.
    pub fn set_flowspec(&self, wanted: Vec<Wanted>, refused: Vec<Refused>) {
        self.flows.send_replace((wanted, refused));
        // A full queue wakes the driver as well.
        let _ = self.context.messages.try_send(Message::Tick);
    }

    /// Adds `ContractService` and `AuditService`. They have no access control of their own.
    pub fn add_services(&self, routes: Routes) -> Routes {
        api::add_service(self.audits.add_service(routes), Ok(self.clone()))
    }

    /// The prefixes that applying these rules would protect, or why they would be refused. Nothing changes.
    pub async fn check(
        &self,
        rules: RuleSet,
        seconds: u64,
        prefixes: &[String],
    ) -> Result<Result<Vec<IpNet>, machine::Refused>, Status> {
        let application = Application { rules, ..api::application(seconds, prefixes)? };
        self.ask(|answer| Message::Check(application, answer)).await
    }

    /// The applied rules for this prefix's addresses.
    pub async fn applied(&self, prefix: IpNet) -> Result<Option<InForce>, Status> {
        self.ask(|answer| Message::Applied(prefix, answer)).await
    }

    async fn ask<T>(&self, message: impl FnOnce(Answer<T>) -> Message) -> Result<T, Status> {
        let (answer, answered) = oneshot::channel();
        // If the thread has ended, the answer's sender goes with the message.
        let _ = self.context.messages.send(message(answer)).await;
        answered.await.map_err(|_| Status::unavailable("the agent is stopping"))?
    }

    /// Returns if the contracts are no longer looked after, which takes a bug.
    pub async fn failed(&self) {
        self.context.messages.closed().await;
    }

    /// Ends with everything stored, for the next run. If none is expected, `on-steering` is told the direct path.
    pub async fn close(&self, for_good: bool) {
        let _ = self.context.messages.send(Message::Close).await;
        self.context.messages.closed().await;
        if for_good {
            let contracts = self.status.borrow().contracts.clone();
            let steered = contracts.iter().filter(|contract| !contract.next_hop.is_empty() || !contract.settled);
            self.context.program.finish(steered.filter_map(|contract| contract.prefix.parse().ok()).collect()).await;
        }
    }
}

async fn tick(messages: mpsc::Sender<Message>) {
    while messages.send(Message::Tick).await.is_ok() {
        sleep(TICK).await;
    }
}

async fn probe_servers(context: Context, mut doubts: watch::Receiver<bool>) {
    while doubts.wait_for(|&doubts| doubts).await.is_ok() {
        context.member.settled().await;
        context.tell(Event::ServersAnswered).await;
        sleep(PROBE_PAUSE).await;
    }
}

async fn pass_on_audits(context: Context, mut outcomes: broadcast::Receiver<Outcome>) {
    loop {
        match outcomes.recv().await {
            Ok(Outcome { prefix, instances, verdict, .. }) => {
                let instances = instances.iter().map(|instance| instance.key).collect();
                context.tell(Event::Audited(prefix, instances, verdict.outcome)).await;
            }
            Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return,
        }
    }
}
