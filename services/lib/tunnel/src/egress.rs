//! From the device to the paths.

use std::hash::BuildHasher;
use std::io::{self, IoSlice};
use std::sync::atomic::Ordering::Relaxed;

use ixward_icmp::Problem;

use crate::Reason;
use crate::choice::{Candidate, choose};
use crate::inner::{Ip, Offload, Segments, mtu};
use crate::kernel::tun::Queue;
use crate::sending::Outbox;
use crate::spans::Side;
use crate::tables::{LinkEntry, PathEntry, Shared, Tables};

/// A burst ends with the read that brings it to this many packets.
const BURST: usize = 256;

pub struct Egress {
    frame: Vec<u8>,
    outbox: Outbox,
}

impl Egress {
    pub fn new() -> Self {
        Self { frame: vec![0; Offload::HEADER + 40 + usize::from(u16::MAX)], outbox: Outbox::default() }
    }

    /// Fails only if the device is gone.
    pub fn burst(&mut self, shared: &Shared, tables: &Tables, queue: &Queue) -> io::Result<()> {
        let mut packets = 0;
        while packets < BURST
            && let Some(length) = queue.read(&mut self.frame)?
        {
            let segments = self.frame.get_mut(..length).and_then(Segments::read);
            let count = segments.as_ref().map_or(1, Segments::count);
            match segments {
                Some(segments) => route(shared, tables, &mut self.outbox, segments),
                None => shared.drops.add(Reason::Malformed, 1),
            }
            packets += count;
        }
        // Not after each read: a sealed 64 KiB packet overfills a train, and its last segments would go alone.
        self.outbox.flush(shared, tables);
        Ok(())
    }
}

fn route(shared: &Shared, tables: &Tables, outbox: &mut Outbox, mut segments: Segments) {
    let (ip, count) = (segments.ip, segments.count());
    let Some(Side::Peer(link)) = tables.destinations.get(ip.destination) else {
        return shared.drops.add(Reason::NoLink, count);
    };
    let link = &tables.links[&link];
    if link.sides.get(ip.source) != Some(Side::Own) {
        return link.drops.add(Reason::ForeignSource, count);
    }
    let Some(entry) = path_for(shared, tables, link, &ip) else { return link.drops.add(Reason::NoPath, count) };
    segments.clamp_mss(link.mtu);
    for index in 0..count {
        let length = segments.length(index);
        if length <= link.mtu {
            segments.write(index, outbox.packet(shared, tables, entry, length, ip.next_header()));
            continue;
        }
        let mut packet = vec![0; length];
        segments.write(index, &mut packet);
        if !ip.may_fragment {
            return refuse(shared, link, &packet, &ip, count - index);
        }
        for fragment in mtu::fragments(&packet, &ip, link.mtu) {
            outbox.packet(shared, tables, entry, fragment.len(), ip.next_header()).copy_from_slice(&fragment);
        }
    }
}

fn path_for<'a>(shared: &Shared, tables: &'a Tables, link: &'a LinkEntry, ip: &Ip) -> Option<&'a PathEntry> {
    let mut usable = tables.paths_of(link).filter(|entry| entry.state.has_sa.load(Relaxed));
    if link.paths.len() == 1 {
        return usable.next();
    }
    let candidates = usable.map(|entry| (entry, Candidate { salt: entry.salt, weight: entry.weight }));
    choose(shared.flow_key.hash_one(ip.flow()), candidates)
}

/// Answers in the destination's name, since reverse-path filtering takes no other source from the device.
fn refuse(shared: &Shared, link: &LinkEntry, packet: &[u8], ip: &Ip, count: usize) {
    link.drops.add(Reason::TooBig, count);
    if shared.icmp.take(1, shared.now())
        && let Some(answer) = ixward_icmp::error(Problem::TooBig(link.mtu as u16), ip.destination, packet)
        && shared.device.write(&[IoSlice::new(&[0; Offload::HEADER]), IoSlice::new(&answer)]).is_err()
    {
        link.drops.add(Reason::Undelivered, 1);
    }
}
