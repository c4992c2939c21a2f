//! One thread's batches that are still being filled.

use ixward_esp::next_header;
use ixward_probing::{Class, Outgoing};

use super::batch::Batch;
use crate::PathId;
use crate::tables::{PathEntry, Shared, Tables};

const MAX_OPEN: usize = 16;

/// Flush it before the tables that it was filled by are given up.
#[derive(Default)]
pub struct Outbox {
    open: Vec<(PathId, Batch)>,
    spare: Vec<Batch>,
}

impl Outbox {
    /// The room for an inner packet, which must fit the path.
    #[inline]
    pub fn packet(
        &mut self,
        shared: &Shared,
        tables: &Tables,
        entry: &PathEntry,
        length: usize,
        next_header: u8,
    ) -> &mut [u8] {
        let padded = if entry.meter.is_some() { Class::of(length).padded(entry.path.inner_mtu()) } else { length };
        self.room(shared, tables, entry, length, padded, next_header)
    }

    pub fn message(&mut self, shared: &Shared, tables: &Tables, Outgoing { path, class, payload }: &Outgoing) {
        let Some(entry) = tables.paths.get(path) else { return };
        let padded = class.padded(entry.path.inner_mtu());
        self.room(shared, tables, entry, payload.len(), padded, next_header::NONE).copy_from_slice(payload);
    }

    #[inline]
    fn room(
        &mut self,
        shared: &Shared,
        tables: &Tables,
        entry: &PathEntry,
        length: usize,
        padded: usize,
        next_header: u8,
    ) -> &mut [u8] {
        let index = self.open.iter().position(|(path, _)| *path == entry.id).unwrap_or_else(|| {
            if self.open.len() == MAX_OPEN {
                self.flush(shared, tables);
            }
            self.open.push((entry.id, self.spare.pop().unwrap_or_default()));
            self.open.len() - 1
        });
        let batch = &mut self.open[index].1;
        loop {
            match batch.next_slot(entry, length, padded, next_header) {
                Some(slot) => return batch.push(entry, slot),
                None => send(shared, entry, batch),
            }
        }
    }

    pub fn flush(&mut self, shared: &Shared, tables: &Tables) {
        for (path, mut batch) in self.open.drain(..) {
            send(shared, &tables.paths[&path], &mut batch);
            self.spare.push(batch);
        }
    }
}

fn send(shared: &Shared, entry: &PathEntry, batch: &mut Batch) {
    entry.state.sender.lock().send(shared, entry, batch);
    batch.slots.clear();
}
