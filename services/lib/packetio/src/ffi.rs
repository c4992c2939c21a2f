//! The functions of `shim.c`.

use std::ffi::{c_char, c_int};

use crate::Frame;

unsafe extern "C" {
    pub fn ixward_eal_init(argc: c_int, argv: *mut *mut c_char) -> c_int;
    pub fn ixward_port_open(
        name: *const c_char,
        queues: u16,
        mtu: u16,
        mac: &mut [u8; 6],
        step: &mut *const c_char,
    ) -> c_int;
    pub fn ixward_port_hash_udp(port: u16);
    pub fn ixward_port_close(port: u16);
    pub fn ixward_port_missed(port: u16) -> u64;
    pub fn ixward_new_frame(port: u16, bytes: *const u8, length: usize, frame: *mut Frame) -> bool;
    pub fn ixward_receive(port: u16, queue: u16, frames: *mut Frame) -> u16;
    pub fn ixward_send(port: u16, queue: u16, frames: *const Frame, count: usize, wanted: u64) -> usize;
    pub fn ixward_free(frame: &Frame);
}
