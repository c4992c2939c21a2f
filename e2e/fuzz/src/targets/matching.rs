//! SplitBox's datagrams from parties that hold the keys, and the set-ups that a member sends.

use std::{sync::LazyLock, time::Instant};

use ixward_matching::{
    Bits, Client, DATAGRAM_OVERHEAD, Entry, EntrySetup, MAX_DATAGRAM, Mask, Processor, ProcessorSetup, Recipient,
    Rejected, Row, Setups, Table, set_up,
};
use ixward_packet::{Family, parse};

use crate::{gcm, input, samples};

type Key = [u8; 16];

/// The sender's number on each link. The entry's go to the client and the two processors, and theirs to the client.
const PARTIES: [u8; 5] = [0, 0, 0, 1, 2];

fn secrets() -> Setups {
    let row = Row { mask: 0, family: Family::V4, value: Bits::default(), verdict: 1 };
    let table = Table { masks: vec![Mask::default(); 2], rows: vec![row], miss: 2 };
    set_up(&table, 2, &mut samples::rng()).expect("the table is valid")
}

/// Each link's key, from the start of the encoded set-ups.
fn keys() -> [Key; 5] {
    let Setups { entry, processors, .. } = secrets();
    let (_, _, to_client): (u64, Key, Key) = postcard::from_bytes(&entry.encode()).expect("so it starts");
    let start = |setup: ProcessorSetup| postcard::from_bytes(&setup.encode()).expect("so it starts");
    let starts: Vec<(u64, u8, Key, Key)> = processors.into_iter().map(start).collect();
    [to_client, starts[0].2, starts[1].2, starts[0].3, starts[1].3]
}

/// What an entry sends for the sample packets.
fn sent_by(setup: EntrySetup) -> Vec<(Recipient, Vec<u8>)> {
    let (frames, mut packets, mut sent) = (samples::frames(), Vec::new(), Vec::new());
    for frame in &frames {
        let packet = parse(frame).expect("the frame is valid");
        packets.push((packet.header, &frame[packet.ip]));
    }
    let mut send = |to: Recipient, datagram: &[u8]| sent.push((to, datagram.to_vec()));
    let mut entry = Entry::for_cores(setup, 1).remove(0);
    entry.push(&packets, Instant::now(), &mut send);
    entry.flush(&mut send);
    sent
}

/// How many packets the datagram completes.
fn deliver(client: &mut Client, datagram: &[u8]) -> usize {
    assert_eq!(client.receive(&mut input::changed(datagram), &mut |_, _| {}), Err(Rejected::Forged));
    let mut verdicts = Vec::new();
    let outcome = client.receive(&mut datagram.to_vec(), &mut |verdict, _| verdicts.push(verdict));
    assert_ne!(outcome, Err(Rejected::Forged));
    assert!(verdicts.iter().all(|verdict| [1, 2].contains(verdict)), "the table has no such verdict");
    _ = client.receive(&mut datagram.to_vec(), &mut |_, _| panic!("a repeated datagram delivers a packet"));
    verdicts.len()
}

/// Each message is a link, a core, and records.
pub fn records(data: &[u8]) -> bool {
    static KEYS: LazyLock<[Key; 5]> = LazyLock::new(keys);
    let Setups { epoch, processors, client, .. } = secrets();
    let mut processors: Vec<_> = processors.into_iter().flat_map(|setup| Processor::for_cores(setup, 1)).collect();
    let (mut client, mut delivered) = (Client::new(client), 0);
    for (&[link, core], records) in input::split(data).filter_map(|message| message.split_first_chunk::<2>()) {
        let link = usize::from(link) % PARTIES.len();
        let records = &records[..records.len().min(MAX_DATAGRAM - DATAGRAM_OVERHEAD)];
        let header = [&epoch.0.to_le_bytes()[..], &[PARTIES[link], core], &[0; 6]].concat();
        let sealed = gcm::seal(&KEYS[link], &header[4..], &header, records);
        let mut datagram = [header, sealed].concat();
        let mut to_client = |datagram: &[u8]| {
            assert!(datagram.len() <= MAX_DATAGRAM);
            delivered += deliver(&mut client, datagram);
        };
        if let 1 | 2 = link {
            let processor = &mut processors[link - 1];
            assert_eq!(processor.receive(&mut input::changed(&datagram), &mut to_client), Err(Rejected::Forged));
            assert_ne!(processor.receive(&mut datagram, &mut to_client), Err(Rejected::Forged));
            processor.flush(&mut to_client);
        } else {
            to_client(&datagram);
        }
    }
    delivered > 0
}

pub fn conversations() -> Vec<Vec<u8>> {
    let (keys, mut messages) = (keys(), Vec::new());
    for (to, datagram) in sent_by(secrets().entry) {
        let link = if let Recipient::Processor(index) = to { 1 + index } else { 0 };
        let (header, sealed) = datagram.split_at(16);
        messages.push([vec![link as u8, header[9]], gcm::open(&keys[link], &header[4..], header, sealed)].concat());
    }
    vec![input::join(&messages)]
}

/// A set-up that is accepted must be usable, since the host serves other members too.
pub fn setup(data: &[u8]) -> bool {
    let mut is_accepted = false;
    if let Ok(setup) = EntrySetup::decode(data) {
        let processors = setup.processors();
        for (to, datagram) in sent_by(EntrySetup::decode(&setup.encode()).expect("it wrote the set-up")) {
            assert!(datagram.len() <= MAX_DATAGRAM && !matches!(to, Recipient::Processor(at) if at >= processors));
        }
        is_accepted = true;
    }
    if let Ok(setup) = ProcessorSetup::decode(data) {
        let setup = ProcessorSetup::decode(&setup.encode()).expect("it wrote the set-up");
        let mut processor = Processor::for_cores(setup, 1).remove(0);
        let mut send = |datagram: &[u8]| assert!(datagram.len() <= MAX_DATAGRAM);
        for (_, mut datagram) in sent_by(secrets().entry) {
            _ = processor.receive(&mut datagram, &mut send);
        }
        processor.flush(&mut send);
        is_accepted = true;
    }
    is_accepted
}

pub fn setups() -> Vec<Vec<u8>> {
    let Setups { entry, mut processors, .. } = secrets();
    vec![entry.encode(), processors.remove(0).encode()]
}
