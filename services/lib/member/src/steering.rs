//! Rosters of filter instances, the member's own and the others'. See docs/steering.md.

use std::sync::Arc;

use ipnet::IpNet;
use ixward_steering::SignedRoster;
use tokio::sync::watch;

use crate::{Member, Steered};

impl Member {
    /// Attaches a roster to the member's routes for its prefix and for all inside it, now and later, in place of any
    /// earlier one for that prefix. Blackholes get none. It never waits for the servers.
    pub fn steer(&self, roster: SignedRoster) {
        self.change(|agent| agent.steer(&roster));
    }

    /// Takes the roster for exactly this prefix off again.
    pub fn unsteer(&self, prefix: IpNet) {
        self.change(|agent| agent.unsteer(prefix));
    }

    /// The member's prefixes that contain `around` or lie in it, in order. Blackholes and routes that a server refuses
    /// do not count.
    pub fn announced_prefixes(&self, around: &IpNet) -> Vec<IpNet> {
        self.read(|agent| agent.announced_prefixes(around))
    }

    /// Follows the good rosters on the routes that this member holds: each announcer's newest for each prefix.
    pub fn steered(&self) -> watch::Receiver<Arc<Vec<Steered>>> {
        self.shared.steered.subscribe()
    }
}
