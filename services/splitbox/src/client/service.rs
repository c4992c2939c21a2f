//! The member's socket.

use std::{path::PathBuf, sync::Arc, time::Duration};

use ixward_bounds::Places;
use ixward_proto::splitbox::{
    ApplyRequest, ApplyResponse, GetStatusRequest, GetStatusResponse, State, StopRequest, StopResponse,
    client_service_server::{ClientService, ClientServiceServer},
};
use ixward_rules::MAX_FILE_BYTES;
use ixward_splitting::ClientPlane;
use tokio::sync::{Mutex, watch};
use tokio::{task::spawn_blocking, time::timeout};
use tonic::service::{Routes, interceptor::InterceptedService};
use tonic::{Request, Response, Status};

use super::{counts, driver::View, machine::Steered, orders::Orders, rules::Compiled, store::read_rules};

/// How long an answer waits for the neighbours to be told.
const SETTLING: Duration = Duration::from_secs(15);
/// Each may hold a rule file, and a thread. It is more than the changes that may wait, which leaves room for a status.
const CALLS: usize = 16;

pub struct Service {
    pub plane: Arc<ClientPlane>,
    pub seed: [u8; 32],
    pub orders: Orders,
    pub view: watch::Receiver<View>,
    /// The configuration's rule file.
    pub file: Option<PathBuf>,
    /// Why its rules are not in force.
    pub file_problem: parking_lot::Mutex<Option<String>>,
    pub compiling: Arc<Mutex<()>>,
}

fn failed(error: impl ToString) -> Status {
    Status::internal(error.to_string())
}

impl Service {
    /// A call is refused before its message is read. Its place is free once its extensions are dropped.
    pub fn routes(self: Arc<Self>) -> Routes {
        let places = Places::default();
        let admit = move |mut request: Request<()>| -> Result<_, Status> {
            let is_full = || Status::resource_exhausted(format!("the client takes {CALLS} calls at once"));
            request.extensions_mut().insert(places.take((), CALLS).ok_or_else(is_full)?);
            Ok(request)
        };
        let service = ClientServiceServer::from_arc(self).max_decoding_message_size(MAX_FILE_BYTES + 16);
        Routes::new(InterceptedService::new(service, admit))
    }

    /// One file at a time, which bounds the memory.
    pub async fn compile(&self, text: String) -> Result<Arc<Compiled>, Status> {
        let (turn, seed) = (self.compiling.clone().lock_owned().await, self.seed);
        let (compiled, _) = spawn_blocking(move || (Compiled::new(text, &seed), turn)).await.map_err(failed)?;
        compiled.map_err(|error| Status::invalid_argument(format!("{error:#}")))
    }
}

#[tonic::async_trait]
impl ClientService for Service {
    async fn apply(&self, request: Request<ApplyRequest>) -> Result<Response<ApplyResponse>, Status> {
        let (_, place, ApplyRequest { rules: text }) = request.into_parts();
        if let Some(file) = self.file.clone() {
            let message = format!("the client follows {}: change that file instead", file.display());
            // The place goes with the work, so that a caller who hangs up does not get it back early.
            let place = place.clone();
            let (own, _) = spawn_blocking(move || (read_rules(&file), place)).await.map_err(failed)?;
            if !own.is_ok_and(|own| own == text) {
                return Err(Status::failed_precondition(message));
            }
        }
        self.orders.place(Some(self.compile(text).await?)).await?;
        let is_settling = |view: &View| {
            matches!(view.state, State::Serving | State::Unsteered)
                && matches!(view.steering, None | Some(Steered::Taken { is_settled: false, .. }))
        };
        _ = timeout(SETTLING, self.view.clone().wait_for(|view| !is_settling(view))).await;
        Ok(ApplyResponse {}.into())
    }

    async fn stop(&self, _place: Request<StopRequest>) -> Result<Response<StopResponse>, Status> {
        self.orders.place(None).await.map(|()| StopResponse {}.into())
    }

    async fn get_status(&self, place: Request<GetStatusRequest>) -> Result<Response<GetStatusResponse>, Status> {
        let (View { state, problem, current, rules, .. }, plane) = (self.view.borrow().clone(), self.plane.clone());
        let counted = spawn_blocking(move || (plane.counts(), rules.map(|rules| rules.report()), place));
        let (totals, rules, _) = counted.await.map_err(failed)?;
        let (totals, plan) = (totals.map_err(failed)?, current.as_ref().map(|(_, plan)| plan));
        let named = |counts: &[(&str, u64)]| counts.iter().map(|&(name, count)| (name.into(), count)).collect();
        Ok(Response::new(GetStatusResponse {
            state: state.into(),
            problem: problem.into_iter().chain(self.file_problem.lock().clone()).reduce(|a, b| format!("{a}; {b}")),
            epoch: current.as_ref().map(|(epoch, _)| epoch.0),
            entry: plan.map(|plan| plan.entry.endpoint.clone()),
            processors: plan.iter().flat_map(|plan| &plan.processors).map(|it| it.endpoint.clone()).collect(),
            prefixes: plan.iter().flat_map(|plan| &plan.prefixes).map(ToString::to_string).collect(),
            rules,
            packets: named(&counts::packets(&totals)),
            drops: named(&counts::drops(&totals)),
            connections: totals.functions.connections,
        }))
    }
}
