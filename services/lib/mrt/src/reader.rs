//! Turns records into events.

use std::collections::{HashMap, VecDeque};
use std::io::Read;
use std::net::IpAddr;

use bgpkit_parser::models::EntryType;

use crate::fields::{Fields, Malformed};
use crate::records::{Record, Records};
use crate::snapshots::Snapshots;
use crate::table_dump::TableDumps;
use crate::{Error, Event, MAX_PEERS, Peer, Place, Problem, bgp4mp};

/// The events of a file, in order. It holds one record at a time, and ends after an error.
pub struct Reader<'a> {
    records: Option<Records<'a>>,
    dumps: TableDumps,
    output: Output,
}

/// The events of the current record, and what the earlier ones have said of each peer.
#[derive(Default)]
pub(crate) struct Output {
    place: Place,
    events: VecDeque<Event>,
    asns: HashMap<IpAddr, u32>,
    pub(crate) snapshots: Snapshots,
}

impl Output {
    pub(crate) fn push(&mut self, event: Event) {
        self.events.push_back(event);
    }

    pub(crate) fn see(&mut self, peer: Peer) {
        if self.asns.insert(peer.address, peer.asn) != Some(peer.asn) {
            self.push(Event::Seen(peer));
        }
    }

    pub(crate) fn fault(&mut self, description: String) {
        self.push(Event::Fault(Problem { place: self.place, description }));
    }

    pub(crate) fn unreadable(&mut self, description: String) {
        self.push(Event::Unreadable(Problem { place: self.place, description }));
    }
}

impl<'a> Reader<'a> {
    /// Begins to read a file. Its first bytes tell whether it is plain, gzip or bzip2.
    pub fn new(input: impl Read + 'a) -> Result<Self, Error> {
        Ok(Self { records: Some(Records::new(input)?), dumps: TableDumps::default(), output: Output::default() })
    }

    fn read(&mut self, place: Place, framed: Result<Record, String>) -> Result<(), Error> {
        self.output.place = place;
        match framed.map(|record| self.decode(record)) {
            Ok(Ok(())) => {}
            Ok(Err(cause)) => self.output.unreadable(format!("{cause}; the rest of this malformed record is skipped")),
            Err(description) if place.record == 1 => return Err(Error::NoRecord(Problem { place, description })),
            Err(cause) => self.output.unreadable(format!("{cause}; nothing from here on is read")),
        }
        if self.output.asns.len() > MAX_PEERS { Err(Error::TooManyPeers) } else { Ok(()) }
    }

    fn decode(&mut self, Record { timestamp, kind, subtype, body }: Record) -> Result<(), Malformed> {
        use EntryType::*;
        let (mut fields, output) = (Fields(body), &mut self.output);
        match EntryType::try_from(kind).map_err(|_| format!("its type, {kind}, is unknown"))? {
            TABLE_DUMP => self.dumps.read_v1(subtype, timestamp, fields, output),
            TABLE_DUMP_V2 => self.dumps.read_v2(subtype, fields, output),
            BGP4MP => bgp4mp::read(subtype, fields, output),
            BGP4MP_ET => fields.u32("microseconds").and_then(|_| bgp4mp::read(subtype, fields, output)),
            OSPFv2 | OSPFv3 | OSPFv3_ET | ISIS | ISIS_ET => {
                output.push(Event::Unrelated);
                Ok(())
            }
            _ => Err(format!("its type, {kind}, is deprecated and not supported")),
        }
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.output.events.is_empty() {
            let (place, framed) = self.records.as_mut()?.next()?;
            if let Err(error) = self.read(place, framed) {
                self.records = None;
                self.output.events.clear();
                return Some(Err(error));
            }
        }
        self.output.events.pop_front().map(Ok)
    }
}
