//! FlowSpec on its way from the neighbours' sessions to the member's contracts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ixward_bgp::{Families, Family, FlowChange};
use ixward_directory::Directory;
use ixward_flowspec::{Refused, Table, Wanted};
use ixward_member::Member;
use ixward_protection::Protection;
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use crate::config::NeighbourConfig;
use crate::connection::Loss;
use crate::metrics;
use crate::throttle::{Throttle, warn_throttled};

/// How long a change waits for those that were sent with it.
const BATCH_TIME: Duration = Duration::from_millis(200);
/// The pause after each change, which is a new rule set and roster. Expiry and the directory are checked as often.
const PAUSE: Duration = Duration::from_secs(1);

/// The flows of every neighbour, in the order of the configuration.
#[derive(Clone)]
pub struct Flows {
    tables: Arc<Mutex<Vec<Table>>>,
    changed: Arc<Notify>,
    accepted: Gauge,
    refused: Gauge,
    stale: Gauge,
}

impl Flows {
    pub fn new(registry: &mut Registry) -> Self {
        Self {
            tables: Arc::default(),
            changed: Arc::default(),
            accepted: metrics::add(registry, "flowspec_accepted_flows", "Flows that have become rules"),
            refused: metrics::add(registry, "flowspec_refused_flows", "Flows that are announced and not carried out"),
            stale: metrics::add(registry, "flowspec_stale_flows", "Flows that have outlasted their session"),
        }
    }

    /// A table for the neighbour, if it may send flows.
    pub fn feed(&self, config: &NeighbourConfig) -> Option<Feed> {
        let mut tables = self.tables.lock();
        tables.push(Table::new(config.address.to_string(), config.flowspec?.stale_time));
        Some(Feed { flows: self.clone(), index: tables.len() - 1, lines: Throttle::default() })
    }

    /// Keeps the contracts up with the flows and the directory, for ever.
    pub async fn follow(self, member: Member, protection: Protection) {
        let (mut directory, mut last) = (member.directory(), Outcome::default());
        loop {
            let was_told = timeout(PAUSE, self.changed.notified()).await.is_ok();
            if was_told {
                sleep(BATCH_TIME).await;
            }
            let has_expired = self.expire();
            let earlier = std::mem::replace(&mut directory, member.directory());
            if !was_told && !has_expired && Arc::ptr_eq(&earlier, &directory) {
                continue;
            }
            let (wanted, refused) = self.merge(directory.clone(), member.record().asn).await;
            if (&wanted, &refused) != (&last.wanted, &last.refused) {
                protection.set_flowspec(wanted.clone(), refused.clone());
                last.replace(wanted, refused);
                self.accepted.set(last.wanted.len() as i64);
                self.refused.set(last.refused.len() as i64);
                sleep(PAUSE).await;
            }
        }
    }

    /// Whether any stale flow's time was up.
    fn expire(&self) -> bool {
        let (mut tables, now) = (self.tables.lock(), Instant::now());
        let flows: usize = tables.iter_mut().map(|table| table.expire(now)).sum();
        self.stale.set(tables.iter().map(Table::stale_flows).sum::<usize>() as i64);
        if flows > 0 {
            warn!(flows, "flows were not announced again within bgp.flowspec-stale-time, so they are withdrawn");
        }
        flows > 0
    }

    /// Works on a copy and on a thread of its own, so that no session waits.
    async fn merge(&self, directory: Arc<Directory>, asn: u32) -> (Vec<Wanted>, Vec<Refused>) {
        let tables = self.tables.lock().clone();
        let merging = tokio::task::spawn_blocking(move || {
            let own = directory.authorisation(asn);
            ixward_flowspec::merge(&tables, |prefix| own.is_some_and(|own| own.covering(prefix).next().is_some()))
        });
        merging.await.expect("merging flows does not panic")
    }
}

/// What the contracts were last told.
#[derive(Default)]
struct Outcome {
    wanted: Vec<Wanted>,
    refused: Vec<Refused>,
    change_lines: Throttle,
    refusal_lines: Throttle,
}

impl Outcome {
    /// Logs the differences.
    fn replace(&mut self, wanted: Vec<Wanted>, refused: Vec<Refused>) {
        let mut log = |flow: &Wanted, what: &str| {
            if let Some(suppressed) = self.change_lines.admit(Instant::now()) {
                let action = flow.limit.map_or_else(|| flow.rules[0].action.to_string(), |rate| rate.to_string());
                info!(suppressed = (suppressed > 0).then_some(suppressed), flow = flow.name, action, "{what}");
            }
        };
        let mut earlier: HashMap<_, _> = self.wanted.iter().map(|flow| (&flow.name, flow)).collect();
        let new = wanted.iter().filter(|&flow| earlier.remove(&flow.name) != Some(flow));
        new.for_each(|flow| log(flow, "accepted a flow"));
        earlier.into_values().for_each(|flow| log(flow, "a flow has ended"));

        let known: HashSet<_> = self.refused.iter().collect();
        for refusal in refused.iter().filter(|refusal| !known.contains(refusal)) {
            log_refusal(&mut self.refusal_lines, refusal);
        }
        (self.wanted, self.refused) = (wanted, refused);
    }
}

fn log_refusal(lines: &mut Throttle, Refused { name, reason }: &Refused) {
    warn_throttled!(lines, flow = name, "refused a flow: {reason}");
}

/// One neighbour's hold on its table.
pub struct Feed {
    flows: Flows,
    index: usize,
    lines: Throttle,
}

impl Feed {
    /// Starts a session that carries the flows of these families.
    pub fn begin(&mut self, families: Families) {
        if families == Families::NONE {
            warn_throttled!(self.lines, "`flowspec` is on for this neighbour, but it does not offer FlowSpec");
        }
    }

    pub fn update(&mut self, changes: Vec<(Family, FlowChange)>) {
        for (family, change) in changes {
            for refusal in self.change(|table| table.apply(family, change, Instant::now())) {
                log_refusal(&mut self.lines, &refusal);
            }
        }
    }

    /// Ends a session. Any loss but one that the neighbour's operator chose may be the flood's work.
    pub fn end(&self, loss: &Loss) {
        match loss {
            Loss::Notified(ended) if ended.is_farewell() => self.change(Table::clear),
            _ => self.change(|table| table.lose_session(Instant::now())),
        }
    }

    fn change<T>(&self, work: impl FnOnce(&mut Table) -> T) -> T {
        let outcome = work(&mut self.flows.tables.lock()[self.index]);
        self.flows.changed.notify_one();
        outcome
    }
}
