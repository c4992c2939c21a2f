//! The control side: keys, the directory, and who is on each channel.

use std::{collections::HashMap, sync::Arc, time::SystemTime};

use ixward_attest::Binding;
use ixward_audit::{Instance, Request, SigningKey};
use ixward_directory::{Directory, Operators, Position, PublicKey, SignedDirectory, Verifier};

use crate::{
    ChannelId, Core, Grant, HostError, Load, MAX_CORES, Setup,
    channel::{self, Broken, Channel},
    protocol::{Answer, Call, Proof, Refusal, Welcome},
    slices::Slices,
    table::Shared,
};

const MAX_CHANNELS: usize = 16_384;

/// One boot of an enclave. Its keys are made here and never leave, so a restart or a clone is another instance.
pub struct Enclave {
    channel_key: snow::Keypair,
    report_key: SigningKey,
    binding: Binding,
    instance: Instance,
    verifier: Verifier,
    directory: Directory,
    channels: HashMap<ChannelId, (Channel, Option<Caller>)>,
    admitted: u64,
    /// For each member, the newest of its channels that has tried a change.
    writers: HashMap<Position, u64>,
    slices: Slices,
}

#[derive(Clone, Copy)]
struct Caller {
    key: PublicKey,
    /// The channel's place in the order of admission.
    number: u64,
}

fn public_key(bytes: [u8; 32]) -> PublicKey {
    PublicKey::try_from(&bytes[..]).expect("it has 32 bytes")
}

fn offer(verifier: &mut Verifier, file: &[u8], now: SystemTime) -> Result<(), HostError> {
    let outcome = SignedDirectory::decode(file).and_then(|file| verifier.offer(&file, now));
    outcome.map_err(|cause| HostError::Directory(cause.to_string()))
}

impl Enclave {
    /// Starts with no slice. `directory` and `now` are as for [`Self::offer_directory`].
    pub fn new(setup: Setup, directory: &[u8], now: SystemTime) -> Result<(Self, Vec<Core>), HostError> {
        if !(1..=MAX_CORES).contains(&setup.cores) {
            return Err(HostError::Cores);
        }
        let operators = setup.operators;
        let [exchange, partner] = [operators.exchange, operators.partner].map(public_key);
        let mut verifier = Verifier::new(&Operators { exchange, partner });
        offer(&mut verifier, directory, now)?;

        let mut seed = [0; 32];
        getrandom::fill(&mut seed).expect("the processor has randomness");
        let (report_key, channel_key) = (SigningKey::from_bytes(&seed), channel::generate_key());
        let instance = Instance { key: report_key.verifying_key().to_bytes(), mac: setup.mac };
        let public = channel_key.public[..].try_into().expect("an X25519 key has 32 bytes");
        let shared = Arc::new(Shared::new(setup.cores));
        let cores = (0..setup.cores).map(|index| Core::new(index, shared.clone())).collect();
        let enclave = Self {
            channel_key,
            report_key,
            binding: Binding { channel_key: public, report_key: instance.key, operators },
            instance,
            directory: verifier.directory().expect("it has just accepted one"),
            verifier,
            channels: HashMap::new(),
            admitted: 0,
            writers: HashMap::new(),
            slices: Slices::new(setup, shared),
        };
        Ok((enclave, cores))
    }

    /// What its quote must vouch for.
    pub fn binding(&self) -> Binding {
        self.binding
    }

    /// Takes a directory file if both operators signed it and it is not older than the last.
    ///
    /// `now` is the host's word, so expiry binds only an honest host.
    pub fn offer_directory(&mut self, file: &[u8], now: SystemTime) -> Result<(), HostError> {
        let before = self.verifier.revision();
        // A revocation counts even in a file that is refused.
        let outcome = offer(&mut self.verifier, file, now);
        if self.verifier.revision() != before {
            self.directory = self.verifier.directory().expect("it has had one from the start");
            self.slices.review(&self.directory);
        }
        outcome
    }

    /// Answers a member's message. The first under an `id` opens a channel, and an error closes it.
    pub fn receive(&mut self, id: ChannelId, message: &[u8]) -> Result<Vec<u8>, HostError> {
        let (channel, caller, answer) = match self.channels.remove(&id) {
            None if self.channels.len() >= MAX_CHANNELS => return Err(HostError::Channels),
            None => Channel::accept(&self.channel_key, message).map(|(channel, answer)| (channel, None, answer))?,
            Some((mut channel, None)) => {
                let caller = self.identify(&mut channel, message)?;
                let welcome = Welcome { mac: self.instance.mac };
                let answer = channel.seal(&self.position(caller).map(|_| welcome))?;
                (channel, Some(caller), answer)
            }
            Some((mut channel, Some(caller))) => {
                let outcome = self.serve(caller, channel.open(message)?);
                let answer = channel.seal(&outcome)?;
                (channel, Some(caller), answer)
            }
        };
        self.channels.insert(id, (channel, caller));
        Ok(answer)
    }

    /// Forgets a channel. Its member's slices and audits go on.
    pub fn close(&mut self, id: ChannelId) {
        self.channels.remove(&id);
    }

    /// Removes each slice that has no grant, and installs none without one from now on.
    ///
    /// The host's word is enough, since it could stop the whole enclave. A member's next audit shows a removal.
    pub fn grant(&mut self, grants: &[Grant]) {
        self.slices.grant(grants);
    }

    /// All that the host learns of the slices.
    pub fn load(&self) -> Load {
        self.slices.load()
    }

    fn identify(&mut self, channel: &mut Channel, message: &[u8]) -> Result<Caller, Broken> {
        let Proof { key, signature } = channel.open(message)?;
        let key = public_key(key);
        self.admitted += 1;
        key.has_proved_channel(channel.handshake(), &signature)
            .then_some(Caller { key, number: self.admitted })
            .ok_or(Broken)
    }

    /// Asked for each call, so that a revocation binds open channels too.
    fn position(&self, caller: Caller) -> Result<Position, Refusal> {
        let member = self.directory.member_by_key(&caller.key);
        member.map(|member| member.position).ok_or(Refusal::Stranger(self.directory.version()))
    }

    fn serve(&mut self, caller: Caller, call: Call) -> Result<Answer, Refusal> {
        let member = self.position(caller)?;
        if matches!(call, Call::Apply(_) | Call::Stop(_)) {
            let newest = self.writers.entry(member).or_default();
            if caller.number < *newest {
                return Err(Refusal::Superseded);
            }
            *newest = caller.number;
        }
        match call {
            Call::Apply(application) => self.slices.apply(&self.directory, member, &application).map(|()| Answer::Done),
            Call::Stop(prefix) => self.slices.stop(member, prefix).map(|()| Answer::Done),
            Call::Counts(prefix) => self.slices.counts(member, prefix).map(Answer::Counts),
            Call::Audit(request) => {
                let request = Request::decode(&request).map_err(|cause| Refusal::Invalid(cause.to_string()))?;
                let report = self.slices.audit(&self.directory, member, &request, self.instance)?;
                Ok(Answer::Report(report.sign(&self.report_key)))
            }
        }
    }
}
