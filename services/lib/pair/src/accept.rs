//! Server A's end of the handshake.

use futures::{StreamExt, stream::BoxStream};
use ixward_directory::{PublicKey, Side};
use ixward_proto::mpc::{
    ExtendRequest, ExtendResponse, LinkRequest, LinkResponse,
    frame::Kind,
    pair_service_server::{PairService, PairServiceServer},
};
use tokio::sync::{Mutex, mpsc};
use tonic::{Request, Response, Status, Streaming};

use crate::{
    PATIENCE, Pair, PairError, Settings,
    handshake::{Answering, Greeting},
    link::Link,
    wire::{Incoming, MAX_MESSAGE_BYTES, Outgoing, Wire},
    work::within,
};

/// The service that server A adds to its routes, and the links that it accepts. Only keys that pass `admit` are heard.
pub fn acceptor(
    admit: impl Fn(&PublicKey) -> bool + Send + Sync + 'static,
    settings: Settings,
) -> (PairServiceServer<Acceptor>, mpsc::Receiver<Pair>) {
    let (pairs, accepted) = mpsc::channel(1);
    let acceptor = Acceptor { admit: Box::new(admit), settings, half_open: Mutex::new(None), pairs };
    (PairServiceServer::new(acceptor).max_decoding_message_size(MAX_MESSAGE_BYTES), accepted)
}

/// The service that [`acceptor`] makes.
pub struct Acceptor {
    admit: Box<dyn Fn(&PublicKey) -> bool + Send + Sync>,
    settings: Settings,
    /// There is one server B, so its newest attempt replaces any other.
    half_open: Mutex<Option<HalfOpen>>,
    pairs: mpsc::Sender<Pair>,
}

/// A link between its `Link` call and its `Extend` call.
struct HalfOpen {
    caller: PublicKey,
    control: Wire,
    answering: Answering,
    answer: Kind,
}

impl Acceptor {
    fn admitted<T>(&self, request: &Request<T>) -> Result<PublicKey, Status> {
        let caller = ixward_transport::caller(request)?;
        let refusal = || Status::permission_denied(format!("server A does not list the key {caller} as server B's"));
        (self.admit)(&caller).then_some(caller).ok_or_else(refusal)
    }
}

#[tonic::async_trait]
impl PairService for Acceptor {
    type LinkStream = BoxStream<'static, Result<LinkResponse, Status>>;
    type ExtendStream = BoxStream<'static, Result<ExtendResponse, Status>>;

    async fn link(&self, request: Request<Streaming<LinkRequest>>) -> Result<Response<Self::LinkStream>, Status> {
        let caller = self.admitted(&request)?;
        let mut incoming = Incoming::new(request.into_inner(), |request| request.frame);
        let (greeting, hello) = Greeting::new(Side::A);
        let peer_hello = within(PATIENCE, incoming.next()).await.map_err(refusal)?;
        let (answering, answer) = greeting.answer(peer_hello).await.map_err(refusal)?;
        let (outgoing, responses) = Outgoing::new(hello, |frame| Ok(LinkResponse { frame }));
        let control = Wire { outgoing, incoming };
        *self.half_open.lock().await = Some(HalfOpen { caller, control, answering, answer });
        Ok(Response::new(responses.boxed()))
    }

    async fn extend(&self, request: Request<Streaming<ExtendRequest>>) -> Result<Response<Self::ExtendStream>, Status> {
        let caller = self.admitted(&request)?;
        let mut incoming = Incoming::new(request.into_inner(), |request| request.frame);
        let peer_answer = within(PATIENCE, incoming.next()).await.map_err(refusal)?;
        let HalfOpen { control, answering, answer, .. } = (self.half_open.lock().await)
            .take_if(|link| link.caller == caller && link.answering.is_answered_by(&peer_answer))
            .ok_or_else(|| Status::failed_precondition("server A has no link that awaits this answer"))?;
        let epoch = answering.epoch;
        let extender = answering.finish(peer_answer).await.map_err(refusal)?;
        let (outgoing, responses) = Outgoing::new(answer, |frame| Ok(ExtendResponse { frame }));
        let place = self.pairs.reserve().await.map_err(|_| Status::unavailable("server A no longer accepts links"))?;
        let link = Link::start(control, Wire { outgoing, incoming }, extender, self.settings);
        place.send(Pair::new(Side::A, epoch, link));
        Ok(Response::new(responses.boxed()))
    }
}

fn refusal(error: PairError) -> Status {
    Status::failed_precondition(format!("server A reports that {error}"))
}
