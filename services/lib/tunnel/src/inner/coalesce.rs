//! Joins a flow's packets for the device, without copying, where the kernel would cut them apart the same way again.

use std::io::IoSlice;
use std::ops::Range;

use super::checksum::{fold, is_right, sum};
use super::{ACK, FLAGS, Ip, Offload, PSH, TCP, UDP, sequence, set_word, transport_header, word};

/// The most UDP segments that every kernel takes.
const MAX_PACKETS: usize = 64;
/// How many groups are searched for a packet's flow.
const LOOK_BACK: usize = 16;

/// Packets are named by their places in one buffer, which the caller keeps.
#[derive(Default)]
pub struct Coalescer {
    groups: Vec<Group>,
    spare: Vec<Vec<Range<usize>>>,
    joins_udp: bool,
}

struct Group {
    /// The first packet's.
    start: usize,
    ip: Ip,
    /// The payloads of the others.
    more: Vec<Range<usize>>,
    length: usize,
    is_pushed: bool,
}

impl Coalescer {
    /// Linux takes joined UDP since 6.2.
    pub fn new(joins_udp: bool) -> Self {
        Self { joins_udp, ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, buffer: &[u8], start: usize, ip: &Ip) {
        // Nothing may overtake a packet without ports, which could be a fragment of its flow.
        let is_related = |group: &&mut Group| {
            (group.ip.source, group.ip.destination) == (ip.source, ip.destination)
                && (group.ip.ports == ip.ports || group.ip.ports == 0)
        };
        let is_joined = (self.joins_udp || ip.protocol != Some(UDP))
            && self
                .groups
                .iter_mut()
                .rev()
                .take(LOOK_BACK)
                .find(is_related)
                .is_some_and(|group| group.join(buffer, start, ip).is_some());
        if !is_joined {
            let more = self.spare.pop().unwrap_or_default();
            self.groups.push(Group { start, ip: *ip, more, length: ip.length, is_pushed: false });
        }
    }

    /// Gives `write` the parts of each frame for the device, and how many packets it holds.
    pub fn drain(&mut self, buffer: &mut [u8], mut write: impl FnMut(&[IoSlice], usize)) {
        for mut group in self.groups.drain(..) {
            let first = group.start..group.start + group.ip.length;
            let offload = group.finish(&mut buffer[first.clone()]).unwrap_or_default().bytes();
            let mut parts = [IoSlice::new(&offload); MAX_PACKETS + 1];
            let packets = 1 + group.more.len();
            for (part, place) in parts[1..].iter_mut().zip([first].into_iter().chain(group.more.drain(..))) {
                *part = IoSlice::new(&buffer[place]);
            }
            write(&parts[..=packets], packets);
            self.spare.push(group.more);
        }
    }
}

impl Group {
    #[inline]
    fn join(&mut self, buffer: &[u8], start: usize, ip: &Ip) -> Option<()> {
        let (first, next) = (&buffer[self.start..][..self.ip.length], &buffer[start..][..ip.length]);
        let protocol = ip.protocol.filter(|_| ip.flow() == self.ip.flow() && self.continues_ip(first, next, ip))?;
        let (ours, theirs) = (&first[ip.header..], &next[ip.header..]);
        let (header, _) = transport_header(protocol, ours)?;
        let (size, payload) = (ours.len() - header, theirs.len().checked_sub(header)?);
        let carried = self.length - ip.header - header;
        let fits = (1..=size).contains(&payload)
            && carried == size * (1 + self.more.len())
            && self.more.len() + 1 < MAX_PACKETS
            && self.length + payload <= u16::MAX.into();
        let continues = protocol == UDP
            || !self.is_pushed
                && ours[FLAGS] == ACK
                && theirs[FLAGS] & !PSH == ACK
                && sequence(theirs) == sequence(ours).wrapping_add(carried as u32)
                && ours[8..FLAGS] == theirs[8..FLAGS]
                && ours[14..16] == theirs[14..16]
                && ours[18..header] == theirs[18..header];
        // The kernel trusts what is joined, so damage from before the tunnel must not get in.
        let is_sound =
            || is_intact(next, ip, protocol) && (!self.more.is_empty() || is_intact(first, &self.ip, protocol));
        (fits && continues && is_sound()).then(|| {
            self.more.push(start + ip.header + header..start + ip.length);
            self.length += payload;
            self.is_pushed = protocol == TCP && theirs[FLAGS] & PSH != 0;
        })
    }

    #[inline]
    fn continues_ip(&self, first: &[u8], next: &[u8], ip: &Ip) -> bool {
        if !ip.is_v4() {
            return first[..4] == next[..4] && first[7] == next[7];
        }
        // A packet that cannot be fragmented has no use for its ID (RFC 6864, section 4.1).
        let keeps_id = !ip.may_fragment || word(next, 4) == word(first, 4).wrapping_add(1 + self.more.len() as u16);
        ip.header == 20 && first[..2] == next[..2] && first[6..10] == next[6..10] && keeps_id
    }

    /// Makes the first packet's headers those of the whole, if there is more than one.
    fn finish(&self, first: &mut [u8]) -> Option<Offload> {
        let (ip, protocol) = (&self.ip, self.ip.protocol.filter(|_| !self.more.is_empty())?);
        let (header, checksum) = transport_header(protocol, &first[ip.header..])?;
        let length = self.length - ip.header;
        let pseudo_header = fold(ip.pseudo_header(first, protocol) + length as u64);
        ip.set_length(first, self.length);
        let transport = &mut first[ip.header..];
        set_word(transport, checksum, pseudo_header);
        if protocol == UDP {
            set_word(transport, 4, length as u16);
        } else if self.is_pushed {
            transport[FLAGS] |= PSH;
        }
        Some(Offload {
            needs_checksum: true,
            kind: match protocol {
                UDP => Offload::UDP,
                _ if ip.is_v4() => Offload::TCP_V4,
                _ => Offload::TCP_V6,
            },
            headers: (ip.header + header) as u16,
            segment: (transport.len() - header) as u16,
            checksum_start: ip.header as u16,
            checksum_offset: checksum as u16,
        })
    }
}

#[inline]
fn is_intact(packet: &[u8], ip: &Ip, protocol: u8) -> bool {
    let (header, transport) = packet.split_at(ip.header);
    (!ip.is_v4() || is_right(sum(header)))
        && (protocol == TCP || usize::from(word(transport, 4)) == transport.len() && word(transport, 6) != 0)
        && is_right(ip.pseudo_header(packet, protocol) + transport.len() as u64 + sum(transport))
}
