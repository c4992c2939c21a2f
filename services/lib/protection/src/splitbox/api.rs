//! `SteeringService`.

use ixward_proto::agent::steering_service_server::{SteeringService, SteeringServiceServer};
use ixward_proto::agent::{
    GetSteeringRequest, GetSteeringResponse, SteerRequest, SteerResponse, UnsteerRequest, UnsteerResponse,
};
use tonic::{Request, Response, Status, service::Routes};

use super::{Order, SplitBox};

/// Adds `SteeringService`, or one that refuses every call with a reason. It has no access control of its own.
pub fn add_service(routes: Routes, splitbox: Result<SplitBox, &'static str>) -> Routes {
    routes.add_service(SteeringServiceServer::new(Api(splitbox)))
}

struct Api(Result<SplitBox, &'static str>);

impl Api {
    fn splitbox(&self) -> Result<&SplitBox, Status> {
        self.0.as_ref().map_err(|&reason| Status::failed_precondition(reason))
    }
}

#[tonic::async_trait]
impl SteeringService for Api {
    async fn steer(&self, request: Request<SteerRequest>) -> Result<Response<SteerResponse>, Status> {
        let (splitbox, SteerRequest { prefixes, entry, lease_seconds }) = (self.splitbox()?, request.into_inner());
        let order = Order::new(&prefixes, entry, lease_seconds)?;
        let steering = splitbox.with(|keeper| keeper.steer(order).map(|()| keeper.describe())).await??;
        Ok(Response::new(SteerResponse { steering }))
    }

    async fn unsteer(&self, _: Request<UnsteerRequest>) -> Result<Response<UnsteerResponse>, Status> {
        let prefixes = self.splitbox()?.with(|keeper| keeper.unsteer()).await??;
        Ok(Response::new(UnsteerResponse { prefixes: prefixes.iter().map(ToString::to_string).collect() }))
    }

    async fn get_steering(&self, _: Request<GetSteeringRequest>) -> Result<Response<GetSteeringResponse>, Status> {
        Ok(Response::new(GetSteeringResponse { steering: self.splitbox()?.with(|keeper| keeper.describe()).await? }))
    }
}
