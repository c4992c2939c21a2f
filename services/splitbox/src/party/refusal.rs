//! Why a party does not take a set-up. Each message is for the member.

use std::net::IpAddr;

use ixward_matching::{InvalidSetup, PROTOCOL};
use tonic::{Code, Status};

use crate::ownership::Foreign;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("it speaks protocol {PROTOCOL} and the client {0}: upgrade the older")]
    Protocol(u32),
    #[error("it is stopping")]
    Draining,
    #[error("its directory has expired")]
    Expired,
    #[error("its directory lists no port with the client's key")]
    Stranger,
    #[error(transparent)]
    ForeignPrefix(#[from] Foreign),
    #[error("by its directory, {0} is neither the port's address nor in the member's prefixes")]
    ForeignAddress(IpAddr),
    #[error("its directory lists no processor at one of the endpoints")]
    UnlistedProcessor,
    #[error("the processor {0} is named twice")]
    RepeatedProcessor(String),
    #[error("it has no address in a family of {0}")]
    Unreachable(String),
    #[error("the request is malformed: {0}")]
    Malformed(&'static str),
    #[error(transparent)]
    Setup(#[from] InvalidSetup),
    #[error("the set-up has {given} {what}, and a member's quota is {quota}")]
    Quota { what: &'static str, given: usize, quota: usize },
    #[error("it has no memory left for a table of this size")]
    Full,
    #[error("a member may make {0} set-ups a minute: try again shortly")]
    Rate(u32),
    #[error("the set-up is for another start of it")]
    OtherStart,
    #[error("the epoch has been used before")]
    UsedEpoch,
    #[error(transparent)]
    Plane(#[from] ixward_splitting::Error),
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        use Refusal::*;
        let code = match refusal {
            Draining | Plane(ixward_splitting::Error::Failed) => Code::Unavailable,
            OtherStart => Code::Aborted,
            Stranger | ForeignPrefix(_) | ForeignAddress(_) | UnlistedProcessor => Code::PermissionDenied,
            Malformed(_) | Setup(_) | RepeatedProcessor(_) => Code::InvalidArgument,
            Quota { .. } | Full | Rate(_) => Code::ResourceExhausted,
            UsedEpoch => Code::AlreadyExists,
            Protocol(_) | Expired | Unreachable(_) | Plane(_) => Code::FailedPrecondition,
        };
        Self::new(code, refusal.to_string())
    }
}

pub fn check_quota(what: &'static str, given: usize, quota: usize) -> Result<(), Refusal> {
    if given <= quota { Ok(()) } else { Err(Refusal::Quota { what, given, quota }) }
}
