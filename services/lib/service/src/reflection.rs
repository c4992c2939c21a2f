//! What lets grpcurl and its like call a service without the proto files.

use anyhow::Result;
use tonic::service::Routes;

/// Adds gRPC reflection. It describes every contract, whether or not `routes` serve it.
pub fn with_reflection(routes: Routes) -> Result<Routes> {
    let reflection = tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(ixward_proto::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        .build_v1()?;
    Ok(routes.add_service(reflection))
}
