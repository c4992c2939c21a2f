//! How soon loss is found, and how seldom honest paths are accused.

use std::time::Duration;

use ixward_health::{Link, Settings, Verdict};
use rand::RngExt;

use crate::model::{HONEST, Model};

const DAY: f64 = 86_400.0;

/// The seconds until the path is left, sorted. The other paths lose 0.1%.
fn times_to_leave(loss: f64, seeds: u64) -> Vec<f64> {
    let one = |seed| {
        let mut model = Model::new(seed);
        model.paths.iter_mut().for_each(|path| path.loss = 0.001);
        model.run(1.0);
        model.paths[1].loss = loss;
        let seconds = model.until(60.0, |model| model.weights()[1] == 0.0).unwrap();
        assert_eq!(model.weights(), [1.0, 0.0, 1.0]);
        seconds
    };
    let mut times: Vec<f64> = (0..seeds).map(one).collect();
    times.sort_by(f64::total_cmp);
    let at = |part: f64| times[((times.len() - 1) as f64 * part) as usize];
    println!("{:.1}% loss: median {} s, 99th percentile {} s, slowest {} s", loss * 100.0, at(0.5), at(0.99), at(1.0));
    times
}

#[test]
fn five_percent_is_left_within_a_second() {
    assert!(times_to_leave(0.05, 2000).iter().all(|&seconds| seconds <= 0.8));
}

#[test]
fn one_percent_is_left_within_five_seconds() {
    let slow = times_to_leave(0.01, 2000).into_iter().filter(|&seconds| seconds > 5.0).count();
    println!("{slow} of 2000 took over 5 s");
    assert!(slow <= 20);
}

#[test]
fn loss_just_above_the_threshold_is_left_in_the_end() {
    assert!(times_to_leave(0.007, 100)[50] < 15.0);
    let mut model = Model::with(1, 3, 1e6, Settings::default());
    model.paths[0].loss = 0.006;
    model.until(5.0, |model| model.departures == 1).unwrap();
}

#[test]
fn an_honest_day_raises_no_alarm() {
    let mut model = Model::new(1);
    let usual = [0.0, 0.001, 0.0025];
    model.paths[1].delay += 0.015;
    for step in 0..(DAY * 10.0) as u32 {
        // Every five minutes or so, a queue overflows for a moment.
        for (path, usual) in model.paths.iter_mut().zip(usual) {
            path.loss = if step % 1000 == 0 && model.rng.random_bool(0.3) { 0.3 } else { usual };
        }
        model.step();
        // No alarm is shorter than five seconds.
        if step % 40 == 0 {
            assert!((0..3).all(|path| model.causes(path).is_empty()), "at {:?}: {:?}", model.now, model.health(2));
        }
    }
    assert_eq!(model.departures, 0);
    assert!((0..3).all(|path| model.health(path).verdict == Verdict::Healthy));
}

/// One path's alarms. It is judged afresh after each, or an alarm that lasts would hide the next.
fn alarms(loss: f64, rate: f64, settings: Settings, seconds: f64) -> u32 {
    let mut model = Model::with(rate as u64, 1, rate, settings);
    model.paths[0].loss = loss;
    let (mut left, mut alarms) = (seconds, 0);
    while let Some(taken) = model.until(left, |model| !model.health(0).alarms.is_empty()) {
        (left, alarms, model.link) = (left - taken, alarms + 1, Link::new(settings));
        model.link.observe(&model.seen, model.now);
    }
    println!("{}% loss at {rate} packets a second: {alarms} alarms in {seconds} s", loss * 100.0);
    alarms
}

#[test]
fn a_day_at_the_threshold_raises_no_more_alarms_than_stated() {
    assert!((1..=24).contains(&alarms(0.005, 3333.0, Settings::default(), DAY)));
}

#[test]
fn the_stated_rate_holds_at_any_packet_rate() {
    let settings = Settings { false_alarm_interval: Duration::from_secs(60), ..Settings::default() };
    for (rate, minutes) in [(50.0, 200), (1e3, 200), (1e4, 200), (1e5, 40), (1e6, 10)] {
        assert!(alarms(0.005, rate, settings, f64::from(minutes * 60)) <= minutes);
    }
}

#[test]
fn short_bursts_do_not_hide_behind_a_high_packet_rate() {
    let mut model = Model::with(1, 3, 300_000.0, Settings::default());
    model.run(1.0);
    for burst in 1..=4 {
        assert_eq!(model.departures, 0, "before burst {burst}");
        model.paths[0].loss = 0.5;
        model.step();
        model.paths[0] = HONEST;
        model.run(2.0);
    }
    assert_eq!(model.weights(), [0.0, 1.0, 1.0]);
}

#[test]
fn the_bounds_cover_the_truth() {
    let missed = |seed: &u64| {
        let mut model = Model::with(*seed, 2, 2_000.0, Settings::default());
        (model.paths[1].loss, model.paths[1].delay) = (0.003, HONEST.delay + 0.01);
        model.run(10.0);
        let figures = model.link.paths()[1].figures();
        assert!((figures.extra_delay.unwrap().value - 0.01).abs() < 0.003);
        let pairs = [(figures.loss, 0.003), (figures.size_loss[4], 0.003), (figures.round_trip, 0.018)];
        pairs.iter().any(|(estimate, truth)| !(estimate.unwrap().lower..=estimate.unwrap().upper).contains(truth))
    };
    // Three intervals that each miss once in a hundred.
    assert!((1..=25).contains(&(0..500).filter(missed).count()));
}
