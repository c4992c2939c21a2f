//! One channel to one attested enclave.

use std::{io, time::SystemTime};

use ipnet::IpNet;
use ixward_attest::{Attested, Evidence, OperatorKeys, Policy};
use ixward_audit::{Instance, Mac, Request, SignedReport};
use ixward_directory::{PublicKey, RootKeys, SecretKey};
use ixward_enclave::{
    channel::{Broken, Channel, MAX_MESSAGE_BYTES, Opening},
    protocol::{Answer, Application, Call, Counts, Proof, Refusal, Welcome},
};
use ixward_rules::RuleSet;

use crate::Error;

/// More than a call's other fields and its records' tags take.
const CALL_OVERHEAD: usize = 8192;

/// Carries a message to an enclave, and its answer back. It need not be trusted.
pub trait Transport: Send {
    /// Sends one message, and waits for one.
    fn exchange(&mut self, message: Vec<u8>) -> impl Future<Output = io::Result<Vec<u8>>> + Send;
}

/// Which enclaves a member accepts.
#[derive(Clone, Debug)]
pub struct Trust {
    /// What they run, and on what.
    pub policy: Policy,
    /// They must have been started with one of each operator's, so that a rotation does not end a running instance.
    pub operators: RootKeys,
}

/// `claimed` if it is among `known`, and otherwise the newest, for the refusal to name.
fn expected(known: &[PublicKey], claimed: [u8; 32]) -> [u8; 32] {
    let same = known.iter().find(|key| *key.as_bytes() == claimed);
    same.or(known.last()).map_or([0; 32], |key| *key.as_bytes())
}

/// A member's channel to an enclave. Slices and audits outlive it.
pub struct Session<T> {
    transport: T,
    /// Absent during a call, so that one that is cancelled cannot leave its answer to the next.
    channel: Option<Channel>,
    attested: Attested,
    instance: Instance,
}

impl<T: Transport> Session<T> {
    /// Checks the evidence, opens a channel to the key that it vouches for, and proves `key`.
    pub async fn open(
        mut transport: T,
        evidence: &Evidence,
        trust: &Trust,
        key: &SecretKey,
        now: SystemTime,
    ) -> Result<Self, Error> {
        let (known, claimed) = (&trust.operators, evidence.binding.operators);
        let operators = OperatorKeys {
            exchange: expected(&known.exchange, claimed.exchange),
            partner: expected(&known.partner, claimed.partner),
        };
        let attested = evidence.verify(&trust.policy, &operators, now)?;
        let (opening, first) = Opening::new(&evidence.binding.channel_key)?;
        let mut channel = opening.finish(&transport.exchange(first).await?)?;
        let proof = Proof { key: *key.public().as_bytes(), signature: key.prove_channel(channel.handshake()) };
        let answer = transport.exchange(channel.seal(&proof)?).await?;
        let Welcome { mac } = channel.open::<Result<_, Refusal>>(&answer)??;
        let instance = Instance { key: evidence.binding.report_key, mac };
        Ok(Self { transport, channel: Some(channel), attested, instance })
    }

    /// What the quote showed, such as whether the enclave is simulated.
    pub fn attested(&self) -> &Attested {
        &self.attested
    }

    /// This boot of the enclave, for a roster.
    pub fn instance(&self) -> Instance {
        self.instance
    }

    /// Installs or replaces the slice for `prefix`, and returns once it is in force on every core.
    ///
    /// `rules` are those [touching](RuleSet::touching) the prefix. Give every instance the same secret `sampling_key`,
    /// and they drop the same flows and report the same [`commitment`](ixward_audit::commitment).
    pub async fn apply(
        &mut self,
        prefix: IpNet,
        deliver_to: Mac,
        rules: &RuleSet,
        sampling_key: [u8; 16],
    ) -> Result<(), Error> {
        let rules = rules.encode();
        if rules.len() > MAX_MESSAGE_BYTES - CALL_OVERHEAD {
            return Err(Error::TooLarge(rules.len()));
        }
        self.call(Call::Apply(Application { prefix, deliver_to, rules, sampling_key })).await.map(drop)
    }

    /// Removes the slice for `prefix`, if it is there. The instance then drops its packets, so end the steering first.
    pub async fn stop(&mut self, prefix: IpNet) -> Result<(), Error> {
        self.call(Call::Stop(prefix)).await.map(drop)
    }

    /// Asks for a report, and has the enclave count under the request's keys from now on.
    pub async fn report(&mut self, request: &Request) -> Result<SignedReport, Error> {
        match self.call(Call::Audit(request.encode())).await? {
            Answer::Report(report) => Ok(report),
            _ => Err(Broken.into()),
        }
    }

    /// What each rule of the member's slice for `prefix` has matched.
    pub async fn counts(&mut self, prefix: IpNet) -> Result<Counts, Error> {
        match self.call(Call::Counts(prefix)).await? {
            Answer::Counts(counts) => Ok(counts),
            _ => Err(Broken.into()),
        }
    }

    async fn call(&mut self, call: Call) -> Result<Answer, Error> {
        let mut channel = self.channel.take().ok_or(Error::Closed)?;
        let answer = self.transport.exchange(channel.seal(&call)?).await?;
        let answer: Result<_, Refusal> = channel.open(&answer)?;
        self.channel = Some(channel);
        Ok(answer?)
    }
}
