//! The bounded pool of OTs, and the extension that keeps it full.

use std::{collections::VecDeque, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream};
use ixward_mpc::extension::{BUNDLE_BYTES, BUNDLE_OTS, Bundle, CHUNK_BUNDLES, Extender};
use ixward_proto::mpc::frame::Kind;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::{
    PairError,
    wire::Wire,
    work::{CORES, offload},
};

pub(crate) const CHUNK_BYTES: usize = CHUNK_BUNDLES * BUNDLE_BYTES;

/// The chunks that queue for the other server's matrix. With more, a chunk leaves the cache before it is finished.
const UNANSWERED_CHUNKS: usize = 4;

/// What is left of a chunk. A chunk holds its place in the pool from before it is begun until it is spent, which is
/// what bounds the pool and the queues in this file.
struct Stock {
    bundles: VecDeque<Bundle>,
    _place: OwnedSemaphorePermit,
}

/// OTs in the order in which both servers spend them.
pub(crate) struct Pool {
    open: Option<Stock>,
    ready: mpsc::UnboundedReceiver<Stock>,
}

/// The end at which a pool is filled.
pub(crate) struct Supply {
    places: Arc<Semaphore>,
    ready: mpsc::UnboundedSender<Stock>,
}

impl Pool {
    pub(crate) fn new(bytes: usize) -> (Self, Supply) {
        let (sender, ready) = mpsc::unbounded_channel();
        let places = Arc::new(Semaphore::new((bytes / CHUNK_BYTES).max(1)));
        (Self { open: None, ready }, Supply { places, ready: sender })
    }

    /// The OTs that are ready, in each direction.
    pub(crate) fn level(&self) -> usize {
        (self.ready.len() * CHUNK_BUNDLES + self.open.as_ref().map_or(0, |stock| stock.bundles.len())) * BUNDLE_OTS
    }

    /// Waits for the next `count` bundles, which may be more than the pool holds. `None` if the supply has ended.
    pub(crate) async fn take(&mut self, count: usize) -> Option<Vec<Bundle>> {
        let mut taken = Vec::with_capacity(count);
        while taken.len() < count {
            let mut stock = match self.open.take() {
                Some(stock) => stock,
                None => self.ready.recv().await?,
            };
            taken.extend(stock.bundles.drain(..stock.bundles.len().min(count - taken.len())));
            self.open = Some(stock).filter(|stock| !stock.bundles.is_empty());
        }
        Some(taken)
    }
}

impl Supply {
    /// Makes a chunk whenever the pool has room for one, until the link fails.
    ///
    /// The other server's matrix is read only for a chunk that has its place, so that server cannot overfill the pool.
    pub(crate) async fn run(&self, Wire { outgoing, mut incoming }: Wire, mut extender: Extender) -> PairError {
        let (begun, mut pending) = mpsc::channel(UNANSWERED_CHUNKS);
        let send = async {
            let places = stream::repeat(&self.places).then(|places| Arc::clone(places).acquire_owned());
            let chunks = places.map_err(PairError::lost).map_ok(|place| {
                let chunk = extender.next_chunk();
                offload(move || Ok((chunk.begin(&mut rand::rng()), place)))
            });
            let mut chunks = chunks.boxed().try_buffered(*CORES);
            while let Some(((chunk, matrix), place)) = chunks.try_next().await? {
                outgoing.send(Kind::Matrix(matrix.into())).await?;
                begun.send((chunk, place)).await.map_err(|_| PairError::closed())?;
            }
            Ok(())
        };
        let receive = async {
            let chunks = stream::try_unfold((&mut pending, &mut incoming), |(pending, incoming)| async {
                let Some((chunk, place)) = pending.recv().await else { return Ok(None) };
                let Kind::Matrix(matrix) = incoming.next().await? else {
                    return Err(PairError::Protocol("something other than a matrix"));
                };
                let stock = offload(move || Ok(Stock { bundles: chunk.finish(&matrix)?.into(), _place: place }));
                Ok(Some((stock, (pending, incoming))))
            });
            let mut chunks = chunks.boxed().try_buffered(*CORES);
            while let Some(stock) = chunks.try_next().await? {
                self.ready.send(stock).map_err(|_| PairError::closed())?;
            }
            Ok(())
        };
        tokio::try_join!(send, receive).err().unwrap_or_else(PairError::closed)
    }
}
