//! A link's paths, judged against each other.

use std::time::Duration;

use crate::{
    Health, Observation, Path, Settings,
    evidence::Context,
    standing::Phase,
    strain::Strain,
    timing::{Timings, Trip},
};

const QUICKEST_LIFE: Duration = Duration::from_millis(500);

/// Judges the paths of one link.
pub struct Link {
    settings: Settings,
    paths: Vec<Path>,
    /// Paths that are no longer observed. One that is unlisted for a moment does not come back with a clean record.
    absent: Vec<Path>,
    /// With when it was worked out.
    quickest: Option<(Trip, Duration)>,
}

impl Link {
    /// With no path. The settings must have passed their [check](Settings::check).
    pub fn new(settings: Settings) -> Self {
        Self { settings, paths: Vec::new(), absent: Vec::new(), quickest: None }
    }

    /// Those that were last observed.
    pub fn paths(&self) -> &[Path] {
        &self.paths
    }

    /// Takes over what an earlier monitor said of a path, unless the path is known already.
    pub fn restore(&mut self, name: &str, health: &Health, now: Duration) {
        if !self.paths.iter().chain(&self.absent).any(|path| path.name == name) {
            self.absent.push(Path::new(name, self.settings, health, now));
        }
    }

    /// Takes every path of the link, by name. The first observation of each life only sets its counts' origin.
    pub fn observe(&mut self, observations: &[(&str, Observation)], now: Duration) {
        self.line_up(observations, now);
        let context = Context {
            quickest: self.quickest(observations, now),
            least_lag: (self.paths.iter().filter(|path| path.evidence.has_sa()))
                .filter_map(|path| path.evidence.lag.seconds())
                .fold(f64::INFINITY, f64::min),
            any_ike_up: observations.iter().any(|(_, seen)| seen.ike_up),
            now,
        };
        for (path, (_, seen)) in self.paths.iter_mut().zip(observations) {
            (path.seen, path.quickest) = (now, context.quickest);
            path.evidence.feed(seen, &context);
            path.standing.advance(path.evidence.confirmed(now), path.evidence.is_reported(), &self.settings, now);
            let strain = Strain::next(path.strain, &path.evidence, &path.standing, now);
            path.strain = strain.filter(|strain| now < strain.at + self.settings.longest_hold_down);
        }
        self.choose();
    }

    /// Puts the paths in the order of the observations.
    fn line_up(&mut self, observations: &[(&str, Observation)], now: Duration) {
        let names = || observations.iter().map(|(name, _)| *name);
        if !self.paths.iter().map(Path::name).eq(names()) {
            self.absent.append(&mut self.paths);
            for name in names() {
                self.paths.push(match self.absent.iter().position(|path| path.name == name) {
                    Some(index) => self.absent.swap_remove(index),
                    None => Path::new(name, self.settings, &Health::default(), now),
                });
            }
            self.absent.iter_mut().for_each(|path| path.evidence.timings = Timings::default());
        }
        self.absent.retain(|path| now < path.seen + self.settings.longest_hold_down);
    }

    fn quickest(&mut self, observations: &[(&str, Observation)], now: Duration) -> Option<Trip> {
        if self.quickest.is_none_or(|(_, at)| now >= at + QUICKEST_LIFE) {
            let each = self.paths.iter().filter_map(|path| path.evidence.timings.quickest(now));
            self.quickest = each.reduce(Trip::quicker).map(|trip| (trip, now));
        }
        let (quickest, _) = self.quickest?;
        let mut delays = observations.iter().flat_map(|(_, seen)| &seen.sample.probes).filter_map(|probe| probe.delay);
        if delays.all(|delay| quickest.shares_clocks_with(delay.into())) {
            return Some(quickest);
        }
        // An end has restarted, and its clock with it.
        self.paths.iter_mut().for_each(|path| path.evidence.timings = Timings::default());
        self.quickest = None;
        None
    }

    fn choose(&mut self) {
        let missed: Vec<_> = (0..self.paths.len()).filter(|&index| self.paths[index].is_missed(&self.paths)).collect();
        missed.into_iter().for_each(|index| self.paths[index].standing.enter(Phase::Returning));
        for index in 0..self.paths.len() {
            let path = &self.paths[index];
            let mut others = self.paths.iter().filter(|other| other.name != path.name);
            if path.is_in_use() && path.evidence.is_alarmed() && others.any(|other| path.is_worse_than(other)) {
                self.paths[index].standing.leave(&self.settings);
            }
        }
        if !self.paths.iter().any(Path::is_in_use) {
            let least_bad = (self.paths.iter_mut().filter(|path| path.evidence.has_sa()))
                .min_by(|one, other| one.feared_harm().total_cmp(&other.feared_harm()));
            least_bad.into_iter().for_each(|path| path.standing.enter(Phase::InUse));
        }
    }
}
