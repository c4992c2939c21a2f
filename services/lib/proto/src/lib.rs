//! The contracts between ixward's processes, generated from `proto/`.

#![allow(missing_docs, clippy::all, reason = "generated code")]

/// The encoded `FileDescriptorSet` of every contract, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// As in the contract, but with the directory left encoded, so that its reader can apply limits before it decodes.
#[derive(prost::Message)]
pub struct WatchDirectoryResponse {
    #[prost(uint64, tag = "2")]
    pub version: u64,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub directory: Option<prost::bytes::Bytes>,
}

macro_rules! package {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
}

pub mod agent {
    package!("ixward.agent.v1");
}

pub use packages::{
    directory::v1 as directory, placement::v1 as placement, registry::v1 as registry, routes::v1 as routes,
};

/// Packages that refer to each other, nested as the generated paths expect.
mod packages {
    pub mod directory {
        pub mod v1 {
            package!("ixward.directory.v1");
        }
    }

    pub mod placement {
        pub mod v1 {
            package!("ixward.placement.v1");
        }
    }

    pub mod registry {
        pub mod v1 {
            package!("ixward.registry.v1");
        }
    }

    pub mod routes {
        pub mod v1 {
            package!("ixward.routes.v1");
        }
    }
}

pub mod filter {
    package!("ixward.filter.v1");
}

pub mod mpc {
    package!("ixward.mpc.v1");
}

pub mod splitbox {
    package!("ixward.splitbox.v1");
}

pub mod surelink {
    package!("ixward.surelink.v1");
}
