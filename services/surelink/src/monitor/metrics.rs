//! The monitor's metrics, read when they are scraped.

use std::fmt;

use ixward_proto::surelink::{Estimate, Health};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;

use super::Shared;
use super::wire::word;
use crate::metrics::{Labels, counters, gauges};

/// A figure, and the labels that it adds to its path's.
type Reading = (Vec<(&'static str, String)>, f64);

pub struct Metrics(pub Shared);

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Metrics")
    }
}

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (state, out) = (self.0.borrow(), &mut encoder);
        gauges(out, "following", "Whether samples come from the tunnel", [(vec![], state.is_following.into())])?;
        let paths = || {
            let each = state.present().flat_map(|(link, it)| it.present().map(move |path| (link.as_str(), path)));
            each.map(|(link, (path, record))| (vec![("link", link), ("path", path)], record))
        };
        let raised = paths().flat_map(|(labels, record)| {
            record.raised.iter().map(move |((cause, direction), count)| {
                ([labels.clone(), vec![("cause", cause.as_str()), ("direction", direction)]].concat(), *count)
            })
        });
        counters(out, "alarms_raised", "Alarms that were raised", raised)?;

        let mut family = |name, help, read: fn(&Health) -> Vec<Reading>| {
            // An old figure would pass for a present one.
            let fresh = paths().filter(|_| state.is_following);
            let readings: Vec<_> = fresh.map(|(labels, record)| (labels, read(&record.health))).collect();
            let values = readings.iter().flat_map(|(labels, all)| all.iter().map(move |it| labelled(labels, it)));
            gauges(out, name, help, values)
        };
        family("verdict", "The path's verdict", |it| vec![(vec![("verdict", word(it.verdict().as_str_name()))], 1.0)])?;
        family("alarm", "Alarms in force", alarms)?;
        family("weight", "The path's weight, from 0 to 1", |it| vec![(vec![], it.weight)])?;
        family("strikes", "How often the path was left lately", |it| vec![(vec![], it.strikes.into())])?;
        family("loss_ratio", "Loss in the last ten seconds", |it| both_ways(it.loss, it.reverse_loss))?;
        family("extra_delay_seconds", "The median delay beyond the link's quickest path", |it| {
            both_ways(it.extra_delay_seconds, it.reverse_extra_delay_seconds)
        })?;
        family("round_trip_seconds", "The median round trip", |it| {
            it.round_trip_seconds.iter().map(|median| (vec![], median.value)).collect()
        })
    }
}

fn labelled<'a>(labels: &Labels<'a>, (more, value): &'a Reading) -> (Labels<'a>, f64) {
    (labels.iter().copied().chain(more.iter().map(|(name, text)| (*name, text.as_str()))).collect(), *value)
}

fn alarms(health: &Health) -> Vec<Reading> {
    let names = health.alarms.iter().map(|alarm| (alarm.cause().as_str_name(), alarm.direction().as_str_name()));
    names.map(|(cause, direction)| (vec![("cause", word(cause)), ("direction", word(direction))], 1.0)).collect()
}

fn both_ways(forward: Option<Estimate>, reverse: Option<Estimate>) -> Vec<Reading> {
    let ways = [("forward", forward), ("reverse", reverse)].into_iter();
    ways.filter_map(|(way, estimate)| Some((vec![("direction", way.to_owned())], estimate?.value))).collect()
}
