//! A running entry or processor: its plane, and the ledger that says what is in it. Its methods block for a moment.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Instant, SystemTime};

use ixward_directory::{Directory, PublicKey, SplitboxHost, SplitboxRole};
use ixward_matching::{Epoch, PROTOCOL};
use ixward_proto::splitbox::{GreetResponse, InspectResponse, InstallRequest, Role};
use ixward_splitting::Error;
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::{info, warn};

use super::claim::{Claim, Grant};
use super::config::Quotas;
use super::ledger::Ledger;
use super::plane::{Plane, Setup};
use super::refusal::{Refusal, check_quota};
use crate::metrics::Metrics;

type Held = (Claim, Grant);

pub struct Host {
    pub role: SplitboxRole,
    pub listing: SplitboxHost,
    pub directory: watch::Receiver<Arc<Directory>>,
    pub metrics: Metrics,
    pub is_draining: AtomicBool,
    quotas: Quotas,
    plane: Plane,
    /// Locked while the plane changes, so that the two agree.
    ledger: Mutex<Ledger<Held>>,
}

/// A set-up that has passed its checks, and may have to wait for room.
pub struct Admitted {
    setup: Setup,
    claim: Claim,
}

impl Host {
    pub fn new(
        role: SplitboxRole,
        listing: SplitboxHost,
        directory: watch::Receiver<Arc<Directory>>,
        quotas: Quotas,
        plane: Plane,
        metrics: Metrics,
    ) -> Self {
        let ledger = Ledger::new(quotas, plane.afterlife(), rand::random()).into();
        Self { role, listing, directory, metrics, is_draining: false.into(), quotas, plane, ledger }
    }

    fn latest(&self) -> Arc<Directory> {
        self.directory.borrow().clone()
    }

    fn check_open(&self) -> Result<(), Refusal> {
        if self.is_draining.load(Relaxed) {
            Err(Refusal::Draining)
        } else if self.latest().is_expired(SystemTime::now()) {
            Err(Refusal::Expired)
        } else {
            Ok(())
        }
    }

    /// It checks the rate too, so that a client does not use up its turn at one party only to be refused by the next.
    pub fn greet(&self, member: &PublicKey, protocol: u32) -> Result<GreetResponse, Refusal> {
        if protocol != PROTOCOL {
            return Err(Refusal::Protocol(protocol));
        }
        self.check_open()?;
        let ledger = self.ledger.lock();
        ledger.check_rate(member, Instant::now())?;
        let role = if self.role == SplitboxRole::Entry { Role::Entry } else { Role::Processor };
        let endpoint = self.listing.server.endpoint.clone();
        Ok(GreetResponse { role: role.into(), endpoint, start: ledger.start().to_vec().into() })
    }

    pub fn admit(&self, member: PublicKey, request: &InstallRequest) -> Result<Admitted, Refusal> {
        self.check_open()?;
        self.ledger.lock().charge(member, Instant::now())?;
        let claim = Claim::read(request, &self.quotas)?;
        claim.judge(&self.latest(), &member, &self.listing.addresses)?;
        let setup = self.plane.decode(&request.setup, &self.quotas)?;
        check_quota("epochs", request.keep.len() + 1, self.quotas.epochs)?;

        let mut ledger = self.ledger.lock();
        ledger.use_up(&request.start, setup.epoch(), rand::random)?;
        if self.role == SplitboxRole::Processor {
            for epoch in ledger.epochs(&member).into_iter().filter(|epoch| !request.keep.contains(&epoch.0)) {
                self.end(&mut ledger, &member, epoch)?;
            }
        }
        Ok(Admitted { setup, claim })
    }

    /// Gives the set-up back if there is no room yet, with the time at which there will be.
    pub fn install(&self, member: PublicKey, admitted: Admitted) -> Result<Option<(Admitted, Instant)>, Refusal> {
        let (mut ledger, now) = (self.ledger.lock(), Instant::now());
        let bytes = self.plane.memory(&admitted.setup);
        if let Some(later) = ledger.full_until(member, bytes, now)? {
            return Ok(Some((admitted, later)));
        }
        let (Admitted { setup, claim }, directory) = (admitted, self.latest());
        // Judged again under the lock, or a sweep for a newer directory could pass it by.
        let (epoch, grant) = (setup.epoch(), claim.judge(&directory, &member, &self.listing.addresses)?);
        if self.role == SplitboxRole::Entry {
            let held: Vec<_> = ledger.all(now).map(|(holder, _, _, (claim, _))| (holder, claim)).collect();
            claim.check_beside(&directory, &member, &held)?;
        }
        self.plane.install(member, setup, &claim, &grant)?;
        if self.role == SplitboxRole::Entry {
            let mut own = ledger.all(now).filter(|(holder, ..)| *holder == member);
            let replaced = own.find(|(.., (old, _))| old.is_rehearsal() == claim.is_rehearsal()).map(|held| held.1);
            drop(own);
            replaced.into_iter().for_each(|replaced| _ = ledger.release(&member, replaced, now));
        }
        info!(%member, epoch = format!("{:016x}", epoch.0), client = %grant.client.address, "an epoch begins");
        ledger.hold(member, epoch, bytes, (claim, grant), now);
        Ok(None)
    }

    pub fn inspect(&self, member: &PublicKey, epoch: Epoch) -> Result<InspectResponse, Refusal> {
        let held = self.ledger.lock().epochs(member).contains(&epoch);
        let has_tokens = held && self.plane.has_tokens(epoch)?;
        Ok(InspectResponse { held, has_tokens, draining: self.is_draining.load(Relaxed) })
    }

    pub fn remove(&self, member: &PublicKey, epoch: Epoch) -> Result<(), Refusal> {
        Ok(self.end(&mut self.ledger.lock(), member, epoch)?)
    }

    fn end(&self, ledger: &mut Ledger<Held>, member: &PublicKey, epoch: Epoch) -> Result<(), Error> {
        let released = ledger.release(member, epoch, Instant::now());
        released.map_or(Ok(()), |(claim, _)| self.plane.remove(member, epoch, &claim))
    }

    /// Ends the epochs that have lapsed, or that the directory no longer allows as they are.
    pub fn sweep(&self) -> Result<(), Error> {
        let (mut ledger, now) = (self.ledger.lock(), Instant::now());
        let directory = self.latest();
        let doomed = ledger.all(now).filter_map(|(member, epoch, has_lapsed, (claim, grant))| {
            let reason = match claim.judge(&directory, &member, &self.listing.addresses) {
                Err(refusal) => refusal.to_string(),
                Ok(fresh) if fresh != *grant => "an address has changed in the directory".into(),
                Ok(_) if has_lapsed => "its client has not renewed it".into(),
                Ok(_) => return None,
            };
            Some((member, epoch, reason))
        });
        for (member, epoch, reason) in doomed.collect::<Vec<_>>() {
            warn!(%member, epoch = format!("{:016x}", epoch.0), reason, "an epoch is ended");
            self.end(&mut ledger, &member, epoch)?;
        }
        ledger.tidy(now);
        Ok(())
    }

    /// Brings the metrics up to date, and gives the number of members. Fails if a thread has.
    pub fn observe(&self) -> Result<usize, Error> {
        self.plane.observe(&self.metrics)?;
        Ok(self.members())
    }

    pub fn members(&self) -> usize {
        self.ledger.lock().members()
    }
}
