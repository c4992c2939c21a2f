//! Stands for the agent and the neighbours' routers: a steering becomes a route of the outside world.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use ixward_proto::agent::{
    GetSteeringRequest, GetSteeringResponse, SteerRequest, SteerResponse, Steering, UnsteerRequest, UnsteerResponse,
    steering_service_server::{SteeringService, SteeringServiceServer},
};
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tonic::{Request, Response, Status, service::Routes};

use crate::site::{PORTS, PREFIXES, address, party_at, shell};

pub struct Agent {
    pub runtime: Runtime,
    state: Arc<State>,
}

#[derive(Default)]
struct State(Mutex<Option<SteerRequest>>);

impl Agent {
    pub fn start(socket: &Path) -> Result<Self> {
        let (runtime, state) = (Runtime::new()?, Arc::new(State::default()));
        route(PORTS[0])?;
        let listener = runtime.block_on(async { ixward_transport::bind_local(socket) })?;
        runtime.spawn(ixward_transport::serve_local(
            listener,
            Routes::new(SteeringServiceServer::from_arc(state.clone())),
        ));
        Ok(Self { runtime, state })
    }

    /// The lease of the steering, if there is one.
    pub fn lease(&self) -> Option<u32> {
        self.state.0.lock().as_ref().map(|steering| steering.lease_seconds)
    }
}

fn route(next_hop: &str) -> Result<String> {
    shell(&format!("ip route replace {} via {next_hop}", PREFIXES[0]))
}

impl State {
    fn set(&self, steering: Option<SteerRequest>) {
        let mut last = self.0.lock();
        if *last != steering {
            route(&steering.as_ref().map_or(PORTS[0].into(), |it| address(party_at(&it.entry)).to_string())).unwrap();
        }
        *last = steering;
    }
}

#[tonic::async_trait]
impl SteeringService for State {
    async fn steer(&self, request: Request<SteerRequest>) -> Result<Response<SteerResponse>, Status> {
        assert_eq!(request.get_ref().prefixes, PREFIXES[..1]);
        self.set(Some(request.into_inner()));
        Ok(SteerResponse { steering: Some(Steering { settled: true, ..Steering::default() }) }.into())
    }

    async fn unsteer(&self, _: Request<UnsteerRequest>) -> Result<Response<UnsteerResponse>, Status> {
        self.set(None);
        Ok(UnsteerResponse::default().into())
    }

    async fn get_steering(&self, _: Request<GetSteeringRequest>) -> Result<Response<GetSteeringResponse>, Status> {
        Err(Status::unimplemented("the client does not ask"))
    }
}
