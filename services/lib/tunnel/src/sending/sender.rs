//! A path's sending end. One thread at a time numbers and sends, so packets leave in the order of their numbers.
//!
//! A number that never reached the wire would look like loss to the peer. So what a full socket refuses is kept, and
//! until it has gone, later packets are dropped before they get a number.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::batch::{Batch, Slot};
use crate::error::require;
use crate::kernel::wire::is_full;
use crate::sa::Outbound;
use crate::tables::{PathEntry, Shared};
use crate::{Error, PathId, Reason, Sa, Traffic, Via};

/// A socket that takes nothing for this long is stuck rather than busy, and that is the path's fault.
const PATIENCE: Duration = Duration::from_millis(250);
const MAX_WAITING: usize = 64;

#[derive(Default)]
pub struct Sender {
    sas: BTreeMap<u32, Outbound>,
    current: Option<u32>,
    waiting: VecDeque<Batch>,
    full_since: Option<Duration>,
}

impl Sender {
    pub fn add(&mut self, path: PathId, sa: Sa) -> Result<(), Error> {
        require(!self.sas.contains_key(&sa.spi), || format!("SPI {:08x} is in use", sa.spi))?;
        self.sas.insert(sa.spi, Outbound::new(path, sa));
        Ok(())
    }

    pub fn choose(&mut self, shared: &Shared, entry: &PathEntry, spi: u32) -> Result<(), Error> {
        let sa = self.sas.get(&spi).ok_or(Error::NoSa(spi))?;
        require(!sa.wear.is_spent(), || format!("the SA with SPI {spi:08x} has reached its limit"))?;
        if self.current.replace(spi) != Some(spi) {
            entry.measure(|meter| meter.start_sending(entry.id, spi, shared.now()));
            entry.state.has_sa.store(true, Relaxed);
        }
        Ok(())
    }

    pub fn remove(&mut self, shared: &Shared, entry: &PathEntry, spi: u32) {
        self.sas.remove(&spi);
        if self.current == Some(spi) {
            self.stop(shared, entry);
        }
    }

    fn stop(&mut self, shared: &Shared, entry: &PathEntry) {
        self.current = None;
        entry.state.has_sa.store(false, Relaxed);
        entry.measure(|meter| meter.stop_sending(entry.id, shared.now()));
    }

    pub fn usage(&self, spi: u32) -> Option<Traffic> {
        Some(self.sas.get(&spi)?.wear.carried)
    }

    /// Takes a batch of inner packets, or one of messages. Those wait their turn, since a busy path needs measuring most.
    pub fn send(&mut self, shared: &Shared, entry: &PathEntry, batch: &mut Batch) {
        let is_clear = self.catch_up(shared, entry);
        let may_wait = batch.slots.iter().all(Slot::is_message) && self.waiting.len() < MAX_WAITING;
        if !is_clear && !may_wait {
            return entry.state.drops.add(Reason::Congested, batch.slots.len());
        }
        self.seal(shared, entry, batch);
        let done = if is_clear { self.transmit(shared, entry, batch) } else { 0 };
        if done < batch.slots.len() {
            self.waiting.push_back(batch.rest(done));
        }
    }

    /// Sends what is waiting, and says whether that was all.
    pub fn catch_up(&mut self, shared: &Shared, entry: &PathEntry) -> bool {
        while let Some(batch) = self.waiting.pop_front() {
            match self.transmit(shared, entry, &batch) {
                done if done == batch.slots.len() => continue,
                0 => self.waiting.push_front(batch),
                done => self.waiting.push_front(batch.rest(done)),
            }
            return false;
        }
        true
    }

    /// Leaves in the batch only what it could seal.
    fn seal(&mut self, shared: &Shared, entry: &PathEntry, batch: &mut Batch) {
        let Some((spi, sa)) = self.current.and_then(|spi| Some((spi, self.sas.get_mut(&spi)?))) else {
            return entry
                .state
                .drops
                .add(Reason::NoPath, batch.slots.drain(..).filter(|slot| !slot.is_message()).count());
        };
        let mut sealed = 0;
        for slot in &batch.slots {
            let packet = &mut batch.bytes[slot.place.start + Via::overhead(entry.path.via)..slot.place.end];
            let Ok(sequence) = sa.sealer.seal(packet, slot.length, slot.padded, slot.next_header) else { break };
            (batch.spi, batch.first_sequence) = (spi, sequence - sealed as u64);
            sealed += 1;
            if let Some(worn) = sa.wear.count(slot.padded, sequence) {
                (shared.events)(worn);
                if sa.wear.is_spent() {
                    self.stop(shared, entry);
                    break;
                }
            }
        }
        if sealed < batch.slots.len() {
            entry.state.drops.add(Reason::Expired, batch.slots.drain(sealed..).count());
        }
    }

    /// Returns how many datagrams are now the path's to answer for: sent, or impossible to send on it.
    fn transmit(&mut self, shared: &Shared, entry: &PathEntry, batch: &Batch) -> usize {
        let now = shared.now();
        let (mut done, mut alone_until) = (0, 0);
        while done < batch.slots.len() {
            let slots = if done < alone_until { done..done + 1 } else { batch.train(done) };
            match self.offer(entry, batch, slots.clone()) {
                Ok(()) => {}
                Err(error) if is_full(&error) && now < *self.full_since.get_or_insert(now) + PATIENCE => break,
                // Some devices cannot segment, and a train's last datagram may fit where the others do not.
                Err(error) if slots.len() > 1 && !is_full(&error) => {
                    alone_until = slots.end;
                    continue;
                }
                Err(_) => entry.state.drops.add(Reason::SendFailed, slots.len()),
            }
            done = slots.end;
        }
        entry.measure(|meter| batch.runs(done).for_each(|run| meter.sent(entry.id, run, now)));
        done
    }

    fn offer(&mut self, entry: &PathEntry, batch: &Batch, slots: Range<usize>) -> io::Result<()> {
        entry.wire.send(batch.bytes_of(slots.clone()), batch.slots[slots.start].place.len())?;
        self.full_since = None;
        entry.state.sent.add(batch.traffic(slots));
        Ok(())
    }
}
