//! Counts of packets, and of those that were mistreated.

use std::{
    array,
    ops::{Add, Sub},
};

use ixward_probing::{CLASSES, Class};

use crate::Estimate;

/// The normal quantile for two-sided 99% bounds.
pub const Z: f64 = 2.576;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub trials: f64,
    /// Negative when packets come that had been given up for lost.
    pub faults: f64,
}

impl Tally {
    /// 0 without a trial.
    pub fn rate(self) -> f64 {
        if self.trials > 0.0 { (self.faults / self.trials).clamp(0.0, 1.0) } else { 0.0 }
    }

    /// Wilson's score interval.
    pub fn estimate(self) -> Estimate {
        let (value, trials) = (self.rate(), self.trials);
        let middle = value * trials + Z * Z / 2.0;
        let reach = Z * (value * (1.0 - value) * trials + Z * Z / 4.0).sqrt();
        let [lower, upper] = [middle - reach, middle + reach].map(|bound| bound / (trials + Z * Z));
        Estimate { value, lower: lower.clamp(0.0, value), upper: upper.clamp(value, 1.0) }
    }
}

/// A tally for each size class.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tallies(pub [Tally; CLASSES]);

impl Tallies {
    /// For packets of unknown sizes.
    pub fn of_any_size(tally: Tally) -> Self {
        let mut tallies = Self::default();
        tallies.0[0] = tally;
        tallies
    }

    pub fn count(&mut self, class: Class, is_fault: bool) {
        self.0[class.index()].trials += 1.0;
        self.0[class.index()].faults += f64::from(is_fault);
    }

    pub fn of(&self, sizes: Sizes) -> Tally {
        let mut sum = Tally::default();
        for (class, tally) in self.0.iter().enumerate() {
            if sizes.has(class) {
                sum.trials += tally.trials;
                sum.faults += tally.faults;
            }
        }
        sum
    }

    pub fn all(&self) -> Tally {
        self.of(Sizes::ALL)
    }

    /// `self` plus `factor` times `other`.
    pub fn plus(&self, factor: f64, other: &Self) -> Self {
        Self(array::from_fn(|class| Tally {
            trials: self.0[class].trials + factor * other.0[class].trials,
            faults: self.0[class].faults + factor * other.0[class].faults,
        }))
    }

    /// The sizes whose faults exceed `limit`, if others fare better by `factor`. Otherwise all.
    pub fn suffering(&self, limit: f64, factor: f64) -> Sizes {
        let each = self.0.map(Tally::estimate);
        let worst =
            each.into_iter().fold(each[0], |worst, other| if other.lower > worst.lower { other } else { worst });
        let is_spared = |class: usize| {
            let expected = self.0[class].trials * worst.lower;
            expected >= 4.0 && each[class].upper < worst.lower && each[class].value < worst.value / factor
        };
        let differ = (0..CLASSES).any(is_spared) || self.all().rate() <= limit;
        let suffers = |class: usize| each[class].value > limit && !is_spared(class);
        // A size that was hardly tried goes with those on both sides of it.
        let is_between = |class: usize| (0..class).any(suffers) && (class..CLASSES).any(suffers) && !is_spared(class);
        let sizes = (0..CLASSES).filter(|&class| suffers(class) || is_between(class)).collect();
        if differ { sizes } else { Sizes::ALL }
    }
}

impl Add for Tallies {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.plus(1.0, &other)
    }
}

impl Sub for Tallies {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.plus(-1.0, &other)
    }
}

/// Some size classes, and never none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes(u8);

impl Sizes {
    /// Every class.
    pub const ALL: Self = Self((1 << CLASSES) - 1);

    /// Whether it has the class with this index.
    pub fn has(self, class: usize) -> bool {
        class < CLASSES && self.0 >> class & 1 == 1
    }

    /// Their indices, from the smallest.
    pub fn classes(self) -> impl Iterator<Item = usize> {
        (0..CLASSES).filter(move |&class| self.has(class))
    }
}

/// From the classes' indices. None that is known means all.
impl FromIterator<usize> for Sizes {
    fn from_iter<T: IntoIterator<Item = usize>>(classes: T) -> Self {
        match classes.into_iter().filter(|&class| class < CLASSES).fold(0, |bits, class| bits | 1 << class) {
            0 => Self::ALL,
            bits => Self(bits),
        }
    }
}
