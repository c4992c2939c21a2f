//! Does what the machine decides, and tells it what happens.

use std::time::{Duration, Instant};
use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result};
use futures::future::join_all;
use ixward_directory::Server;
use ixward_matching::Epoch;
use ixward_proto::splitbox::State;
use tokio::sync::{mpsc, watch};
use tokio::task::{AbortHandle, JoinSet, block_in_place};
use tokio::time::sleep;
use tracing::{info, warn};

use super::machine::{Action, Failure, Machine, Offer, Plan, Steered, Wish};
use super::setup::{Established, Setter};
use super::{counts::ClientMetrics, orders::Order, rules::Compiled, store::Store};

const TICK: Duration = Duration::from_millis(100);
const INSPECTION_INTERVAL: Duration = Duration::from_secs(1);

pub enum Event {
    Offer(Result<Offer, String>),
    SetUp(Result<Established, Failure>),
    Draining(Epoch, Server),
    Steered(Wish, Steered),
}

/// The machine's state, for whoever asks.
#[derive(Clone, Default)]
pub struct View {
    pub state: State,
    pub problem: Option<String>,
    pub current: Option<(Epoch, Plan)>,
    pub rules: Option<Arc<Compiled>>,
    pub steering: Option<Steered>,
}

pub struct Driver {
    pub machine: Machine<Arc<Compiled>>,
    pub setter: Setter,
    pub store: Store,
    pub metrics: ClientMetrics,
    pub events: mpsc::Sender<Event>,
    pub wishes: watch::Sender<Wish>,
    pub view: watch::Sender<View>,
}

/// What is in progress.
#[derive(Default)]
struct Work {
    order: Option<Order>,
    /// Each with the task that inspects its parties.
    epochs: HashMap<Epoch, (Established, AbortHandle)>,
    tasks: JoinSet<()>,
    /// What the plane was last told.
    adopted: Option<(Arc<Compiled>, bool)>,
}

impl Driver {
    /// Returns only if a part of the client fails.
    pub async fn run(mut self, mut events: mpsc::Receiver<Event>, mut orders: mpsc::Receiver<Order>) -> Result<()> {
        let work = &mut Work::default();
        loop {
            block_in_place(|| self.step(work))?;
            tokio::select! {
                Some(event) = events.recv() => self.take_event(work, event),
                Some(order) = orders.recv(), if !self.machine.is_busy() => self.take_order(work, order),
                Some(ended) = work.tasks.join_next() => if ended.as_ref().is_err_and(|error| error.is_panic()) {
                    return ended.context("a task of the client has failed");
                },
                () = sleep(TICK) => {}
            }
        }
    }

    fn take_event(&mut self, work: &mut Work, event: Event) {
        let now = Instant::now();
        match event {
            Event::Offer(offer) => self.machine.offer(offer),
            Event::Draining(epoch, party) => self.machine.draining(epoch, &party, now),
            Event::Steered(wish, outcome) => self.machine.steered(wish, outcome, now),
            Event::SetUp(outcome) => {
                self.metrics.common.count_set_up(outcome.is_ok());
                let outcome = outcome.map(|established| {
                    let (epoch, inspection) = (established.epoch, inspect(established.clone(), self.events.clone()));
                    let parties: Vec<_> = established.parties.iter().map(|it| it.server.endpoint.as_str()).collect();
                    let (name, processors) = (format!("{:016x}", epoch.0), parties[1..].join(", "));
                    info!(epoch = name, entry = parties[0], processors, "an epoch begins");
                    if let Err(error) = block_in_place(|| self.store.note_parties(&parties)) {
                        warn!(error = format!("{error:#}"), "a restart may choose other parties");
                    }
                    work.epochs.insert(epoch, (established, work.tasks.spawn(inspection)));
                    epoch
                });
                self.machine.set_up(outcome, now);
            }
        }
    }

    fn take_order(&mut self, work: &mut Work, order: Order) {
        match &order.rules {
            // Whoever gave up waiting must not find the order carried out later.
            _ if order.answer.is_closed() => return,
            None => self.machine.stop(),
            Some(rules) => match block_in_place(|| self.store.stage(&rules.text)) {
                Ok(()) => self.machine.apply(rules.clone(), Instant::now()),
                Err(error) => return drop(order.answer.send(Err(format!("{error:#}")))),
            },
        }
        work.order = Some(order);
    }

    fn step(&mut self, work: &mut Work) -> Result<()> {
        // The time is read first, so that a wait for the plane does not look like silence.
        let (now, plane) = (Instant::now(), self.setter.plane.clone());
        if let Some((epoch, _)) = self.machine.current() {
            plane.last_probe(epoch)?.into_iter().for_each(|at| self.machine.probe(at));
        }
        let mut answered = None;
        for action in self.machine.advance(now) {
            match action {
                Action::SetUp { rules, plan, keep, rehearses } => {
                    let (attempt, events) =
                        (self.setter.clone().set_up(rules, plan, keep, rehearses), self.events.clone());
                    work.tasks.spawn(async move { _ = events.send(Event::SetUp(attempt.await)).await });
                }
                Action::End(epoch) => {
                    let (established, inspection) = work.epochs.remove(&epoch).context("an epoch ended twice")?;
                    inspection.abort();
                    self.setter.end(established);
                }
                Action::Answer(outcome) => answered = work.order.take().zip(Some(outcome)),
            }
        }
        // The direct path is open before the steering is withdrawn, and all is in force before the answer.
        self.adopt(work)?;
        let wish = self.machine.wish(now);
        self.wishes.send_if_modified(|last| std::mem::replace(last, wish.clone()) != wish);
        self.publish(now);
        if let Some((order, outcome)) = answered {
            _ = order.answer.send(self.record(order.rules.is_some(), outcome));
        }
        self.metrics.observe(&plane.counts()?, self.machine.state(now) == State::Serving);
        Ok(())
    }

    fn adopt(&self, work: &mut Work) -> Result<()> {
        let (Some(rules), admits) = (self.machine.rules(), self.machine.admits_direct()) else { return Ok(()) };
        if work.adopted.as_ref().is_none_or(|(last, admitted)| !Arc::ptr_eq(last, rules) || *admitted != admits) {
            self.setter.plane.adopt(rules.running.clone(), admits)?;
            work.adopted = Some((rules.clone(), admits));
        }
        Ok(())
    }

    fn record(&self, is_update: bool, outcome: Result<(), String>) -> Result<(), String> {
        let stored = match (is_update, &outcome) {
            (true, Ok(())) => self.store.commit(),
            (false, Ok(())) => self.store.mark_stopped(),
            (_, Err(_)) => self.store.discard(),
        };
        outcome.and(stored.map_err(|error| format!("it is done, but a restart would undo it: {error:#}")))
    }

    fn publish(&self, now: Instant) {
        let machine = &self.machine;
        let (state, problem) = (machine.state(now), machine.problem(now));
        let last = self.view.send_replace(View {
            state,
            problem: problem.clone(),
            current: machine.current().map(|(epoch, plan)| (epoch, plan.clone())),
            rules: machine.rules().cloned(),
            steering: machine.steering(now).cloned(),
        });
        match problem {
            _ if (last.state, &last.problem) == (state, &problem) => {}
            Some(problem) => warn!(?state, problem, "the service has a problem"),
            None => info!(?state, "the service's state has changed"),
        }
    }
}

/// Reports the parties that are about to stop. One that has died shows in the probes.
async fn inspect(Established { epoch, parties }: Established, events: mpsc::Sender<Event>) {
    join_all(parties.iter().map(async |party| {
        loop {
            sleep(INSPECTION_INTERVAL).await;
            if party.inspect(epoch).await.is_ok_and(|report| report.draining) {
                return drop(events.send(Event::Draining(epoch, party.server.clone())).await);
            }
        }
    }))
    .await;
}
