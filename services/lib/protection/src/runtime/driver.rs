//! The thread that feeds the machine, and carries out what it decides.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use ixward_auditing::Audits;
use ixward_directory::Directory;
use ixward_member::Member;
use ixward_proto::agent::{ListContractsResponse, RefusedFlow, WatchContractsResponse};
use ixward_proto::placement::MemberRequest;
use ixward_steering::Roster;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tonic::Status;
use tracing::error;

use super::announcer::Change;
use super::store::Store;
use super::{Context, Flows, Message, QUEUE, instance, monitoring, now};
use crate::Claims;
use crate::machine::{self, Book, Effect, FAMILIES, Fleet, Id, Machine, Port, Refused, Work};

/// The least time between steps, in which messages gather.
const REST: Duration = Duration::from_millis(20);

/// The book as a command would leave it, and the prefixes that would change.
type Draft = Result<(Book, Vec<IpNet>), Refused>;

pub struct Driver {
    pub machine: Machine,
    pub context: Context,
    pub audits: Audits,
    pub claims: Claims,
    pub store: Store,
    pub store_error: String,
    pub directory: Arc<Directory>,
    pub flows: watch::Receiver<Flows>,
    pub unplaced: monitoring::Unplaced,
    pub report: watch::Sender<MemberRequest>,
    pub status: watch::Sender<WatchContractsResponse>,
    pub doubts: watch::Sender<bool>,
    /// A task ends when its set is dropped.
    pub instances: HashMap<Id, (watch::Sender<Work>, JoinSet<()>)>,
    pub announcers: HashMap<IpNet, watch::Sender<Change>>,
    /// The prefixes that had a contract at the last step.
    pub contracted: BTreeSet<IpNet>,
}

pub fn fleet(directory: &Directory, audits: &Audits) -> Fleet {
    let listed = directory.filter_fleet().ok_or("the directory lists no filter fleet".to_owned());
    Fleet {
        hosts: listed.iter().flat_map(|fleet| fleet.hosts.clone()).collect(),
        blackhole_next_hops: FAMILIES.iter().filter_map(|family| directory.blackhole_next_hop(family)).collect(),
        deliver_to: listed.and_then(|_| audits.mac().map_err(|error| format!("{error:#}"))),
    }
}

fn with_port<T>(member: &Member, act: impl FnOnce(Port) -> T) -> T {
    let directory = member.directory();
    let authorisation = directory.authorisation(member.record().asn);
    act(Port { authorisation, announced: &|around| member.announced_prefixes(around) })
}

fn replace<T: PartialEq>(sender: &watch::Sender<T>, value: T) {
    if *sender.borrow() != value {
        sender.send_replace(value);
    }
}

impl Driver {
    pub fn run(mut self, mut messages: mpsc::Receiver<Message>) {
        let mut batch = Vec::new();
        while messages.blocking_recv_many(&mut batch, QUEUE) > 0 {
            for message in batch.drain(..) {
                // A caller that has gone needs no answer.
                match message {
                    Message::Tick => {}
                    Message::Event(time, event) => self.machine.hear(event, time),
                    Message::Apply(application, answer) => drop(answer.send(self.apply(application))),
                    Message::Check(application, answer) => drop(answer.send(self.check(application))),
                    Message::Applied(prefix, answer) => {
                        let rules = self.machine.book().in_force(prefix);
                        drop(answer.send(rules.map_err(|why| Status::failed_precondition(why.to_string()))));
                    }
                    Message::Stop { prefixes, standby, answer } => {
                        drop(answer.send(self.commit(self.machine.book().without(&prefixes, standby))));
                    }
                    Message::List(answer) => drop(answer.send(Ok(self.list()))),
                    Message::Close => return,
                }
            }
            self.step();
            std::thread::sleep(REST);
        }
    }

    fn draft(&self, application: machine::Application) -> Result<Draft, Status> {
        fleet(&self.context.member.directory(), &self.audits).deliver_to.map_err(Status::failed_precondition)?;
        Ok(with_port(&self.context.member, |port| self.machine.book().with(application, port, now())))
    }

    fn apply(&mut self, application: machine::Application) -> Result<Vec<IpNet>, Status> {
        self.commit(self.draft(application)?)
    }

    fn check(&mut self, application: machine::Application) -> Result<Result<Vec<IpNet>, Refused>, Status> {
        Ok(self.draft(application)?.and_then(|(book, changed)| {
            self.exclusively(|driver| driver.machine.check_book(&book, &changed)).map(|()| changed)
        }))
    }

    fn commit(&mut self, change: Draft) -> Result<Vec<IpNet>, Status> {
        let (book, changed) = change.map_err(|refused| Status::invalid_argument(refused.to_string()))?;
        let contracts = self.exclusively(|driver| {
            let allowed = driver.machine.check_book(&book, &changed);
            allowed.map_err(|refused| Status::failed_precondition(refused.to_string()))?;
            let stored = driver.store.save_book(&book);
            stored.map_err(|error| Status::failed_precondition(format!("{error:#}, so nothing has changed")))?;
            Ok::<_, Status>(driver.machine.set_book(book, &changed, now()))
        })?;
        // Whoever watches from here on must not be shown the state before.
        self.step();
        Ok(contracts)
    }

    /// Runs `act` while SplitBox's prefixes cannot change.
    fn exclusively<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        let claims = self.claims.clone();
        let mut held = claims.lock();
        self.machine.set_splitbox(&held.splitbox);
        let outcome = act(self);
        held.filter = self.machine.filtered();
        outcome
    }

    fn list(&self) -> ListContractsResponse {
        let WatchContractsResponse { mut contracts, placement_error } = self.describe();
        for (shown, (&prefix, contract)) in contracts.iter_mut().zip(self.machine.contracts()) {
            (shown.rules, shown.audit) = (contract.hits(), self.audits.summary(prefix));
        }
        let refused = self.machine.flows().refused();
        let refused_flows = refused.map(|(name, reason)| RefusedFlow { name: name.into(), reason: reason.into() });
        ListContractsResponse { contracts, refused_flows: refused_flows.collect(), placement_error }
    }

    fn describe(&self) -> WatchContractsResponse {
        let mut status = self.machine.status(now());
        for (shown, prefix) in status.contracts.iter_mut().zip(self.machine.contracts().keys()) {
            shown.announced = self.context.member.announced_prefixes(prefix).iter().any(|own| prefix.contains(own));
        }
        status
    }

    pub fn step(&mut self) {
        let directory = self.context.member.directory();
        if !Arc::ptr_eq(&directory, &self.directory) {
            self.machine.set_fleet(fleet(&directory, &self.audits));
            self.directory = directory;
        }
        if self.flows.has_changed().unwrap_or(false) {
            let (wanted, refused) = self.flows.borrow_and_update().clone();
            self.machine.set_flows(wanted, refused);
        }
        let now = now();
        self.exclusively(|driver| driver.advance(now));
        self.announcers.retain(|prefix, _| self.machine.contracts().contains_key(prefix));
        let contracted: BTreeSet<_> = self.machine.contracts().keys().copied().collect();
        contracted.difference(&self.contracted).for_each(|&prefix| self.audits.start_afresh(prefix));
        self.contracted = contracted;
        self.assign(self.machine.work(now));
        replace(&self.report, self.machine.report(now));
        replace(&self.doubts, self.machine.doubts(now));
        self.unplaced.follow(self.machine.flows());
        let status = self.describe();
        monitoring::log_changes(&self.status.borrow(), &status);
        replace(&self.status, status);
    }

    fn advance(&mut self, now: machine::Time) {
        let effects = with_port(&self.context.member, |port| self.machine.advance(port, now));
        self.save(&effects);
        for effect in effects {
            match effect {
                Effect::ExpectRules(prefix, hash) => self.audits.expect_rules(prefix, hash),
                Effect::Steer(prefix, roster, serial) => self.steer(prefix, roster, serial),
                Effect::StoreBook | Effect::StoreFlows => {}
            }
        }
    }

    /// A full disk does not stop the filtering.
    fn save(&mut self, effects: &[Effect]) {
        self.store.book_is_due |= effects.iter().any(|effect| matches!(effect, Effect::StoreBook));
        self.store.flows_are_due |= effects.iter().any(|effect| matches!(effect, Effect::StoreFlows));
        let error = self.store.save(&self.machine).err().map(|error| format!("{error:#}")).unwrap_or_default();
        if !error.is_empty() && error != self.store_error {
            error!(error, "cannot store the contracts, so a restart would interrupt them");
        }
        self.store_error = error;
    }

    fn steer(&mut self, prefix: IpNet, roster: Option<Roster>, serial: u64) {
        let Context { member, key, .. } = &self.context;
        match &roster {
            Some(roster) => member.steer(roster.sign(key).expect("the machine makes valid rosters")),
            None => member.unsteer(prefix),
        }
        self.audits.follow(prefix, roster.as_ref());
        let change = Change { serial, next_hop: roster.as_ref().map(machine::next_hop) };
        self.announcers.entry(prefix).and_modify(|sender| _ = sender.send_replace(change)).or_insert_with(|| {
            let (sender, changes) = watch::channel(change);
            tokio::spawn(self.context.clone().announce(prefix, changes));
            sender
        });
    }

    fn assign(&mut self, all: BTreeMap<Id, Work>) {
        self.instances.retain(|id, (sender, _)| all.get(id).is_some_and(|work| work.host == sender.borrow().host));
        for (id, work) in all {
            if let Some((sender, _)) = self.instances.get(&id) {
                replace(sender, work);
            } else {
                let ((sender, receiver), mut task) = (watch::channel(work), JoinSet::new());
                task.spawn(instance::run(self.context.clone(), id, receiver));
                self.instances.insert(id, (sender, task));
            }
        }
    }
}
