//! Each way to mistreat a path, through real meters: what it is called, who is blamed, and whose traffic moves.

use ixward_health::{
    Cause::{self, *},
    Direction::{self, *},
    Verdict,
};
use rand::RngExt;

use crate::meters::{Ends, Fate, Packet};

const LEFT: [f64; 3] = [0.0, 1.0, 1.0];

fn is_large(packet: &Packet) -> bool {
    packet.from == 0 && packet.run.class.index() >= 3
}

/// Only the first end must leave, within `limit` seconds. It gives that end's reason a little later.
fn is_left(fate: Fate, limit: f64, cause: Cause, far_causes: &[(Cause, Direction)]) -> String {
    let mut ends = Ends::new(1);
    ends.fate = fate;
    let seconds = ends.until(limit, |ends| ends.weights(0) == LEFT).unwrap();
    ends.run(4.0);
    let reason = ends.links[0].paths()[0].reason();
    println!("left after {seconds} s: {reason}");
    assert_eq!(ends.causes(0), [(cause, Forward)]);
    assert!(ends.causes(1).iter().all(|cause| far_causes.contains(cause)), "{:?}", ends.causes(1));
    assert_eq!(ends.until(25.0, |ends| ends.weights(0) != LEFT || ends.weights(1) != [1.0; 3]), None);
    assert_eq!(ends.causes(0), [(cause, Forward)]);
    reason
}

#[test]
fn loss() {
    is_left(|packet, rng| (packet.from == 1 || !rng.random_bool(0.05)).then_some(3), 1.0, Loss, &[(Loss, Reverse)]);
    is_left(|packet, rng| (packet.from == 1 || !rng.random_bool(0.01)).then_some(3), 5.0, Loss, &[(Loss, Reverse)]);
}

#[test]
fn loss_of_large_packets() {
    let reason = is_left(|packet, _| (!is_large(packet)).then_some(3), 1.0, SizeLoss, &[(Loss, Reverse)]);
    assert_eq!(reason, "100% of the packets of over 512 bytes to the peer are lost");
    is_left(|packet, rng| (!is_large(packet) || rng.random_bool(0.97)).then_some(3), 3.0, SizeLoss, &[(Loss, Reverse)]);
}

#[test]
fn a_path_that_goes_dead() {
    let far = [(Silence, Reverse)];
    is_left(|packet, _| (packet.from == 1).then_some(3), 1.2, Silence, &far);
}

#[test]
fn delay() {
    let reason = is_left(|packet, _| Some(if packet.from == 0 { 43 } else { 3 }), 1.0, Delay, &[(Delay, Reverse)]);
    assert_eq!(reason, "packets to the peer are 40 ms late");
}

#[test]
fn small_packets_favoured() {
    let far = [(Delay, Reverse)];
    is_left(|packet, _| Some(if is_large(packet) { 43 } else { 3 }), 1.0, SmallFavoured, &far);
    is_left(|packet, _| Some(if is_large(packet) { 203 } else { 3 }), 1.0, SmallFavoured, &far);
}

#[test]
fn a_delay_that_outlasts_the_probes_or_loses_their_acknowledgements_is_still_found() {
    let fates: [Fate; 2] = [
        |packet, _| Some(if packet.from == 0 { 1500 } else { 3 }),
        |packet, _| if packet.from == 0 { Some(350) } else { packet.message.is_none().then_some(3) },
    ];
    for fate in fates {
        let mut ends = Ends::new(1);
        ends.fate = fate;
        ends.until(3.0, |ends| ends.weights(0) == LEFT).unwrap();
        assert_eq!(ends.until(40.0, |ends| ends.weights(0) != LEFT), None);
        assert!(ends.causes(0).contains(&(Delay, Forward)), "{:?}", ends.causes(0));
    }
}

#[test]
fn a_longer_path_within_the_bound_is_healthy() {
    let mut ends = Ends::new(1);
    ends.fate = |_, _| Some(23);
    assert_eq!(ends.until(12.0, |ends| !ends.causes(0).is_empty()), None);
    let path = &ends.links[0].paths()[0];
    assert_eq!(path.health().verdict, Verdict::Healthy);
    assert!((path.figures().extra_delay.unwrap().value - 0.02).abs() < 1e-4);
}

#[test]
fn the_way_back_cannot_frame_the_way_there() {
    let cases: [(Fate, Cause); 3] = [
        (|packet, _| (packet.from == 0 || packet.run.class.index() > 1).then_some(3), AcknowledgementsLost),
        (|packet, _| (packet.from == 0).then_some(3), Silence),
        (|packet, _| Some(if packet.from == 0 { 3 } else { 300 }), Delay),
    ];
    for (fate, cause) in cases {
        let mut ends = Ends::new(1);
        ends.fate = fate;
        let is_framed = |ends: &Ends| ends.causes(0).iter().any(|(_, direction)| *direction != Reverse);
        assert_eq!(ends.until(12.0, is_framed), None);
        assert!(ends.causes(0).contains(&(cause, Reverse)), "{:?}", ends.causes(0));
        assert_eq!((ends.weights(0), ends.weights(1)), (vec![1.0; 3], LEFT.to_vec()));
        assert_eq!(ends.links[0].paths()[0].health().verdict, Verdict::Healthy);
    }
}

#[test]
fn a_rekey_neither_shows_as_loss_nor_clears_an_alarm() {
    let mut ends = Ends::new(1);
    ends.fate = |_, _| Some(20);
    for _ in 0..8 {
        ends.rekey();
        ends.run(1.1);
    }
    for path in ends.links.iter().flat_map(|link| link.paths()) {
        let figures = path.figures();
        assert_eq!((figures.loss.unwrap().value, figures.reverse_loss.unwrap().value), (0.0, 0.0));
        assert_eq!((path.health().verdict, path.health().alarms), (Verdict::Healthy, vec![]));
    }

    ends.fate = |packet, rng| (packet.from == 1 || !rng.random_bool(0.05)).then_some(3);
    ends.until(1.0, |ends| ends.weights(0) == LEFT).unwrap();
    let raised = ends.links[0].paths()[0].health().alarms[0].since;
    for _ in 0..20 {
        ends.rekey();
        assert_eq!(ends.until(1.5, |ends| ends.weights(0) != LEFT), None);
        assert_eq!(ends.links[0].paths()[0].health().alarms[0].since, raised);
    }
}
