//! A client of the member console that speaks as a browser does: gRPC-Web over HTTP/1.1.

use std::path::Path;

use anyhow::{Context, Result};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderName, ORIGIN};
use hyper::{HeaderMap, Method, Request, Response};
use hyper_util::rt::TokioIo;
use ixward_proto::agent::console_access_service_client::ConsoleAccessServiceClient;
use ixward_proto::agent::{CreateLinkRequest, OpenSessionRequest, OpenSessionResponse};
use ixward_transport::{connect_local, message_prefix};
use prost::Message;
use tokio::net::TcpStream;
use tonic::{Code, Status};

/// The flag of the frame that holds the trailers.
const TRAILERS: u8 = 0x80;

/// One browser. Each request has a connection of its own.
#[derive(Clone)]
pub struct Browser {
    /// The console's, with its port.
    pub address: String,
    /// What every request has.
    pub headers: HeaderMap,
}

impl Browser {
    /// Asks an agent's socket for a link. Gives a browser that is not signed in, and the link's secret.
    pub async fn with_link(socket: &Path) -> Result<(Self, String)> {
        let mut client = ConsoleAccessServiceClient::new(connect_local(socket).await?);
        let url = client.create_link(CreateLinkRequest {}).await?.into_inner().url;
        let (origin, secret) = url.split_once("/#link=").context("the link has no secret")?;
        let address = origin.strip_prefix("http://").context("the link is not plain HTTP")?;
        let headers = [(HOST, address.parse()?), (ORIGIN, origin.parse()?)];
        Ok((Self { address: address.into(), headers: headers.into_iter().collect() }, secret.into()))
    }

    /// Follows a new link.
    pub async fn signed_in(socket: &Path) -> Result<Self> {
        let (mut browser, secret) = Self::with_link(socket).await?;
        let session: OpenSessionResponse =
            browser.call("agent.v1.ConsoleService/OpenSession", OpenSessionRequest { secret }).await?;
        browser.headers.insert(AUTHORIZATION, format!("Bearer {}", session.token).parse()?);
        Ok(browser)
    }

    /// Sends any request.
    pub async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Response<Incoming>> {
        let stream = TcpStream::connect(&self.address).await?;
        stream.set_nodelay(true)?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, "application/grpc-web+proto");
        let mut request = request.body(Full::<Bytes>::from(body))?;
        request.headers_mut().extend(self.headers.clone());
        Ok(sender.send_request(request).await?)
    }

    /// Starts a call, which is named as in `agent.v1.AgentService/GetStatus`.
    pub async fn open(&self, name: &str, request: impl Message) -> Result<Answers, Status> {
        let body = [&message_prefix(request.encoded_len() as u32)[..], &request.encode_to_vec()].concat();
        let response = self.send(Method::POST, &format!("/ixward.{name}"), body).await.map_err(broken)?;
        match Status::from_header_map(response.headers()) {
            Some(status) => Err(status),
            None if !response.status().is_success() => Err(broken(response.status())),
            None => Ok(Answers { body: response.into_body(), unread: Vec::new() }),
        }
    }

    /// Makes a call that has one answer.
    pub async fn call<Answer: Message + Default>(&self, name: &str, request: impl Message) -> Result<Answer, Status> {
        let mut answers = self.open(name, request).await?;
        match (answers.message().await?, answers.message::<Answer>().await?) {
            (Some(answer), None) => Ok(answer),
            _ => Err(broken("the call did not have one answer")),
        }
    }
}

/// A call's answers.
pub struct Answers {
    body: Incoming,
    unread: Vec<u8>,
}

impl Answers {
    /// The next, or none once the call has ended well.
    pub async fn message<Answer: Message + Default>(&mut self) -> Result<Option<Answer>, Status> {
        let head = self.take(5).await?;
        let frame = self.take(u32::from_be_bytes([head[1], head[2], head[3], head[4]]) as usize).await?;
        if head[0] != TRAILERS {
            return Answer::decode(&frame[..]).map(Some).map_err(broken);
        }
        let text = String::from_utf8_lossy(&frame);
        let fields = text.lines().filter_map(|line| line.split_once(':'));
        let trailers =
            fields.filter_map(|(name, value)| name.parse::<HeaderName>().ok().zip(value.trim().parse().ok()));
        let status = Status::from_header_map(&trailers.collect::<HeaderMap>())
            .ok_or_else(|| broken("the trailers have no status"))?;
        if status.code() == Code::Ok { Ok(None) } else { Err(status) }
    }

    async fn take(&mut self, count: usize) -> Result<Vec<u8>, Status> {
        while self.unread.len() < count {
            let frame = self.body.frame().await.ok_or_else(|| broken("the call has no trailers"))?.map_err(broken)?;
            self.unread.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
        Ok(self.unread.drain(..count).collect())
    }
}

fn broken(cause: impl ToString) -> Status {
    Status::unknown(cause.to_string())
}
