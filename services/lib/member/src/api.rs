//! The gRPC API on which an agent shows its member what it holds.

use std::ops::Bound;

use futures::{StreamExt, stream::BoxStream};
use ipnet::IpNet;
use ixward_bgp::{Attributes, Nlri};
use ixward_proto::agent::{
    self as wire, GetStatusRequest, GetStatusResponse, ListAnnouncementsRequest, ListAnnouncementsResponse,
    ListRoutesRequest, ListRoutesResponse,
    agent_service_server::{AgentService, AgentServiceServer},
};
use ixward_routes::agent::Announced;
use tonic::{Request, Response, Status, service::Routes};

use crate::Member;

/// Routes in one message. The table is locked for one page at a time, so a slow reader holds nothing up.
const PAGE: usize = 128;

impl Member {
    /// The member's `AgentService`. It has no access control of its own.
    pub fn api(&self) -> Routes {
        Routes::new(AgentServiceServer::new(Api(self.clone())))
    }
}

struct Api(Member);

#[tonic::async_trait]
impl AgentService for Api {
    type ListRoutesStream = BoxStream<'static, Result<ListRoutesResponse, Status>>;
    type ListAnnouncementsStream = BoxStream<'static, Result<ListAnnouncementsResponse, Status>>;

    async fn get_status(&self, _: Request<GetStatusRequest>) -> Result<Response<GetStatusResponse>, Status> {
        let status = self.0.status();
        Ok(Response::new(GetStatusResponse {
            member: Some(member(&self.0.record())),
            directory_version: self.0.directory().version(),
            servers: status.servers,
            synchronised: status.synchronised,
            held_routes: status.counts.held_routes as u64,
            stale_routes: status.counts.stale_routes as u64,
            announced_routes: status.counts.announced_routes as u64,
            ..Default::default()
        }))
    }

    async fn list_routes(
        &self,
        request: Request<ListRoutesRequest>,
    ) -> Result<Response<Self::ListRoutesStream>, Status> {
        let (source, scope) = (self.0.clone(), Scope::parse(&request.get_ref().prefix)?);
        let mut from = scope.0.map_or(Bound::Unbounded, Bound::Included);
        let next_page = move || {
            source.read(|agent| {
                let mut routes = Vec::new();
                for (prefix, ranked) in agent.table(from).take_while(|(prefix, _)| scope.contains(prefix)) {
                    routes.extend(ranked.iter().enumerate().map(|(place, route)| wire::Route {
                        prefix: prefix.to_string(),
                        announcer: agent.directory().member(route.announcer).map(member),
                        path_id: route.path_id,
                        attributes: Some(attributes(&route.attributes)),
                        best: place == 0,
                        stale: route.stale,
                        ..Default::default()
                    }));
                    from = Bound::Excluded(prefix);
                    if routes.len() >= PAGE {
                        break;
                    }
                }
                (!routes.is_empty()).then_some(Ok(ListRoutesResponse { routes }))
            })
        };
        Ok(Response::new(futures::stream::iter(std::iter::from_fn(next_page)).boxed()))
    }

    async fn list_announcements(
        &self,
        request: Request<ListAnnouncementsRequest>,
    ) -> Result<Response<Self::ListAnnouncementsStream>, Status> {
        let (source, scope) = (self.0.clone(), Scope::parse(&request.get_ref().prefix)?);
        let position = source.record().position;
        let mut from = scope.0.map_or(Bound::Unbounded, |prefix| Bound::Included(Nlri { prefix, path_id: 0 }));
        let next_page = move || {
            source.read(|agent| {
                let directory = agent.directory();
                let others = directory.members().iter().filter(|member| member.position != position).count();
                let page = agent.announcements(from).take_while(|own| scope.contains(&own.nlri.prefix)).take(PAGE);
                let announcement = |Announced { nlri, attributes: announced, .. }| {
                    from = Bound::Excluded(nlri);
                    let allowed = agent.recipients(announced).len();
                    wire::Announcement {
                        prefix: nlri.prefix.to_string(),
                        path_id: nlri.path_id,
                        attributes: Some(attributes(announced)),
                        allowed: allowed as u32,
                        denied: (others - allowed) as u32,
                        ..Default::default()
                    }
                };
                let announcements: Vec<_> = page.map(announcement).collect();
                (!announcements.is_empty()).then_some(Ok(ListAnnouncementsResponse { announcements }))
            })
        };
        Ok(Response::new(futures::stream::iter(std::iter::from_fn(next_page)).boxed()))
    }
}

/// The prefix that a listing keeps within. In prefix order, all that it contains follows it directly.
#[derive(Clone, Copy)]
struct Scope(Option<IpNet>);

impl Scope {
    fn parse(text: &str) -> Result<Self, Status> {
        if text.is_empty() {
            return Ok(Self(None));
        }
        let invalid = |_| Status::invalid_argument(format!("{text:?} is not a prefix such as 192.0.2.0/24"));
        Ok(Self(Some(text.parse::<IpNet>().map_err(invalid)?.trunc())))
    }

    fn contains(self, prefix: &IpNet) -> bool {
        self.0.is_none_or(|scope| scope.contains(prefix))
    }
}

fn member(record: &ixward_directory::Member) -> wire::Member {
    wire::Member { asn: record.asn, address: record.address().to_string(), name: record.name.clone() }
}

fn attributes(attributes: &Attributes) -> wire::Attributes {
    let standard = attributes.communities().map(|community| community.to_string());
    wire::Attributes {
        as_path: attributes.as_path().to_string(),
        next_hop: attributes.next_hop().to_string(),
        origin: attributes.origin().to_string(),
        med: attributes.med(),
        communities: standard.chain(attributes.large_communities().map(|community| community.to_string())).collect(),
        ..Default::default()
    }
}
