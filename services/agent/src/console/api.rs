//! `ConsoleService`.

use std::sync::Arc;
use std::time::{Instant, UNIX_EPOCH};

use ixward_member::Member;
use ixward_proto::agent::console_service_server::ConsoleService;
use ixward_proto::agent::{
    CloseSessionRequest, CloseSessionResponse, GetOverviewRequest, GetOverviewResponse, OpenSessionRequest,
    OpenSessionResponse,
};
use tonic::{Request, Response, Status};
use tracing::info;

use super::{Shared, listener::Caller, sessions::Session};
use crate::metrics::Sessions;

/// What the overview tells of the agent.
pub struct Subject {
    pub member: Member,
    pub neighbours: Sessions,
    pub filter_absent: Option<&'static str>,
    pub shadow: bool,
}

pub struct Api {
    pub shared: Arc<Shared>,
    pub subject: Subject,
}

#[tonic::async_trait]
impl ConsoleService for Api {
    async fn open_session(
        &self,
        request: Request<OpenSessionRequest>,
    ) -> Result<Response<OpenSessionResponse>, Status> {
        let lifetime = self.shared.config.session_time;
        let token = self.shared.sessions.lock().open(request.get_ref().secret.trim(), lifetime, Instant::now());
        let token = token.ok_or_else(|| {
            Status::unauthenticated("this link has been used, or has expired: run `ixward console` for a new one")
        })?;
        let from = request.extensions().get::<Caller>().map(|caller| tracing::field::display(caller.address));
        info!(from, "a browser has signed in to the console");
        let expires = (UNIX_EPOCH.elapsed().unwrap_or_default() + lifetime).as_secs();
        Ok(Response::new(OpenSessionResponse { token, expires }))
    }

    async fn close_session(
        &self,
        request: Request<CloseSessionRequest>,
    ) -> Result<Response<CloseSessionResponse>, Status> {
        if let Some(Some(session)) = request.extensions().get::<Option<Session>>() {
            self.shared.sessions.lock().close(session);
        }
        Ok(Response::new(CloseSessionResponse {}))
    }

    async fn get_overview(&self, _: Request<GetOverviewRequest>) -> Result<Response<GetOverviewResponse>, Status> {
        let (config, Subject { member, neighbours, filter_absent, shadow }) = (&self.shared.config, &self.subject);
        Ok(Response::new(GetOverviewResponse {
            version: env!("CARGO_PKG_VERSION").into(),
            route_server_asn: member.directory().route_server_asn(),
            bgp_sessions: neighbours.describe(),
            read_only: config.read_only,
            filter_absent: filter_absent.unwrap_or_default().into(),
            splitbox_absent: config.splitbox.path().err().unwrap_or_default(),
            surelink_absent: config.tunnel.path().err().unwrap_or_default(),
            shadow: *shadow,
        }))
    }
}
