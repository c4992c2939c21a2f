//! The member console: its pages, and gRPC-Web for whoever has had a link from the agent's socket.

mod allowed;
mod api;
mod calls;
mod config;
mod files;
mod listener;
mod origin;
mod sessions;
mod tls;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use anyhow::ensure;
use ixward_proto::agent::console_access_service_server::{ConsoleAccessService, ConsoleAccessServiceServer};
use ixward_proto::agent::console_service_server::ConsoleServiceServer;
use ixward_proto::agent::{CreateLinkRequest, CreateLinkResponse, EndSessionsRequest, EndSessionsResponse};
use parking_lot::Mutex;
use tonic::{Request, Response, Status, service::Routes};
use tracing::{info, warn};

pub use self::api::Subject;
pub use self::config::{Config, Section};
use self::{
    api::Api,
    calls::Calls,
    sessions::{LINK_TIME, Sessions},
    tls::Certificate,
};
use crate::limits;

struct Shared {
    config: Config,
    sessions: Mutex<Sessions>,
}

/// Serves `api` to browsers, and adds `ConsoleAccessService` for the socket. No failure here stops the routes: it is
/// logged, and the next request for a link tries again.
pub fn start(config: Config, subject: Subject, api: Routes) -> Routes {
    let shared = Arc::new(Shared { config, sessions: Mutex::default() });
    let own = ConsoleServiceServer::new(Api { shared: shared.clone(), subject });
    let routes = limits::around(api.clone().add_service(own)).prepare();
    let access = Access { calls: Calls { shared: shared.clone(), routes }, address: Mutex::default() };
    if shared.config.enabled
        && shared.config.listen.is_some()
        && let Err(error) = access.listen()
    {
        warn!("the console is not served: {error:#}");
    }
    api.add_service(ConsoleAccessServiceServer::new(access))
}

impl Config {
    /// For `--check`.
    pub fn check_certificate(&self) -> anyhow::Result<()> {
        self.tls.iter().filter(|_| self.enabled).try_for_each(|files| Certificate::read(files).map(drop))
    }
}

struct Access {
    calls: Calls,
    /// Once the port is open.
    address: Mutex<Option<SocketAddr>>,
}

impl Access {
    fn listen(&self) -> anyhow::Result<SocketAddr> {
        match &mut *self.address.lock() {
            Some(address) => Ok(*address),
            none => Ok(*none.insert(listener::start(self.calls.clone())?)),
        }
    }

    fn link(&self) -> anyhow::Result<String> {
        let Shared { config, sessions } = &*self.calls.shared;
        ensure!(config.enabled, "the console is turned off, by the agent's `console.enabled`");
        ensure!(
            config.files.join(files::INDEX).is_file(),
            "the console's pages are not in {}: install bin/web/console there, or set `console.files`",
            config.files.display()
        );
        let address = self.listen()?;
        let origin = config.url.clone().unwrap_or_else(|| format!("{}://{address}", origin::scheme(config)));
        // A browser sends no fragment, so the secret is in no request's address, and in no proxy's log.
        Ok(format!("{origin}/#link={}", sessions.lock().link(Instant::now())))
    }
}

#[tonic::async_trait]
impl ConsoleAccessService for Access {
    async fn create_link(&self, _: Request<CreateLinkRequest>) -> Result<Response<CreateLinkResponse>, Status> {
        let url = self.link().map_err(|error| Status::failed_precondition(format!("{error:#}")))?;
        Ok(Response::new(CreateLinkResponse { url, valid_seconds: LINK_TIME.as_secs() as u32 }))
    }

    async fn end_sessions(&self, _: Request<EndSessionsRequest>) -> Result<Response<EndSessionsResponse>, Status> {
        let sessions = self.calls.shared.sessions.lock().close_all(Instant::now()) as u32;
        info!(sessions, "ended the console's sessions");
        Ok(Response::new(EndSessionsResponse { sessions }))
    }
}
