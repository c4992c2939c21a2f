//! `ContractService`.

use std::time::Duration;

use futures::{StreamExt, stream::BoxStream};
use ipnet::IpNet;
use ixward_bounds::{Shape, Shaped};
use ixward_proto::agent::contract_service_server::{ContractService, ContractServiceServer};
use ixward_proto::agent::{
    ApplyRulesRequest, ApplyRulesResponse, ListContractsRequest, ListContractsResponse, StopContractsRequest,
    StopContractsResponse, WatchContractsRequest, WatchContractsResponse,
};
use ixward_rules::RuleSet;
use tokio::task::spawn_blocking;
use tokio_stream::wrappers::WatchStream;
use tonic::{Request, Response, Status, service::Routes};

use super::{Message, Protection};
use crate::machine::Application;

/// More than any rule set within the limits takes.
const MAX_REQUEST_BYTES: usize = 128 << 20;
/// More than can be protected, since one may lie in another.
const MAX_NAMED_PREFIXES: usize = 4096;
const MAX_PREFIX_BYTES: usize = 64;

/// Adds a `ContractService` that refuses every call with `reason`, for an agent that holds no contracts.
pub fn add_refusal(routes: Routes, reason: &'static str) -> Routes {
    add_service(routes, Err(reason))
}

pub(super) fn add_service(routes: Routes, protection: Result<Protection, &'static str>) -> Routes {
    let service = ContractServiceServer::new(Api(protection)).max_decoding_message_size(MAX_REQUEST_BYTES);
    // A list far too long is refused before it takes memory, and one a little too long by name.
    routes
        .add_service(Shaped(service, Shape { bytes: MAX_REQUEST_BYTES, fields: 16 * MAX_NAMED_PREFIXES, within: None }))
}

struct Api(Result<Protection, &'static str>);

impl Api {
    fn protection(&self) -> Result<&Protection, Status> {
        self.0.as_ref().map_err(|&reason| Status::failed_precondition(reason))
    }
}

/// An application that has no rules yet.
pub(super) fn application(seconds: u64, prefixes: &[String]) -> Result<Application, Status> {
    let lifetime = (seconds > 0).then(|| Duration::from_secs(seconds));
    Ok(Application { lifetime, prefixes: parse(prefixes)?, ..Application::default() })
}

fn parse(prefixes: &[String]) -> Result<Vec<IpNet>, Status> {
    if prefixes.len() > MAX_NAMED_PREFIXES {
        return Err(Status::invalid_argument(format!("a request may name at most {MAX_NAMED_PREFIXES} prefixes")));
    }
    if prefixes.iter().any(|text| text.len() > MAX_PREFIX_BYTES) {
        return Err(Status::invalid_argument(format!("a prefix has at most {MAX_PREFIX_BYTES} bytes")));
    }
    let parse = |text: &String| text.parse().map_err(|_| Status::invalid_argument(format!("{text:?} is not a prefix")));
    prefixes.iter().map(parse).collect()
}

fn texts(prefixes: Vec<IpNet>) -> Vec<String> {
    prefixes.iter().map(ToString::to_string).collect()
}

#[tonic::async_trait]
impl ContractService for Api {
    type WatchContractsStream = BoxStream<'static, Result<WatchContractsResponse, Status>>;

    async fn apply_rules(&self, request: Request<ApplyRulesRequest>) -> Result<Response<ApplyRulesResponse>, Status> {
        let ApplyRulesRequest { rules, seconds, prefixes, standby, reserve } = request.into_inner();
        let application = application(seconds, &prefixes)?;
        let decode = move || RuleSet::decode(&rules);
        let rules = spawn_blocking(decode).await.map_err(|error| Status::internal(error.to_string()))?;
        let rules = rules.map_err(|cause| Status::invalid_argument(cause.to_string()))?;
        let application = Application { rules, standby, reserve, ..application };
        let prefixes = texts(self.protection()?.ask(|answer| Message::Apply(application, answer)).await?);
        Ok(Response::new(ApplyRulesResponse { prefixes }))
    }

    async fn stop_contracts(
        &self,
        request: Request<StopContractsRequest>,
    ) -> Result<Response<StopContractsResponse>, Status> {
        let (prefixes, standby) = (parse(&request.get_ref().prefixes)?, request.get_ref().standby);
        let prefixes = texts(self.protection()?.ask(|answer| Message::Stop { prefixes, standby, answer }).await?);
        Ok(Response::new(StopContractsResponse { prefixes }))
    }

    async fn list_contracts(
        &self,
        _: Request<ListContractsRequest>,
    ) -> Result<Response<ListContractsResponse>, Status> {
        self.protection()?.ask(Message::List).await.map(Response::new)
    }

    async fn watch_contracts(
        &self,
        _: Request<WatchContractsRequest>,
    ) -> Result<Response<Self::WatchContractsStream>, Status> {
        Ok(Response::new(WatchStream::new(self.protection()?.status.clone()).map(Ok).boxed()))
    }
}
