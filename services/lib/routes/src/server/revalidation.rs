//! Judging the stored routes again when ROAs or the directory change, and passing ASPA records on.

use std::{collections::HashMap, time::Instant};

use ixward_proto::routes::{Aspa, AspaSet, Judgement, PrefixLimits, event, exchange_response::Kind};
use ixward_vetting::Aspas;
use prost::Message;

use super::{Gate, Pairing, RouteServer, Seat};
use crate::limits::MAX_ASPA_BYTES;

/// Routes judged between two batches.
const STRIDE: usize = 4096;

#[derive(Default)]
pub(super) struct Revalidation {
    /// Routes before this serial number have been judged by the present gate. New ones are judged again too, since
    /// the gate may have changed while they waited for a plan.
    judged_until: u64,
    doubtful: Vec<u64>,
    stated_limits: HashMap<Seat, PrefixLimits>,
}

impl Revalidation {
    pub fn look_again(&mut self, serials: Vec<u64>) {
        self.doubtful.extend(serials);
    }
}

/// There are more ASPA records than members are sent. They keep the earlier ones.
#[derive(Debug, thiserror::Error)]
#[error("the ASPA records take {0} bytes, and members are sent at most {MAX_ASPA_BYTES}; they keep the earlier ones")]
pub struct TooManyAspas(usize);

impl RouteServer {
    /// Judges by a new gate from now on. [`RouteServer::revalidate`] brings the stored routes into line.
    pub fn set_gate(&mut self, gate: Gate, now: Instant) {
        self.gate = gate;
        let Some(Pairing { revalidation, .. }) = &mut self.pairing else { return };
        revalidation.judged_until = 0;
        let mut members: Vec<_> = revalidation.stated_limits.keys().copied().collect();
        members.sort_unstable();
        members.into_iter().for_each(|member| self.state_limits(member, now));
    }

    /// What this server judges by.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    pub(super) fn state_limits(&mut self, member: Seat, now: Instant) {
        let Some(Pairing { revalidation, .. }) = &mut self.pairing else { return };
        let limits = self.gate.limits(member.position());
        if revalidation.stated_limits.insert(member, limits) != Some(limits) {
            self.observe(member, event::Kind::Limited(limits), now);
        }
    }

    /// Judges the next few routes, and says whether there were any. Call it between plans.
    pub fn revalidate(&mut self, now: Instant) -> bool {
        let Some(Pairing { revalidation, replica, .. }) = &mut self.pairing else { return false };
        let table = &replica.table;
        let mut due: Vec<_> = table.range(revalidation.judged_until..).take(STRIDE).collect();
        revalidation.judged_until = due.last().map_or(table.next_serial(), |(serial, _)| serial + 1);
        due.extend(revalidation.doubtful.drain(..).filter_map(|serial| Some((serial, table.get(serial)?))));
        let worked = !due.is_empty();
        let changed = due.into_iter().filter_map(|(serial, entry)| {
            let refusal = self.gate.refusal(&entry.route.declaration);
            let judgement = Judgement { serial, reason: refusal.unwrap_or_default().into() };
            (refusal != entry.refusal(self.side)).then_some((entry.seat, judgement))
        });
        for (member, judgement) in changed.collect::<Vec<_>>() {
            self.observe(member, event::Kind::Judged(judgement), now);
        }
        worked
    }

    /// Gives every member these ASPA records, if they are new.
    pub fn set_aspas(&mut self, aspas: &Aspas) -> Result<(), TooManyAspas> {
        let aspas = aspas.iter().map(|(customer, providers)| Aspa { customer, providers: providers.to_vec() });
        let encoded = AspaSet { aspas: aspas.collect() }.encode_to_vec();
        if encoded.len() > MAX_ASPA_BYTES {
            return Err(TooManyAspas(encoded.len()));
        }
        if encoded != self.aspas {
            self.aspas = encoded.into();
            self.mail.broadcast(&Kind::Aspas(self.aspas.clone()), |_| true);
        }
        Ok(())
    }
}
