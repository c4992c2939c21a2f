//! Two clerks joined by channels, with real OTs, a virtual clock and a record of all that each sends and receives.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    time::{Duration, Instant},
};

use futures::{
    StreamExt,
    channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded},
    executor::block_on,
    future::join,
};
use ixward_directory::{Position, Side};
use ixward_mpc::{
    base_ot::Offered,
    extension::{Bundle, Extender},
    select_best::{Party, Progress, Shape, Shares, Winner},
};
use ixward_proto::routes::{BallotShare, EpochAnswer, EpochCall, SelectionNote, epoch_answer::Kind};
use prost::Message;
use rand::{SeedableRng, rngs::StdRng};

use crate::{
    Fault,
    ballot::{Ballot, Layout},
    load::Class,
    server::{AgentId, Clerk, Host, Poll, Summary, Terms},
};

pub const PERIOD: Duration = Duration::from_secs(30);

/// What each agent sends to servers A and B.
pub type Ballots = Vec<(AgentId, [Option<BallotShare>; 2])>;
/// What each agent was sent by servers A and B.
pub type Answers = BTreeMap<AgentId, [Option<EpochAnswer>; 2]>;

pub fn agent(member: Position) -> AgentId {
    AgentId { member, instance: 0 }
}

pub fn terms(rankings: u32) -> Terms {
    Terms::new(rankings, PERIOD, 25).unwrap()
}

/// The shares of ballots that are cast as the protocol says.
pub fn cast<'a>(call: EpochCall, ballots: impl IntoIterator<Item = (AgentId, &'a Ballot)>) -> Ballots {
    let (layout, mut rng) = (Layout::of(&call).unwrap(), StdRng::seed_from_u64(call.epoch));
    ballots.into_iter().map(|(agent, ballot)| (agent, ballot.split(call.epoch, layout, &mut rng).map(Some))).collect()
}

pub struct Server {
    pub clerk: Clerk,
    pub machine: Machine,
}

pub struct Machine {
    side: Side,
    pub width: u32,
    pub classes: Option<Vec<Class>>,
    pub now: Instant,
    /// What a slice takes.
    pub slice_time: Duration,
    /// Each message, with what it is and whom it is from or for.
    pub transcript: Vec<(String, Vec<u8>)>,
    rng: StdRng,
    outgoing: UnboundedSender<Vec<u8>>,
    incoming: UnboundedReceiver<Vec<u8>>,
    extender: Option<Extender>,
    bundles: Vec<Bundle>,
}

pub struct World {
    pub servers: [Server; 2],
    /// The call of the latest epoch.
    pub call: EpochCall,
    links: u8,
}

struct Agents<'a> {
    vote: &'a mut dyn FnMut(EpochCall) -> Ballots,
    cast: Option<(EpochCall, Ballots)>,
    answers: Answers,
}

impl World {
    /// There are as many positions as classes.
    pub fn new(terms: [Terms; 2], classes: &[Class]) -> Self {
        let ((to_b, from_a), (to_a, from_b), now) = (unbounded(), unbounded(), Instant::now());
        let servers = [(Side::A, to_b, from_b), (Side::B, to_a, from_a)].map(|(side, outgoing, incoming)| Server {
            clerk: Clerk::new(terms[side.index()], now),
            machine: Machine {
                side,
                width: classes.len() as u32,
                classes: (side == Side::A).then(|| classes.to_vec()),
                now,
                slice_time: Duration::ZERO,
                transcript: Vec::new(),
                rng: StdRng::seed_from_u64(side.index() as u64),
                outgoing,
                incoming,
                extender: None,
                bundles: Vec::new(),
            },
        });
        Self { servers, call: EpochCall::default(), links: 0 }
    }

    /// Runs an epoch as on a new link, and gives server B's summary.
    pub fn epoch(&mut self, mut vote: impl FnMut(EpochCall) -> Ballots) -> (Answers, Summary) {
        self.links += 1;
        let agents = RefCell::new(Agents { vote: &mut vote, cast: None, answers: Answers::new() });
        let (shared, link) = (&agents, [self.links; 16]);
        let [a, b] = self.servers.each_mut().map(|Server { clerk, machine }| async move {
            let mut host = TestHost { machine, agents: shared };
            let mut sitting = clerk.convene(&mut host, link).await.unwrap();
            clerk.run_epoch(&mut host, &mut sitting).await.unwrap()
        });
        let (_, summary) = block_on(join(a, b));
        let Agents { cast, answers, .. } = agents.into_inner();
        self.call = cast.unwrap().0;
        (answers, summary)
    }

    /// The winners that an agent learnt in the latest epoch.
    pub fn winners(&self, answers: &Answers, agent: AgentId) -> Option<Vec<Option<Position>>> {
        let [Kind::Winners(a), Kind::Winners(b)] = answers.get(&agent)?.clone().map(|half| half.unwrap().kind.unwrap())
        else {
            return None;
        };
        Some(Layout::of(&self.call).unwrap().winners([&a, &b]).unwrap())
    }
}

impl Machine {
    async fn swap(&mut self, what: &str, bytes: Vec<u8>) -> Vec<u8> {
        self.transcript.push((format!("sent {what}"), bytes.clone()));
        self.outgoing.unbounded_send(bytes).unwrap();
        let received = self.incoming.next().await.unwrap();
        self.transcript.push((format!("received {what}"), received.clone()));
        received
    }

    async fn take_bundles(&mut self, count: usize) -> Vec<Bundle> {
        if self.extender.is_none() {
            let (base, offer) = Offered::new(&mut self.rng);
            let (base, answer) = base.answer(&self.swap("offer", offer).await, &mut self.rng).unwrap();
            self.extender = Some(base.finish(&self.swap("base OTs", answer).await).unwrap());
        }
        while self.bundles.len() < count {
            let (chunk, matrix) = self.extender.as_mut().unwrap().next_chunk().begin(&mut self.rng);
            let bundles = chunk.finish(&self.swap("matrix", matrix).await).unwrap();
            self.bundles.extend(bundles);
        }
        self.bundles.drain(..count).collect()
    }
}

struct TestHost<'a, 'b> {
    machine: &'a mut Machine,
    agents: &'a RefCell<Agents<'b>>,
}

impl Host for TestHost<'_, '_> {
    type Error = Fault;

    async fn exchange(&mut self, note: SelectionNote) -> Result<SelectionNote, Fault> {
        Ok(SelectionNote::decode(self.machine.swap("note", note.encode_to_vec()).await.as_slice()).unwrap())
    }

    async fn select_best(&mut self, agreement: [u8; 32], shares: Shares, shape: Shape) -> Result<Vec<Winner>, Fault> {
        assert_eq!(self.machine.swap(&format!("agreement on {shape:?}"), agreement.into()).await, agreement);
        self.machine.now += self.machine.slice_time;
        let mut party = Party::new(shares, shape).unwrap();
        loop {
            let bundles = self.machine.take_bundles(party.bundles_wanted()).await;
            let (pending, corrections) = party.round(bundles);
            match pending.finish(&self.machine.swap("round", corrections).await).unwrap() {
                Progress::Running(next) => party = next,
                Progress::Done(winners) => return Ok(winners),
            }
        }
    }

    async fn collect(&mut self, mut poll: Poll, _: Duration) -> Poll {
        let (call, Agents { vote, cast, .. }) = (poll.call(), &mut *self.agents.borrow_mut());
        self.machine.transcript.push(("call".to_owned(), call.encode_to_vec()));
        for (agent, shares) in &cast.get_or_insert_with(|| (call, vote(call))).1 {
            if let Some(share) = &shares[self.machine.side.index()] {
                let verdict = poll.accept(*agent, share);
                self.machine.transcript.push((format!("ballot of {agent:?}: {verdict:?}"), share.encode_to_vec()));
            }
        }
        poll
    }

    fn answer(&mut self, agent: AgentId, answer: EpochAnswer) {
        self.machine.transcript.push((format!("answer to {agent:?}"), answer.encode_to_vec()));
        self.agents.borrow_mut().answers.entry(agent).or_default()[self.machine.side.index()] = Some(answer);
    }

    fn width(&self) -> u32 {
        self.machine.width
    }

    fn classes(&self, width: u32) -> Option<Vec<Class>> {
        self.machine.classes.as_ref().map(|classes| classes[..width as usize].to_vec())
    }

    fn now(&self) -> Instant {
        self.machine.now
    }

    async fn sleep_until(&mut self, time: Instant) {
        self.machine.now = self.machine.now.max(time);
    }
}
