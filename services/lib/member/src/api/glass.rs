//! `LookingGlassService`.

use ixward_proto::agent::{
    GetMatrixRequest, GetMatrixResponse, ListPeersRequest, ListPeersResponse, MatrixRow, RouteQuery,
    SearchAnnouncementsRequest, SearchAnnouncementsResponse, SearchRoutesRequest, SearchRoutesResponse,
    looking_glass_service_server::LookingGlassService,
};
use ixward_routes::policy::Treatment;
use tonic::{Request, Response, Status};

use super::{
    announced::{Announcements, Own, Purpose},
    pages::Screen,
    peers::{Peers, cell},
    query::{PeerPage, Query},
    received::Received,
};
use crate::Member;

pub struct Glass(pub Member);

impl Glass {
    async fn announcements(&self, query: Option<RouteQuery>, refused: bool) -> Result<Screen<Own>, Status> {
        let Query { cursor, search, size } = Query::new(query, &self.0.directory())?;
        let listing = Announcements { member: self.0.clone(), search, refused, purpose: Purpose::Screen };
        Ok(cursor.screen(listing, size).await)
    }
}

#[tonic::async_trait]
impl LookingGlassService for Glass {
    async fn search_routes(
        &self,
        request: Request<SearchRoutesRequest>,
    ) -> Result<Response<SearchRoutesResponse>, Status> {
        let view = request.get_ref().view();
        let Query { cursor, search, size } = Query::new(request.into_inner().query, &self.0.directory())?;
        let listing = Received { member: self.0.clone(), view, search };
        let Screen { entries: routes, next_page_token, partial } = cursor.screen(listing, size).await;
        Ok(Response::new(SearchRoutesResponse { routes, next_page_token, partial }))
    }

    async fn search_announcements(
        &self,
        request: Request<SearchAnnouncementsRequest>,
    ) -> Result<Response<SearchAnnouncementsResponse>, Status> {
        let SearchAnnouncementsRequest { query, refused } = request.into_inner();
        let Screen { entries, next_page_token, partial } = self.announcements(query, refused).await?;
        let announcements = entries.into_iter().map(|own| own.shown).collect();
        Ok(Response::new(SearchAnnouncementsResponse { announcements, next_page_token, partial }))
    }

    async fn get_matrix(&self, request: Request<GetMatrixRequest>) -> Result<Response<GetMatrixResponse>, Status> {
        let GetMatrixRequest { announcements, refused, peers: query, exceptions } = request.into_inner();
        let Screen { entries, next_page_token, partial } = self.announcements(announcements, refused).await?;
        let directory = self.0.directory();
        let peers = Peers::of(&self.0.record(), &directory);
        let mut rows = Vec::new();
        for Own { shown, route } in entries {
            let treatments = peers.treatments(&route);
            rows.push((shown, commonest(&treatments), treatments));
            tokio::task::yield_now().await;
        }
        let is_exception = |index: usize| rows.iter().any(|(_, usual, treatments)| treatments[index] != *usual);
        let columns = PeerPage::new(query, &peers.ports, |index| !exceptions || is_exception(index))?;
        let rows = rows.into_iter().map(|(shown, usual, treatments)| MatrixRow {
            announcement: Some(shown),
            cells: columns.shown.iter().map(|&index| cell(treatments[index])).collect(),
            usual: Some(cell(usual)),
        });
        Ok(Response::new(GetMatrixResponse {
            rows: rows.collect(),
            next_page_token,
            partial,
            peers: columns.shown.iter().map(|&index| peers.ports[index].describe()).collect(),
            next_peer_page_token: columns.next_token,
            total_peers: columns.total,
        }))
    }

    async fn list_peers(&self, request: Request<ListPeersRequest>) -> Result<Response<ListPeersResponse>, Status> {
        let directory = self.0.directory();
        let ports = Peers::of(&self.0.record(), &directory).ports;
        let PeerPage { shown, next_token, total } = PeerPage::new(request.into_inner().query, &ports, |_| true)?;
        let peers = shown.into_iter().map(|index| ports[index].describe()).collect();
        Ok(Response::new(ListPeersResponse { peers, next_page_token: next_token, total_peers: total }))
    }
}

/// In a tie, to be denied is the exception.
fn commonest(treatments: &[Option<Treatment>]) -> Option<Treatment> {
    // There are only 17 kinds.
    let mut counts: Vec<(Option<Treatment>, usize)> = Vec::new();
    for treatment in treatments {
        match counts.iter_mut().find(|(kind, _)| kind == treatment) {
            Some((_, count)) => *count += 1,
            None => counts.push((*treatment, 1)),
        }
    }
    counts.into_iter().max_by_key(|(kind, count)| (*count, kind.is_some(), *kind == Some(Treatment::default())))?.0
}
