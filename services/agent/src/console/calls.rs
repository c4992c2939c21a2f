//! Checking a call, and passing it to the program that answers it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::stream;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited, StreamBody};
use hyper::body::Frame;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, TE};
use hyper::{HeaderMap, Request, Response, Version};
use ixward_transport::{connect_local, describe};
use tokio::time::timeout;
use tonic::{Status, body::Body, service::Routes};
use tower::{Layer, ServiceExt, service_fn};
use tracing::info;

use super::Shared;
use super::allowed::{self, Access, Target};
use super::config::Socket;
use super::listener::Caller;
use super::sessions::Session;

const MAX_REQUEST_BYTES: usize = 4 << 20;
const MAX_SIGN_IN_BYTES: usize = 1 << 10;
const REQUEST_TIME: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Calls {
    pub shared: Arc<Shared>,
    /// The agent's own services.
    pub routes: Routes,
}

impl Calls {
    /// Answers gRPC-Web.
    pub async fn answer(&self, request: Request<Body>) -> Response<Body> {
        let grpc = service_fn(|request| async {
            Ok::<_, Infallible>(self.pass(request).await.unwrap_or_else(Status::into_http))
        });
        let Ok(response) = tonic_web::GrpcWebLayer::new().layer(grpc).oneshot(request).await;
        response
    }

    async fn pass(&self, request: Request<Body>) -> Result<Response<Body>, Status> {
        let (config, (head, body)) = (&self.shared.config, request.into_parts());
        let call = allowed::find(head.uri.path());
        let session = match call {
            Some((_, Access::SignIn, _)) => None,
            _ => Some(self.session(&head.headers)?),
        };
        let (path, access, target) =
            call.ok_or_else(|| Status::permission_denied("the console may not make this call: use the command line"))?;
        let caller = head.extensions.get::<Caller>().ok_or_else(|| Status::internal("the call has no connection"))?;
        if session.is_some() {
            caller.trust();
        }
        let limit = if session.is_some() { MAX_REQUEST_BYTES } else { MAX_SIGN_IN_BYTES };
        let message = read(body, limit, REQUEST_TIME).await?;
        if access == Access::Change {
            if config.read_only {
                return Err(Status::permission_denied("this console is read-only, by the agent's `console.read-only`"));
            }
            // The session may have ended while the message was on its way.
            self.session(&head.headers)?;
            info!(call = path, from = %caller.address, "the console asks for a change");
        }

        // None of the browser's headers go on, least of all its token.
        let request = Request::post(path).version(Version::HTTP_2).header(CONTENT_TYPE, "application/grpc");
        let request = request.header(TE, "trailers").extension(caller.clone()).extension(session.clone());
        let request = request.body(Body::new(Full::new(message))).expect("every part of the request is fixed");
        let response = match target {
            Target::Agent => self.routes.clone().oneshot(request).await.unwrap_or_else(|never| match never {}),
            Target::SplitBox => forward(&config.splitbox, request).await?,
            Target::Tunnel => forward(&config.tunnel, request).await?,
            Target::Monitor => forward(&config.monitor, request).await?,
        };
        Ok(match session {
            Some(session) => response.map(|body| while_signed_in(body, session)),
            None => response,
        })
    }

    fn session(&self, headers: &HeaderMap) -> Result<Session, Status> {
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        token.and_then(|(_, token)| self.shared.sessions.lock().find(token, Instant::now())).ok_or_else(signed_out)
    }
}

fn signed_out() -> Status {
    Status::unauthenticated("there is no such session, or it has ended: run `ixward console` for a new link")
}

async fn read(body: Body, limit: usize, time: Duration) -> Result<Bytes, Status> {
    match timeout(time, Limited::new(body, limit).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(Status::resource_exhausted(format!("the request is larger than the limit of {} KiB", limit >> 10)))
        }
        Ok(Err(_)) => Err(Status::invalid_argument("the request did not arrive whole")),
        Err(_) => Err(Status::invalid_argument(format!("the request did not arrive within the limit of {time:?}"))),
    }
}

/// Each call has a connection of its own, which costs little, and so the program may come and go.
async fn forward(socket: &Socket, request: Request<Body>) -> Result<Response<Body>, Status> {
    let unavailable = |cause| Status::unavailable(format!("the {} does not answer: {cause}", socket.program));
    let channel = connect_local(socket.path().map_err(Status::failed_precondition)?).await;
    let channel = channel.map_err(|error| unavailable(error.to_string()))?;
    channel.oneshot(request).await.map_err(|error| unavailable(describe(&error)))
}

/// A stream ends with its session, and says so if its source fails.
fn while_signed_in(body: Body, session: Session) -> Body {
    let frames = stream::unfold(Some((body, Box::pin(session.ended()))), |state| async {
        let (mut body, mut ended) = state?;
        let status = tokio::select! {
            biased;
            frame = body.frame() => match frame? {
                Ok(frame) if frame.is_trailers() => return Some((Ok(frame), None)),
                Ok(frame) => return Some((Ok(frame), Some((body, ended)))),
                Err(error) => Status::unavailable(describe(&error)),
            },
            () = &mut ended => signed_out(),
        };
        let mut trailers = HeaderMap::new();
        Some((status.add_header(&mut trailers).map(|()| Frame::trailers(trailers)), None))
    });
    Body::new(StreamBody::new(frames))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_request_that_stalls_is_refused() {
        let stalled = Body::new(StreamBody::new(stream::pending::<Result<Frame<Bytes>, Status>>()));
        let refusal = read(stalled, MAX_REQUEST_BYTES, Duration::from_millis(1)).await.unwrap_err();
        assert!(refusal.message().ends_with("the limit of 1ms"), "{refusal}");
    }
}
