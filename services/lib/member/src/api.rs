//! The gRPC API on which an agent shows its member what it holds.

mod announced;
mod glass;
mod pages;
mod peers;
mod query;
mod received;
mod search;

use futures::{StreamExt, stream::BoxStream};
use ixward_bgp::Attributes;
use ixward_directory::ClassicPort;
use ixward_proto::agent::{
    self as wire, GetStatusRequest, GetStatusResponse, ListAnnouncementsRequest, ListAnnouncementsResponse,
    ListRoutesRequest, ListRoutesResponse,
    agent_service_server::{AgentService, AgentServiceServer},
    looking_glass_service_server::LookingGlassServiceServer,
};
use ixward_vetting::Reason;
use tonic::{Request, Response, Status, service::Routes};

use self::{
    announced::{Announcements, Own, Purpose},
    glass::Glass,
    pages::Cursor,
    received::Received,
    search::Search,
};
use crate::Member;

impl Member {
    /// The member's `AgentService` and `LookingGlassService`. They have no access control of their own.
    ///
    /// `bgp_sessions` tells of the routers, which a member does not know.
    pub fn api(&self, bgp_sessions: impl Fn() -> Vec<wire::BgpSession> + Send + Sync + 'static) -> Routes {
        Routes::new(AgentServiceServer::new(Api(self.clone(), Box::new(bgp_sessions))))
            .add_service(LookingGlassServiceServer::new(Glass(self.clone())))
    }
}

struct Api(Member, Box<dyn Fn() -> Vec<wire::BgpSession> + Send + Sync>);

#[tonic::async_trait]
impl AgentService for Api {
    type ListRoutesStream = BoxStream<'static, Result<ListRoutesResponse, Status>>;
    type ListAnnouncementsStream = BoxStream<'static, Result<ListAnnouncementsResponse, Status>>;

    async fn get_status(&self, _: Request<GetStatusRequest>) -> Result<Response<GetStatusResponse>, Status> {
        let (status, record) = (self.0.status(), self.0.record());
        Ok(Response::new(GetStatusResponse {
            member: Some(member(&record)),
            directory_version: self.0.directory().version(),
            servers: status.servers,
            synchronised: status.synchronised,
            held_routes: status.counts.held_routes as u64,
            stale_routes: status.counts.stale_routes as u64,
            announced_routes: status.counts.announced_routes as u64,
            gateway: record.gateway,
            selecting_pair: self.0.read(|agent| agent.selecting_pair()),
            bgp_sessions: self.1(),
        }))
    }

    async fn list_routes(
        &self,
        request: Request<ListRoutesRequest>,
    ) -> Result<Response<Self::ListRoutesStream>, Status> {
        let request = request.into_inner();
        let cursor = Cursor::start(&request.prefix, request.scope())?;
        let listing = Received { member: self.0.clone(), view: request.view(), search: Search::new(request.search)? };
        Ok(Response::new(cursor.pages(listing).map(|routes| Ok(ListRoutesResponse { routes })).boxed()))
    }

    async fn list_announcements(
        &self,
        request: Request<ListAnnouncementsRequest>,
    ) -> Result<Response<Self::ListAnnouncementsStream>, Status> {
        let cursor = Cursor::start(&request.get_ref().prefix, request.get_ref().scope())?;
        let ListAnnouncementsRequest { search, refused, with_peers, .. } = request.into_inner();
        let purpose = if with_peers { Purpose::ListWithPeers } else { Purpose::List };
        let listing = Announcements { member: self.0.clone(), search: Search::new(search)?, refused, purpose };
        let shown = |page: Vec<Own>| page.into_iter().map(|own| own.shown).collect();
        let pages = cursor.pages(listing).map(move |page| Ok(ListAnnouncementsResponse { announcements: shown(page) }));
        Ok(Response::new(pages.boxed()))
    }
}

fn member(record: &ixward_directory::Member) -> wire::Member {
    wire::Member { asn: record.asn, address: record.address().to_string(), name: record.name.clone() }
}

fn classic_port(port: &ClassicPort) -> wire::Member {
    let address = port.addresses.first().map(ToString::to_string).unwrap_or_default();
    wire::Member { asn: port.asn, address, name: port.name.clone() }
}

fn cause(reason: Reason) -> wire::Cause {
    wire::Cause { name: ixward_vetting::name(reason).into(), explanation: ixward_vetting::explain(reason).into() }
}

fn attributes(attributes: &Attributes) -> wire::Attributes {
    let standard = attributes.communities().map(|community| community.to_string());
    wire::Attributes {
        as_path: attributes.as_path().to_string(),
        next_hop: attributes.next_hop().to_string(),
        origin: attributes.origin().to_string(),
        med: attributes.med(),
        communities: standard.chain(attributes.large_communities().map(|community| community.to_string())).collect(),
        encoded: attributes.as_bytes().to_vec().into(),
    }
}
