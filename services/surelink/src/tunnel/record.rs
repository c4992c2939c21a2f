//! What outlives the process: the stored links, and the routes that keep their prefixes out of the clear.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use ixward_tunnel::{Prefixes, Routes};

use crate::config::Config;
use crate::layout::{Layout, Space};
use crate::store::Stored;

/// Network managers and firewalls remove rules that they do not know, so ours are set again this often.
const RENEWAL: Duration = Duration::from_secs(10);
/// With very many prefixes, renewal takes no more than this part of the time.
const RENEWAL_DUTY: u32 = 100;

pub struct Record {
    config: Arc<Config>,
    stored: Stored,
    /// Whether the disk is known to hold `stored`.
    is_written: bool,
    routes: Routes,
    /// What the kernel is known to hold.
    routed: Option<Space>,
    renew_at: Instant,
}

impl Record {
    /// Protects what the stored links did. Without a record, it keeps whatever the kernel protects. With the record
    /// comes whether all routes were set.
    pub fn restore(config: Arc<Config>) -> Result<(Self, Result<()>)> {
        let routes = config.routes();
        let stored = match Stored::read(&config.state)? {
            Some(stored) => stored,
            None => Stored { links: Vec::new(), unclaimed: Space::of(&routes.protected()?) },
        };
        let layout = Layout::new(&config, &stored, &Err(anyhow!("there is no directory yet")));
        let mut record = Self { config, stored, is_written: false, routes, routed: None, renew_at: Instant::now() };
        let routed = record.route(layout.protected());
        record.write(layout.stored())?;
        Ok((record, routed))
    }

    pub fn stored(&self) -> &Stored {
        &self.stored
    }

    /// It is kept in memory even if the disk fails.
    pub fn write(&mut self, stored: Stored) -> Result<()> {
        if !self.is_written || stored != self.stored {
            self.go_back_to(stored);
            self.stored.write(&self.config.state)?;
            self.is_written = true;
        }
        Ok(())
    }

    /// The disk follows at the next write.
    pub fn go_back_to(&mut self, stored: Stored) {
        (self.stored, self.is_written) = (stored, false);
    }

    pub fn is_due_for_renewal(&self) -> bool {
        self.routed.as_ref().is_some_and(|routed| !routed.is_empty()) && Instant::now() >= self.renew_at
    }

    /// After a failure, the next call of [`Self::route`] tries again.
    pub fn renew(&mut self) -> Result<()> {
        self.routed.take().map_or(Ok(()), |routed| self.route(routed))
    }

    pub fn route(&mut self, protected: Space) -> Result<()> {
        if self.routed.take().is_none_or(|routed| routed != protected) {
            let started = Instant::now();
            // The layout has taken our own addresses out of the peers'. One that is withheld stays so until released.
            let prefixes = Prefixes { own: Vec::new(), peer: protected.prefixes() };
            self.routes.set(&prefixes).context("cannot set the routes")?;
            self.renew_at = Instant::now() + RENEWAL.max(RENEWAL_DUTY * started.elapsed());
        }
        self.routed = Some(protected);
        Ok(())
    }
}
