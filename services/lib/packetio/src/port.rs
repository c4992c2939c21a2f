//! Starting DPDK and its ports.

use std::ffi::{CStr, CString};
use std::{io, ptr, sync::Arc, thread};

use crate::{Error, PortConfig, Queue, config, ffi};

/// A started port. It stops when this and all its queues are dropped.
pub struct Port {
    pub(crate) number: u16,
    mac: [u8; 6],
}

/// A port and its queues.
pub type Opened = (Arc<Port>, Vec<Queue>);

/// Starts DPDK with these ports and no others.
pub fn open(ports: &[PortConfig]) -> Result<Vec<Opened>, Error> {
    ports.iter().try_for_each(PortConfig::check)?;
    // DPDK ties the thread that starts it to one processor, and that thread's children would inherit the tie.
    let opening = || start(ports).and_then(|()| ports.iter().map(open_port).collect());
    thread::scope(|scope| scope.spawn(opening).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn c_string(text: String) -> CString {
    CString::new(text).expect("the configuration was checked")
}

fn start(ports: &[PortConfig]) -> Result<(), Error> {
    let arguments = config::arguments(ports, rustix::thread::sched_getcpu());
    let count = arguments.len() as i32;
    let pointers = arguments.into_iter().map(|argument| c_string(argument).into_raw()).chain([ptr::null_mut()]);
    // SAFETY: these are `count` strings and a null pointer. DPDK may keep and change them, so they are never freed.
    match unsafe { ffi::ixward_eal_init(count, pointers.collect::<Vec<_>>().leak().as_mut_ptr()) } {
        0 => Ok(()),
        status => Err(Error::Start(io::Error::from_raw_os_error(-status))),
    }
}

fn open_port(config: &PortConfig) -> Result<Opened, Error> {
    let (name, mut mac, mut step) = (c_string(config.name()), [0; 6], c"open".as_ptr());
    // SAFETY: DPDK has started, and the name outlives the call.
    let status = unsafe { ffi::ixward_port_open(name.as_ptr(), config.queues, config.mtu, &mut mac, &mut step) };
    let Ok(number) = u16::try_from(status) else {
        // SAFETY: each step is a string literal.
        let step = unsafe { CStr::from_ptr(step) }.to_string_lossy().into_owned();
        return Err(Error::Port { name: config.name(), step, cause: io::Error::from_raw_os_error(-status) });
    };
    let port = Arc::new(Port { number, mac });
    Ok((port.clone(), (0..config.queues).map(|index| Queue::new(port.clone(), index)).collect()))
}

impl Port {
    /// The device's own address.
    pub fn mac(&self) -> [u8; 6] {
        self.mac
    }

    /// Has the device choose a frame's queue by its UDP ports too, if it can. Otherwise only addresses count.
    pub fn hash_udp_ports(&self) {
        // SAFETY: the port is started.
        unsafe { ffi::ixward_port_hash_udp(self.number) }
    }

    /// The frames that the device has dropped because a receive queue was full, if its driver counts them.
    pub fn missed(&self) -> u64 {
        // SAFETY: the port is started.
        unsafe { ffi::ixward_port_missed(self.number) }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        // SAFETY: every queue held a reference, so none is left. Frames stay valid, since their pool is never freed.
        unsafe { ffi::ixward_port_close(self.number) }
    }
}
