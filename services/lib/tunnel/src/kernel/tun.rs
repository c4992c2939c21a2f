//! The TUN device. It outlives the process, and while nobody reads it, it drops what is routed into it.

#![expect(unsafe_code, reason = "TUN is configured by ioctl")]

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;

use super::tool;
use crate::error::cannot;
use crate::{Error, Options};

/// A queue that one worker reads. The kernel picks it by a hash of the flow.
pub struct Queue(File);

/// A detached queue. A write to an attached one would draw the flow's other direction to it, ahead of its own packets.
pub struct Writer {
    file: File,
    pub takes_udp_trains: bool,
}

/// `struct ifreq`, with the one member of its union that TUN uses.
#[repr(C)]
struct Request {
    name: [u8; libc::IFNAMSIZ],
    flags: libc::c_short,
    rest: [u8; size_of::<libc::ifreq>() - libc::IFNAMSIZ - 2],
}

/// Makes the device if it is missing, and brings it up.
pub fn ensure(options: &Options) -> Result<(), Error> {
    let Options { device, mtu, .. } = options;
    if tool::ip(&[], &format!("link show dev {device}\n"), &["does not exist"])?.is_empty() {
        attach(device).map_err(cannot(format!("make the TUN device {device}")))?;
        // Router solicitations and the like would only count as drops. This fails where IPv6 is off.
        let _ = tool::ip(&[], &format!("link set dev {device} addrgenmode none multicast off\n"), &[]);
    }
    tool::ip(&[], &format!("link set dev {device} mtu {mtu} txqueuelen 1000 up\n"), &[]).map(drop)
}

pub fn open(options: &Options) -> Result<(Writer, Vec<Queue>), Error> {
    let open = || {
        let file = attach(&options.device)?;
        let tcp = libc::TUN_F_CSUM | libc::TUN_F_TSO4 | libc::TUN_F_TSO6;
        let takes_udp_trains = set(&file, libc::TUNSETOFFLOAD, tcp | libc::TUN_F_USO4 | libc::TUN_F_USO6).is_ok();
        if !takes_udp_trains {
            set(&file, libc::TUNSETOFFLOAD, tcp)?;
        }
        request(&file, libc::TUNSETQUEUE, "", libc::IFF_DETACH_QUEUE)?;
        let queues = (0..options.threads).map(|_| attach(&options.device).map(Queue)).collect::<io::Result<_>>()?;
        io::Result::Ok((Writer { file, takes_udp_trains }, queues))
    };
    ensure(options)?;
    open().map_err(cannot(format!("attach to the TUN device {}", options.device)))
}

fn attach(device: &str) -> io::Result<File> {
    let file = OpenOptions::new().read(true).write(true).custom_flags(libc::O_NONBLOCK).open("/dev/net/tun")?;
    request(
        &file,
        libc::TUNSETIFF,
        device,
        libc::IFF_TUN | libc::IFF_NO_PI | libc::IFF_VNET_HDR | libc::IFF_MULTI_QUEUE,
    )?;
    set(&file, libc::TUNSETPERSIST, 1)?;
    Ok(file)
}

fn request(file: &File, command: libc::Ioctl, device: &str, flags: libc::c_int) -> io::Result<()> {
    let mut request = Request { name: [0; _], flags: flags as libc::c_short, rest: [0; _] };
    request.name[..device.len()].copy_from_slice(device.as_bytes());
    // SAFETY: both commands that come here read and write one `ifreq`, and the request has its size.
    check(unsafe { libc::ioctl(file.as_raw_fd(), command, &raw mut request) })
}

fn set(file: &File, command: libc::Ioctl, value: libc::c_uint) -> io::Result<()> {
    // SAFETY: both commands that come here take a number, and touch no memory of ours.
    check(unsafe { libc::ioctl(file.as_raw_fd(), command, libc::c_ulong::from(value)) })
}

fn check(result: libc::c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

impl Queue {
    /// The length of the next frame, if there is one.
    pub fn read(&self, frame: &mut [u8]) -> io::Result<Option<usize>> {
        match (&self.0).read(frame) {
            // The kernel drops a packet whose offload it cannot describe, and says EINVAL.
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted | ErrorKind::InvalidInput) =>
            {
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

impl AsFd for Queue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Writer {
    pub fn write(&self, frame: &[IoSlice]) -> io::Result<usize> {
        (&self.file).write_vectored(frame)
    }
}
