//! From reports to classes.

use std::{
    net::IpAddr,
    time::{Duration, Instant},
};

use ixward_proto::routes::PortLoad;

use crate::load::{Loads, Thresholds};

const MAX_AGE: Duration = Duration::from_secs(300);

/// Gives the indexes of what was ignored. Ports 0 and 1 exist, and port 1 has two addresses.
fn report(loads: &mut Loads, entries: &[(&str, f64)], now: Instant) -> Vec<u32> {
    let entries: Vec<_> =
        entries.iter().map(|&(address, utilisation)| PortLoad { address: address.to_owned(), utilisation }).collect();
    let ports = [("192.0.2.1", 0), ("192.0.2.2", 1), ("2001:db8::b", 1)];
    let port_at = |address: IpAddr| ports.iter().find(|(own, _)| own.parse() == Ok(address)).map(|(_, port)| *port);
    loads.report(&entries, port_at, now).iter().map(|ignored| ignored.index).collect()
}

fn classes(loads: &Loads, now: Instant) -> Vec<u8> {
    loads.classes(2, now).iter().map(|class| class.0).collect()
}

#[test]
fn a_class_rises_at_its_threshold_and_falls_only_below_it() {
    let (mut loads, now) = (Loads::new(Thresholds::default(), MAX_AGE), Instant::now());
    let steps = [(0.59, 0), (0.6, 1), (0.56, 1), (0.54, 0)];
    // It rises again soon, so it has to fall further.
    let relapse = [(0.89, 2), (1.3, 3), (0.81, 3), (0.79, 2), (0.0, 0)];
    for (utilisation, class) in [&steps[..], &relapse].concat() {
        report(&mut loads, &[("192.0.2.1", utilisation)], now);
        assert_eq!(classes(&loads, now)[0], class, "{utilisation}");
    }
}

#[test]
fn an_old_reading_lapses() {
    let (mut loads, now) = (Loads::new(Thresholds::default(), MAX_AGE), Instant::now());
    report(&mut loads, &[("192.0.2.1", 1.0), ("192.0.2.2", 0.1)], now);
    report(&mut loads, &[("192.0.2.2", 0.1)], now + MAX_AGE / 2);
    assert_eq!((classes(&loads, now + MAX_AGE / 2), loads.known(now + MAX_AGE / 2)), (vec![3, 0], 2));
    assert_eq!((classes(&loads, now + MAX_AGE), loads.known(now + MAX_AGE)), (vec![2, 0], 1));
}

#[test]
fn a_bad_entry_costs_only_itself() {
    let (mut loads, now) = (Loads::new(Thresholds::default(), MAX_AGE), Instant::now());
    let bad = [("AS64500", 0.5), ("192.0.2.9", 0.5), ("192.0.2.1", 85.0), ("192.0.2.1", f64::NAN), ("192.0.2.1", -0.1)];
    let good = [(" 192.0.2.1\r\n", 0.1), ("2001:DB8:0::B", 0.95), ("192.0.2.2", 0.2)];
    assert_eq!(report(&mut loads, &[&bad[..], &good].concat(), now), [0, 1, 2, 3, 4]);
    assert_eq!(classes(&loads, now), [0, 3]);
}

#[test]
fn thresholds_must_be_rising_fractions() {
    for figures in [[60.0, 75.0, 90.0], [0.6, 0.6, 0.9], [0.9, 0.75, 0.6], [0.0, 0.5, 0.9], [0.5, f64::NAN, 0.9]] {
        assert!(Thresholds::try_from(figures).is_err());
    }
}
