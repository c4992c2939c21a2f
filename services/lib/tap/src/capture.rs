//! A capture file in place of a live tap.

#[cfg(test)]
mod tests;

use std::io::Read;
use std::time::Duration;

use ipnet::IpNet;
use ixward_audit::{AuditKey, Mac, Snapshot};
use ixward_packet::capture::{self, Format, Reader};

use crate::observer::{Frame, Observer};
use crate::{Error, Port};

/// Gives the snapshots that a tap would have given, for an audit whose requests, reports and times were kept.
pub struct Capture<R: Read> {
    reader: Reader<R>,
    observer: Observer,
    clock_error: Duration,
    exact: bool,
    /// Read and not yet counted.
    next: Option<capture::Frame>,
    first: Duration,
    latest: Duration,
    counted_until: Duration,
}

impl<R: Read> Capture<R> {
    /// Opens pcap or pcapng, whose times differ from the verifier's clock by at most `clock_error`.
    ///
    /// A file does not say whether frames were dropped or merged. Unless the caller knows that none were and says
    /// `exact`, counters that differ give no violation.
    pub fn open(input: R, port: Port, clock_error: Duration, exact: bool) -> Result<Self, Error> {
        let (reader, observer) = (Reader::new(input)?, Observer::new(port));
        let (first, latest, counted_until) = (Duration::MAX, Duration::ZERO, Duration::ZERO);
        let mut capture = Self { reader, observer, clock_error, exact, next: None, first, latest, counted_until };
        capture.read(capture::Frame { time: latest, link: 0, length: 0, bytes: Vec::new() })?;
        Ok(capture)
    }

    /// As [`Tap::watch`](crate::Tap::watch), from the last snapshot on.
    pub fn watch(&mut self, prefix: IpNet, roster: &[Mac], keys: &[AuditKey]) {
        self.observer.watch(prefix, roster, keys);
    }

    /// Reads on to a time, and takes a snapshot that is uncertain by the clock error on both sides of it.
    pub fn snapshot(&mut self, prefix: IpNet, at: Duration) -> Result<Snapshot, Error> {
        while let Some(frame) = self.next.take_if(|frame| frame.time < at) {
            self.observer.observe(&Frame {
                bytes: &frame.bytes,
                time: frame.time,
                stripped_tag: None,
                offloaded: false,
            });
            self.read(frame)?;
        }
        if self.next.is_none() || self.first > at {
            return Err(Error::NotCovered(at));
        }
        self.counted_until = self.counted_until.max(at);
        let taken = at.saturating_sub(self.clock_error)..self.counted_until.saturating_add(self.clock_error);
        Ok(Snapshot { inexact: !self.exact, ..self.observer.snapshot(prefix, taken)? })
    }

    fn read(&mut self, mut frame: capture::Frame) -> Result<(), Error> {
        if !self.reader.read(&mut frame)? {
            return Ok(());
        }
        if frame.link != Format::default().link || frame.bytes.len() < frame.length as usize {
            return Err(Error::NotWholeFrames);
        }
        let step_back = self.latest.saturating_sub(frame.time);
        if step_back > self.clock_error.saturating_mul(2) {
            return Err(Error::Disordered(step_back));
        }
        (self.first, self.latest) = (self.first.min(frame.time), self.latest.max(frame.time));
        self.next = Some(frame);
        Ok(())
    }
}
