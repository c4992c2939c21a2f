//! Carrying out plans. Given the same plans, both servers reach the same table and compute on the same batches.

use std::collections::{BTreeMap, BTreeSet};

use ixward_directory::{Directory, Side};
use ixward_proto::routes::{Apply, CatchUp, Judgement, Plan, SessionEnd, Stage, Step, Tickets, Verdict, plan, step};
use ixward_vetting::Reason;

use super::{
    Desync, Seat,
    batch::{self, Computation, Pending, Recipient},
    inbox::Inbox,
    table::{Changes, Table},
};
use crate::{half_key::HalfKey, seal::Handle};

struct Joined {
    ticket: u64,
    session: u64,
    half_key: Option<HalfKey>,
    /// Routes from before this serial number are from the member's earlier sessions.
    first_serial: u64,
    acknowledged: u64,
    stage: Stage,
}

/// What a plan leads to besides its batch.
#[derive(Default)]
pub(super) struct Effects {
    pub ended: Vec<(Seat, SessionEnd)>,
    /// Withdrawals that reach members outside a session too, because no announcement replaces them.
    pub withdrawn: Vec<Handle>,
    /// Withdrawals in the batch that members outside a session need too, since they hold those routes as stale.
    pub outdated: Vec<Handle>,
    /// Members that have sent all their routes again.
    pub settled: Vec<Seat>,
    /// Members that are gone.
    pub purged: Vec<Seat>,
    /// What this server has to tell each announcer about its routes.
    pub verdicts: BTreeMap<Seat, Vec<Verdict>>,
    /// Routes on which this server's own verdict was carried out. Its filters may have changed again since.
    pub judged: Vec<u64>,
}

pub(super) struct Replica {
    side: Side,
    pub inbox: Inbox,
    pub table: Table,
    pub complete: bool,
    joined: BTreeMap<Seat, Joined>,
    plans: u64,
}

impl Replica {
    pub fn new(side: Side) -> Self {
        Self {
            side,
            inbox: Inbox::default(),
            table: Table::new(side),
            complete: false,
            joined: BTreeMap::new(),
            plans: 0,
        }
    }

    pub fn in_session(&self, member: Seat) -> bool {
        self.joined.contains_key(&member)
    }

    pub fn execute(
        &mut self,
        plan: &Plan,
        directory: &Directory,
        effects: &mut Effects,
    ) -> Result<(Computation, Pending), Desync> {
        self.plans += 1;
        let mut withdrawn = Vec::new();
        let (serials, members) = match &plan.kind {
            Some(plan::Kind::CatchUp(CatchUp { members, start, end })) if start <= end => {
                (*start..*end, members.iter().copied().map(Seat::from_number).collect())
            }
            Some(plan::Kind::Steps(steps)) => {
                let start = self.table.next_serial();
                let mut members = BTreeSet::new();
                for step in &steps.steps {
                    self.step(step, &mut withdrawn, effects)?;
                    members.insert(Seat::from_number(step.member));
                }
                let Changes { withheld, verdicts } = self.table.take_changes();
                withdrawn.extend(&withheld);
                effects.outdated.extend(withheld);
                effects.verdicts = verdicts;
                let serials = start..self.table.next_serial();
                if self.table.out(serials.clone()).next().is_some() || !withdrawn.is_empty() {
                    members = self.joined.keys().copied().collect();
                }
                (serials, members)
            }
            _ => return Err(Desync("a plan that this server does not understand")),
        };
        let recipient = |member: Seat| {
            let &Joined { session, half_key, acknowledged, stage, .. } = self.joined.get(&member)?;
            let is_gateway = directory.member(member.position()).is_some_and(|record| record.gateway);
            Some(Recipient { member, is_gateway, session, half_key, acknowledged, stage })
        };
        let recipients = members.into_iter().filter_map(recipient).collect();
        let routes = self.table.out(serials).map(|(_, route)| route).collect();
        Ok(batch::prepare(
            self.side,
            self.plans,
            withdrawn,
            effects.outdated.clone(),
            routes,
            recipients,
            plan.carried_bytes as usize,
        ))
    }

    fn step(&mut self, step: &Step, withdrawn: &mut Vec<Handle>, effects: &mut Effects) -> Result<(), Desync> {
        let member = Seat::from_number(step.member);
        match step.kind.as_ref().ok_or(Desync("a step that this server does not understand"))? {
            step::Kind::Join(tickets) => {
                let ticket = self.own(tickets);
                let (session, half_key) =
                    self.inbox.session(member, ticket).ok_or(Desync("a session that was never begun"))?;
                let first_serial = self.table.next_serial();
                let joined =
                    Joined { ticket, session, half_key, first_serial, acknowledged: 0, stage: Stage::Unspecified };
                self.joined.insert(member, joined);
            }
            step::Kind::Apply(apply) => self.apply(member, apply, withdrawn, effects)?,
            step::Kind::Advance(stage) => {
                let joined = self.joined.get_mut(&member).ok_or(Desync("a stage for a member with no session"))?;
                joined.stage = Stage::try_from(*stage).map_err(|_| Desync("an unknown stage"))?;
            }
            step::Kind::End(end) => {
                let ticket = self.own(&end.tickets.unwrap_or_default());
                if self.joined.get(&member).is_some_and(|joined| joined.ticket == ticket) {
                    self.joined.remove(&member);
                }
                if let Some(session) = self.inbox.end(member, ticket) {
                    effects.ended.push((member, SessionEnd { session, reason: end.reason }));
                }
            }
            step::Kind::Retract(handles) => {
                Handle::split(handles).for_each(|handle| self.table.remove(member, handle));
                effects.withdrawn.extend(Handle::split(handles));
            }
            step::Kind::Purge(_) => {
                effects.withdrawn.extend(self.table.remove_before(member, u64::MAX));
                effects.purged.push(member);
            }
            step::Kind::JudgeA(judgement) => self.judge(Side::A, judgement, effects)?,
            step::Kind::JudgeB(judgement) => self.judge(Side::B, judgement, effects)?,
            step::Kind::LimitA(limits) => self.table.set_limits(member, Side::A, limits),
            step::Kind::LimitB(limits) => self.table.set_limits(member, Side::B, limits),
            step::Kind::Complete(_) => self.complete = true,
            step::Kind::Demote(serial) => self.table.demote(*serial),
            step::Kind::Promote(serial) => self.table.promote(*serial),
        }
        Ok(())
    }

    fn judge(&mut self, side: Side, judgement: &Judgement, effects: &mut Effects) -> Result<(), Desync> {
        self.table.judge(judgement.serial, side, reason(judgement.reason)?);
        if side == self.side {
            effects.judged.push(judgement.serial);
        }
        Ok(())
    }

    fn apply(
        &mut self,
        member: Seat,
        apply: &Apply,
        withdrawn: &mut Vec<Handle>,
        effects: &mut Effects,
    ) -> Result<(), Desync> {
        let joined = self.joined.get_mut(&member).ok_or(Desync("an update for a member with no session"))?;
        let update = self.inbox.pop(member, joined.ticket).ok_or(Desync("an update that was never received"))?;
        joined.acknowledged = update.sequence;
        // Adding before removing lets a replacement keep its prefix's place under the prefix limit.
        for (index, route) in update.announced.into_iter().enumerate() {
            let verdict = |verdicts: &[i32]| reason(verdicts.get(index).copied().unwrap_or_default());
            self.table.insert(member, route, [verdict(&apply.verdicts_a)?, verdict(&apply.verdicts_b)?]);
        }
        // A handle that is not in the table is still passed on: members may hold it from before a restart.
        for handle in update.withdrawn.iter().chain(&update.superseded) {
            self.table.remove(member, *handle);
            withdrawn.push(*handle);
        }
        effects.outdated.extend(update.withdrawn);
        // Taking the serial makes a repeated end of routes cost nothing.
        if update.summary.end_of_routes {
            let first_serial = std::mem::take(&mut joined.first_serial);
            if first_serial > 0 {
                effects.withdrawn.extend(self.table.remove_before(member, first_serial));
            }
            effects.settled.push(member);
        }
        Ok(())
    }

    fn own(&self, tickets: &Tickets) -> u64 {
        match self.side {
            Side::A => tickets.a,
            Side::B => tickets.b,
        }
    }
}

fn reason(number: i32) -> Result<Option<Reason>, Desync> {
    let reason = Reason::try_from(number).map_err(|_| Desync("an unknown reason for refusing a route"))?;
    Ok((reason != Reason::Unspecified).then_some(reason))
}
