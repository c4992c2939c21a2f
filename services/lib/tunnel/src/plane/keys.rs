//! What IKE needs: its messages, and the SAs that it makes.

use std::net::SocketAddr;
use std::sync::Arc;

use ixward_esp::FIRST_SPI;
use parking_lot::Mutex;

use super::Plane;
use crate::error::{cannot, require};
use crate::ingress::IKE_MARKER;
use crate::sa::Inbound;
use crate::{Direction, Error, PathId, Sa, Traffic, Via};

impl Plane {
    /// An inbound SA works at once, and an outbound one after [`Self::send_with`].
    pub fn add_sa(&self, id: PathId, direction: Direction, sa: Sa) -> Result<(), Error> {
        let spi = sa.spi;
        require(spi >= FIRST_SPI, || format!("SPI {spi} is reserved"))?;
        match direction {
            Direction::Outbound => self.shared.tables().path(id)?.state.sender.lock().add(id, sa),
            Direction::Inbound => self.change(|tables| {
                require(!tables.inbound.contains_key(&spi), || format!("SPI {spi:08x} is in use"))?;
                tables.path(id)?.measure(|meter| meter.start_receiving(id, spi));
                tables.inbound.insert(spi, (id, Arc::new(Mutex::new(Inbound::new(id, sa)))));
                Ok(())
            }),
        }
    }

    /// Chooses a path's outbound SA. One that was used before goes on from its last sequence number.
    pub fn send_with(&self, id: PathId, spi: u32) -> Result<(), Error> {
        let tables = self.shared.tables();
        let entry = tables.path(id)?;
        entry.state.sender.lock().choose(&self.shared, entry, spi)
    }

    /// Removes an SA, if it exists. A path that was sending with it is left with none.
    pub fn remove_sa(&self, id: PathId, direction: Direction, spi: u32) {
        self.update(|tables| {
            let Some(entry) = tables.paths.get(&id) else { return };
            if direction == Direction::Outbound {
                entry.state.sender.lock().remove(&self.shared, entry, spi);
            } else if tables.inbound.get(&spi).is_some_and(|(path, _)| *path == id) {
                tables.inbound.remove(&spi);
                entry.measure(|meter| meter.stop_receiving(spi, self.shared.now()));
            }
        });
    }

    /// What an SA has carried, counted as a [`Volume`](crate::Volume) is.
    pub fn usage(&self, id: PathId, direction: Direction, spi: u32) -> Option<Traffic> {
        let tables = self.shared.tables();
        match direction {
            Direction::Outbound => tables.paths.get(&id)?.state.sender.lock().usage(spi),
            Direction::Inbound => Some(tables.inbound.get(&spi).filter(|(path, _)| *path == id)?.1.lock().wear.carried),
        }
    }

    /// Sends an IKE message along a path, which needs no SA for it.
    pub fn send_ike(&self, id: PathId, message: &[u8]) -> Result<(), Error> {
        let tables = self.shared.tables();
        let entry = tables.path(id)?;
        entry.state.ike.note_sent(message);
        let datagram = frame(entry.path.via, message);
        entry.wire.send(&datagram, datagram.len()).map_err(cannot(format!("send to {}", entry.path.remote)))
    }

    /// Answers a sender that matches no path.
    pub fn send_ike_to(
        &self,
        local: SocketAddr,
        remote: SocketAddr,
        via: Option<Via>,
        message: &[u8],
    ) -> Result<(), Error> {
        let tables = self.shared.tables();
        let listener = tables.listeners.iter().find(|wire| wire.local == local).ok_or(Error::NoEndpoint(local))?;
        listener.send_to(&frame(via, message), remote).map_err(cannot(format!("send to {remote}")))
    }
}

fn frame(via: Option<Via>, message: &[u8]) -> Vec<u8> {
    via.into_iter().flat_map(Via::header).chain(IKE_MARKER).chain(message.iter().copied()).collect()
}
