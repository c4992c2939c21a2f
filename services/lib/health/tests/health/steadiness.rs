//! Traffic moves when that helps, and otherwise stays.

use ixward_health::{Cause, Direction, Link, Settings, Verdict};
use rand::seq::IndexedRandom;

use crate::model::{HONEST, Model, NAMES};

fn with_one_left(seed: u64, loss: f64) -> Model {
    let mut model = Model::new(seed);
    model.paths[0].loss = loss;
    model.until(10.0, |model| model.departures == 1).unwrap();
    model
}

#[test]
fn a_recovered_path_returns_gradually_and_stays() {
    let mut slowest = 0f64;
    for seed in 0..20 {
        let mut model = with_one_left(seed, 0.05);
        assert_eq!(model.until(60.0, |model| model.weights()[0] > 0.0), None);
        model.paths[0].loss = 0.001;
        let mut weights = vec![0.0];
        let seconds = model.until(60.0, |model| {
            weights.push(model.weights()[0]);
            model.health(0).verdict == Verdict::Healthy
        });
        slowest = slowest.max(seconds.unwrap());
        weights.dedup();
        assert_eq!(weights, (0..=10).map(|step| f64::from(step) / 10.0).collect::<Vec<_>>());
        assert_eq!(model.until(120.0, |model| model.weights() != [1.0; 3]), None);
    }
    println!("a recovered path had its full weight within {slowest} s");
}

#[test]
fn slight_loss_is_not_mistaken_for_recovery() {
    assert_eq!(with_one_left(1, 0.01).until(3600.0, |model| model.weights()[0] > 0.0), None);
}

#[test]
fn a_path_that_misbehaves_only_under_load_is_tried_ever_more_seldom() {
    let mut model = Model::new(1);
    model.paths[0].loss_under_load = 0.05;
    for (strike, hold_down) in (1..).zip([10, 20, 40, 80, 160, 320, 640, 900, 900]) {
        model.until(1000.0, |model| model.departures == strike).unwrap();
        assert_eq!((model.health(0).held.as_secs(), model.weights()), (hold_down, vec![0.0, 1.0, 1.0]));
    }
    model.paths[0] = HONEST;
    model.run(2000.0);
    assert_eq!((model.health(0).strikes, model.departures), (7, 9), "a strike is forgiven each 15 minutes");
}

#[test]
fn loss_common_to_all_paths_moves_nothing() {
    for (seed, loss) in (0..40).zip([0.01, 0.02, 0.1, 0.5].into_iter().cycle()) {
        let mut model = Model::new(seed);
        model.paths.iter_mut().for_each(|path| path.loss = loss);
        model.run(30.0);
        assert!((0..3).all(|path| model.health(path).verdict == Verdict::Tolerated));
        model.paths.fill(HONEST);
        model.run(15.0);
        assert!((0..3).all(|path| model.health(path).verdict == Verdict::Healthy));
        assert_eq!(model.departures, 0, "seed {seed}");
    }
}

#[test]
fn a_flow_that_congests_any_path_is_not_chased_around() {
    for (loss, delay) in [(0.02, 0.0), (0.0, 0.06), (0.01, 0.1)] {
        let mut model = Model::new(1);
        model.is_one_flow = true;
        model.paths.iter_mut().for_each(|path| (path.loss_under_load, path.delay_under_load) = (loss, delay));
        model.run(880.0);
        assert!(model.departures <= 3, "each path is left once at most");
        model.run(2720.0);
        println!("a congesting flow was moved off a path {} times in an hour", model.departures);
        assert!(model.departures <= 10);
    }
}

#[test]
fn congestion_in_waves_leaves_the_link_all_its_capacity() {
    for seed in 0..10 {
        let (mut model, mut whole) = (Model::new(seed), 0);
        for _ in 0..300 {
            for path in &mut model.paths {
                path.loss_under_load = *[0.0, 0.01, 0.05, 0.3].choose(&mut model.rng).unwrap();
            }
            model.run(2.0);
            whole += u32::from(model.weights() == [1.0; 3]);
        }
        println!("{} departures in ten minutes of congestion", model.departures);
        assert!(model.departures <= 10 && whole >= 270, "seed {seed}: {} departures, {whole}", model.departures);

        model.paths.fill(HONEST);
        model.paths[0].loss = 0.05;
        model.until(60.0, |model| model.weights() == [0.0, 1.0, 1.0]).unwrap();
    }
}

#[test]
fn a_short_outage_of_one_path_does_not_excuse_the_other() {
    for (pause, loss) in [(6.0, 1.0), (30.0, 0.3)] {
        let mut model = Model::with(1, 2, 10_000.0, Settings::default());
        (model.is_one_flow, model.paths[0].loss) = (true, 1.0);
        model.until(2.0, |model| model.departures == 1).unwrap();
        model.paths[0] = HONEST;
        model.run(pause);
        // The flow now takes the second path, whatever the first one weighs.
        model.home = 1;
        model.paths[1].loss = loss;
        model.until(5.0, |model| model.weights()[1] == 0.0).unwrap();
    }
}

#[test]
fn a_flood_that_no_path_can_carry_is_seldom_moved() {
    let mut model = Model::new(1);
    model.is_one_flow = true;
    model.paths.iter_mut().for_each(|path| path.loss_under_load = 0.6);
    model.run(1800.0);
    let early = model.departures;
    model.run(1800.0);
    println!("a flood was moved {early} times in half an hour, and {} in the next", model.departures - early);
    assert!(model.departures <= 15);
}

#[test]
fn loss_at_the_peer_that_leaves_nothing_moves_nothing() {
    let mut model = Model::new(1);
    model.paths.iter_mut().for_each(|path| path.loss = 1.0);
    model.run(30.0);
    assert_eq!((model.departures, model.causes(0)), (0, vec![(Cause::Silence, Direction::Forward)]));
}

#[test]
fn the_least_bad_is_used_when_all_are_bad() {
    for seed in 0..5 {
        let mut model = Model::new(seed);
        for (path, loss) in [(1, 0.02), (0, 0.1), (2, 0.3)] {
            model.paths[path].loss = loss;
            model.run(15.0);
        }
        let departures = model.departures;
        assert_eq!(model.until(600.0, |model| model.weights() != [0.0, 1.0, 0.0]), None);
        assert_eq!((model.health(1).verdict, model.departures), (Verdict::Tolerated, departures));
        model.paths[2] = HONEST;
        model.until(120.0, |model| model.weights() == [0.0, 0.0, 1.0]).unwrap();
    }
}

#[test]
fn a_path_that_was_left_is_used_when_no_other_has_keys() {
    let mut model = with_one_left(1, 0.05);
    (model.paths[1].has_sa, model.paths[2].has_sa) = (false, false);
    model.step();
    assert_eq!((model.health(0).verdict, model.weights()[0]), (Verdict::Tolerated, 1.0));
}

#[test]
fn no_restart_clears_an_alarm() {
    let mut model = with_one_left(1, 0.05);
    model.run(3.0);
    let before = model.health(0);

    model.link = Link::new(Settings::default());
    model.link.restore(NAMES[0], &before, model.now);
    model.link.observe(&model.seen, model.now);
    assert_eq!(model.health(0), before, "the monitor's");

    model.link.observe(&model.seen[1..], model.now);
    for (_, seen) in &mut model.seen {
        (seen.life, seen.sample) = (1, Default::default());
    }
    model.link.observe(&model.seen, model.now);
    assert_eq!(model.health(0), before, "the tunnel's");

    assert_eq!(model.until(60.0, |model| model.weights() != [0.0, 1.0, 1.0]), None);
    assert_eq!(model.causes(0), [(Cause::Loss, Direction::Forward)]);
    model.paths[0] = HONEST;
    model.until(60.0, |model| model.weights() == [1.0; 3]).unwrap();
}

#[test]
fn the_peers_new_clock_is_no_delay() {
    for jump in [-5000.0, -0.1, 0.1, 5000.0] {
        let mut model = Model::new(1);
        model.offset += jump;
        assert_eq!(model.until(20.0, |model| (0..3).any(|path| !model.causes(path).is_empty())), None);
    }
}

#[test]
fn an_idle_path_is_unknown_and_still_judged() {
    let mut model = Model::with(1, 3, 0.0, Settings::default());
    assert_eq!(model.until(60.0, |model| model.health(0).verdict != Verdict::Unknown), None);
    assert_eq!(model.link.paths()[0].reason(), "it carries too little traffic to judge");
    model.paths[0].loss = 0.1;
    model.until(10.0, |model| model.weights() == [0.0, 1.0, 1.0]).unwrap();
}

#[test]
fn blocked_ike_is_a_failure_but_an_absent_peer_is_not() {
    let mut model = Model::new(1);
    model.paths[2].ike_up = false;
    model.until(2.5, |model| model.weights() == [1.0, 1.0, 0.0]).unwrap();
    assert_eq!(model.causes(2), [(Cause::IkeBlocked, Direction::Either)]);
    model.paths[2] = HONEST;
    assert!(model.until(30.0, |model| model.weights() == [1.0; 3]).unwrap() > 10.0);

    model.paths.iter_mut().for_each(|path| (path.has_sa, path.ike_up) = (false, false));
    model.run(30.0);
    assert!((0..3).all(|path| model.causes(path).is_empty() && model.health(path).verdict == Verdict::Unknown));
}

#[test]
fn rejected_packets_are_reported_and_move_nothing() {
    let mut model = Model::new(1);
    (model.seen[0].1.corrupt, model.seen[1].1.replayed, model.seen[2].1.replayed) = (40, 500, 1);
    model.run(1.0);
    let reasons: Vec<_> = model.link.paths().iter().map(|path| path.reason()).collect();
    assert_eq!(reasons, ["40 corrupt packets were rejected", "500 replayed packets were rejected", ""]);
    model.run(10.0);
    assert!(model.departures == 0 && (0..3).all(|path| model.causes(path).is_empty()));
}
