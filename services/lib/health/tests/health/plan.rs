//! The sampling plan, against the paper's example and against chance.

use std::time::Duration;

use ixward_health::plan::Question;
use rand::{SeedableRng, rngs::SmallRng};

use crate::model::binomial;

const PAPER: Question = Question {
    loss_threshold: 0.1,
    false_alarm: 0.05,
    packet_rate: 10_000.0,
    window: Duration::from_secs(1),
    detect: 0.2,
    certainty: 0.95,
};

#[test]
fn the_papers_example_gives_two_percent() {
    let chosen = PAPER.plan().unwrap().chosen.unwrap();
    assert_eq!((chosen.sampling_rate, chosen.probes, chosen.alarm_at), (0.02, 200, 28));
    // Sums of the binomial terms in exact fractions.
    assert!(
        (chosen.false_alarm - 0.0434284996).abs() < 1e-9 && (chosen.detection - 0.9890492293).abs() < 1e-9,
        "{chosen:?}"
    );
}

#[test]
fn each_rate_alarms_as_often_as_it_says() {
    let mut rng = SmallRng::seed_from_u64(1);
    let question = Question { loss_threshold: 0.005, detect: 0.01, packet_rate: 3333.0, ..PAPER };
    for trial in question.plan().unwrap().trials {
        assert!(trial.false_alarm <= question.false_alarm);
        for (loss, stated) in [(0.005, trial.false_alarm), (0.01, trial.detection)] {
            let alarms = (0..10_000).filter(|_| binomial(trial.probes, loss, &mut rng) >= trial.alarm_at).count();
            assert!((alarms as f64 / 10_000.0 - stated).abs() < 0.02, "{trial:?}: {alarms}");
        }
    }
}

#[test]
fn extremes_are_answered_or_refused() {
    assert_eq!(Question { packet_rate: 10.0, ..PAPER }.plan().unwrap().chosen, None);
    let huge = Question { packet_rate: 1e10, detect: 1.0, ..PAPER }.plan().unwrap();
    assert!(huge.trials.iter().all(|trial| trial.detection == 1.0 && (0.049..=0.05).contains(&trial.false_alarm)));
    for (question, words) in [
        (Question { detect: 0.1, ..PAPER }, "above the threshold"),
        (Question { packet_rate: f64::NAN, ..PAPER }, "a window must hold"),
        (Question { false_alarm: 0.0, ..PAPER }, "false alarm"),
    ] {
        assert!(question.plan().unwrap_err().to_string().contains(words));
    }
}
