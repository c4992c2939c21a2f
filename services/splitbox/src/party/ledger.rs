//! What each member holds at a party, and what it has used up. It does no I/O and reads no clock.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use ixward_directory::PublicKey;
use ixward_matching::Epoch;

use super::config::Quotas;
use super::refusal::{Refusal, check_quota};

const MINUTE: Duration = Duration::from_secs(60);
/// A client renews its epoch every hour, so one of this age has been abandoned.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// The epochs that are remembered under one start. The next start makes every earlier set-up useless.
const USED_EPOCHS: usize = 1 << 18;
/// A member's room is for so many of its largest table: one in force, one at an entry that is being left, one new.
const TABLES: usize = 3;
/// A member may have more epochs than that within these bytes, so that small updates need not wait for each other.
const SMALL: usize = 32 << 20;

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
    held: Vec<Holding<T>>,
    /// When each epoch that has ended is gone, and its bytes.
    ending: Vec<(Instant, usize)>,
}

struct Holding<T> {
    epoch: Epoch,
    lapses: Instant,
    bytes: usize,
    with: T,
}

impl<T> Account<T> {
    /// The memory that it has with an epoch of `more` bytes besides, and the room for its largest table.
    fn memory(&self, more: usize) -> (usize, usize) {
        let sizes = self.held.iter().map(|held| held.bytes).chain(self.ending.iter().map(|ending| ending.1));
        let (sum, largest) = sizes.fold((more, more), |(sum, largest), bytes| (sum + bytes, largest.max(bytes)));
        (sum, TABLES * largest)
    }

    /// The memory that is set aside for it, so that others cannot keep it from renewing its epoch.
    fn reserved(&self, more: usize) -> usize {
        let (used, room) = self.memory(more);
        used.max(room)
    }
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
        self.accounts.get(member).into_iter().flat_map(|account| &account.held).map(|held| held.epoch).collect()
    }

    /// Nothing if the member has room for another epoch of so many bytes, and else when one that has ended is gone.
    pub fn full_until(&mut self, member: PublicKey, bytes: usize, now: Instant) -> Result<Option<Instant>, Refusal> {
        self.tidy(now);
        let (quotas, all) = (self.quotas, self.accounts.values().map(|account| account.reserved(0)).sum::<usize>());
        let account = self.account(member, now);
        let ((used, room), epochs) = (account.memory(bytes), account.held.len() + account.ending.len() + 1);
        let verdict = if used > room.max(SMALL) {
            Err(Refusal::Quota {
                what: "KiB with the member's others",
                given: used >> 10,
                quota: room.max(SMALL) >> 10,
            })
        } else if all + account.reserved(bytes) - account.reserved(0) > (quotas.total_memory_mib as usize) << 20 {
            Err(Refusal::Full)
        } else {
            check_quota("epochs", epochs, quotas.epochs)
        };
        verdict.map(|()| None).or_else(|refusal| account.ending.first().map(|ending| Some(ending.0)).ok_or(refusal))
    }

    pub fn hold(&mut self, member: PublicKey, epoch: Epoch, bytes: usize, with: T, now: Instant) {
        self.account(member, now).held.push(Holding { epoch, lapses: now + LIFETIME, bytes, with });
    }

    /// Gives what went with the epoch, if the member held it.
    pub fn release(&mut self, member: &PublicKey, epoch: Epoch, now: Instant) -> Option<T> {
        let account = self.accounts.get_mut(member)?;
        let held = account.held.remove(account.held.iter().position(|held| held.epoch == epoch)?);
        account.ending.push((now + self.afterlife, held.bytes));
        Some(held.with)
    }

    /// Every epoch, with its member and whether it has lapsed.
    pub fn all(&self, now: Instant) -> impl Iterator<Item = (PublicKey, Epoch, bool, &T)> {
        self.accounts.iter().flat_map(move |(&member, account)| {
            account.held.iter().map(move |held| (member, held.epoch, held.lapses <= now, &held.with))
        })
    }

    /// Forgets the members that hold and owe nothing.
    pub fn tidy(&mut self, now: Instant) {
        self.accounts.retain(|_, account| {
            account.ending.retain(|&(gone, _)| now < gone);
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
    fn memory_is_bounded_for_each_member_and_for_all_and_a_full_host_still_renews() {
        let (mut ledger, now) = (Ledger::new(Quotas::default(), 2 * SECOND, [1; 16]), Instant::now());
        let [greedy, modest, late] = [(); 3].map(|()| SecretKey::generate().public());
        let mut epochs = (0..).map(Epoch);
        let mut take = |member, mebibytes: usize| {
            assert_eq!(ledger.full_until(member, mebibytes << 20, now)?, None);
            ledger.hold(member, epochs.next().unwrap(), mebibytes << 20, (), now);
            Ok(())
        };
        assert!(take(modest, 56).is_ok());
        assert!(matches!([(); 4].map(|()| take(greedy, 200)), [Ok(()), Ok(()), Ok(()), Err(Refusal::Quota { .. })]));
        assert!(matches!([take(late, 1), take(modest, 57)], [Err(Refusal::Full), Err(Refusal::Full)]));
        assert!(take(modest, 56).is_ok() && take(modest, 56).is_ok());
    }

    #[test]
    fn an_epoch_takes_room_until_it_is_gone_and_lapses_after_a_day() {
        let (mut ledger, [member, other], now) = ledger();
        (0..3).for_each(|epoch| ledger.hold(member, Epoch(epoch), 0, (), now));
        assert!(ledger.release(&other, Epoch(0), now).is_none() && ledger.release(&member, Epoch(0), now).is_some());
        assert_eq!(ledger.full_until(member, 0, now + SECOND).unwrap(), Some(now + 2 * SECOND));
        assert_eq!(ledger.full_until(member, 0, now + 2 * SECOND).unwrap(), None);
        let lapsed = |now| ledger.all(now).filter(|(_, _, has_lapsed, ())| *has_lapsed).count();
        assert_eq!((lapsed(now + LIFETIME - SECOND), lapsed(now + LIFETIME)), (0, 2));
    }
}
