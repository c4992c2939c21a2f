//! Shadow mode: how the member's table differs from that of a classic route server.

mod compare;
mod essence;
mod report;
mod walk;

use std::net::IpAddr;
use std::sync::Arc;

use ixward_bgp::Families;
use ixward_member::Member;
use ixward_proto::agent::shadow_service_server::{ShadowService, ShadowServiceServer};
use ixward_proto::agent::{CompareRequest, CompareResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::Routes;
use tonic::{Request, Response, Status};
use walk::Walk;

use crate::config::NeighbourConfig;
use crate::duty::Duty;
use crate::tables::Tables;

/// Differences in one message, which keeps it under gRPC's 4 MiB even if every route is as large as can be.
const DIFFERENCES_PER_MESSAGE: usize = 16;

struct Classic {
    /// Its place in the tables.
    index: usize,
    address: IpAddr,
    families: Families,
}

#[derive(Clone)]
pub struct Shadow {
    member: Member,
    tables: Tables,
    /// Empty unless the agent is in shadow mode.
    servers: Arc<[Classic]>,
    /// The families in which the router would be sent OTC.
    marked_families: Families,
}

impl Shadow {
    pub fn new(neighbours: &[NeighbourConfig], member: Member, tables: Tables) -> Self {
        let classic = neighbours.iter().enumerate().filter(|(_, neighbour)| neighbour.duty == Duty::Shadow);
        let servers =
            classic.map(|(index, server)| Classic { index, address: server.address, families: server.families });
        let marking = neighbours.iter().filter(|neighbour| neighbour.marks_routes());
        let marked_families = marking.flat_map(|neighbour| neighbour.families.iter()).collect();
        Self { member, tables, servers: servers.collect(), marked_families }
    }

    pub fn is_on(&self) -> bool {
        !self.servers.is_empty()
    }

    pub fn add_service(self, routes: Routes) -> Routes {
        routes.add_service(ShadowServiceServer::new(self))
    }

    /// Gives up, with nothing, as soon as the caller has gone.
    async fn stream(self, intended: bool, sender: mpsc::Sender<Result<CompareResponse, Status>>) -> Option<()> {
        for classic in self.servers.iter() {
            let send = async |differences, summary| {
                let classic_server = classic.address.to_string();
                sender.send(Ok(CompareResponse { classic_server, differences, summary })).await.ok()
            };
            let mut walk = Walk::new(&self, classic);
            while let Some(differences) = walk.next_page(|kind| intended || !kind.is_intended()) {
                for differences in differences.chunks(DIFFERENCES_PER_MESSAGE) {
                    send(differences.into(), None).await?;
                }
                // Equal tables send nothing, so no send would fail.
                if sender.is_closed() {
                    return None;
                }
                tokio::task::yield_now().await;
            }
            send(Vec::new(), Some(walk.summary())).await?;
        }
        Some(())
    }
}

#[tonic::async_trait]
impl ShadowService for Shadow {
    type CompareStream = ReceiverStream<Result<CompareResponse, Status>>;

    async fn compare(&self, request: Request<CompareRequest>) -> Result<Response<Self::CompareStream>, Status> {
        if !self.is_on() {
            return Err(Status::failed_precondition("this agent is not in shadow mode: it has no `shadow` section"));
        }
        let (sender, receiver) = mpsc::channel(4);
        tokio::spawn(self.clone().stream(request.get_ref().intended, sender));
        Ok(Response::new(receiver.into()))
    }
}
