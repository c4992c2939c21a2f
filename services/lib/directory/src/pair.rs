//! The route servers, in pairs.

use std::{collections::HashSet, fmt};

use crate::{Error, MAX_PAIRS, PublicKey, endpoint};

/// The number of a pair, below [`MAX_PAIRS`].
pub type PairId = u32;

/// One of the two route servers of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// The exchange's.
    A,
    /// The partner's.
    B,
}

impl Side {
    /// A, then B.
    pub const BOTH: [Side; 2] = [Side::A, Side::B];

    /// The other server.
    pub fn other(self) -> Side {
        Self::BOTH[1 - self.index()]
    }

    /// 0 for A and 1 for B.
    pub fn index(self) -> usize {
        self as usize
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["A", "B"][self.index()])
    }
}

/// A route server, placement, a filter host or a SplitBox host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    /// The key that it proves in TLS.
    pub key: PublicKey,
    /// The `host:port` that others dial.
    pub endpoint: String,
}

impl Server {
    /// The endpoint's name or address, without brackets.
    pub fn host(&self) -> &str {
        endpoint::host(&self.endpoint)
    }
}

/// Two route servers that compute together, one from each operator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerPair {
    /// The number under which both operators list their server.
    pub id: PairId,
    /// Server A, then server B.
    pub servers: [Server; 2],
}

impl ServerPair {
    /// One of the two.
    pub fn server(&self, side: Side) -> &Server {
        &self.servers[side.index()]
    }
}

pub(crate) fn validate(pairs: &[ServerPair]) -> Result<(), Error> {
    if pairs.is_empty() {
        return Err(Error::NoPair);
    }
    let (mut ids, mut endpoints) = (HashSet::new(), HashSet::new());
    for pair in pairs {
        if pair.id as usize >= MAX_PAIRS || !ids.insert(pair.id) {
            return Err(Error::PairNumber(pair.id));
        }
        for Server { endpoint, .. } in &pair.servers {
            if !endpoint::is_valid(endpoint) {
                return Err(Error::Endpoint(endpoint.clone()));
            }
            if !endpoints.insert(endpoint.to_ascii_lowercase()) {
                return Err(Error::SharedEndpoint(endpoint.clone()));
            }
        }
    }
    Ok(())
}
