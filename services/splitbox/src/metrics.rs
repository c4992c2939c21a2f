//! What Prometheus sees of every role. None of it names a member, a prefix or a rule.

use ixward_splitting::PortCounts;
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};

/// Counters that differ in one label.
#[derive(Clone)]
pub struct Counters {
    label: &'static str,
    family: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Counters {
    pub fn new(registry: &mut Registry, name: &str, label: &'static str, help: &str) -> Self {
        let family = Family::default();
        registry.register(name, help, family.clone());
        Self { label, family }
    }

    pub fn add_one(&self, value: &'static str) {
        self.family.get_or_create(&[(self.label, value)]).inc();
    }

    pub fn raise_to(&self, totals: impl IntoIterator<Item = (&'static str, u64)>) {
        totals.into_iter().for_each(|(value, total)| raise(&self.family.get_or_create(&[(self.label, value)]), total));
    }
}

pub struct Metrics {
    pub set_ups: Counters,
    pub packets: Counters,
    frames: Family<[(&'static str, &'static str); 2], Counter>,
}

impl Metrics {
    pub fn new() -> (Self, Registry) {
        let (mut registry, frames) = (Registry::with_prefix("ixward_splitbox"), Family::default());
        registry.register("frames", "Frames by port and by what became of them", frames.clone());
        let set_ups = Counters::new(&mut registry, "set_ups", "outcome", "Set-ups of epochs");
        set_ups.raise_to([("accepted", 0), ("failed", 0)]);
        let packets = Counters::new(&mut registry, "packets", "event", "Packets and datagrams by what became of them");
        (Self { set_ups, packets, frames }, registry)
    }

    pub fn count_set_up(&self, is_accepted: bool) {
        self.set_ups.add_one(if is_accepted { "accepted" } else { "failed" });
    }

    pub fn observe_port(&self, port: &'static str, counts: PortCounts) {
        let PortCounts { received, sent, malformed, ignored, unresolved, too_long, unsent, missed } = counts;
        let events = ["received", "sent", "malformed", "ignored", "unresolved", "too_long", "unsent", "missed"];
        let totals = [received, sent, malformed, ignored, unresolved, too_long, unsent, missed];
        for (event, total) in events.into_iter().zip(totals) {
            raise(&self.frames.get_or_create(&[("port", port), ("event", event)]), total);
        }
    }
}

fn raise(counter: &Counter, total: u64) {
    counter.inc_by(total.saturating_sub(counter.get()));
}
