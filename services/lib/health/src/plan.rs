//! Chooses a sampling rate as section 4.3 of the Surelinks paper does.
//!
//! For each rate, the most powerful test of a window's probes raises an alarm when at least so many are lost, with the
//! least number that keeps to the false-alarm probability. The rate is raised until that test is sharp enough.

use std::time::Duration;

use crate::{Invalid, settings::within};

const RATES: [f64; 13] = [1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0];
/// Terms of a distribution that are this much below its peak change no result.
const NEGLIGIBLE: f64 = 1e-40;

/// What the probes should be able to tell. Shares are from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Question {
    /// The loss that is allowed.
    pub loss_threshold: f64,
    /// The greatest chance of an alarm in a window with just that loss.
    pub false_alarm: f64,
    /// On one path, in packets a second.
    pub packet_rate: f64,
    /// The time after which each test decides.
    pub window: Duration,
    /// The loss that must be caught.
    pub detect: f64,
    /// The least chance of catching it in one window.
    pub certainty: f64,
}

/// The test at one sampling rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    /// The share of packets that are probes.
    pub sampling_rate: f64,
    /// In a window.
    pub probes: u64,
    /// So many lost probes raise an alarm. More than `probes` if no number is rare enough.
    pub alarm_at: u64,
    /// The chance of that at the threshold.
    pub false_alarm: f64,
    /// The chance of that at the loss to detect.
    pub detection: f64,
}

/// The answer to a [`Question`].
#[derive(Clone, Debug)]
pub struct Plan {
    /// From the lowest rate that gives a probe in each window.
    pub trials: Vec<Trial>,
    /// The lowest that is certain enough. None if even every packet is too few.
    pub chosen: Option<Trial>,
}

impl Question {
    /// Tries 1, 2 and 5 times each power of ten, from 0.01% to 100%.
    pub fn plan(&self) -> Result<Plan, Invalid> {
        let packets = self.packet_rate * self.window.as_secs_f64();
        within(self.loss_threshold, 1e-9..=0.99, "the loss threshold must be above 0% and at most 99%")?;
        within(self.detect, self.loss_threshold.next_up()..=1.0, "the loss to detect must be above the threshold")?;
        within(self.false_alarm, 1e-15..=0.5, "the chance of a false alarm in a window must be from 1e-15 to 50%")?;
        within(self.certainty, 0.5..=0.999_999, "the certainty must be from 50% to 99.9999%")?;
        within(packets, 1.0..=1e10, "a window must hold from 1 to 10,000,000,000 packets")?;
        let rates = RATES.into_iter().filter(|rate| rate * packets >= 1.0);
        let trials: Vec<_> = rates.map(|rate| self.trial(rate, (rate * packets).round() as u64)).collect();
        let chosen = trials.iter().find(|trial| trial.detection >= self.certainty).copied();
        Ok(Plan { trials, chosen })
    }

    fn trial(&self, sampling_rate: f64, probes: u64) -> Trial {
        let (mut alarm_at, mut false_alarm) = (0, 0.0);
        for (lost, chance) in binomial(probes, self.loss_threshold).into_iter().rev() {
            if false_alarm + chance > self.false_alarm {
                alarm_at = lost + 1;
                break;
            }
            false_alarm += chance;
        }
        let caught = binomial(probes, self.detect).into_iter().filter(|(lost, _)| *lost >= alarm_at);
        let detection = caught.fold(0.0, |sum, (_, chance)| sum + chance).min(1.0);
        Trial { sampling_rate, probes, alarm_at, false_alarm, detection }
    }
}

/// Each number of losses that matters, rising, with its probability. It works outward from the likeliest, so that no
/// factorial or power overflows.
fn binomial(trials: u64, loss: f64) -> Vec<(u64, f64)> {
    let likeliest = (((trials + 1) as f64 * loss) as u64).min(trials);
    let step = |lost: u64| (trials - lost) as f64 / (lost + 1) as f64 * loss / (1.0 - loss);
    let matters = |term: &(u64, f64)| term.1 > NEGLIGIBLE;
    let down = |&(lost, term): &(u64, f64)| (lost > 0).then(|| (lost - 1, term / step(lost - 1)));
    let up = |&(lost, term): &(u64, f64)| (lost < trials).then(|| (lost + 1, term * step(lost)));
    let mut terms: Vec<_> = std::iter::successors(Some((likeliest, 1.0)), down).take_while(matters).collect();
    terms.reverse();
    terms.extend(std::iter::successors(Some((likeliest, 1.0)), up).skip(1).take_while(matters));
    let sum: f64 = terms.iter().map(|(_, term)| term).sum();
    terms.into_iter().map(|(lost, term)| (lost, term / sum)).collect()
}
