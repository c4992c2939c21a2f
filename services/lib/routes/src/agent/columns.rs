//! Which classic columns an agent shares by, and which ones a gateway can read.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use ixward_directory::Directory;

use crate::classic::Columns;

/// A gateway reads the shares of announcers that are up to this many changes of the members behind it.
const KEPT: usize = 16;
/// A gateway withdraws a route whose columns it does not know, so it gets this long to hear of a directory first.
/// The earlier columns stay safe meanwhile: they deny the route to an AS whose place has changed.
const GATEWAYS_LEAD: Duration = Duration::from_secs(3);

pub(super) struct ColumnHistory {
    /// The directory's first. Empty without a gateway.
    known: VecDeque<Arc<Columns>>,
    in_use: Option<Arc<Columns>>,
    switch_at: Option<Instant>,
    awaited_until: Option<Instant>,
}

impl ColumnHistory {
    pub fn new(directory: &Directory) -> Self {
        let in_use = Columns::of(directory).map(Arc::new);
        Self { known: in_use.iter().cloned().collect(), in_use, switch_at: None, awaited_until: None }
    }

    /// Says whether the directory has other columns than the one before.
    pub fn follow(&mut self, directory: &Directory, now: Instant) -> bool {
        let columns = Columns::of(directory).map(Arc::new);
        if columns.as_ref() == self.known.front() {
            return false;
        }
        match columns.filter(|_| self.in_use.is_some()) {
            Some(columns) => {
                self.known.truncate(KEPT);
                self.known.push_front(columns);
                self.switch_at.get_or_insert(now + GATEWAYS_LEAD);
            }
            None => *self = Self::new(directory),
        }
        true
    }

    /// When the directory's columns come into use, and every route is to be shared again.
    pub fn switch_at(&self) -> Option<Instant> {
        self.switch_at
    }

    /// Says whether that moment has just come.
    pub fn switch(&mut self, now: Instant) -> bool {
        self.awaited_until.take_if(|at| *at <= now);
        let is_due = self.switch_at.take_if(|at| *at <= now).is_some();
        if is_due {
            self.in_use = self.known.front().cloned();
        }
        is_due
    }

    /// Notes a share in the table that a gateway is catching up with. One that starts just after a change of the members
    /// does not know the columns that announcers are about to leave, and its table is not whole until they have.
    pub fn catch_up_with(&mut self, joined: &[u8], now: Instant) {
        if !joined.is_empty() && self.of_share(joined).is_none() {
            self.awaited_until.get_or_insert(now + 2 * GATEWAYS_LEAD);
        }
    }

    pub fn awaited_until(&self) -> Option<Instant> {
        self.awaited_until
    }

    pub fn in_use(&self) -> Option<&Columns> {
        self.in_use.as_deref()
    }

    /// The columns that a joined share names.
    pub fn of_share(&self, joined: &[u8]) -> Option<&Columns> {
        self.known.iter().map(|columns| &**columns).find(|columns| joined.starts_with(&columns.digest))
    }
}
