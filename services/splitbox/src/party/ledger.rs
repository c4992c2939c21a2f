//! What each member holds at a party, and what it has used up. It does no I/O and reads no clock.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use ixward_directory::PublicKey;
use ixward_matching::Epoch;

use super::config::Quotas;
use super::refusal::Refusal;

const MINUTE: Duration = Duration::from_secs(60);
/// A client renews its epoch every hour, so one of this age has been abandoned.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// The epochs that are remembered under one start. The next start makes every earlier set-up useless.
const USED_EPOCHS: usize = 1 << 18;

pub type Start = [u8; 16];

/// `T` is what goes with each epoch.
pub struct Ledger<T> {
    quotas: Quotas,
    /// How long an epoch takes up room after its end.
    afterlife: Duration,
    start: Start,
    used: HashSet<Epoch>,
    accounts: HashMap<PublicKey, Account<T>>,
}

struct Account<T> {
    /// When its set-ups so far will have been paid for.
    paid: Instant,
    held: Vec<(Epoch, Instant, T)>,
    /// When each epoch that has ended is gone.
    ending: Vec<Instant>,
}

impl<T> Ledger<T> {
    pub fn new(quotas: Quotas, afterlife: Duration, start: Start) -> Self {
        Self { quotas, afterlife, start, used: HashSet::new(), accounts: HashMap::new() }
    }

    pub fn start(&self) -> Start {
        self.start
    }

    /// The members that hold an epoch.
    pub fn members(&self) -> usize {
        self.accounts.values().filter(|account| !account.held.is_empty()).count()
    }

    fn account(&mut self, member: PublicKey, now: Instant) -> &mut Account<T> {
        self.accounts.entry(member).or_insert(Account { paid: now, held: Vec::new(), ending: Vec::new() })
    }

    /// Gives the time at which another set-up would have been paid for.
    pub fn check_rate(&self, member: &PublicKey, now: Instant) -> Result<Instant, Refusal> {
        let rate = self.quotas.set_ups_per_minute;
        let paid = self.accounts.get(member).map_or(now, |account| account.paid.max(now)) + MINUTE / rate;
        if paid <= now + MINUTE { Ok(paid) } else { Err(Refusal::Rate(rate)) }
    }

    /// Counts a set-up, whatever becomes of it.
    pub fn charge(&mut self, member: PublicKey, now: Instant) -> Result<(), Refusal> {
        self.account(member, now).paid = self.check_rate(&member, now)?;
        Ok(())
    }

    /// Takes an epoch's name for good. `fresh` gives a start that there has never been.
    pub fn use_up(&mut self, start: &[u8], epoch: Epoch, fresh: impl FnOnce() -> Start) -> Result<(), Refusal> {
        if start != self.start {
            return Err(Refusal::OtherStart);
        }
        if !self.used.insert(epoch) {
            return Err(Refusal::UsedEpoch);
        }
        if self.used.len() == USED_EPOCHS {
            (self.start, self.used) = (fresh(), HashSet::new());
        }
        Ok(())
    }

    pub fn epochs(&self, member: &PublicKey) -> Vec<Epoch> {
        self.accounts.get(member).into_iter().flat_map(|account| &account.held).map(|held| held.0).collect()
    }

    /// When the member will have room for another epoch, if its quota is full only until one that has ended is gone.
    pub fn full_until(&mut self, member: PublicKey, now: Instant) -> Option<Instant> {
        let quota = self.quotas.epochs;
        let Account { held, ending, .. } = self.account(member, now);
        ending.retain(|&gone| now < gone);
        ending.first().copied().filter(|_| held.len() + ending.len() >= quota)
    }

    pub fn hold(&mut self, member: PublicKey, epoch: Epoch, with: T, now: Instant) {
        self.account(member, now).held.push((epoch, now + LIFETIME, with));
    }

    /// Says whether the member held the epoch.
    pub fn release(&mut self, member: &PublicKey, epoch: Epoch, now: Instant) -> bool {
        let Some(account) = self.accounts.get_mut(member) else { return false };
        let Some(index) = account.held.iter().position(|held| held.0 == epoch) else { return false };
        account.held.remove(index);
        account.ending.push(now + self.afterlife);
        true
    }

    /// Every epoch, with its member and whether it has lapsed.
    pub fn all(&self, now: Instant) -> impl Iterator<Item = (PublicKey, Epoch, bool, &T)> {
        self.accounts.iter().flat_map(move |(&member, account)| {
            account.held.iter().map(move |(epoch, end, with)| (member, *epoch, *end <= now, with))
        })
    }

    /// Forgets the members that hold and owe nothing.
    pub fn tidy(&mut self, now: Instant) {
        self.accounts.retain(|_, account| {
            account.ending.retain(|&gone| now < gone);
            !account.held.is_empty() || !account.ending.is_empty() || now < account.paid
        });
    }
}

#[cfg(test)]
mod tests {
    use ixward_directory::SecretKey;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn ledger() -> (Ledger<()>, [PublicKey; 2], Instant) {
        let quotas = Quotas { epochs: 3, set_ups_per_minute: 6, ..Quotas::default() };
        (Ledger::new(quotas, 2 * SECOND, [1; 16]), [(); 2].map(|()| SecretKey::generate().public()), Instant::now())
    }

    #[test]
    fn a_minutes_set_ups_may_come_at_once_and_then_they_are_spaced() {
        let (mut ledger, [busy, other], now) = ledger();
        let mut granted = |member, seconds| {
            ledger.tidy(now + seconds * SECOND);
            (0..20).filter(|_| ledger.charge(member, now + seconds * SECOND).is_ok()).count()
        };
        assert_eq!([0, 9, 10, 35, 600].map(|seconds| granted(busy, seconds)), [6, 0, 1, 2, 6]);
        assert_eq!(granted(other, 600), 6);
    }

    #[test]
    fn no_set_up_is_taken_twice_even_when_its_epoch_is_forgotten() {
        let (mut ledger, ..) = ledger();
        let mut offer = |start, epoch| ledger.use_up(&[start; 16], Epoch(epoch), || [2; 16]);
        assert!(matches!([offer(1, 0), offer(1, 0)], [Ok(()), Err(Refusal::UsedEpoch)]));
        assert!((1..USED_EPOCHS as u64).all(|epoch| offer(1, epoch).is_ok()));
        assert!(matches!([offer(1, 0), offer(2, u64::MAX)], [Err(Refusal::OtherStart), Ok(())]));
    }

    #[test]
    fn an_epoch_takes_room_until_it_is_gone_and_lapses_after_a_day() {
        let (mut ledger, [member, other], now) = ledger();
        (0..3).for_each(|epoch| ledger.hold(member, Epoch(epoch), (), now));
        assert!(!ledger.release(&other, Epoch(0), now) && ledger.release(&member, Epoch(0), now));
        assert_eq!(ledger.full_until(member, now + SECOND), Some(now + 2 * SECOND));
        assert_eq!(ledger.full_until(member, now + 2 * SECOND), None);
        let lapsed = |now| ledger.all(now).filter(|(_, _, has_lapsed, ())| *has_lapsed).count();
        assert_eq!((lapsed(now + LIFETIME - SECOND), lapsed(now + LIFETIME)), (0, 2));
    }
}
