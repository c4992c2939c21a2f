//! What a member's handle and its tasks share.

use std::{collections::BTreeMap, sync::Arc};

use ixward_bgp::Nlri;
use ixward_directory::PairId;
use ixward_routes::agent::{Agent, Steered};
use ixward_vetting::Reason;
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, watch};

use crate::changes::Subscribers;

/// Refusals that a reader may fall behind by.
const QUEUED_REFUSALS: usize = 4096;

#[derive(Default)]
pub(crate) struct PairState {
    /// Tells the pair's driver that there may be something to send.
    pub work: Arc<Notify>,
    /// Why each server is not connected.
    pub errors: [String; 2],
    /// Whether each is connected by the ordinary path although there is a control address.
    pub in_band: [bool; 2],
}

pub(crate) struct State {
    pub agent: Agent,
    /// The member's entry in the last directory that had it.
    pub record: ixward_directory::Member,
    pub subscribers: Subscribers,
    pub pairs: BTreeMap<PairId, PairState>,
    /// Made for the first reader, since most members in a lab have none.
    refusals: Option<broadcast::Sender<(Nlri, Reason)>>,
}

impl State {
    pub fn wake(&self) {
        self.pairs.values().for_each(|pair| pair.work.notify_one());
    }

    pub fn follow_refusals(&mut self) -> broadcast::Receiver<(Nlri, Reason)> {
        self.refusals.get_or_insert_with(|| broadcast::Sender::new(QUEUED_REFUSALS)).subscribe()
    }
}

pub(crate) struct Shared {
    pub state: Mutex<State>,
    pub synchronised: watch::Sender<bool>,
    pub passed_barrier: watch::Sender<u64>,
    /// Follows [`Agent::selecting_pair`].
    pub selecting: watch::Sender<Option<PairId>>,
    pub steered: watch::Sender<Arc<Vec<Steered>>>,
    /// Set by the handle. The tasks then take leave of the servers and connect no more.
    pub leaving: watch::Sender<bool>,
    pub has_left: watch::Sender<bool>,
}

impl Shared {
    pub fn new(agent: Agent, record: ixward_directory::Member) -> Self {
        let state =
            State { agent, record, subscribers: Subscribers::default(), pairs: BTreeMap::new(), refusals: None };
        Self {
            state: Mutex::new(state),
            synchronised: watch::Sender::new(false),
            passed_barrier: watch::Sender::new(0),
            selecting: watch::Sender::new(None),
            steered: watch::Sender::default(),
            leaving: watch::Sender::new(false),
            has_left: watch::Sender::new(false),
        }
    }

    /// Tells readers what has changed. The routes go first, so that whoever sees the member synchronised has them.
    pub fn publish(&self, State { agent, subscribers, refusals, .. }: &mut State) {
        subscribers.publish(&agent.take_changed());
        for refusal in agent.take_refusals() {
            // It fails only when nobody reads.
            refusals.iter().for_each(|readers| _ = readers.send(refusal));
        }
        if let Some(steered) = agent.take_steered() {
            replace(&self.steered, Arc::new(steered));
        }
        replace(&self.synchronised, agent.is_synchronised());
        replace(&self.passed_barrier, agent.passed_barrier());
        replace(&self.selecting, agent.selecting_pair());
    }
}

/// Wakes the watchers only if the value is new.
fn replace<T: PartialEq>(sender: &watch::Sender<T>, value: T) {
    sender.send_if_modified(|current| std::mem::replace(current, value) != *current);
}
