//! Where this server stands in the directory.

use std::{fmt, time::SystemTime};

use ixward_directory::{Directory, PairId, PublicKey, Server, Side};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub pair: PairId,
    pub side: Side,
}

impl Place {
    pub fn of(directory: &Directory, key: &PublicKey) -> Option<Self> {
        directory.place_of(key).map(|(pair, side)| Self { pair, side })
    }

    /// The other server of the pair, for as long as the directory is in force and lists it.
    pub fn partner(self, directory: &Directory) -> Option<&Server> {
        let pair = directory.pair(self.pair).filter(|_| !directory.is_expired(SystemTime::now()))?;
        Some(pair.server(self.side.other()))
    }

    pub fn is_partner(self, directory: &Directory, key: &PublicKey) -> bool {
        self.partner(directory).is_some_and(|partner| partner.key == *key)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "server {} of pair {}", self.side, self.pair)
    }
}
