//! Tells this server's own registry of the ports' sessions and refused routes, for the portal. Each report is whole,
//! and the registry asks for what it lacks, so nothing needs repair after an outage.

use std::{
    collections::{HashMap, VecDeque},
    convert::Infallible,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use ixward_directory::{SecretKey, Side};
use ixward_proto::{
    registry::{
        GetStatusRequest, Operator, PortReport, RecordRefusalsRequest, RecordSessionsRequest, Refusal, Refusals,
        SessionState, registry_service_client::RegistryServiceClient,
    },
    routes::Reason,
};
use ixward_routes::server::{Entry, Seat};
use ixward_transport::{RegistryAddress, describe};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tonic::{Response, Status, transport::Channel};
use tracing::warn;

use crate::{engine::Engine, operator::Enquirer};

const INTERVAL: Duration = Duration::from_secs(3);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
/// The registry's limits, for one port and for one call.
const PORT_ROUTES: usize = 1000;
const CALL_ROUTES: usize = 8000;
/// Ports read between two batches.
const PAGE: usize = 32;

pub struct Reporter {
    engine: Enquirer,
    side: Side,
    key: Arc<SecretKey>,
    /// By position, each port's state and when it began.
    states: HashMap<u32, (i32, u64)>,
}

impl Reporter {
    pub fn new(engine: Enquirer, side: Side, key: Arc<SecretKey>) -> Self {
        Self { engine, side, key, states: HashMap::new() }
    }

    /// Returns if the registry turns out to be the other operator's, which is told nothing.
    pub async fn run(mut self, registry: RegistryAddress) {
        let mut logged = String::new();
        while let Err(error) = self.converse(&registry, &mut logged).await {
            let reason = describe(error.as_ref());
            if reason != logged {
                warn!(registry = %registry.endpoint, reason, "cannot report to a registry; its portal lacks sessions");
                logged = reason;
            }
            sleep(INTERVAL).await;
        }
    }

    async fn converse(&mut self, registry: &RegistryAddress, logged: &mut String) -> Result<()> {
        let mut client = RegistryServiceClient::new(registry.connect(Some(&self.key)).await?.channel);
        let own = if self.side == Side::A { Operator::Exchange } else { Operator::Partner };
        if answer(client.get_status(GetStatusRequest {})).await?.role() == own {
            self.keep_reporting(client, logged).await?;
        }
        Ok(())
    }

    async fn keep_reporting(
        &mut self,
        mut client: RegistryServiceClient<Channel>,
        logged: &mut String,
    ) -> Result<Infallible> {
        let mut wanted = VecDeque::new();
        loop {
            let report = self.sessions().await?;
            let lacking = answer(client.record_sessions(report)).await?.wanted;
            // The earlier ports go first, so that those whose routes keep changing cannot crowd the others out.
            if wanted.is_empty() {
                wanted = lacking.into();
            }
            let next = Instant::now() + INTERVAL;
            while !wanted.is_empty() && Instant::now() < next {
                let ports;
                (ports, wanted) = self.engine.ask(move |engine| refusals(engine, wanted)).await?;
                answer(client.record_refusals(RecordRefusalsRequest { ports })).await?;
            }
            logged.clear();
            sleep_until(next).await;
        }
    }

    async fn sessions(&mut self) -> Result<RecordSessionsRequest> {
        let (mut report, positions) = self.engine.ask(heading).await?;
        for page in positions.chunks(PAGE).map(<[u32]>::to_vec) {
            let read = move |engine: &Engine| page.into_iter().map(|it| port(engine, it)).collect::<Vec<_>>();
            report.ports.extend(self.engine.ask(read).await?);
        }
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        for port in &mut report.ports {
            let unchanged = self.states.get(&port.position).filter(|(state, _)| *state == port.state);
            port.since = unchanged.map_or(now, |(_, since)| *since);
            self.states.insert(port.position, (port.state, port.since));
        }
        Ok(report)
    }
}

async fn answer<T>(call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T> {
    Ok(timeout(ANSWER_TIMEOUT, call).await.context("no answer")??.into_inner())
}

/// A report with no ports, and the positions that it should have.
fn heading(engine: &Engine) -> (RecordSessionsRequest, Vec<u32>) {
    let report = RecordSessionsRequest {
        paired: engine.server.table().is_some(),
        complete: engine.server.is_complete(),
        directory_version: engine.directory().version(),
        ports: Vec::new(),
    };
    (report, engine.directory().members().iter().map(|member| member.position).collect())
}

fn port(engine: &Engine, position: u32) -> PortReport {
    let standing = engine.standing(position);
    let state = match (standing.in_session, standing.connected) {
        (true, _) => SessionState::Established,
        (false, true) => SessionState::Connected,
        (false, false) => SessionState::Down,
    };
    PortReport {
        position,
        state: state.into(),
        since: 0,
        routes: standing.routes as u32,
        refused: standing.withheld as u32,
        refusals_digest: if standing.withheld == 0 { 0 } else { digest(engine, position) },
    }
}

/// The oldest that are held back, of whichever of the port's agents has more.
fn withheld(engine: &Engine, position: u32) -> impl Iterator<Item = (&Entry, Reason)> {
    let routes = engine.server.table().into_iter().flat_map(move |table| {
        let seat = Seat::all_of(position).max_by_key(|seat| table.withheld_of(*seat));
        seat.into_iter().flat_map(|seat| table.withheld_routes(seat))
    });
    routes.take(PORT_ROUTES).map(|entry| (entry, entry.withheld(engine.place.side).unwrap_or_default()))
}

/// Never 0.
fn digest(engine: &Engine, position: u32) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (entry, reason) in withheld(engine, position) {
        let route = &entry.route.declaration;
        (route.prefix, route.origin_asn, route.relayed_asn, route.kind, reason).hash(&mut hasher);
    }
    hasher.finish().max(1)
}

/// Those of as many ports as fit in one call, and the ports that are left.
fn refusals(engine: &Engine, mut wanted: VecDeque<u32>) -> (Vec<Refusals>, VecDeque<u32>) {
    let (mut ports, mut room) = (Vec::new(), CALL_ROUTES);
    while room >= PORT_ROUTES
        && let Some(position) = wanted.pop_front()
    {
        let routes = withheld(engine, position).map(|(entry, reason)| {
            let route = &entry.route.declaration;
            Refusal {
                prefix: route.prefix.to_string(),
                origin_asn: route.origin_asn,
                reason: reason.into(),
                kind: route.kind.into(),
                relayed_asn: route.relayed_asn,
            }
        });
        let routes: Vec<_> = routes.collect();
        room -= routes.len().max(1);
        ports.push(Refusals { position, digest: digest(engine, position), routes });
    }
    (ports, wanted)
}
