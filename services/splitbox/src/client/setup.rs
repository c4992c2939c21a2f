//! Setting an epoch up: the client, then the processors, and last the entry, which is when packets begin to use it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use ixward_directory::{SecretKey, SplitboxRole};
use ixward_matching::{Epoch, ProcessorSetup, Setups, set_up};
use ixward_proto::splitbox::InstallRequest;
use ixward_splitting::{ClientPlane, UDP_PORT};
use ixward_transport::ControlPath;
use tokio::{task::spawn_blocking, time::sleep};

use super::machine::{Failure, Plan};
use super::{remote::Remote, rules::Compiled};

/// Time for three questions to each next hop.
const PROBE_LIMIT: Duration = Duration::from_secs(4);
const PROBE_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Setter {
    pub plane: Arc<ClientPlane>,
    pub key: Arc<SecretKey>,
    pub path: ControlPath,
}

/// An epoch that its parties hold.
#[derive(Clone)]
pub struct Established {
    pub epoch: Epoch,
    /// The entry first.
    pub parties: Vec<Remote>,
}

fn own_fault(reason: impl ToString) -> Failure {
    Failure { culprits: Vec::new(), is_refusal: false, reason: reason.to_string() }
}

/// Every outcome, or one failure that has every culprit.
fn all<T>(outcomes: Vec<Result<T, Failure>>) -> Result<Vec<T>, Failure> {
    let failures = outcomes.iter().filter_map(|outcome| outcome.as_ref().err().cloned());
    let joined = failures.reduce(|first, next| Failure {
        culprits: [first.culprits, next.culprits].concat(),
        is_refusal: first.is_refusal || next.is_refusal,
        reason: format!("{}; {}", first.reason, next.reason),
    });
    joined.map_or_else(|| outcomes.into_iter().collect(), Err)
}

fn texts(values: &[impl ToString]) -> Vec<String> {
    values.iter().map(ToString::to_string).collect()
}

impl Setter {
    /// Returns once a probe has come through every party. What a failure leaves behind is removed.
    pub async fn set_up(
        self,
        rules: Arc<Compiled>,
        plan: Plan,
        keep: Vec<Epoch>,
        rehearses: bool,
    ) -> Result<Established, Failure> {
        if rehearses {
            // With no prefixes, it takes the place of no epoch at the entry.
            self.end(self.establish(rules.clone(), Plan { prefixes: Vec::new(), ..plan.clone() }, &keep).await?);
        }
        self.establish(rules, plan, &keep).await
    }

    async fn establish(&self, rules: Arc<Compiled>, plan: Plan, keep: &[Epoch]) -> Result<Established, Failure> {
        let roles = std::iter::once(SplitboxRole::Entry).chain(std::iter::repeat(SplitboxRole::Processor));
        let greetings = plan.parties().zip(roles).map(|(it, role)| Remote::greet(self.path, &self.key, role, it));
        let parties = all(join_all(greetings.collect::<Vec<_>>()).await)?;

        let (plane, count) = (self.plane.clone(), plan.processors.len());
        let split = spawn_blocking(move || {
            let Setups { epoch, entry, processors, client } = set_up(&rules.table, count, &mut rand::rng())?;
            plane.install(client, rules.running.clone())?;
            anyhow::Ok((epoch, entry.encode(), processors.into_iter().map(ProcessorSetup::encode).collect()))
        });
        let (epoch, entry, processors) = split.await.map_err(own_fault)?.map_err(own_fault)?;
        let established = Established { epoch, parties };
        match self.install(&established, &plan, entry, processors, keep).await {
            Ok(()) => Ok(established),
            Err(failure) => {
                self.end(established);
                Err(failure)
            }
        }
    }

    async fn install(
        &self,
        established: &Established,
        plan: &Plan,
        entry: Vec<u8>,
        processors: Vec<Vec<u8>>,
        keep: &[Epoch],
    ) -> Result<(), Failure> {
        let request = |setup: Vec<u8>| InstallRequest {
            setup: setup.into(),
            client_addresses: texts(&plan.addresses),
            ..InstallRequest::default()
        };
        let installs = established.parties[1..].iter().zip(processors).map(|(processor, setup)| {
            processor.install(InstallRequest { keep: keep.iter().map(|epoch| epoch.0).collect(), ..request(setup) })
        });
        all(join_all(installs.collect::<Vec<_>>()).await)?;

        let processors = plan.processors.iter().map(|it| it.endpoint.clone()).collect();
        let request = InstallRequest { prefixes: texts(&plan.prefixes), processors, ..request(entry) };
        match established.parties[0].install(request).await {
            Err(refusal) if refusal.is_refusal => Err(refusal),
            // An entry whose answer was lost may have changed over all the same.
            _ if self.has_probe(established.epoch).await => Ok(()),
            Err(failure) => Err(failure),
            Ok(()) => Err(diagnose(established).await),
        }
    }

    async fn has_probe(&self, epoch: Epoch) -> bool {
        let deadline = Instant::now() + PROBE_LIMIT;
        while !matches!(self.plane.last_probe(epoch), Ok(Some(_))) {
            if deadline <= Instant::now() {
                return false;
            }
            sleep(PROBE_INTERVAL).await;
        }
        true
    }

    /// Ends an epoch at every party, in the background.
    pub fn end(&self, Established { epoch, parties }: Established) {
        // First, or an entry that does not answer would keep replaced rules in force.
        _ = self.plane.retire(epoch);
        tokio::spawn(async move {
            parties[0].remove(epoch).await;
            join_all(parties[1..].iter().map(|processor| processor.remove(epoch))).await;
        });
    }
}

/// Finds where the probes stop.
async fn diagnose(Established { epoch, parties }: &Established) -> Failure {
    let reports = match all(join_all(parties.iter().map(|party| party.inspect(*epoch))).await) {
        Ok(reports) => reports,
        Err(failure) => return failure,
    };
    let starved = parties.iter().zip(&reports).skip(1).filter(|(_, report)| !report.has_tokens);
    let starved: Vec<_> = starved.map(|(party, _)| party.server.clone()).collect();
    let Some(first) = starved.first() else {
        return own_fault(format!(
            "no probe comes, though every processor gets tokens: check that UDP port {UDP_PORT} reaches `outside`, and \
             the drops of `unknown_label`"
        ));
    };
    let entry = &parties[0].server;
    let reason = format!("no tokens get from the entry {} to the processor {}", entry.endpoint, first.endpoint);
    let culprits = if starved.len() == parties.len() - 1 { Vec::new() } else { starved };
    Failure { culprits, is_refusal: false, reason }
}
