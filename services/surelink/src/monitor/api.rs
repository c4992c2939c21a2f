//! The monitor's own service.

use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use ixward_proto::surelink::monitor_service_server::MonitorService;
use ixward_proto::surelink::{WatchHealthRequest, WatchHealthResponse};
use tokio::time::timeout;
use tonic::{Request, Response, Status};

use super::Shared;
use crate::limits;

/// Without a tunnel nothing wakes a reader.
const LONGEST_SILENCE: Duration = Duration::from_millis(1200);

pub struct Api(pub Shared);

#[tonic::async_trait]
impl MonitorService for Api {
    type WatchHealthStream = BoxStream<'static, Result<WatchHealthResponse, Status>>;

    async fn watch_health(
        &self,
        request: Request<WatchHealthRequest>,
    ) -> Result<Response<Self::WatchHealthStream>, Status> {
        let (WatchHealthRequest { link, history_seconds }, mut states) = (request.into_inner(), self.0.subscribe());
        limits::check_link_name(&link).map_err(limits::refusal)?;
        let first = {
            let state = states.borrow_and_update();
            let start = state.clock.now().saturating_sub(Duration::from_secs(history_seconds.into()));
            state.news(&link, start, !link.is_empty())
        };
        let rest = stream::try_unfold((states, link, first.until), async |(mut states, link, start)| {
            let _ = timeout(LONGEST_SILENCE, states.changed()).await;
            let news = states.borrow_and_update().news(&link, start, true);
            if news.has_gap {
                return Err(Status::aborted("this reader fell behind, and has missed events"));
            }
            Ok(Some((news.response, (states, link, news.until))))
        });
        Ok(Response::new(stream::iter([Ok(first.response)]).chain(rest).boxed()))
    }
}
