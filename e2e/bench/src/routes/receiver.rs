//! A member without a table. It announces and opens routes with the agent's own code, and keeps only their tally.

use std::{collections::VecDeque, convert::Infallible, sync::Arc};

use anyhow::{Context, bail};
use ixward_bgp::{Attributes, Nlri};
use ixward_directory::{Directory, Position, SecretKey, Server, Side};
use ixward_lab::Exchange;
use ixward_proto::routes::{
    Begin, Dispatch, ExchangeRequest, ExchangeResponse, Hello, Update, exchange_request::Kind as Request,
    exchange_response::Kind as Response, route_service_client::RouteServiceClient,
};
use ixward_routes::{
    PROTOCOL_VERSION,
    agent::{Joined, announcements},
    limits::{MAX_ANNOUNCED, WINDOW},
    policy::{Audience, without_control_communities},
    seal::PlainRoute,
    share::ExportVector,
};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Streaming;

use super::table::Tally;

/// Routes that are yet to be announced, in groups with the same attributes.
type Unsent = VecDeque<(Attributes, Vec<Nlri>)>;

struct Link {
    /// The window bounds it.
    requests: mpsc::UnboundedSender<ExchangeRequest>,
    responses: Streaming<ExchangeResponse>,
}

impl Link {
    async fn begin(key: &SecretKey, server: &Server) -> anyhow::Result<Self> {
        let (requests, queued) = mpsc::unbounded_channel();
        let hello = Hello { protocol_version: PROTOCOL_VERSION, instance: 0 };
        requests.send(ExchangeRequest { kind: Some(Request::Hello(hello)) })?;
        let mut client = RouteServiceClient::new(
            ixward_transport::ControlPath::default().connect_narrow(key, server).await?.channel,
        );
        let responses = client.exchange(UnboundedReceiverStream::new(queued)).await?.into_inner();
        let mut link = Self { requests, responses };
        let Response::PairStatus(status) = link.next().await? else { bail!("a server did not start with its status") };
        link.send(Request::Begin(Begin { session: 1, epoch: status.epoch, ..Begin::default() }))?;
        Ok(link)
    }

    fn send(&self, request: Request) -> anyhow::Result<()> {
        Ok(self.requests.send(ExchangeRequest { kind: Some(request) })?)
    }

    async fn next(&mut self) -> anyhow::Result<Response> {
        self.responses.message().await?.and_then(|response| response.kind).context("a server closed its stream")
    }

    async fn dispatch(&mut self) -> anyhow::Result<Dispatch> {
        loop {
            match self.next().await? {
                Response::Dispatch(half) => return Ok(half),
                Response::Aspas(_) => {}
                other => bail!("a server sent {other:?} in place of routes"),
            }
        }
    }
}

pub struct Receiver {
    position: Position,
    directory: Arc<Directory>,
    links: [Link; 2],
}

impl Receiver {
    /// Begins a session with both servers.
    pub async fn join(exchange: &Exchange, member: usize) -> anyhow::Result<Self> {
        let (key, directory) = (exchange.member_key(member), exchange.directory());
        let [a, b] = Side::BOTH.map(|side| Link::begin(&key, directory.pairs()[0].server(side)));
        let links = tokio::try_join!(a, b)?.into();
        Ok(Self { position: member as Position, directory, links })
    }

    /// Announces the routes, and adds those of the others to the tally. It returns only if something is wrong.
    pub async fn run(mut self, mut unsent: Unsent, tally: Arc<Mutex<Tally>>) -> anyhow::Result<Infallible> {
        let (mut sent, mut acknowledged) = (0, 0);
        loop {
            while sent - acknowledged < WINDOW as u64 && (sent == 0 || !unsent.is_empty()) {
                sent += 1;
                let updates = self.next_update(sent, &mut unsent);
                self.links.iter().zip(updates).try_for_each(|(link, update)| link.send(Request::Update(update)))?;
            }
            let halves = [self.links[0].dispatch().await?, self.links[1].dispatch().await?];
            acknowledged = halves[0].acknowledged;
            let mut sum = *tally.lock();
            for (_, opened) in Joined::new(halves, false)?.opened() {
                let (_, route, _) = opened?;
                sum.add(route.nlri.prefix, &route.attributes);
            }
            *tally.lock() = sum;
            tokio::task::yield_now().await;
        }
    }

    fn next_update(&self, sequence: u64, unsent: &mut Unsent) -> [Update; 2] {
        let (directory, announcer, rs) = (&*self.directory, self.position, self.directory.route_server_asn());
        let mut announced = [Vec::new(), Vec::new()];
        while let Some((attributes, routes)) =
            unsent.pop_front_if(|(_, routes)| announced[0].len() + routes.len() <= MAX_ANNOUNCED)
        {
            let vector = ExportVector::new(directory.width(), Audience::of(&attributes, directory, announcer).members);
            let attributes = without_control_communities(&attributes, rs);
            for nlri in routes {
                let route = PlainRoute {
                    announcer,
                    nlri,
                    attributes: attributes.clone(),
                    relayed: false,
                    roster: Default::default(),
                };
                let (_, halves) = announcements(&route, &vector, &mut rand::rng());
                announced.iter_mut().zip(halves).for_each(|(list, half)| list.push(half));
            }
        }
        announced.map(|announced| Update {
            sequence,
            directory_version: directory.version(),
            width: directory.width(),
            announced,
            end_of_routes: unsent.is_empty(),
            ..Update::default()
        })
    }
}
