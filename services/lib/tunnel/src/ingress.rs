//! From a socket to the device, to IKE, or on to another member.

use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ixward_esp::{HEADER, Opened, Rejected, next_header};
use ixward_probing::{Class, Run};
use parking_lot::Mutex;

use crate::inner::{Coalescer, Ip, mtu};
use crate::kernel::wire::{MAX_SEGMENTS, Train, Wire, is_full};
use crate::sa::Inbound;
use crate::spans::Side;
use crate::tables::{PathEntry, Shared, Tables};
use crate::{Event, PathId, Reason, Traffic, Via};

/// RFC 3948, sections 2.2 and 2.3.
pub const IKE_MARKER: [u8; 4] = [0; 4];
const KEEPALIVE: [u8; 1] = [0xff];

const LARGEST_READ: usize = 65_536;
/// Small enough to stay in the cache from the read to the write.
const BURST_BYTES: usize = 131_072;
const BURST_READS: usize = 64;

pub struct Ingress {
    arena: Vec<u8>,
    coalescer: Coalescer,
    arrivals: Vec<Arrival>,
}

/// Authentic and fresh packets.
struct Arrival {
    path: PathId,
    run: Run,
    at: Duration,
    accepted: Traffic,
    /// The payload of its last packet, if that is a message.
    message: Option<Range<usize>>,
}

/// What all datagrams of one read have in common.
struct Context<'a> {
    shared: &'a Shared,
    tables: &'a Tables,
    local: SocketAddr,
    remote: SocketAddr,
    now: Duration,
}

impl Ingress {
    pub fn new(shared: &Shared) -> Self {
        Self {
            arena: vec![0; BURST_BYTES + LARGEST_READ],
            coalescer: Coalescer::new(shared.device.takes_udp_trains),
            arrivals: Vec::new(),
        }
    }

    pub fn burst(&mut self, shared: &Shared, tables: &Tables, wire: &Wire) {
        let mut used = 0;
        for _ in 0..BURST_READS {
            let Some(room) = self.arena.get_mut(used..used + LARGEST_READ) else { break };
            let Some(Train { length, segment, remote }) = wire.receive(room) else { break };
            let context = Context { shared, tables, local: wire.local, remote, now: shared.now() };
            self.train(&context, used..used + length, segment);
            used += length;
        }
        self.coalescer.drain(&mut self.arena, |parts, packets| {
            if shared.device.write(parts).is_err() {
                shared.drops.add(Reason::Undelivered, packets);
            }
        });
        self.account(tables);
    }

    /// The kernel joins datagrams by their addresses and size alone, so each is sorted by itself.
    fn train(&mut self, context: &Context, mut rest: Range<usize>, segment: usize) {
        let Context { tables, local, remote, .. } = *context;
        while !rest.is_empty() {
            let mut place = rest.start..rest.end.min(rest.start + segment);
            match Via::read(&self.arena[place.clone()]) {
                None => self.datagram(context, place.clone(), None),
                via @ Some(Via { own, .. })
                    if tables.position == Some(own) || tables.by_address.contains_key(&(local, remote, via)) =>
                {
                    self.datagram(context, place.start + Via::HEADER..place.end, via);
                }
                Some(via) => {
                    let datagrams = self.arena[rest.clone()].chunks(segment).take(MAX_SEGMENTS);
                    let alike = datagrams.take_while(|datagram| Via::read(datagram) == Some(via));
                    place.end = place.start + alike.map(<[u8]>::len).sum::<usize>();
                    forward(context, via, &self.arena[place.clone()], segment);
                }
            }
            rest.start = place.end;
        }
    }

    #[inline]
    fn datagram(&mut self, context: &Context, place: Range<usize>, via: Option<Via>) {
        let datagram = &self.arena[place.clone()];
        match datagram.split_first_chunk() {
            Some((&IKE_MARKER, message)) => pass_ike(context, via, message),
            Some((&spi, _)) => self.esp(context, place, u32::from_be_bytes(spi)),
            None if datagram == KEEPALIVE => {}
            None => context.shared.drops.add(Reason::Malformed, 1),
        }
    }

    #[inline]
    fn esp(&mut self, context: &Context, place: Range<usize>, spi: u32) {
        let Context { shared, tables, now, .. } = *context;
        let newer;
        let (path, sa) = match tables.inbound.get(&spi) {
            Some(known) => known,
            None => {
                let Some(found) = newer_sa(context, spi) else { return shared.drops.add(Reason::UnknownSpi, 1) };
                newer = found;
                &newer
            }
        };
        let entry = &tables.paths[path];
        let mut sa = sa.lock();
        if sa.wear.is_spent() {
            return entry.state.drops.add(Reason::Expired, 1);
        }
        let Opened { sequence, next_header, length } = match sa.opener.open(&mut self.arena[place.clone()]) {
            Ok(opened) => opened,
            Err(Rejected::Replayed) => return entry.state.drops.add(Reason::Replayed, 1),
            Err(Rejected::Corrupt) => return entry.state.drops.add(Reason::Corrupt, 1),
            Err(Rejected::Malformed) => return entry.state.drops.add(Reason::Malformed, 1),
        };
        sa.wear.count(length, sequence).into_iter().for_each(&shared.events);
        drop(sa);

        let payload = place.start + HEADER..place.start + HEADER + length;
        let run = Run { spi, first: sequence, count: 0, class: Class::of(length) };
        let continues = |last: &mut Arrival| {
            let next = last.run.first.wrapping_add(last.run.count.into());
            last.message.is_none() && last.at == now && run == Run { first: next, count: 0, ..last.run }
        };
        let new = Arrival { path: *path, run, at: now, accepted: Traffic::default(), message: None };
        let mut arrival = self.arrivals.pop_if(continues).unwrap_or(new);
        arrival.run.count += 1;
        if next_header == next_header::NONE {
            arrival.message = Some(payload);
        } else {
            match self.admit(tables, entry, payload, next_header) {
                Ok(length) => arrival.accepted.count(length),
                Err(reason) => entry.state.drops.add(reason, 1),
            }
        }
        self.arrivals.push(arrival);
    }

    /// Queues an inner packet for the device if the link may carry it, and returns its length.
    #[inline]
    fn admit(
        &mut self,
        tables: &Tables,
        entry: &PathEntry,
        payload: Range<usize>,
        next_header: u8,
    ) -> Result<usize, Reason> {
        let link = &tables.links[&entry.link];
        let packet = &mut self.arena[payload.clone()];
        let ip = Ip::read(packet).filter(|ip| ip.next_header() == next_header).ok_or(Reason::Malformed)?;
        if link.sides.get(ip.source) != Some(Side::Peer(())) {
            return Err(Reason::ForeignSource);
        }
        if link.sides.get(ip.destination) != Some(Side::Own) {
            return Err(Reason::ForeignDestination);
        }
        mtu::clamp_mss(&mut packet[..ip.length], &ip, link.mtu);
        self.coalescer.push(&self.arena, payload.start, &ip);
        Ok(ip.length)
    }

    fn account(&mut self, tables: &Tables) {
        for arrivals in self.arrivals.chunk_by(|a, b| a.path == b.path) {
            let entry = &tables.paths[&arrivals[0].path];
            arrivals.iter().for_each(|arrival| entry.state.received.add(arrival.accepted));
            entry.measure(|meter| {
                for Arrival { run, at, message, .. } in arrivals {
                    meter.received(*run, *at);
                    if message.clone().is_some_and(|payload| meter.message(&self.arena[payload], *at).is_err()) {
                        entry.state.drops.add(Reason::Malformed, 1);
                    }
                }
            });
        }
        self.arrivals.clear();
    }
}

/// A rekey may have come since this thread took its tables.
#[cold]
fn newer_sa(context: &Context, spi: u32) -> Option<(PathId, Arc<Mutex<Inbound>>)> {
    context.shared.tables.read().inbound.get(&spi).filter(|(path, _)| context.tables.paths.contains_key(path)).cloned()
}

fn pass_ike(context: &Context, via: Option<Via>, message: &[u8]) {
    let Context { shared, tables, local, remote, now } = *context;
    let path = tables.by_address.get(&(local, remote, via)).copied();
    let state = path.map(|id| &tables.paths[&id].state);
    let is_expected = state.is_some_and(|state| state.ike.expects(message));
    if state.map_or_else(|| shared.strangers.take(1, now), |state| state.ike.admits(is_expected, now)) {
        (shared.events)(Event::Ike { path, local, remote, via, is_expected, message: message.to_vec() });
    } else {
        state.map_or(&shared.drops, |state| &state.drops).add(Reason::IkeRate, 1);
    }
}

fn forward(context: &Context, via: Via, train: &[u8], segment: usize) {
    let Context { shared, tables, local, remote, now } = *context;
    let packets = |bytes: &[u8]| bytes.len().div_ceil(segment);
    let wire = match tables.relay.next(local, remote, via, train.len(), now) {
        Ok(wire) => wire,
        Err(reason) => return shared.drops.add(reason, packets(train)),
    };
    let send = |bytes: &[u8]| {
        let traffic = Traffic { packets: packets(bytes) as u64, bytes: bytes.len() as u64 };
        wire.send(bytes, segment).map(|()| shared.relayed.add(traffic))
    };
    match send(train) {
        Ok(()) => {}
        Err(error) if is_full(&error) => shared.drops.add(Reason::Congested, packets(train)),
        Err(_) => {
            shared.drops.add(Reason::SendFailed, train.chunks(segment).filter(|alone| send(alone).is_err()).count())
        }
    }
}
