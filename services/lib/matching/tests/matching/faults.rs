//! Whatever goes wrong, a packet is dropped or gets its right verdict. [`Network::carry`] checks each.

use ixward_matching::{BATCH_TIME, Recipient, Rejected};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{network::Network, random};

#[test]
fn lost_repeated_reordered_and_damaged_datagrams_never_give_a_wrong_verdict() {
    for seed in 0..30 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let masks = [2, 8, 300][seed as usize % 3];
        let mut network = Network::new(random::table(rng, masks, 200), 2 + seed as usize % 2, rng);
        let mut past = Vec::new();
        for _ in 0..100 {
            (0..20).for_each(|_| network.offer(rng.random_range(0..2), random::header(rng), rng.random_range(8..2000)));
            network.flush();
            network.now += BATCH_TIME / 3;
            while let Some((to, mut datagram)) = network.in_flight.pop_front() {
                past.push((to, datagram.clone()));
                match rng.random_range(0..200) {
                    0 => {}
                    1 | 2 => network.in_flight.insert(rng.random_range(0..=network.in_flight.len()), (to, datagram)),
                    3..6 => network.in_flight.extend([past[rng.random_range(0..past.len())].clone(), (to, datagram)]),
                    6 => {
                        let place = rng.random_range(0..datagram.len());
                        datagram[place] ^= 1;
                        assert_eq!(network.carry(to, datagram), Err(Rejected::Forged));
                    }
                    _ => network.carry(to, datagram).unwrap(),
                }
            }
        }
        let delivered = network.delivered.len();
        assert!((20..2000).contains(&delivered), "seed {seed}: {delivered}");

        network.now += BATCH_TIME;
        (0..100).for_each(|_| network.offer(0, random::header(rng), 64));
        network.settle();
        assert_eq!(network.delivered.len(), delivered + 100, "the next batch is whole");
        network.in_flight.extend(past);
        network.settle();
    }
}

/// With the counters one behind, each of these would look like a miss.
#[test]
fn the_rest_of_a_batch_is_dropped_after_a_lost_datagram() {
    let rng = &mut StdRng::seed_from_u64(1);
    let table = random::table(rng, 4, 200);
    let hit = std::iter::repeat_with(|| random::header(rng)).find(|it| table.verdict(it) != table.miss).unwrap();
    let mut network = Network::new(table, 2, rng);
    for number in 0..10 {
        network.offer(0, hit, 64);
        network.flush();
        network.in_flight.retain(|(to, _)| number != 3 || *to == Recipient::Client);
        network.settle();
    }
    assert_eq!(network.delivered, [0, 1, 2].into());
    network.client.sweep();
    assert_eq!(network.client.take_counts().incomplete, 0);
    network.client.sweep();
    assert_eq!(network.client.take_counts().incomplete, 7);
}

#[test]
fn a_stale_key_gives_nothing() {
    let rng = &mut StdRng::seed_from_u64(2);
    let table = random::table(rng, 4, 200);
    let [mut old, mut new] = [(); 2].map(|()| Network::new(table.clone(), 2, rng));
    (0..50).for_each(|_| old.offer(0, random::header(rng), 64));
    old.flush();
    assert!(!old.in_flight.is_empty());
    for (to, datagram) in old.in_flight {
        assert_eq!(new.carry(to, datagram), Err(Rejected::Forged));
    }
}

#[test]
fn a_processor_that_alters_or_swaps_its_shares_only_drops() {
    let rng = &mut StdRng::seed_from_u64(3);
    let table = random::table(rng, 6, 100);
    let flip: fn(&mut [u8]) = |shares| shares.iter_mut().step_by(16).for_each(|byte| *byte ^= 1);
    for alter in [flip, |shares| shares.rotate_left(16)] {
        let mut network = Network::altering(table.clone(), 3, rng, |party, bytes| {
            if party == 2 {
                let shares = crate::privacy::View::of(bytes).shares.len() * 16;
                let start = bytes.len() - shares;
                alter(&mut bytes[start..]);
            }
        });
        (0..500).for_each(|_| network.offer(0, random::header(rng), 64));
        network.settle();
        assert_eq!((network.delivered.len(), network.client.take_counts().unknown_label), (0, 500));
    }
}

#[test]
fn a_party_that_seals_nonsense_harms_nobody() {
    let rng = &mut StdRng::seed_from_u64(4);
    let mut network = Network::new(random::table(rng, 3, 20), 2, rng);
    let (entry, view) =
        (crate::privacy::EntryView::of(&network.setups[0]), crate::privacy::View::of(&network.setups[1]));
    let links = [
        (Recipient::Processor(0), 0, view.from_entry),
        (Recipient::Client, 0, entry.to_client),
        (Recipient::Client, 1, view.to_client),
    ];
    let mut malformed = 0;
    for round in 0..30_000 {
        let (to, party, key) = links[round % 3];
        let byte = |_| [0, 0, 0, 1, 255, rng.random()][rng.random_range(0..6)];
        let records: Vec<u8> = (0..round % 70).map(byte).collect();
        let outcome = network.carry(to, crate::privacy::seal(key, party, rng.random_range(0..20), records));
        assert_ne!(outcome, Err(Rejected::Forged));
        malformed += usize::from(outcome.is_err());
    }
    assert!(network.delivered.is_empty() && (1000..29_900).contains(&malformed), "{malformed}");
}
