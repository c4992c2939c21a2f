//! Stores the order, and sees the plan's changes through. Its methods may block.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ipnet::IpNet;
use ixward_directory::SecretKey;
use ixward_member::Member;
use ixward_proto::agent::{SteeredPrefix, Steering};
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::watch;
use tonic::Status;
use tracing::{info, warn};

use super::{Change, Order, Plan, Refused, STORED};
use crate::Claims;
use crate::runtime::announcer::{self, Outcome, Program};
use crate::runtime::{now, store};

pub struct Keeper {
    pub plan: Plan,
    pub member: Member,
    pub key: Arc<SecretKey>,
    pub claims: Claims,
    pub folder: PathBuf,
    pub program: Arc<Program>,
    /// A withdrawn prefix stays until that is confirmed.
    pub announcers: BTreeMap<IpNet, Announcer>,
    pub steered: Gauge,
    pub refused: Gauge,
}

pub struct Announcer {
    changes: watch::Sender<announcer::Change>,
    outcome: watch::Receiver<Outcome>,
}

impl Announcer {
    fn is_settled(&self) -> bool {
        *self.outcome.borrow() == Ok(self.changes.borrow().serial)
    }

    fn is_direct(&self) -> bool {
        self.changes.borrow().next_hop.is_none()
    }
}

impl From<Refused> for Status {
    fn from(refused: Refused) -> Self {
        match refused {
            Refused::Filtered(..) => Self::failed_precondition(refused.to_string()),
            _ => Self::invalid_argument(refused.to_string()),
        }
    }
}

impl Keeper {
    pub fn steer(&mut self, order: Order) -> Result<(), Status> {
        let (directory, asn) = (self.member.directory(), self.member.record().asn);
        if self.plan.order() == Some(&order) {
            order.check(&directory, asn, &[])?;
            self.plan.set(Some(order), now());
            return Ok(());
        }
        let claims = self.claims.clone();
        let mut held = claims.lock();
        order.check(&directory, asn, &held.filter)?;
        self.store(Some(&order))?;
        info!(entry = order.entry, prefixes = ?order.prefixes, leased = order.lease.is_some(), "steering to SplitBox");
        self.plan.set(Some(order), now());
        self.advance();
        held.splitbox = self.prefixes();
        Ok(())
    }

    /// Gives the prefixes that were steered.
    pub fn unsteer(&mut self) -> Result<Vec<IpNet>, Status> {
        let prefixes = self.prefixes();
        if !prefixes.is_empty() {
            self.store(None)?;
            info!(?prefixes, "no longer steering to SplitBox");
            self.plan.set(None, now());
            self.advance();
            self.claims.lock().splitbox.clear();
        }
        Ok(prefixes)
    }

    pub fn tick(&mut self) {
        let had_order = self.plan.order().is_some();
        self.advance();
        if had_order && self.plan.order().is_none() {
            warn!("SplitBox's client has not renewed its lease, so traffic takes the direct path");
            self.claims.lock().splitbox.clear();
            // A lease that stays on the disk is only withdrawn once more, at the next start.
            let _ = self.store(None);
        }
    }

    pub fn prefixes(&self) -> Vec<IpNet> {
        self.plan.order().map(|order| order.prefixes.clone()).unwrap_or_default()
    }

    fn store(&self, order: Option<&Order>) -> Result<(), Status> {
        let folder = &self.folder;
        let stored = store::make_folder(folder, "splitbox.state").and_then(|()| store::write(folder, STORED, &order));
        stored.map_err(|error| Status::failed_precondition(format!("{error:#}, so nothing has changed")))
    }

    pub fn advance(&mut self) {
        let (directory, asn) = (self.member.directory(), self.member.record().asn);
        for change in self.plan.advance(&directory, asn, now()) {
            let order = self.plan.order().filter(|order| order.prefixes.contains(&change.prefix));
            if let Some(Err(refused)) = order.map(|order| order.entry_for(change.prefix, &directory, asn)) {
                warn!(prefix = %change.prefix, "no longer steered to SplitBox: {refused}");
            }
            self.give(change);
        }
        self.announcers.retain(|_, announcer| !(announcer.is_direct() && announcer.is_settled()));
        let steered = self.announcers.values().filter(|announcer| !announcer.is_direct()).count();
        self.steered.set(steered as i64);
        self.refused.set((self.plan.order().map_or(0, |order| order.prefixes.len()) - steered) as i64);
    }

    fn give(&mut self, Change { prefix, roster, serial }: Change) {
        match &roster {
            Some(roster) => self.member.steer(roster.sign(&self.key).expect("the plan makes valid rosters")),
            None => self.member.unsteer(prefix),
        }
        let change = announcer::Change { serial, next_hop: roster.as_ref().map(crate::machine::next_hop) };
        self.announcers.entry(prefix).and_modify(|it| _ = it.changes.send_replace(change)).or_insert_with(|| {
            let ((changes, changed), (outcomes, outcome)) = (watch::channel(change), watch::channel(Ok(0)));
            let report = move |outcome: Outcome| {
                if let Err(cause) = &outcome {
                    warn!("{cause}");
                }
                _ = outcomes.send(outcome);
                std::future::ready(())
            };
            tokio::spawn(announcer::run(self.member.clone(), self.program.clone(), prefix, changed, report));
            Announcer { changes, outcome }
        });
    }

    pub fn describe(&self) -> Option<Steering> {
        let (order, directory, asn) = (self.plan.order()?, self.member.directory(), self.member.record().asn);
        let describe = |&prefix: &IpNet| {
            let (next_hop, problem) = match order.entry_for(prefix, &directory, asn) {
                Ok(entry) => (entry.next_hop.to_string(), self.problem(prefix).unwrap_or_default()),
                Err(refused) => (String::new(), refused.to_string()),
            };
            SteeredPrefix { prefix: prefix.to_string(), next_hop, problem }
        };
        Some(Steering {
            entry: order.entry.clone(),
            lease_seconds: order.lease.map_or(0, |lease| lease.as_secs() as u32),
            settled: self.announcers.values().all(Announcer::is_settled),
            prefixes: order.prefixes.iter().map(describe).collect(),
        })
    }

    fn problem(&self, prefix: IpNet) -> Option<String> {
        if let Some(cause) = self.announcers.get(&prefix).and_then(|it| it.outcome.borrow().clone().err()) {
            return Some(cause);
        }
        let announced = self.member.announced_prefixes(&prefix);
        if announced.iter().any(|own| prefix.contains(own)) {
            return None;
        }
        Some(match announced.last() {
            Some(wider) => format!("it is announced only as part of {wider}, which is not steered: name that"),
            None => "it is not announced through the agent, so only a next hop set by hand steers it".into(),
        })
    }
}
