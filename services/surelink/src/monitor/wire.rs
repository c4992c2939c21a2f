//! Between the contract's messages and the judge's types.

use std::time::Duration;

use anyhow::{Context, Result};
use ixward_health::{Alarm, Cause, Direction, Estimate, Health, Observation, Path, Point, Sizes, Verdict};
use ixward_probing::{Class, Delay, Probe, Sample};
use ixward_proto::surelink as proto;

use super::clock::Clock;

const VERDICTS: [(Verdict, proto::Verdict); 5] = [
    (Verdict::Unknown, proto::Verdict::Unknown),
    (Verdict::Healthy, proto::Verdict::Healthy),
    (Verdict::Bad, proto::Verdict::Bad),
    (Verdict::Recovering, proto::Verdict::Recovering),
    (Verdict::Tolerated, proto::Verdict::Tolerated),
];
const CAUSES: [(Cause, proto::Cause); 9] = [
    (Cause::Loss, proto::Cause::Loss),
    (Cause::SizeLoss, proto::Cause::SizeLoss),
    (Cause::Delay, proto::Cause::Delay),
    (Cause::SmallFavoured, proto::Cause::SmallFavoured),
    (Cause::AcknowledgementsLost, proto::Cause::AcknowledgementsLost),
    (Cause::IkeBlocked, proto::Cause::IkeBlocked),
    (Cause::Silence, proto::Cause::Silence),
    (Cause::Replay, proto::Cause::Replay),
    (Cause::Corruption, proto::Cause::Corruption),
];
const DIRECTIONS: [(Direction, proto::Direction); 3] = [
    (Direction::Forward, proto::Direction::Forward),
    (Direction::Reverse, proto::Direction::Reverse),
    (Direction::Either, proto::Direction::Either),
];

fn written<T: PartialEq, P: Copy + Into<i32>>(table: &[(T, P)], value: T) -> i32 {
    table.iter().find(|(ours, _)| *ours == value).map_or(0, |&(_, theirs)| theirs.into())
}

fn read<T: Copy, P: PartialEq>(table: &[(T, P)], value: P) -> Option<T> {
    table.iter().find(|(_, theirs)| *theirs == value).map(|&(ours, _)| ours)
}

/// `CAUSE_SIZE_LOSS` as `size-loss`.
pub fn word(constant: &str) -> String {
    constant.split_once('_').map_or(constant, |(_, rest)| rest).to_ascii_lowercase().replace('_', "-")
}

pub fn observation(path: &proto::PathSample) -> Result<Observation> {
    let mismatch = "the tunnel has other size classes than the monitor: run the same version of both";
    let counts = |counts: &[u64]| counts.try_into().context(mismatch);
    let delay = |it: proto::Delay| Delay {
        round_trip: Duration::from_nanos(it.round_trip_nanos),
        forward_nanos: it.forward_nanos,
    };
    let probe =
        |it: &proto::Probe| Some(Probe { class: *Class::ALL.get(it.size_class as usize)?, delay: it.delay.map(delay) });
    let sample = Sample {
        at: Duration::from_nanos(path.at_nanos),
        has_sa: path.has_sa,
        sent: counts(&path.sent)?,
        due: counts(&path.due)?,
        arrived: counts(&path.arrived)?,
        report_age: path.report_age_nanos.map(Duration::from_nanos),
        reverse_due: path.reverse_due,
        reverse_arrived: path.reverse_arrived,
        heard_age: path.heard_age_nanos.map(Duration::from_nanos),
        probes: path.probes.iter().map(probe).collect::<Option<_>>().context(mismatch)?,
    };
    Ok(Observation { life: path.life, sample, ike_up: path.ike_up, corrupt: path.corrupt, replayed: path.replayed })
}

pub fn health(path: &Path, clock: &Clock) -> proto::Health {
    let (health, figures) = (path.health(), path.figures());
    let shown =
        |it: Option<Estimate>| it.map(|Estimate { value, lower, upper }| proto::Estimate { value, lower, upper });
    let size = |(loss, delay)| proto::SizeHealth { loss: shown(loss), extra_delay_seconds: shown(delay) };
    let alarm = |alarm: &Alarm| proto::Alarm {
        cause: written(&CAUSES, alarm.cause),
        direction: written(&DIRECTIONS, alarm.direction),
        size_classes: alarm.sizes.classes().filter(|_| alarm.sizes != Sizes::ALL).map(|it| it as u32).collect(),
        since_ms: clock.unix_ms(alarm.since),
        description: alarm.to_string(),
        amount: alarm.amount,
    };
    proto::Health {
        verdict: written(&VERDICTS, health.verdict),
        reason: path.reason(),
        loss: shown(figures.loss),
        reverse_loss: shown(figures.reverse_loss),
        round_trip_seconds: shown(figures.round_trip),
        extra_delay_seconds: shown(figures.extra_delay),
        reverse_extra_delay_seconds: shown(figures.reverse_extra_delay),
        alarms: health.alarms.iter().map(alarm).collect(),
        sizes: figures.size_loss.into_iter().zip(figures.size_extra_delay).map(size).collect(),
        weight: health.weight,
        held_seconds: health.held.as_secs_f64(),
        strikes: health.strikes,
    }
}

/// What an earlier monitor said, without any alarm that this one does not know.
pub fn remembered(health: &proto::Health, clock: &Clock) -> Health {
    let alarm = |alarm: &proto::Alarm| {
        Some(Alarm {
            cause: read(&CAUSES, alarm.cause())?,
            direction: read(&DIRECTIONS, alarm.direction())?,
            sizes: alarm.size_classes.iter().map(|&class| class as usize).collect(),
            since: clock.time_of(alarm.since_ms),
            amount: alarm.amount,
        })
    };
    Health {
        verdict: read(&VERDICTS, health.verdict()).unwrap_or_default(),
        alarms: health.alarms.iter().filter_map(alarm).collect(),
        weight: health.weight,
        held: Duration::try_from_secs_f64(health.held_seconds).unwrap_or_default(),
        strikes: health.strikes,
    }
}

pub fn point(point: Point, health: &proto::Health, at_ms: u64) -> proto::HealthPoint {
    let Point { packets, lost, reverse_packets, reverse_lost, round_trip, extra_delay } = point;
    proto::HealthPoint {
        at_ms,
        verdict: health.verdict,
        weight: health.weight,
        packets,
        lost,
        reverse_packets,
        reverse_lost,
        round_trip_seconds: round_trip,
        extra_delay_seconds: extra_delay,
    }
}
