//! A member that makes more calls than any agent does.

use futures::{future::select_all, stream::pending};
use ixward_audit::Role;
use ixward_proto::filter::{AttestRequest, AttestResponse};
use tonic::{Request, client::Grpc};
use tonic_prost::ProstCodec;

use crate::instance::Instance;
use crate::network::in_namespace;

#[test]
fn a_member_has_few_attestations_in_progress() {
    in_namespace(async {
        let instance = Instance::start("");
        let endless = async || {
            let mut client = Grpc::new(instance.channel(Role::Neighbour).await);
            client.ready().await.unwrap();
            let path = "/ixward.filter.v1.FilterService/Attest".parse().unwrap();
            let codec = ProstCodec::<AttestRequest, AttestResponse>::default();
            client.client_streaming(Request::new(pending()), path, codec).await
        };
        let (first, _, waiting) = select_all((0..9).map(|_| Box::pin(endless()))).await;
        assert_eq!(first.unwrap_err().message(), "a member may make 8 calls at once");
        instance.connect(Role::Victim).await;
        drop(waiting);
        instance.stop().await;
    });
}
