//! The parties, with the datagrams between them in the test's hands. Every delivery is checked against the table.

use std::collections::{HashSet, VecDeque};
use std::time::Instant;

use ixward_matching::{Client, Entry, EntrySetup, Processor, ProcessorSetup, Recipient, Rejected, Table, set_up};
use ixward_packet::Header;
use rand::rngs::StdRng;

pub struct Network {
    table: Table,
    entries: Vec<Entry>,
    processors: Vec<Processor>,
    pub client: Client,
    pub now: Instant,
    pub in_flight: VecDeque<(Recipient, Vec<u8>)>,
    /// What the entry, and then each processor, was given.
    pub setups: Vec<Vec<u8>>,
    offered: Vec<(Header, usize)>,
    pub delivered: HashSet<usize>,
}

/// It starts with its number, and no two are alike anywhere.
fn packet(number: usize, length: usize) -> Vec<u8> {
    (0..).flat_map(|word: usize| (number | word << 32).to_le_bytes()).take(length).collect()
}

impl Network {
    /// The entry has two cores.
    pub fn new(table: Table, processors: usize, rng: &mut StdRng) -> Self {
        Self::altering(table, processors, rng, |_, _| {})
    }

    /// Each party may change its set-up.
    pub fn altering(table: Table, count: usize, rng: &mut StdRng, mut alter: impl FnMut(usize, &mut Vec<u8>)) -> Self {
        let made = set_up(&table, count, rng).unwrap();
        let processors = made.processors.into_iter().map(ProcessorSetup::encode);
        let mut setups: Vec<_> = [made.entry.encode()].into_iter().chain(processors).collect();
        setups.iter_mut().enumerate().for_each(|(party, bytes)| alter(party, bytes));
        let processor = |bytes: &Vec<u8>| Processor::for_cores(ProcessorSetup::decode(bytes).unwrap(), 1);
        Self {
            table,
            entries: Entry::for_cores(EntrySetup::decode(&setups[0]).unwrap(), 2),
            processors: setups[1..].iter().flat_map(processor).collect(),
            client: Client::new(made.client),
            now: Instant::now(),
            in_flight: VecDeque::new(),
            setups,
            offered: Vec::new(),
            delivered: HashSet::new(),
        }
    }

    pub fn offer(&mut self, core: usize, header: Header, length: usize) {
        let bytes = packet(self.offered.len(), length);
        self.offered.push((header, length));
        let send = &mut |to, datagram: &[u8]| self.in_flight.push_back((to, datagram.into()));
        self.entries[core].push(&[(header, &bytes)], self.now, send);
    }

    pub fn probe(&mut self) {
        self.entries[0].probe(self.now, &mut |to, datagram| self.in_flight.push_back((to, datagram.into())));
    }

    pub fn flush(&mut self) {
        for entry in &mut self.entries {
            entry.flush(&mut |to, datagram| self.in_flight.push_back((to, datagram.into())));
        }
    }

    pub fn carry(&mut self, to: Recipient, mut datagram: Vec<u8>) -> Result<(), Rejected> {
        let Recipient::Processor(index) = to else {
            return self.client.receive(&mut datagram, &mut |verdict, bytes| {
                let number = u32::from_le_bytes(*bytes.first_chunk().unwrap()) as usize;
                let (header, length) = self.offered[number];
                assert_eq!((verdict, &*bytes), (self.table.verdict(&header), &packet(number, length)[..]));
                assert!(self.delivered.insert(number), "packet {number} came twice");
            });
        };
        let send = &mut |datagram: &[u8]| self.in_flight.push_back((Recipient::Client, datagram.into()));
        self.processors[index].receive(&mut datagram, send)?;
        self.processors[index].flush(send);
        Ok(())
    }

    /// Carries everything, in order.
    pub fn settle(&mut self) {
        self.flush();
        while let Some((to, datagram)) = self.in_flight.pop_front() {
            let _ = self.carry(to, datagram);
        }
    }
}
