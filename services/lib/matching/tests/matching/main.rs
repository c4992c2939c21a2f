//! The protocol against a scan in clear, on links that work and links that do not.

#![cfg(test)]

mod faults;
mod network;
mod privacy;
mod random;

use std::time::Instant;

use ixward_matching::{
    BATCH_TIME, Entry, EntrySetup, InvalidSetup, MAX_CORES, MAX_DATAGRAM, MAX_MASKS, Mask, Pipeline, Processor,
    ProcessorSetup, Recipient, Table, set_up,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::network::Network;

#[test]
fn verdicts_equal_a_scan_in_clear() {
    for (seed, (masks, processors)) in
        [(1, 2), (3, 3), (8, 2), (40, 8), (200, 3), (MAX_MASKS, 2)].into_iter().enumerate()
    {
        let rng = &mut StdRng::seed_from_u64(seed as u64);
        let table = random::table(rng, masks, 300);
        let packets: Vec<_> = (0..3000).map(|_| (random::header(rng), &[0x45][..])).collect();
        let expected: Vec<_> = packets.iter().map(|(header, _)| table.verdict(header)).collect();
        assert!(expected.iter().any(|verdict| *verdict != expected[0]));
        assert_eq!(Pipeline::new(&table, processors, rng).unwrap().judge(&packets, Instant::now()), expected);
    }
}

#[test]
fn packets_of_every_length_arrive_whole_in_datagrams_that_fit_the_link() {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut network = Network::new(random::table(rng, 4, 50), 2, rng);
    for length in (8..3000).chain([9180, 65_535]) {
        network.offer(length % 2, random::header(rng), length);
        if rng.random_bool(0.2) {
            network.flush();
        }
    }
    network.flush();
    assert!(network.in_flight.iter().all(|(_, datagram)| datagram.len() <= MAX_DATAGRAM));
    network.settle();
    assert_eq!(network.delivered.len(), 2994);
}

#[test]
fn a_probe_comes_through_and_is_no_packet() {
    let rng = &mut StdRng::seed_from_u64(2);
    let mut network = Network::new(random::table(rng, 4, 50), 3, rng);
    for _ in 0..10 {
        network.offer(0, random::header(rng), 64);
        network.probe();
    }
    network.settle();
    let counts = network.client.take_counts();
    assert_eq!((counts.probes, counts.judged, network.delivered.len()), (10, 10, 10));
}

#[test]
fn a_processor_that_works_in_steps_keeps_to_them_and_sheds_what_it_cannot_queue() {
    let rng = &mut StdRng::seed_from_u64(5);
    let setups = set_up(&random::table(rng, 4, 3000), 2, rng).unwrap();
    let encoded = setups.processors.into_iter().next().unwrap().encode();
    let [mut stepped, mut whole] =
        [(); 2].map(|()| Processor::for_cores(ProcessorSetup::decode(&encoded).unwrap(), 1).remove(0));
    let (mut entries, mut datagrams, start) = (Entry::for_cores(setups.entry, 2), Vec::new(), Instant::now());
    // Forty batches, each of two datagrams with one packet.
    for number in 0..80 {
        let send = &mut |to, it: &[u8]| datagrams.extend((to == Recipient::Processor(0)).then(|| it.to_vec()));
        let entry = &mut entries[number as usize % 2];
        entry.push(&[(random::header(rng), &[0x45])], start + number / 4 * BATCH_TIME, send);
        entry.flush(send);
    }
    let (mut shares, mut expected, mut steps) = (Vec::new(), Vec::new(), 0);
    datagrams.iter().for_each(|it| stepped.accept(&mut it.clone(), &mut |_| panic!("it waits")).unwrap());
    while stepped.is_behind() {
        assert!(stepped.work(50, &mut |it| shares.push(it.to_vec())) <= 50 + 4);
        steps += 1;
    }
    datagrams[..64].iter_mut().for_each(|it| whole.receive(it, &mut |it| expected.push(it.to_vec())).unwrap());
    let counts = stepped.take_counts();
    assert_eq!((counts.batches, counts.packets, counts.overloaded, counts.out_of_order), (32, 64, 8, 8));
    assert!(steps > 64 && shares.len() == 63 && shares == expected, "{steps} steps, {} datagrams", shares.len());
}

#[test]
fn one_processor_or_too_many_masks_are_refused() {
    let rng = &mut StdRng::seed_from_u64(3);
    let table = |masks| Table { masks: vec![Mask::default(); masks], ..Table::default() };
    assert_eq!(set_up(&table(1), 1, rng).err(), Some(InvalidSetup::Processors(1)));
    assert_eq!(set_up(&table(0), 2, rng).err(), Some(InvalidSetup::Masks(0)));
    assert_eq!(set_up(&table(MAX_MASKS + 1), 2, rng).err(), Some(InvalidSetup::Masks(MAX_MASKS + 1)));
}

#[test]
fn a_damaged_set_up_is_refused_or_harmless() {
    let rng = &mut StdRng::seed_from_u64(4);
    let table = random::table(rng, 3, 5);
    let mut refused = 0;
    for round in 0..2000 {
        let mut network = Network::altering(table.clone(), 2, rng, |party, bytes| {
            let place = round * 7 % bytes.len();
            let mut damaged = bytes.clone();
            match round % 3 {
                0 => damaged.truncate(place),
                _ => damaged[place] ^= 1 << (round % 8),
            }
            let is_taken = [EntrySetup::decode(&damaged).is_ok(), ProcessorSetup::decode(&damaged).is_ok()];
            refused += usize::from(!is_taken[party.min(1)]);
            // The entry is trusted to use the masks that it was given.
            if party == 1 && is_taken[1] {
                *bytes = damaged;
            }
        });
        (0..5).for_each(|_| network.offer(0, random::header(rng), 64));
        network.settle();
    }
    assert!(refused > 2000);
}

#[test]
fn an_epoch_gets_no_more_lanes_on_many_cores_than_on_one() {
    let rng = &mut StdRng::seed_from_u64(3);
    let mut setups = set_up(&random::table(rng, 4, 50), 2, rng).unwrap();
    let mut datagrams = Vec::new();
    for mut entry in Entry::for_cores(setups.entry, MAX_CORES) {
        let send = &mut |to, bytes: &[u8]| datagrams.extend((to == Recipient::Processor(0)).then(|| bytes.to_vec()));
        entry.probe(Instant::now(), send);
        entry.flush(send);
    }
    let counts = Processor::for_cores(setups.processors.remove(0), 3).into_iter().map(|mut core| {
        datagrams.iter().for_each(|datagram| core.receive(&mut datagram.clone(), &mut |_| ()).unwrap());
        let counts = core.take_counts();
        (counts.batches, counts.overloaded)
    });
    assert_eq!(counts.collect::<Vec<_>>(), [(16, 0), (0, 16), (0, 16)]);
}
