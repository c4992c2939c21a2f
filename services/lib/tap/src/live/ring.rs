//! An AF_PACKET socket and its TPACKET_V3 ring, as in packet(7) and the kernel's packet_mmap document.
#![allow(unsafe_code, reason = "the ring is memory shared with the kernel, and its options have no safe wrapper")]

use std::ffi::{CString, c_int};
use std::mem::offset_of;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{io, slice};

use ixward_audit::Mac;
use libc::{sockaddr_ll, socklen_t, tpacket_block_desc, tpacket_hdr_v1, tpacket3_hdr};
use memmap2::{MmapOptions, MmapRaw};
use socket2::{Domain, Socket, Type};

use crate::observer::Frame;

const BLOCK_BYTES: usize = 128 << 10;
const BLOCKS: usize = 256;
/// After this the kernel hands over a block that is not full.
const BLOCK_MILLISECONDS: u32 = 8;
/// `struct virtio_net_hdr`, which precedes each frame and starts with its flags and its GSO type.
const OFFLOAD_HEADER_BYTES: usize = 10;
const NEEDS_CHECKSUM: u8 = 1;

pub struct PacketSocket(pub Socket);

fn checked(result: c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

impl PacketSocket {
    /// It has no protocol, so it receives nothing until it is bound.
    pub fn new() -> io::Result<Self> {
        Socket::new(Domain::PACKET, Type::RAW, None).map(Self)
    }

    /// Returns the interface's MAC.
    pub fn bind(&self, interface: &str, promiscuous: bool) -> io::Result<Mac> {
        let name = CString::new(interface)?;
        // SAFETY: `name` ends in a zero.
        let index = unsafe { libc::if_nametoindex(name.as_ptr()) }.cast_signed();
        checked(index - 1)?;
        if promiscuous {
            let mr_type = libc::PACKET_MR_PROMISC as u16;
            let request = libc::packet_mreq { mr_ifindex: index, mr_type, mr_alen: 0, mr_address: [0; 8] };
            self.set(libc::PACKET_ADD_MEMBERSHIP, request)?;
        }
        let mut address = sockaddr_ll {
            sll_family: libc::AF_PACKET as u16,
            sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
            sll_ifindex: index,
            sll_hatype: 0,
            sll_pkttype: 0,
            sll_halen: 0,
            sll_addr: [0; 8],
        };
        let mut length = size_of_val(&address) as socklen_t;
        // SAFETY: `address` is `length` bytes long, and any bytes are a valid one.
        unsafe {
            checked(libc::bind(self.0.as_raw_fd(), (&raw const address).cast(), length))?;
            checked(libc::getsockname(self.0.as_raw_fd(), (&raw mut address).cast(), &mut length))?;
        }
        let [mac @ .., _, _] = address.sll_addr;
        Ok(mac)
    }

    /// The interface's speed, from `struct ethtool_cmd` in linux/ethtool.h.
    pub fn megabits(&self, interface: &str) -> Option<u32> {
        const GET_SETTINGS: u32 = 1;
        let mut settings = [0; 44];
        settings[..4].copy_from_slice(&GET_SETTINGS.to_ne_bytes());
        let ifr_ifru = libc::__c_anonymous_ifr_ifru { ifru_data: settings.as_mut_ptr().cast() };
        let mut request = libc::ifreq { ifr_name: [0; libc::IFNAMSIZ], ifr_ifru };
        request.ifr_name.iter_mut().zip(interface.bytes()).for_each(|(place, byte)| *place = byte as _);
        // SAFETY: the request points to as many bytes as this command reads and writes.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut request) }).ok()?;
        let half = |at: usize| u32::from(u16::from_ne_bytes([settings[at], settings[at + 1]]));
        Some(half(28) << 16 | half(12)).filter(|speed| ![0, u32::MAX].contains(speed))
    }

    /// The frames queued and those dropped since the last call.
    pub fn take_statistics(&self) -> io::Result<(u64, u64)> {
        let mut counts = libc::tpacket_stats_v3 { tp_packets: 0, tp_drops: 0, tp_freeze_q_cnt: 0 };
        let (mut length, value) = (size_of_val(&counts) as socklen_t, (&raw mut counts).cast());
        // SAFETY: `counts` is `length` bytes long, and any bytes are a valid one.
        checked(unsafe {
            libc::getsockopt(self.0.as_raw_fd(), libc::SOL_PACKET, libc::PACKET_STATISTICS, value, &mut length)
        })?;
        Ok((counts.tp_packets.wrapping_sub(counts.tp_drops).into(), counts.tp_drops.into()))
    }

    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.take_error()
    }

    /// Returns when there may be a block to read.
    pub fn wait(&self, limit: Duration) {
        let mut socket = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: it is given one valid entry.
        unsafe { libc::poll(&mut socket, 1, limit.as_millis() as c_int) };
    }

    fn set<T>(&self, option: c_int, value: T) -> io::Result<()> {
        let (pointer, length) = ((&raw const value).cast(), size_of::<T>() as socklen_t);
        // SAFETY: `value` is `length` bytes long.
        checked(unsafe { libc::setsockopt(self.0.as_raw_fd(), libc::SOL_PACKET, option, pointer, length) })
    }
}

pub struct Ring {
    memory: MmapRaw,
    next: usize,
}

impl Ring {
    /// The kernel can leave out outgoing frames, but not incoming ones.
    pub fn new(socket: &PacketSocket, with_outgoing: bool) -> io::Result<Self> {
        socket.set(libc::PACKET_VERSION, libc::tpacket_versions::TPACKET_V3 as c_int)?;
        socket.set(libc::PACKET_VNET_HDR, 1)?;
        socket.set(libc::PACKET_IGNORE_OUTGOING, c_int::from(!with_outgoing))?;
        let request = libc::tpacket_req3 {
            tp_block_size: BLOCK_BYTES as u32,
            tp_block_nr: BLOCKS as u32,
            tp_frame_size: BLOCK_BYTES as u32,
            tp_frame_nr: BLOCKS as u32,
            tp_retire_blk_tov: BLOCK_MILLISECONDS,
            tp_sizeof_priv: 0,
            tp_feature_req_word: 0,
        };
        socket.set(libc::PACKET_RX_RING, request)?;
        Ok(Self { memory: MmapOptions::new().len(BLOCKS * BLOCK_BYTES).map_raw(&socket.0)?, next: 0 })
    }

    /// Visits each frame of the next block, with whether it is outgoing. False if the kernel still has the block.
    pub fn read_block(&mut self, mut visit: impl FnMut(&Frame, bool)) -> bool {
        let start = self.memory.as_mut_ptr().wrapping_add(self.next * BLOCK_BYTES);
        let header = start.wrapping_add(offset_of!(tpacket_block_desc, hdr)).cast::<tpacket_hdr_v1>();
        // SAFETY: the status is an aligned word in the mapping, which both sides treat as atomic.
        let status = unsafe { AtomicU32::from_ptr(&raw mut (*header).block_status) };
        if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
            return false;
        }
        // SAFETY: until the status is stored, the block is ours alone. The kernel keeps both offsets within it.
        let (count, frames) = unsafe {
            let tpacket_hdr_v1 { num_pkts, offset_to_first_pkt: first, blk_len, .. } = header.read();
            (num_pkts, slice::from_raw_parts_mut(start.add(first as usize), (blk_len - first) as usize))
        };
        let mut offset = 0;
        for _ in 0..count {
            offset += visit_slot(&frames[offset..], &mut visit);
        }
        // For a GSO type that it cannot describe, the kernel counts a drop but leaves a slot with the old bytes in it.
        frames.fill(0);
        status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.next = (self.next + 1) % BLOCKS;
        true
    }
}

/// Returns the distance to the next slot.
fn visit_slot(slot: &[u8], visit: &mut impl FnMut(&Frame, bool)) -> usize {
    // SAFETY: the slice has a header's length, and any bytes are a valid one.
    let header = unsafe { slot[..size_of::<tpacket3_hdr>()].as_ptr().cast::<tpacket3_hdr>().read_unaligned() };
    if header.tp_mac != 0 {
        let (before, bytes) = slot.split_at(header.tp_mac.into());
        let offload = &before[before.len() - OFFLOAD_HEADER_BYTES..];
        let frame = Frame {
            bytes: &bytes[..header.tp_snaplen as usize],
            time: Duration::new(header.tp_sec.into(), header.tp_nsec),
            stripped_tag: (header.tp_status & libc::TP_STATUS_VLAN_VALID != 0)
                .then_some((header.hv1.tp_vlan_tpid, header.hv1.tp_vlan_tci as u16)),
            offloaded: offload[0] & NEEDS_CHECKSUM != 0 || offload[1] != 0 || header.tp_snaplen < header.tp_len,
        };
        let address = libc::TPACKET3_HDRLEN - size_of::<sockaddr_ll>();
        visit(&frame, slot[address + offset_of!(sockaddr_ll, sll_pkttype)] == libc::PACKET_OUTGOING);
    }
    header.tp_next_offset as usize
}
