//! Two meters against what the paths between them really did.

#![allow(clippy::unwrap_used, reason = "test helpers")]

mod network;

use ixward_probing::{CLASSES, Class, Meter, Run, Sample};
use network::{Network, OFFSET, PATHS, missing, ms};
use rand::{RngExt, SeedableRng, rngs::StdRng};

fn no_loss(path: u32, sample: &Sample) {
    assert_eq!(missing(sample), [0; CLASSES], "path {path} at {:?}", sample.at);
}

#[test]
fn reordering_and_rekeys_never_show_as_loss() {
    for seed in 0..5 {
        let mut network = Network::new(seed);
        network.fate = Box::new(|packet, rng| Some(1 + u64::from(packet.path) * 100 + rng.random_range(..40u64)));
        // So often that a report cannot hold every SA.
        for _ in 0..20 {
            network.run(330, |path, sample| {
                no_loss(path, sample);
                assert_eq!(sample.reverse_due, sample.reverse_arrived);
            });
            network.rekey();
        }
        let sent = network.sample(2).sent;
        network.run(2000, no_loss);
        assert!(network.sample(2).due.iter().zip(sent).all(|(&due, sent)| due > sent));
        assert!(network.probes.iter().flatten().all(|probe| probe.delay.is_some()));
    }
}

#[test]
fn the_counts_are_exact_for_each_path_and_size() {
    for seed in 0..5 {
        let mut network = Network::new(seed);
        network.fate = Box::new(|packet, rng| {
            let loss = [0.01, 0.2 * packet.run.class.index() as f64, 0.0][packet.path as usize];
            (!rng.random_bool(loss)).then(|| rng.random_range(1..30))
        });
        network.run(2000, |_, _| {});
        network.rekey();
        network.run(2000, |_, _| {});
        network.fate = Box::new(|_, _| Some(5));
        network.run(1000, |_, _| {});
        assert!(network.lost[0].iter().all(|&lost| lost > 0));
        for path in 0..PATHS {
            assert_eq!(missing(&network.sample(path)), network.lost[path as usize]);
        }
    }
}

#[test]
fn a_path_that_drops_everything_shows_within_a_second() {
    let mut network = Network::new(1);
    network.run(1000, no_loss);
    network.fate = Box::new(|packet, _| (packet.path != 0).then_some(5));
    network.run(800, |_, _| {});
    let sample = network.sample(0);
    assert!(missing(&sample).iter().sum::<u64>() > 300);
    assert!(sample.heard_age.unwrap() > ms(700) && sample.report_age.unwrap() <= ms(100));
}

#[test]
fn a_path_that_drops_its_own_probe_key_is_still_probed() {
    let mut network = Network::new(1);
    network.fate = Box::new(|packet, _| match (packet.from, packet.path) {
        (0, 0) => packet.payload.is_none().then_some(300),
        _ => Some(5),
    });
    network.run(2000, |_, _| {});
    let delays: Vec<_> = network.probes[0].iter().filter_map(|probe| probe.delay).collect();
    assert!(delays.len() > 20 && delays.iter().all(|delay| delay.round_trip >= ms(300)));
}

#[test]
fn the_way_back_cannot_frame_the_way_there() {
    let fates: [network::Fate; 4] = [
        Box::new(|packet, _| (packet.from == 0 || packet.path != 0).then_some(5)),
        Box::new(|packet, _| (packet.from == 0).then_some(5)),
        Box::new(|packet, _| Some(if packet.from == 0 { 5 } else { 4000 })),
        Box::new(|packet, rng| Some(if packet.from == 0 { 5 } else { rng.random_range(1..3000) })),
    ];
    for fate in fates {
        let mut network = Network::new(2);
        network.run(1000, no_loss);
        network.fate = fate;
        network.run(6000, no_loss);
        assert!(network.probes[0].iter().any(|probe| probe.delay.is_none()));
        network.fate = Box::new(|_, _| Some(5));
        let sent = network.sample(0).sent;
        network.run(1000, no_loss);
        assert!(network.sample(0).due.iter().zip(sent).all(|(&due, sent)| due > sent));
    }
}

#[test]
fn loss_on_the_way_back_is_counted_as_such() {
    let mut network = Network::new(3);
    network.fate = Box::new(|packet, _| (packet.from == 0 || packet.run.first % 4 != 0).then_some(5));
    network.run(5000, no_loss);
    let sample = network.sample(1);
    assert!(sample.reverse_due > 200);
    assert_eq!(sample.reverse_due - sample.reverse_arrived, sample.reverse_due / 4);
}

#[test]
fn probes_are_a_fair_sample_and_time_each_direction() {
    let mut network = Network::new(4);
    network.fate = Box::new(|packet, _| Some(if packet.from == 0 { 10 + packet.run.class.index() as u64 } else { 3 }));
    network.run(30_000, no_loss);
    let sent = network.sample(0).sent;
    for class in Class::ALL {
        let probes: Vec<_> = network.probes[0].iter().filter(|probe| probe.class == class).collect();
        let rate = probes.len() as f64 / sent[class.index()] as f64;
        assert!((0.016..0.024).contains(&rate), "{rate}");
        let forward = ms(10 + class.index() as u64);
        for delay in probes.iter().map(|probe| probe.delay.unwrap()) {
            assert_eq!(delay.round_trip, forward + ms(3));
            assert_eq!(delay.forward_nanos, (OFFSET + forward).as_nanos() as i64);
        }
    }
}

#[test]
fn a_packet_that_was_not_accepted_is_never_acknowledged() {
    let mut network = Network::new(5);
    network.fate = Box::new(|packet, _| (packet.run.class != Class::ALL[4]).then_some(5));
    network.run(5000, |_, _| {});
    let (large, others): (Vec<_>, Vec<_>) = network.probes[0].iter().copied().partition(|it| it.class == Class::ALL[4]);
    assert!(large.len() > 20 && large.iter().all(|probe| probe.delay.is_none()));
    assert!(others.iter().all(|probe| probe.delay.is_some()));
}

#[test]
fn an_idle_path_carries_cover_of_every_size_at_its_rate() {
    let mut network = Network::new(6);
    network.rate = 0;
    network.meters[0].set_cover(1, 1000);
    network.run(10_000, no_loss);
    for (path, rate) in [(0, 50), (1, 1000)] {
        let sent = network.sample(path).sent;
        assert!(sent.iter().sum::<u64>().abs_diff(rate * 10) < rate / 2, "{sent:?}");
        assert!(sent.iter().all(|&sent| sent > rate), "{sent:?}");
    }
}

#[test]
fn cover_follows_the_sizes_of_the_traffic() {
    let mut network = Network::new(7);
    (network.rate, network.classes) = (1, vec![Class::ALL[3]]);
    network.meters[0].set_cover(0, 10_000);
    network.run(3000, no_loss);
    let sent = network.sample(0).sent;
    assert!(sent[3] as f64 / sent.iter().sum::<u64>() as f64 > 0.75, "{sent:?}");
}

#[test]
fn a_report_or_an_acknowledgement_may_come_before_its_packets_are_logged() {
    let [mut here, mut there] = [1, 2].map(|seed| Meter::new(0.5, [seed; 32]));
    for (meter, out, back) in [(&mut here, 1, 2), (&mut there, 2, 1)] {
        meter.add_path(0, ms(0));
        meter.start_sending(0, out, ms(0));
        meter.start_receiving(0, back);
    }
    let talk = |here: &mut Meter, there: &mut Meter, from: u64| {
        for now in (from..from + 300).step_by(10).map(ms) {
            here.poll(now).iter().for_each(|it| there.message(&it.payload, now).unwrap());
            there.poll(now).iter().for_each(|it| here.message(&it.payload, now).unwrap());
        }
    };
    talk(&mut here, &mut there, 0);
    let run = Run { spi: 1, first: 1, count: 200, class: Class::ALL[1] };
    there.received(run, ms(300));
    talk(&mut here, &mut there, 300);
    here.sent(0, Run { first: 101, count: 100, ..run }, ms(299));
    here.sent(0, Run { count: 100, ..run }, ms(299));
    talk(&mut here, &mut there, 600);
    let sample = here.sample(0, ms(900)).unwrap();
    assert_eq!((sample.due[1], sample.arrived[1]), (200, 200));
    assert!(sample.probes.len() > 70 && sample.probes.iter().all(|it| it.delay.unwrap().round_trip == ms(1)));
}

#[test]
fn damaged_messages_never_panic_or_make_counts_fall() {
    let mut rng = StdRng::seed_from_u64(8);
    let mut network = Network::new(8);
    let (mut last, mut refused) = (Sample::default(), 0);
    for _ in 0..300 {
        network.run(10, |_, _| {});
        let (here, there) = (network.clock(0), network.clock(1) + ms(rng.random_range(..100u64)));
        for message in network.meters[1].poll(there) {
            for _ in 0..20 {
                let mut payload = message.payload.clone();
                let length = payload.len().min(130);
                (0..3).for_each(|_| {
                    payload[rng.random_range(..length)] = [0, 255, rng.random()][rng.random_range(..3usize)]
                });
                payload.truncate(rng.random_range(..2 * payload.len()));
                refused += usize::from(network.meters[0].message(&payload, here).is_err());
            }
        }
        let sample = network.sample(0);
        assert!((0..CLASSES).all(|it| last.arrived[it] <= sample.arrived[it] && sample.arrived[it] <= sample.due[it]));
        assert!((0..CLASSES).all(|it| last.due[it] <= sample.due[it] && sample.due[it] <= sample.sent[it]));
        last = sample;
    }
    assert!(refused > 100);
}
