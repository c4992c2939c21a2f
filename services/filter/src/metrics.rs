//! What Prometheus sees. None of it names a member, a prefix or a rule.

use ixward_enclave::Load;
use ixward_forwarder::Counts;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge, info::Info},
    registry::Registry,
};

#[derive(Default)]
pub struct Metrics {
    frames: Family<[(&'static str, String); 2], Counter>,
    missed: Counter,
    slices: Gauge,
    rules: Gauge,
    memory: Gauge,
}

impl Metrics {
    pub fn new(backend: &'static str) -> (Self, Registry) {
        let (metrics, mut registry) = (Self::default(), Registry::with_prefix("ixward_filter"));
        registry.register("enclave", "Whether the enclave is sgx or simulated", Info::new([("backend", backend)]));
        registry.register("frames", "Frames by queue and by what became of them", metrics.frames.clone());
        registry.register("missed_frames", "Frames that found a receive queue full", metrics.missed.clone());
        registry.register("slices", "Protected prefixes", metrics.slices.clone());
        registry.register("rules", "Rules in all slices", metrics.rules.clone());
        registry.register("memory_bytes", "Enclave memory that slices and audits take", metrics.memory.clone());
        (metrics, registry)
    }

    /// Adds one poll's counts, and says whether there were any.
    pub fn of_queue(&self, queue: usize) -> impl Fn(Counts) -> bool + use<> {
        let counters = ["received", "passed", "dropped", "unsent"]
            .map(|event| self.frames.get_or_create(&[("queue", queue.to_string()), ("event", event.into())]).clone());
        move |counts| {
            let Counts { received, passed, dropped, unsent } = counts;
            for (counter, count) in counters.iter().zip([received, passed, dropped, unsent]) {
                if count > 0 {
                    counter.inc_by(count as u64);
                }
            }
            counts != Counts::default()
        }
    }

    pub fn observe(&self, load: &Load, missed: u64) {
        self.missed.inc_by(missed.saturating_sub(self.missed.get()));
        self.slices.set(load.slices.len() as i64);
        self.rules.set(load.slices.iter().map(|slice| slice.rules as i64).sum());
        self.memory.set(load.memory as i64);
    }
}
