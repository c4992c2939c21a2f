//! A server's side of the epochs. Both servers take the same steps, and each holds to its own terms by its own clock.

mod count;
mod poll;
mod terms;

use std::time::{Duration, Instant};

use ixward_mpc::select_best::{Shape, Shares, Winner};
use ixward_proto::routes::{EpochAnswer, EpochCall, EpochOpening, SelectionNote, SliceGoAhead, selection_note::Kind};

use self::count::Count;
pub use self::{
    poll::{AgentId, Poll},
    terms::Terms,
};
use crate::{Fault, load::Class, milliseconds};

/// All that an epoch needs from outside: the other server, the agents, the load and the clock.
pub trait Host {
    /// Why the link to the other server is over.
    type Error: From<Fault>;

    /// Sends the other server a note, and waits for its next.
    fn exchange(&mut self, note: SelectionNote) -> impl Future<Output = Result<SelectionNote, Self::Error>>;

    /// Runs the circuit with the other server.
    fn select_best(
        &mut self,
        agreement: [u8; 32],
        shares: Shares,
        shape: Shape,
    ) -> impl Future<Output = Result<Vec<Winner>, Self::Error>>;

    /// Calls every agent, and fills the poll until all have voted or the time is up.
    fn collect(&mut self, poll: Poll, time: Duration) -> impl Future<Output = Poll>;

    /// Sends an answer without waiting for the agent.
    fn answer(&mut self, agent: AgentId, answer: EpochAnswer);

    /// The positions in the directory.
    fn width(&self) -> u32;

    /// On server A, the class at each of the first `width` positions.
    fn classes(&self, width: u32) -> Option<Vec<Class>>;

    /// The time.
    fn now(&self) -> Instant;

    /// Waits until `time`.
    fn sleep_until(&mut self, time: Instant) -> impl Future<Output = ()>;
}

/// What an epoch came to. Both servers know all of it.
#[derive(Debug)]
pub struct Summary {
    /// The ports whose ballots counted.
    pub members: usize,
    /// The time spent computing.
    pub busy: Duration,
    /// The time from its opening until the next epoch may open.
    pub length: Duration,
}

/// What the servers have settled for one link.
pub struct Sitting {
    /// The stricter of both servers' terms.
    pub terms: Terms,
    next_epoch: u64,
}

/// One server's pace. It outlives a link, so that making a new link does not bring the next epoch forward.
pub struct Clerk {
    own_terms: Terms,
    next_opening: Instant,
    rested: Instant,
    last_length: Duration,
}

impl Clerk {
    /// The first epoch may open at once.
    pub fn new(own_terms: Terms, now: Instant) -> Self {
        Self { own_terms, next_opening: now, rested: now, last_length: Duration::ZERO }
    }

    /// Agrees on terms over a new link. `link` is its random name, from which the epochs are numbered.
    pub async fn convene<H: Host>(&self, host: &mut H, link: [u8; 16]) -> Result<Sitting, H::Error> {
        let Some(Kind::Terms(other)) = exchange(host, Kind::Terms(self.own_terms.to_message())).await? else {
            return Err(Fault::Unexpected("the other server's terms").into());
        };
        Ok(Sitting { terms: self.own_terms.meet(other)?, next_epoch: u128::from_le_bytes(link) as u64 })
    }

    /// Waits until the next epoch is due, and runs it.
    pub async fn run_epoch<H: Host>(&mut self, host: &mut H, sitting: &mut Sitting) -> Result<Summary, H::Error> {
        let terms = sitting.terms;
        let poll = self.open(host, sitting).await?;
        let opened = host.now();
        self.next_opening = opened + terms.period;

        let mut poll = host.collect(poll, terms.poll_time()).await;
        let Some(Kind::Roll(other)) = exchange(host, Kind::Roll(poll.roll())).await? else {
            return Err(Fault::Unexpected("the other server's roll").into());
        };
        poll.keep_common(&other);

        let (width, count) = (poll.layout.width, Count::new(poll));
        let mut busy = Duration::ZERO;
        for slice in count.slices() {
            // A note may take any time to come, whereas a round may not, so the longer rest holds.
            host.sleep_until(self.rested).await;
            let Some(Kind::GoAhead(_)) = exchange(host, Kind::GoAhead(SliceGoAhead {})).await? else {
                return Err(Fault::Unexpected("the other server's go-ahead").into());
            };
            let started = host.now();
            let (shares, shape) = count.inputs(slice, host.classes(width).as_deref());
            let winners = host.select_best(count.agreement, shares, shape).await?;
            count.answers(slice, &winners).into_iter().for_each(|(agent, answer)| host.answer(agent, answer));
            let took = host.now() - started;
            self.rested = started + took + terms.rest_after(took);
            busy += took;
        }
        self.last_length = self.due() - opened;
        Ok(Summary { members: count.participants.len(), busy, length: self.last_length })
    }

    fn due(&self) -> Instant {
        self.next_opening.max(self.rested)
    }

    async fn open<H: Host>(&self, host: &mut H, sitting: &mut Sitting) -> Result<Poll, H::Error> {
        host.sleep_until(self.due()).await;
        let width = host.width();
        let Some(Kind::Opening(other)) = exchange(host, Kind::Opening(EpochOpening { width })).await? else {
            return Err(Fault::Unexpected("the other server's opening").into());
        };
        let epoch = sitting.next_epoch;
        sitting.next_epoch = epoch.wrapping_add(1);
        Ok(Poll::open(EpochCall {
            epoch,
            // An exchange without members still has epochs, which are empty.
            width: width.min(other.width).max(1),
            rankings: sitting.terms.rankings,
            length_ms: milliseconds(self.last_length.max(sitting.terms.period)),
        })?)
    }
}

async fn exchange<H: Host>(host: &mut H, kind: Kind) -> Result<Option<Kind>, H::Error> {
    Ok(host.exchange(SelectionNote { kind: Some(kind) }).await?.kind)
}
