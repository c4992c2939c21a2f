//! Samples for the monitor, and its weights and verdicts.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream::{BoxStream, StreamExt};
use ixward_keying::State;
use ixward_proto::surelink::measurement_service_server::MeasurementService;
use ixward_proto::surelink::{
    Delay, Health, LinkSamples, PathSample, Probe, SetWeightsRequest, SetWeightsResponse, WatchSamplesRequest,
    WatchSamplesResponse,
};
use ixward_tunnel::{PathId, PathStatus, Reason};
use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio::time::{MissedTickBehavior, interval};
use tokio_stream::wrappers::BroadcastStream;
use tonic::{Request, Response, Status};

use super::Tunnel;
use super::carrier::Carried;
use crate::limits;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);
const QUEUED_SAMPLES: usize = 32;
/// After this long without a word, the monitor counts as gone.
const FRESH: Duration = Duration::from_secs(5);

/// What the monitor last said.
#[derive(Default)]
pub struct Verdicts(Mutex<(Option<Instant>, HashMap<PathId, Health>)>);

impl Verdicts {
    pub fn is_fresh(&self) -> bool {
        self.0.lock().0.is_some_and(|heard| heard.elapsed() < FRESH)
    }

    pub fn of(&self, path: PathId) -> Option<Health> {
        self.0.lock().1.get(&path).cloned()
    }
}

#[derive(Clone)]
pub struct Measurement {
    tunnel: Arc<Tunnel>,
    samples: broadcast::Sender<WatchSamplesResponse>,
    /// The upper half of a path's `life`, of which the lower is its number.
    run: u64,
}

impl Measurement {
    pub fn new(tunnel: Arc<Tunnel>) -> Self {
        Self { tunnel, samples: broadcast::Sender::new(QUEUED_SAMPLES), run: u64::from(rand::random::<u32>()) << 32 }
    }

    /// Taking a sample empties the path's log of probes, so there is one taker however many listen.
    pub async fn sample(&self) -> Infallible {
        let mut ticks = interval(SAMPLE_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let links = self.tunnel.view().links.iter().filter_map(|link| self.sample_link(link)).collect();
            let _ = self.samples.send(WatchSamplesResponse { links });
        }
    }

    fn sample_link(&self, link: &Carried) -> Option<LinkSamples> {
        let (peer_asn, status) = (link.layout.spec.as_ref()?.peer.asn, self.tunnel.plane.link_status(link.id)?);
        let paths = link.paths.iter().filter_map(|(id, path)| {
            self.sample_path(&path.name, status.paths.iter().find(|status| status.id == *id)?)
        });
        Some(LinkSamples { name: link.layout.name.clone(), peer_asn, paths: paths.collect() })
    }

    fn sample_path(&self, name: &str, status: &PathStatus) -> Option<PathSample> {
        let sample = self.tunnel.plane.sample(status.id)?;
        let probes = sample.probes.iter().map(|probe| Probe {
            size_class: probe.class.index() as u32,
            delay: probe
                .delay
                .map(|it| Delay { round_trip_nanos: nanos(it.round_trip), forward_nanos: it.forward_nanos }),
        });
        Some(PathSample {
            name: name.to_owned(),
            life: self.run | u64::from(status.id),
            at_nanos: nanos(sample.at),
            has_sa: sample.has_sa,
            sent: sample.sent.into(),
            due: sample.due.into(),
            arrived: sample.arrived.into(),
            report_age_nanos: sample.report_age.map(nanos),
            reverse_due: sample.reverse_due,
            reverse_arrived: sample.reverse_arrived,
            heard_age_nanos: sample.heard_age.map(nanos),
            probes: probes.collect(),
            weight: status.weight,
            ike_up: self.tunnel.keying.status(status.id).is_some_and(|ike| ike.state == State::Up),
            corrupt: status.drops.get(Reason::Corrupt),
            replayed: status.drops.get(Reason::Replayed),
            health: None,
        })
    }
}

fn nanos(duration: Duration) -> u64 {
    duration.as_nanos() as u64
}

#[tonic::async_trait]
impl MeasurementService for Measurement {
    type WatchSamplesStream = BoxStream<'static, Result<WatchSamplesResponse, Status>>;

    async fn watch_samples(
        &self,
        _: Request<WatchSamplesRequest>,
    ) -> Result<Response<Self::WatchSamplesStream>, Status> {
        let tunnel = self.tunnel.clone();
        let samples = BroadcastStream::new(self.samples.subscribe()).filter_map(async |samples| samples.ok());
        let samples = samples.enumerate().map(move |(index, mut samples)| {
            if index == 0 {
                for path in samples.links.iter_mut().flat_map(|link| &mut link.paths) {
                    path.health = tunnel.verdicts.of(path.life as PathId);
                }
            }
            Ok(samples)
        });
        Ok(Response::new(samples.boxed()))
    }

    async fn set_weights(&self, request: Request<SetWeightsRequest>) -> Result<Response<SetWeightsResponse>, Status> {
        let (Tunnel { plane, verdicts, .. }, view) = (&*self.tunnel, self.tunnel.view());
        let given = request.into_inner().paths;
        limits::check_weights(&given).map_err(limits::refusal)?;
        let mut kept = HashMap::new();
        for link in view.links.iter().filter(|link| link.layout.spec.is_some()) {
            let mut weights = Vec::new();
            for &(id, ref path) in &link.paths {
                let given = given.iter().find(|given| given.link == link.layout.name && given.path == path.name);
                let health = given.and_then(|given| given.health.clone()).or_else(|| verdicts.of(id));
                kept.extend(health.map(|health| (id, health)));
                weights.extend(given.map(|given| (id, given.weight)));
                // Here and below, the plane refuses only a path or link that has just been removed.
                let _ = given.filter(|given| given.cover > 0).map(|given| plane.set_cover(id, given.cover));
            }
            if !weights.is_empty() {
                let _ = plane.set_weights(link.id, &weights);
            }
        }
        *verdicts.0.lock() = (Some(Instant::now()), kept);
        Ok(Response::new(SetWeightsResponse {}))
    }
}
