//! Finishes what the kernel left to the device: checksums, and cutting TCP and UDP into segments.

use super::checksum::{fold, sum};
use super::{CWR, FIN, FLAGS, Ip, Offload, PSH, SEQUENCE, TCP, UDP, mtu, sequence, set_word, transport_header, word};

/// What one read from the device stands for.
pub struct Segments<'a> {
    pub ip: Ip,
    packet: &'a mut [u8],
    cut: Option<Cut>,
}

#[derive(Clone, Copy)]
struct Cut {
    protocol: u8,
    transport: usize,
    checksum: usize,
    headers: usize,
    size: usize,
    /// Without the length.
    pseudo_header: u64,
}

impl<'a> Segments<'a> {
    pub fn read(frame: &'a mut [u8]) -> Option<Self> {
        let (offload, packet) = frame.split_first_chunk_mut()?;
        let (offload, ip) = (Offload::read(offload), Ip::read(packet)?);
        let packet = &mut packet[..ip.length];
        let cut = match offload.kind {
            Offload::WHOLE if offload.needs_checksum => finish_checksum(packet, &ip, &offload).map(|()| None)?,
            Offload::WHOLE => None,
            Offload::TCP_V4 | Offload::TCP_V6 => Some(Cut::new(packet, &ip, &offload, TCP)?),
            Offload::UDP => Some(Cut::new(packet, &ip, &offload, UDP)?),
            _ => return None,
        };
        Some(Self { ip, packet, cut })
    }

    pub fn count(&self) -> usize {
        self.cut.map_or(1, |cut| (self.packet.len() - cut.headers).div_ceil(cut.size).max(1))
    }

    #[inline]
    pub fn length(&self, index: usize) -> usize {
        self.cut.map_or(self.packet.len(), |cut| (self.packet.len() - index * cut.size).min(cut.headers + cut.size))
    }

    pub fn clamp_mss(&mut self, mtu: usize) {
        if self.cut.is_none() {
            mtu::clamp_mss(self.packet, &self.ip, mtu);
        }
    }

    /// Fills `out`, which has the segment's [length](Self::length).
    #[inline]
    pub fn write(&self, index: usize, out: &mut [u8]) {
        let Some(cut) = &self.cut else { return out.copy_from_slice(self.packet) };
        let (length, skipped) = (out.len(), index * cut.size);
        let payload = &self.packet[skipped..][cut.headers..length];
        out[..cut.headers].copy_from_slice(&self.packet[..cut.headers]);
        out[cut.headers..].copy_from_slice(payload);
        if self.ip.is_v4() {
            set_word(out, 4, word(self.packet, 4).wrapping_add(index as u16));
        }
        self.ip.set_length(out, length);

        let header = &mut out[cut.transport..cut.headers];
        if cut.protocol == TCP {
            let sequence = sequence(header).wrapping_add(skipped as u32);
            header[SEQUENCE..][..4].copy_from_slice(&sequence.to_be_bytes());
            if index > 0 {
                header[FLAGS] &= !CWR;
            }
            if skipped + length < self.packet.len() {
                header[FLAGS] &= !(FIN | PSH);
            }
        } else {
            set_word(header, 4, (length - cut.transport) as u16);
        }
        set_word(header, cut.checksum, 0);
        let checksum = !fold(cut.pseudo_header + (length - cut.transport) as u64 + sum(header) + sum(payload));
        // To UDP, 0 means that there is none.
        set_word(header, cut.checksum, if checksum == 0 && cut.protocol == UDP { 0xffff } else { checksum });
    }
}

impl Cut {
    fn new(packet: &[u8], ip: &Ip, offload: &Offload, protocol: u8) -> Option<Self> {
        let is_plain = ip.protocol == Some(protocol);
        let transport = if is_plain { ip.header } else { offload.checksum_start.into() };
        let rest = packet.get(transport..).filter(|_| is_plain || offload.needs_checksum && transport > ip.header)?;
        let (header, checksum) = transport_header(protocol, rest)?;
        let pseudo_header = if offload.needs_checksum {
            // The kernel's sum has the final destination, should there be a routing header.
            u64::from(word(rest, checksum)) + u64::from(!(rest.len() as u16))
        } else {
            ip.pseudo_header(packet, protocol)
        };
        let size = usize::from(offload.segment);
        (size > 0).then_some(Self { protocol, transport, checksum, headers: transport + header, size, pseudo_header })
    }
}

fn finish_checksum(packet: &mut [u8], ip: &Ip, offload: &Offload) -> Option<()> {
    let (start, at) = (usize::from(offload.checksum_start), usize::from(offload.checksum_offset));
    let covered = packet.get_mut(start..).filter(|covered| start >= ip.header && at + 2 <= covered.len())?;
    let checksum = !fold(sum(covered));
    set_word(covered, at, if checksum == 0 { 0xffff } else { checksum });
    Some(())
}
