//! Where an entry and a processor differ.

use std::{net::IpAddr, time::Duration};

use ixward_directory::{PublicKey, SplitboxRole};
use ixward_matching::{EntrySetup, Epoch, ProcessorSetup};
use ixward_packetio::Opened;
use ixward_splitting::{AFTERLIFE, EntryPlane, EpochCounts, Error, ProcessorPlane};

use super::claim::{Claim, Grant};
use super::config::Quotas;
use super::refusal::{Refusal, check_quota};
use crate::metrics::Metrics;

pub enum Plane {
    /// A member has a seat for its service, and one for a rehearsal.
    Entry(EntryPlane<(PublicKey, bool)>),
    Processor(ProcessorPlane<PublicKey>),
}

pub enum Setup {
    Entry(EntrySetup),
    Processor(ProcessorSetup),
}

impl Setup {
    pub fn epoch(&self) -> Epoch {
        match self {
            Self::Entry(setup) => setup.epoch(),
            Self::Processor(setup) => setup.epoch(),
        }
    }
}

impl Plane {
    pub fn start(role: SplitboxRole, port: Opened, addresses: &[IpAddr], quotas: &Quotas) -> Result<Self, Error> {
        match role {
            SplitboxRole::Entry => EntryPlane::start(port, addresses, quotas.megabits_per_second).map(Self::Entry),
            SplitboxRole::Processor => ProcessorPlane::start(port, addresses).map(Self::Processor),
        }
    }

    /// How long an epoch is kept after its end.
    pub fn afterlife(&self) -> Duration {
        match self {
            Self::Entry(_) => Duration::ZERO,
            Self::Processor(_) => AFTERLIFE,
        }
    }

    pub fn decode(&self, bytes: &[u8], quotas: &Quotas) -> Result<Setup, Refusal> {
        match self {
            Self::Entry(_) => {
                let setup = EntrySetup::decode(bytes)?;
                check_quota("masks", setup.masks(), quotas.masks).map(|()| Setup::Entry(setup))
            }
            Self::Processor(_) => {
                let setup = ProcessorSetup::decode(bytes)?;
                check_quota("masks", setup.masks(), quotas.masks)?;
                check_quota("rows", setup.rows(), quotas.rows).map(|()| Setup::Processor(setup))
            }
        }
    }

    /// The bytes that a set-up counts for. Only a processor's grow with the rules.
    pub fn memory(&self, setup: &Setup) -> usize {
        match (self, setup) {
            (Self::Processor(plane), Setup::Processor(setup)) => plane.memory(setup),
            _ => 0,
        }
    }

    pub fn install(&self, member: PublicKey, setup: Setup, claim: &Claim, grant: &Grant) -> Result<(), Error> {
        match (self, setup) {
            (Self::Entry(plane), Setup::Entry(setup)) => {
                plane.install((member, claim.is_rehearsal()), &claim.prefixes, setup, grant.client, &grant.processors)
            }
            (Self::Processor(plane), Setup::Processor(setup)) => plane.install(member, setup, grant.client),
            _ => unreachable!("the plane has decoded the set-up"),
        }
    }

    /// The epoch must be one that the member holds.
    pub fn remove(&self, member: &PublicKey, epoch: Epoch, claim: &Claim) -> Result<(), Error> {
        match self {
            Self::Entry(plane) => plane.remove(&(*member, claim.is_rehearsal())),
            Self::Processor(plane) => plane.remove(epoch),
        }
    }

    pub fn has_tokens(&self, epoch: Epoch) -> Result<bool, Error> {
        match self {
            Self::Entry(_) => Ok(false),
            Self::Processor(plane) => Ok(plane.counts(epoch)?.is_some_and(|counts| counts.packets > 0)),
        }
    }

    /// Fails if a thread has.
    pub fn observe(&self, metrics: &Metrics) -> Result<(), Error> {
        match self {
            Self::Entry(plane) => {
                let totals = plane.totals()?;
                metrics.packets.raise_to([
                    ("taken", totals.taken),
                    ("no_member", totals.no_member),
                    ("over_quota", totals.over_quota),
                ]);
                metrics.observe_port("peering", totals.port);
            }
            Self::Processor(plane) => {
                let totals = plane.totals()?;
                let EpochCounts { packets, batches: _, out_of_order, overloaded, rejected } = totals.all;
                metrics.packets.raise_to([
                    ("evaluated", packets),
                    ("out_of_order", out_of_order),
                    ("overloaded", overloaded),
                    ("rejected", rejected),
                    ("unknown_epoch", totals.unknown_epoch),
                ]);
                metrics.observe_port("peering", totals.port);
            }
        }
        Ok(())
    }
}
