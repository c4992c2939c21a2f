//! Why a call was refused.

use std::io;
use std::net::SocketAddr;

use crate::{LinkId, PathId};

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No link has this number.
    #[error("there is no link {0}")]
    NoLink(LinkId),
    /// No path has this number.
    #[error("there is no path {0}")]
    NoPath(PathId),
    /// The path has no such SA.
    #[error("there is no SA with SPI {0:08x}")]
    NoSa(u32),
    /// The plane was not started with this address.
    #[error("{0} is not one of this tunnel's endpoints")]
    NoEndpoint(SocketAddr),
    /// An argument is out of range, or names something that exists already.
    #[error("{0}")]
    Invalid(String),
    /// The kernel refused.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was tried.
        action: String,
        /// What the kernel or the program answered.
        cause: io::Error,
    },
}

pub fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise())) }
}

/// For `map_err`.
pub fn cannot<E: Into<io::Error>>(action: impl Into<String>) -> impl FnOnce(E) -> Error {
    |cause| Error::System { action: action.into(), cause: cause.into() }
}
