//! The calls to one instance. Each has its own task and channel, so a slow one holds up no other.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::time::Duration;

use ipnet::IpNet;
use ixward_filter_client::{Error, Grpc, Refusal, Session, Trust, connect};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::Context;
use crate::machine::{Enclave, Event, Failure, Id, News, Slice, Task, Work};

const DEADLINE: Duration = Duration::from_secs(15);
/// The rules may take 16 MiB, and may have to cross a flooded port.
const INSTALL_DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_secs(1);
/// A grant reaches an instance in the round in which the order reaches the agent.
const GRANT_PAUSE: Duration = Duration::from_millis(250);
const REFUSAL_PAUSE: Duration = Duration::from_secs(3);

pub async fn run(context: Context, id: Id, mut work: watch::Receiver<Work>) {
    loop {
        let began = Instant::now();
        let Err(failure) = converse(&context, id, &mut work).await;
        let pause = if matches!(failure, Failure::Untrusted(_)) { REFUSAL_PAUSE } else { POLL };
        context.tell(Event::Instance(id, failure)).await;
        // After a long session it dials at once, which shows whether the instance has died.
        sleep(pause.saturating_sub(began.elapsed())).await;
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match &error {
            Error::Attestation(_) | Error::Refused(Refusal::Stranger(_)) => Self::Untrusted(error.to_string()),
            Error::Unreachable(cause) if cause.is_refused() => Self::Gone(error.to_string()),
            _ => Self::Silent(error.to_string()),
        }
    }
}

async fn within<T>(deadline: Duration, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(deadline, call).await.map_err(|_| io::Error::from(io::ErrorKind::TimedOut))?
}

async fn converse(context: &Context, id: Id, work: &mut watch::Receiver<Work>) -> Result<Infallible, Failure> {
    let Context { member, key, policy, .. } = context;
    let host = work.borrow().host.clone();
    let trust = Trust { policy: policy.clone(), operators: member.directory().root_keys().clone() };
    let session = within(DEADLINE, connect(member.control_path(), &host, &trust, key)).await?.session;
    if session.instance().key != id {
        return Err(Failure::Gone("its host now runs another instance".into()));
    }
    let attested = session.attested();
    let enclave =
        Enclave { mac: session.instance().mac, attestation: attested.to_string(), simulated: attested.simulated };
    let (mut calls, mut slices) = (Calls { session, enclave }, HashMap::new());
    loop {
        let tasks = work.borrow_and_update().tasks.clone();
        slices.retain(|prefix, _| tasks.contains_key(prefix));
        for (prefix, task) in tasks {
            let progress = slices.entry(prefix).or_insert_with(Progress::new);
            if let Some(news) = calls.install(prefix, &task, progress).await? {
                context.tell(Event::Slice(id, prefix, news)).await;
            }
            if let Some(news) = calls.follow(prefix, &task, progress).await? {
                context.tell(Event::Slice(id, prefix, news)).await;
            }
        }
        let due = slices.values().map(Progress::due).min().unwrap_or_else(|| Instant::now() + POLL);
        tokio::select! {
            Ok(()) = work.changed() => {}
            () = tokio::time::sleep_until(due) => {}
        }
    }
}

/// Where this session stands with one slice.
struct Progress {
    /// What was last sent, and if it was refused, when to send it again.
    sent: Option<(Slice, Option<Instant>)>,
    poll: Instant,
}

impl Progress {
    fn new() -> Self {
        Self { sent: None, poll: Instant::now() }
    }

    fn due(&self) -> Instant {
        self.sent.as_ref().and_then(|(_, retry)| *retry).map_or(self.poll, |retry| retry.min(self.poll))
    }
}

struct Calls {
    session: Session<Grpc>,
    enclave: Enclave,
}

impl Calls {
    async fn install(&mut self, prefix: IpNet, task: &Task, progress: &mut Progress) -> Result<Option<News>, Error> {
        let Task::Hold(slice @ Slice { rules, deliver_to, sampling_key }) = task else {
            progress.sent = None;
            return Ok(None);
        };
        let now = Instant::now();
        if progress.sent.as_ref().is_some_and(|(sent, retry)| sent == slice && retry.is_none_or(|retry| now < retry)) {
            return Ok(None);
        }
        let installing = self.session.apply(prefix, *deliver_to, &rules.set, *sampling_key);
        let refusal = match within(INSTALL_DEADLINE, installing).await {
            Ok(()) => {
                // A rate needs a whole second of the new counters.
                *progress = Progress { sent: Some((slice.clone(), None)), poll: Instant::now() + POLL };
                return Ok(Some(News::Installed(self.enclave.clone(), rules.hash)));
            }
            Err(error @ Error::TooLarge(_)) => Refusal::Invalid(error.to_string()),
            Err(Error::Refused(refusal)) if refusal != Refusal::Superseded => refusal,
            Err(error) => return Err(error),
        };
        let pause = if matches!(refusal, Refusal::NotGranted(_)) { GRANT_PAUSE } else { REFUSAL_PAUSE };
        progress.sent = Some((slice.clone(), Some(Instant::now() + pause)));
        Ok(Some(News::Declined(rules.hash, refusal)))
    }

    async fn follow(&mut self, prefix: IpNet, task: &Task, progress: &mut Progress) -> Result<Option<News>, Error> {
        if Instant::now() < progress.poll {
            return Ok(None);
        }
        let answer = match task {
            Task::Remove => within(DEADLINE, self.session.stop(prefix)).await.map(|()| None),
            _ => within(DEADLINE, self.session.counts(prefix)).await.map(Some),
        };
        progress.poll = Instant::now() + POLL;
        let counts = match answer {
            Err(Error::Refused(Refusal::NoSlice(_) | Refusal::NotOwner(_))) => None,
            answer => answer?,
        };
        let holds = |sent: &Slice| counts.as_ref().is_some_and(|counts| counts.rules == sent.rules.hash);
        progress.sent.take_if(|(sent, retry)| retry.is_none() && !holds(sent));
        Ok(Some(counts.map_or(News::Absent, |counts| News::Counted(self.enclave.clone(), counts))))
    }
}
