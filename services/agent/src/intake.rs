//! A neighbour's UPDATEs, and the fate of its routes from one session to the next (RFC 4724 4.2).

use std::time::{Duration, Instant};

use bytes::Bytes;
use ixward_bgp::{Families, Negotiated, Nlri, PeerRestart, Update};
use tracing::{info, warn};

use crate::config::NeighbourConfig;
use crate::duty::Duty;
use crate::lifecycle::FirstTables;
use crate::metrics::Metrics;
use crate::tables::Table;
use crate::throttle::{Throttle, warn_throttled};

/// How long a neighbour that is back from a restart has to confirm its routes. It may itself wait for its other peers
/// first, which FRR allows 360 s.
const STALE_PATH_TIME: Duration = Duration::from_secs(360);
/// A neighbour without graceful restart need not send End-of-RIB (RFC 4724 2), so this long a pause stands for one.
const QUIET_TIME: Duration = Duration::from_secs(10);
/// How many of an UPDATE's routes, and of its faults, a log line lists.
const LISTED: usize = 10;

pub struct Intake {
    table: Table,
    metrics: Metrics,
    peer: &'static str,
    restart_time: Duration,
    /// Held until the neighbour has sent a whole table, or until that time, however often its session starts again.
    first_table: Option<(FirstTables, Instant)>,
    /// When End-of-RIB is no longer expected. Not every router sends it.
    awaited_until: Option<Instant>,
    /// When a neighbour that need not send End-of-RIB will have paused for long enough.
    quiet_until: Option<Instant>,
    stale_until: Option<Instant>,
    fault_lines: Throttle,
}

impl Intake {
    pub fn new(config: &NeighbourConfig, table: Table, first_tables: FirstTables, metrics: Metrics) -> Self {
        let (now, restart_time) = (Instant::now(), config.restart_time);
        table.with(|table| table.awaited = config.families);
        let mut intake = Self {
            table,
            metrics,
            peer: config.duty.peer(),
            restart_time,
            first_table: Some((first_tables, now + 2 * restart_time)),
            awaited_until: Some(now + restart_time),
            quiet_until: None,
            stale_until: None,
            fault_lines: Throttle::default(),
        };
        match config.duty {
            Duty::Shadow => intake.release(),
            Duty::Detect => intake.await_only(Families::NONE),
            Duty::Serve | Duty::Listen | Duty::Relay => {}
        }
        intake
    }

    pub fn awaits_first_table(&self) -> bool {
        self.first_table.is_some()
    }

    pub fn begin(&mut self, Negotiated { inbound, restart, .. }: Negotiated) {
        if inbound.families == Families::NONE {
            return;
        }
        let preserved = restart.map_or(Families::NONE, |restart| restart.preserved.intersection(inbound.families));
        self.drop_stale(Families::BOTH.without(preserved));
        self.table.with(|table| (table.encoding, table.awaited) = (Some(inbound), inbound.families));
        let (now, latest) = (Instant::now(), self.first_table.as_ref().map(|(_, latest)| *latest));
        self.awaited_until = latest.into_iter().chain([now + self.restart_time]).min();
        self.quiet_until = restart.is_none().then(|| now + QUIET_TIME);
        self.stale_until = Some(now + STALE_PATH_TIME);
    }

    /// Ends a session, with the neighbour's offer if it may be restarting. Gives the number of routes that are kept.
    pub fn end(&mut self, restart: Option<PeerRestart>) -> usize {
        // What is still stale from one restart does not outlive a second.
        self.drop_stale(Families::BOTH);
        self.table.with(|table| {
            (table.encoding, table.complete) = (None, Families::NONE);
            table.rib.mark_stale();
        });
        let kept = restart.map_or(Families::NONE, |restart| restart.families);
        self.drop_stale(Families::BOTH.without(kept));
        self.table.drop_superseded();
        // Without a restart, a lost session says that there are no routes, an earlier run's included.
        if kept == Families::NONE {
            self.await_only(Families::NONE);
        }
        self.stale_until = restart.map(|restart| Instant::now() + restart.time);
        self.table.with(|table| table.rib.stale_routes())
    }

    pub fn update(&mut self, update: Update, message: &Bytes) {
        self.metrics.updates.inc();
        self.quiet_until = self.quiet_until.map(|_| Instant::now() + QUIET_TIME);
        if !update.faults.is_empty() {
            self.log_faults(&update, message);
        }
        self.table.remove(update.withdrawn);
        for (attributes, routes) in update.announced {
            self.table.insert(routes, attributes);
        }
        self.count_stale();
        if let Some(family) = update.end_of_rib {
            self.drop_stale(family.into());
            self.complete(family.into());
            let awaited = self.table.with(|table| table.awaited);
            if awaited.contains(family) {
                info!(%family, "{} has sent its first table", self.peer);
                self.await_only(awaited.without(family.into()));
            }
        }
    }

    /// When [`tick`](Self::tick) is next due.
    pub fn deadline(&self) -> Option<Instant> {
        [self.awaited_until, self.quiet_until, self.stale_until].into_iter().flatten().min()
    }

    pub fn tick(&mut self) {
        let now = Instant::now();
        if self.stale_until.take_if(|until| *until <= now).is_some() {
            let routes = self.drop_stale(Families::BOTH);
            if routes > 0 {
                warn!(routes, "{} has not finished its restart in time, so its stale routes are withdrawn", self.peer);
            }
        }
        if self.awaited_until.into_iter().chain(self.quiet_until).any(|until| until <= now) {
            info!("no End-of-RIB from {} in time, so its table counts as complete", self.peer);
            if self.quiet_until.is_some_and(|until| until <= now) {
                self.complete(Families::BOTH);
            }
            self.await_only(Families::NONE);
        }
    }

    fn complete(&mut self, families: Families) {
        let has_grown = self.table.with(|table| {
            let (before, carried) = (table.complete, table.encoding.map_or(Families::NONE, |it| it.families));
            table.complete = before.iter().chain(families.intersection(carried).iter()).collect();
            table.complete != before
        });
        if has_grown {
            self.table.drop_superseded();
        }
    }

    fn await_only(&mut self, families: Families) {
        self.table.with(|table| table.awaited = families);
        if families == Families::NONE {
            (self.awaited_until, self.quiet_until) = (None, None);
            self.release();
        }
    }

    fn release(&mut self) {
        if let Some((first_tables, _)) = self.first_table.take() {
            first_tables.release();
        }
    }

    fn drop_stale(&mut self, families: Families) -> usize {
        let stale: Vec<Nlri> = self.table.with(|table| table.rib.stale(families).collect());
        let count = stale.len();
        self.table.remove(stale);
        self.count_stale();
        count
    }

    fn count_stale(&self) {
        self.table.with(|table| table.count_stale());
    }

    fn log_faults(&mut self, update: &Update, message: &Bytes) {
        self.metrics.malformed_updates.inc();
        let routes: Vec<&Nlri> = update.announced.iter().flat_map(|group| &group.1).chain(&update.withdrawn).collect();
        warn_throttled!(
            self.fault_lines,
            routes = list(&routes, ", "),
            update = %format_args!("{message:x}"),
            "malformed UPDATE: {}",
            list(&update.faults, ". ")
        );
    }
}

fn list(items: &[impl ToString], separator: &str) -> String {
    let listed = items.iter().take(LISTED).map(ToString::to_string).collect::<Vec<_>>().join(separator);
    match items.len().saturating_sub(LISTED) {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
