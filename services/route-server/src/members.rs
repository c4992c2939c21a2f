//! The gRPC service for members. Each stream is read and checked in a task of its own.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use ixward_bounds::{MemberCalls, Shape, Shaped};
use ixward_directory::{Directory, Position, PublicKey};
use ixward_proto::routes::{
    ExchangeRequest, ExchangeResponse,
    route_service_server::{RouteService, RouteServiceServer},
};
use ixward_routes::{
    limits::{MAX_ANNOUNCED, MAX_INSTANCES, MAX_REQUEST_BYTES},
    server::{Request, Violation},
};
use ixward_transport::Encoded;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tonic::{Response, Status, Streaming, service::interceptor::InterceptedService};

use crate::{
    engine::Input,
    outbox,
    pacing::{MESSAGE_COST, Pacing, SESSION_COST},
    streams::{MemberStream, StreamId},
};

const HELLO_TIMEOUT: Duration = Duration::from_secs(30);
/// The streams to one service that a member may have before they are seated. Each may hold a message.
pub const OPENING_STREAMS: usize = 2 * MAX_INSTANCES as usize;
/// `ExchangeRequest.update`, which has the only list.
const UPDATE_FIELD: u32 = 3;
/// Well above a full update, so that an agent which is a little over is told by how much.
const SHAPE: Shape = Shape { bytes: MAX_REQUEST_BYTES, fields: 4 * MAX_ANNOUNCED, within: Some(UPDATE_FIELD) };

/// The member that a key belongs to, for as long as the directory is in force.
pub fn identify(directory: &Directory, key: &PublicKey) -> Result<Position, Status> {
    let version = directory.version();
    if directory.is_expired(SystemTime::now()) {
        return Err(Status::unavailable(format!("the server's directory, version {version}, has expired")));
    }
    let unknown = || Status::permission_denied(format!("directory version {version} lists no member with this key"));
    directory.member_by_key(key).map(|member| member.position).ok_or_else(unknown)
}

pub fn refusal(violation: Violation) -> Status {
    Status::invalid_argument(violation.to_string())
}

#[derive(Clone)]
pub struct Members {
    directory: watch::Receiver<Arc<Directory>>,
    engine: mpsc::Sender<Input>,
    room: Arc<Notify>,
    pacing: Arc<Pacing>,
    streams: Arc<AtomicU64>,
}

pub fn service(
    directory: watch::Receiver<Arc<Directory>>,
    engine: mpsc::Sender<Input>,
    room: Arc<Notify>,
    pacing: Pacing,
) -> InterceptedService<Shaped<RouteServiceServer<Members>>, MemberCalls> {
    let members = Members { directory, engine, room, pacing: Arc::new(pacing), streams: Arc::default() };
    InterceptedService::new(Shaped(RouteServiceServer::new(members), SHAPE), MemberCalls::new(OPENING_STREAMS))
}

#[tonic::async_trait]
impl RouteService for Members {
    type ExchangeStream = Encoded<ExchangeResponse>;

    async fn exchange(
        &self,
        request: tonic::Request<Streaming<ExchangeRequest>>,
    ) -> Result<Response<Self::ExchangeStream>, Status> {
        let key = ixward_transport::caller(&request)?;
        let member = identify(&self.directory.borrow(), &key)?;
        let (_, _place, mut requests) = request.into_parts();
        let hello = first(&mut requests).await?;
        let seat = Request::check_hello(&hello, member).map_err(refusal)?;
        self.pacing.admit(member, SESSION_COST).await;

        let id = StreamId { member: seat, serial: self.streams.fetch_add(1, Ordering::Relaxed) };
        let (outbox, responses) = outbox::channel(self.room.clone());
        let (reader, closed) = oneshot::channel::<Infallible>();
        let members = self.clone();
        tokio::spawn(async move {
            let stream = MemberStream { id, key, outbox, _reader: reader };
            tokio::select! {
                Err(status) = members.read(stream, requests) => drop(members.tell(Input::Closed(id, status)).await),
                _ = closed => {}
            }
        });
        Ok(ixward_transport::respond_encoded(responses))
    }
}

impl Members {
    async fn read(&self, stream: MemberStream, mut requests: Streaming<ExchangeRequest>) -> Result<Infallible, Status> {
        let id = stream.id;
        self.tell(Input::Opened(stream)).await?;
        loop {
            let message = next(&mut requests).await?;
            let directory = self.directory.borrow().clone();
            let request = Request::check(message, id.member.position(), &directory).map_err(refusal)?;
            let bytes = match &request {
                Request::Begin(_) => SESSION_COST,
                Request::Update(update) => MESSAGE_COST + update.batch_bytes(),
                Request::Retraction(handles) => MESSAGE_COST + size_of_val(&handles[..]),
                Request::Leave => 0,
            };
            self.pacing.admit(id.member.position(), bytes).await;
            self.tell(Input::Request(id, request)).await?;
        }
    }

    async fn tell(&self, input: Input) -> Result<(), Status> {
        self.engine.send(input).await.map_err(|_| Status::unavailable("the server is stopping"))
    }
}

/// The message with which an agent opens a stream to any service.
pub async fn first<T>(requests: &mut Streaming<T>) -> Result<T, Status> {
    tokio::time::timeout(HELLO_TIMEOUT, next(requests)).await.map_err(|_| Status::deadline_exceeded("no Hello came"))?
}

pub async fn next<T>(requests: &mut Streaming<T>) -> Result<T, Status> {
    requests.message().await?.ok_or_else(|| Status::cancelled("the agent closed its stream"))
}
