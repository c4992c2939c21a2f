//! The task that owns a link's two calls: it fills the pool, sorts rounds from notes, and records why the link ended.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use ixward_mpc::extension::{Bundle, Extender};
use ixward_proto::mpc::{Round, frame::Kind};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, SetOnce, mpsc},
    time::{sleep, timeout},
};

use crate::{
    PairError, Settings,
    pool::Pool,
    wire::{Incoming, Outgoing, Wire},
};

/// The bundles in one round. This bounds the OTs that a batch of any size has in hand, at 6 MiB for each core.
const SLICE_BUNDLES: usize = 1024;
/// The memory that unread notes may take.
pub(crate) const MAX_UNREAD_BYTES: usize = 256 << 20;
/// What a note takes besides its bytes, so that empty notes are bounded too.
const NOTE_OVERHEAD: usize = 64;
/// The other server may begin its next round as soon as it has ours, before we have read its last.
const MAX_UNREAD_ROUNDS: usize = 2;
/// How long the last rounds and notes of a server that has closed the link may take to arrive.
const LINGER: Duration = Duration::from_secs(2);

type Note = (Bytes, OwnedSemaphorePermit);

/// The handle of the task. Dropping it closes the link.
pub(crate) struct Link {
    /// Weak, so that the call ends with the task.
    outgoing: mpsc::WeakSender<Kind>,
    rounds: mpsc::Receiver<Round>,
    notes: mpsc::UnboundedReceiver<Note>,
    pool: Pool,
    ending: Ending,
}

/// Why the link ended, once it has.
#[derive(Clone, Default)]
pub(crate) struct Ending(Arc<SetOnce<PairError>>);

impl Ending {
    /// Closes the link. Only the first reason is kept.
    pub(crate) fn end(&self, reason: PairError) {
        let _first = self.0.set(reason);
    }

    fn reason(&self) -> PairError {
        self.0.get().cloned().unwrap_or_else(PairError::closed)
    }
}

impl Link {
    pub(crate) fn start(control: Wire, extension: Wire, extender: Extender, settings: Settings) -> Self {
        let (pool, supply) = Pool::new(settings.pool_bytes);
        let (round_sender, rounds) = mpsc::channel(MAX_UNREAD_ROUNDS);
        let (note_sender, notes) = mpsc::unbounded_channel();
        let Wire { outgoing, mut incoming } = control;
        let link = Self { outgoing: outgoing.0.downgrade(), rounds, notes, pool, ending: Ending::default() };
        let ending = link.ending();
        tokio::spawn(async move {
            let supplying = async {
                let reason = supply.run(extension, extender).await;
                // The two calls end in any order, and the last rounds and notes may still be on their way.
                if matches!(reason, PairError::Lost(_)) {
                    sleep(LINGER).await;
                }
                reason
            };
            ending.end(tokio::select! {
                reason = sort(&mut incoming, &round_sender, &note_sender) => reason,
                reason = supplying => reason,
                reason = ending.0.wait() => reason.clone(),
            });
            // The queues close only now, so whoever finds one closed also finds the reason.
            drop((outgoing, supply, round_sender, note_sender));
            // Dropping a call that the other server has not ended resets it, which discards our own last frames.
            let _ended = timeout(LINGER, async { while incoming.next().await.is_ok() {} }).await;
        });
        link
    }

    pub(crate) fn ending(&self) -> Ending {
        self.ending.clone()
    }

    pub(crate) fn pool_level(&self) -> usize {
        self.pool.level()
    }

    /// Has `spend` turn up to `wanted` bundles into a state and its corrections, and exchanges those for the other
    /// server's. `batch` is a round without its corrections.
    pub(crate) async fn round<State, Spending: Future<Output = Result<(State, Vec<u8>), PairError>>>(
        &mut self,
        batch: &Round,
        wanted: usize,
        spend: impl FnOnce(Vec<Bundle>) -> Spending,
    ) -> Result<(State, Bytes), PairError> {
        // Checked without waiting for the pool: a server with a smaller batch in mind never makes room for our OTs.
        let receive = async {
            let peer = self.rounds.recv().await.ok_or_else(|| self.ending.reason())?;
            if peer.preference_bits != batch.preference_bits {
                return Err(PairError::Disagreement("the circuit of a batch"));
            }
            if (peer.routes, peer.recipients) != (batch.routes, batch.recipients) {
                return Err(PairError::Disagreement("the size of a batch"));
            }
            if peer.agreement != batch.agreement {
                return Err(PairError::Disagreement("the contents of a batch"));
            }
            Ok(peer.corrections)
        };
        let send = async {
            let bundles = self.pool.take(wanted.min(SLICE_BUNDLES)).await;
            let (state, corrections) = spend(bundles.ok_or_else(|| self.ending.reason())?).await?;
            let round = Round { corrections: corrections.into(), ..batch.clone() };
            open(&self.outgoing, &self.ending)?.send(Kind::Round(round)).await?;
            Ok(state)
        };
        tokio::try_join!(biased; send, receive)
    }

    pub(crate) async fn send_note(&self, note: Bytes) -> Result<(), PairError> {
        open(&self.outgoing, &self.ending)?.send(Kind::Note(note)).await
    }

    pub(crate) async fn next_note(&mut self) -> Result<Bytes, PairError> {
        self.notes.recv().await.map(|(note, _room)| note).ok_or_else(|| self.ending.reason())
    }
}

fn open(outgoing: &mpsc::WeakSender<Kind>, ending: &Ending) -> Result<Outgoing, PairError> {
    outgoing.upgrade().filter(|_| !ending.0.initialized()).map(Outgoing).ok_or_else(|| ending.reason())
}

impl Drop for Link {
    fn drop(&mut self) {
        self.ending.end(PairError::closed());
    }
}

/// Never waits for the reader, so an unread note cannot hold up a round.
async fn sort(incoming: &mut Incoming, rounds: &mpsc::Sender<Round>, notes: &mpsc::UnboundedSender<Note>) -> PairError {
    let room = Arc::new(Semaphore::new(MAX_UNREAD_BYTES));
    let queue_note = |note: Bytes| {
        let room = Arc::clone(&room).try_acquire_many_owned((note.len() + NOTE_OVERHEAD) as u32).ok()?;
        // A slice would keep the whole of gRPC's receive buffer alive, uncounted.
        notes.send((Bytes::copy_from_slice(&note), room)).ok()
    };
    loop {
        let queued = match incoming.next().await {
            Ok(Kind::Round(round)) => rounds.try_send(round).map_err(|_| "rounds out of turn"),
            Ok(Kind::Note(note)) => queue_note(note).ok_or("more notes than may wait unread"),
            Ok(_) => Err("something other than a round or a note"),
            Err(error) => return error,
        };
        if let Err(what) = queued {
            return PairError::Protocol(what);
        }
    }
}
