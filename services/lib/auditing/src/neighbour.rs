//! Auditing, unasked, the rosters of other members that this one sends traffic to.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_directory::{Directory, Position};
use ixward_member::Steered;
use ixward_steering::{MAX_LIFETIME, Roster, SignedRoster};
use ixward_tap::{Survey, Tap, now};
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::{
    audit::Subject,
    blocking,
    shared::Shared,
    turns::{Candidate, Turns},
};

const SURVEY_TIME: Duration = Duration::from_secs(1);
/// Rosters that change all the time are read no more often than this.
const REST: Duration = Duration::from_millis(100);
/// An audit keeps its place for so many periods.
const TURN_PERIODS: u32 = 30;
const MOST_IMPORTED: usize = 1024;

/// The valid rosters of other ports.
type Offers = HashMap<Candidate, Roster>;

pub async fn run(shared: Arc<Shared>, tap: Arc<Tap>) {
    let mut turns = Turns::new(shared.config.neighbour_audits, TURN_PERIODS * shared.config.period.max(SURVEY_TIME));
    let (mut steered, mut surveys) = (shared.member.steered(), interval(SURVEY_TIME));
    surveys.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut audited = HashMap::<Candidate, Roster>::new();
    loop {
        let is_due = tokio::select! {
            _ = surveys.tick() => true,
            Ok(()) = steered.changed() => false,
        };
        let (offers, directory) = (shared.offers(), shared.member.directory());
        let chosen = if is_due {
            turns.choose(&survey(&tap, &offers).await, now())
        } else {
            audited.keys().filter(|candidate| offers.contains_key(candidate)).copied().collect()
        };
        for (ended, _) in audited.extract_if(|candidate, _| !chosen.contains(candidate)) {
            shared.audit(Subject::sent_to(ended.prefix)).inspect(|audit| audit.end());
        }
        for candidate in chosen {
            let roster = &offers[&candidate];
            if let Some(victim) = directory.member(candidate.victim).filter(|_| audited.get(&candidate) != Some(roster))
            {
                shared.follow(Subject::sent_to(candidate.prefix), victim, roster);
                audited.insert(candidate, roster.clone());
            }
        }
        shared.metrics.waiting.set((offers.len() - audited.len()) as i64);
        sleep(REST).await;
    }
}

/// The packets sent to each roster's instances since the last call.
async fn survey(tap: &Arc<Tap>, offers: &Offers) -> Vec<(Candidate, u64)> {
    let (mut next, tap) = (Survey::default(), tap.clone());
    for roster in offers.values() {
        roster.instances.iter().for_each(|entry| next.add(roster.prefix, entry.mac));
    }
    let sent = blocking(move || tap.survey(next).into_packets()).await;
    let packets = |roster: &Roster| {
        roster.instances.iter().filter_map(|entry| sent.get(&roster.prefix)?.get(&entry.mac)).sum::<u64>()
    };
    offers.iter().map(|(candidate, roster)| (*candidate, packets(roster))).collect()
}

/// A roster is a short lease on steering, which its victim renews. An imported one only says whom to ask, and
/// nobody renews it, so it is good for longer.
pub fn imported_until(roster: &Roster) -> u64 {
    roster.expires.saturating_add(MAX_LIFETIME.as_secs())
}

impl Shared {
    fn offers(&self) -> Offers {
        let (directory, own) = (self.member.directory(), self.member.record().position);
        let steered = self.member.steered().borrow().clone();
        let mut imported = self.imported.lock();
        imported.retain(|_, steered| now().as_secs() < imported_until(&steered.roster));
        let offer = |Steered { announcer, roster }: &Steered| {
            let victim = directory.member(*announcer).filter(|victim| victim.position != own)?;
            Some((Candidate { asn: victim.asn, victim: *announcer, prefix: roster.prefix }, roster.clone()))
        };
        // A roster on a route replaces an imported one.
        let filters = steered.iter().filter(|steered| !steered.roster.is_for_splitbox(&directory));
        imported.values().chain(filters).filter_map(offer).collect()
    }

    /// Another member's roster for the prefix, with its port.
    pub fn offer(&self, prefix: IpNet) -> Option<(Position, Roster)> {
        let offers = self.offers().into_iter().filter(|(candidate, _)| candidate.prefix == prefix);
        offers.map(|(candidate, roster)| (candidate.victim, roster)).min_by_key(|(victim, _)| *victim)
    }

    /// Takes an exported roster, and returns it with the port that signed it.
    pub fn import(&self, bytes: &[u8]) -> Result<(ixward_directory::Member, Roster)> {
        let (signed, directory) = (SignedRoster::decode(bytes)?, self.member.directory());
        let (victim, roster) = (signer(&signed, &directory)?, signed.roster());
        ensure!(victim.key != self.key.public(), "it is this port's own roster");
        let second = now().as_secs();
        roster.check(&directory, victim.asn, second.min(roster.expires.saturating_sub(1)))?;
        ensure!(second < imported_until(roster), "the roster is too old: ask its victim to export it again");
        let mut imported = self.imported.lock();
        let has_room = imported.len() < MOST_IMPORTED || imported.contains_key(&roster.prefix);
        ensure!(has_room, "{MOST_IMPORTED} rosters are imported already");
        let held = imported.get(&roster.prefix).filter(|held| held.announcer == victim.position);
        ensure!(held.is_none_or(|held| held.roster.serial <= roster.serial), "a newer roster is imported already");
        imported.insert(roster.prefix, Steered { announcer: victim.position, roster: roster.clone() });
        Ok((victim.clone(), roster.clone()))
    }
}

fn signer<'a>(signed: &SignedRoster, directory: &'a Directory) -> Result<&'a ixward_directory::Member> {
    let prefix = signed.roster().prefix;
    let is_authorised = |asn| directory.authorisation(asn).is_some_and(|it| it.covering(&prefix).next().is_some());
    let found = directory.members().iter().find(|member| is_authorised(member.asn) && signed.is_signed_by(&member.key));
    found.with_context(|| format!("the roster is not signed by a port that the directory authorises for {prefix}"))
}
