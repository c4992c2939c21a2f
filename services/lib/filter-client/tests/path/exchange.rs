//! An exchange with three members and one instance.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};
use std::{io, net::Ipv4Addr};

use ipnet::IpNet;
use ixward_attest::{Evidence, Measurement, OperatorKeys, Simulator};
use ixward_audit::Mac;
use ixward_directory::{
    Authorisation, Directory, Enrolment, RootKeys, Roster, SecretKey, Server, ServerPair, SignedDirectory,
};
use ixward_enclave::{ChannelId, Core, Enclave, HostError, Setup};
use ixward_filter_client::{Error, Refusal, Session, Transport, Trust};

pub const VICTIM: usize = 0;
pub const NEIGHBOUR: usize = 1;
pub const OTHER: usize = 2;
pub const FILTER_MAC: Mac = [2, 0, 0, 0, 1, 0];
pub const SAMPLING: [u8; 16] = [7; 16];
pub const MEASUREMENT: Measurement = Measurement([9; 32]);
/// The victim's first holds the address that the captured floods were aimed at.
const PREFIXES: [&[&str]; 3] = [&["10.10.0.0/16", "2001:db8::/32"], &["10.20.0.0/16"], &["10.30.0.0/16"]];

pub fn mac(member: usize) -> Mac {
    [2, 0, 0, 0, 0, member as u8]
}

pub fn net(text: &str) -> IpNet {
    text.parse().unwrap()
}

pub fn protected() -> IpNet {
    net("10.10.10.0/24")
}

#[track_caller]
pub fn refusal<T>(outcome: Result<T, Error>) -> Refusal {
    match outcome {
        Err(Error::Refused(refusal)) => refusal,
        Err(other) => panic!("{other}"),
        Ok(_) => panic!("it was accepted"),
    }
}

pub struct Exchange {
    pub roots: [SecretKey; 2],
    pub members: [SecretKey; 3],
    pub directory: Directory,
    pub simulator: Simulator,
}

/// An enclave, as its operator holds it.
pub struct Host {
    enclave: Arc<Mutex<Enclave>>,
    pub cores: Vec<Core>,
    pub evidence: Evidence,
}

/// What an operator has seen of one channel, and what it does to it.
#[derive(Default)]
pub struct Wiretap {
    pub sent: Vec<Vec<u8>>,
    pub answers: Vec<Vec<u8>>,
    /// Keep the next message back, and answer with this.
    pub intercept: Option<io::Result<Vec<u8>>>,
}

#[derive(Clone)]
pub struct Link {
    enclave: Arc<Mutex<Enclave>>,
    pub id: ChannelId,
    pub tap: Arc<Mutex<Wiretap>>,
}

impl Transport for Link {
    async fn exchange(&mut self, message: Vec<u8>) -> io::Result<Vec<u8>> {
        let mut tap = self.tap.lock().unwrap();
        tap.sent.push(message.clone());
        let deliver = || self.enclave.lock().unwrap().receive(self.id, &message).map_err(io::Error::other);
        let answer = tap.intercept.take().unwrap_or_else(deliver)?;
        tap.answers.push(answer.clone());
        Ok(answer)
    }
}

pub fn draft(roster: Roster, previous: Option<&Directory>) -> Directory {
    Directory::draft(roster, previous, SystemTime::now() + Duration::from_secs(3600)).unwrap()
}

pub fn signed(directory: &Directory, keys: &[SecretKey]) -> Vec<u8> {
    let mut file = SignedDirectory::new(directory);
    keys.iter().for_each(|key| file.sign(key));
    file.encode()
}

impl Exchange {
    pub fn new() -> Self {
        let members = [(); 3].map(|()| SecretKey::generate());
        let servers = ["a.example.net:7179", "b.example.net:7179"]
            .map(|endpoint| Server { key: SecretKey::generate().public(), endpoint: endpoint.into() });
        let mut roster =
            Roster { route_server_asn: 64496, pairs: vec![ServerPair { id: 0, servers }], ..Roster::default() };
        for (index, key) in members.iter().enumerate() {
            let asn = 64500 + index as u32;
            roster.members.push(Enrolment {
                asn,
                name: String::new(),
                key: key.public(),
                addresses: vec![Ipv4Addr::new(192, 0, 2, 1 + index as u8).into()],
                macs: vec![ixward_directory::Mac(mac(index))],
                gateway: false,
                surelink_endpoints: Vec::new(),
            });
            let prefixes = PREFIXES[index].iter().map(|text| text.to_string().try_into().unwrap()).collect();
            roster.authorisations.push(Authorisation { asn, prefixes, ..Authorisation::default() });
        }
        let roots = [(); 2].map(|()| SecretKey::generate());
        Self { roots, members, directory: draft(roster, None), simulator: Simulator::generate().unwrap() }
    }

    pub fn trust(&self) -> Trust {
        let [exchange, partner] = self.roots.each_ref().map(SecretKey::public);
        Trust {
            policy: self.simulator.policy(MEASUREMENT),
            operators: RootKeys { exchange: vec![exchange], partner: vec![partner] },
        }
    }

    pub fn setup(&self) -> Setup {
        let [exchange, partner] = self.roots.each_ref().map(|key| *key.public().as_bytes());
        let operators = OperatorKeys { exchange, partner };
        Setup { operators, mac: FILTER_MAC, cores: 2, memory: 64 << 20, member_memory: 32 << 20 }
    }

    pub fn boot(&self) -> Host {
        self.boot_with(self.setup())
    }

    pub fn boot_with(&self, setup: Setup) -> Host {
        let now = SystemTime::now();
        let (enclave, cores) = Enclave::new(setup, &signed(&self.directory, &self.roots), now).unwrap();
        let evidence = self.simulator.evidence(MEASUREMENT, enclave.binding(), now).unwrap();
        Host { enclave: Arc::new(enclave.into()), cores, evidence }
    }

    pub async fn open(&self, link: Link, evidence: &Evidence, key: &SecretKey) -> Result<Session<Link>, Error> {
        Session::open(link, evidence, &self.trust(), key, SystemTime::now()).await
    }

    pub async fn session(&self, host: &Host, member: usize) -> Session<Link> {
        self.open(host.link(), &host.evidence, &self.members[member]).await.unwrap()
    }
}

impl Host {
    pub fn enclave(&self) -> MutexGuard<'_, Enclave> {
        self.enclave.lock().unwrap()
    }

    pub fn link(&self) -> Link {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Link { enclave: self.enclave.clone(), id: NEXT.fetch_add(1, Relaxed), tap: Arc::default() }
    }

    pub fn offer(&self, file: &[u8]) -> Result<(), HostError> {
        self.enclave().offer_directory(file, SystemTime::now())
    }

    /// Where each frame goes. Bursts take turns on the cores.
    pub fn judge(&mut self, frames: &[Vec<u8>]) -> Vec<Option<Mac>> {
        let frames: Vec<_> = frames.iter().map(Vec::as_slice).collect();
        let mut verdicts = vec![None; frames.len()];
        let cores = self.cores.len();
        for (turn, (frames, verdicts)) in frames.chunks(64).zip(verdicts.chunks_mut(64)).enumerate() {
            self.cores[turn % cores].judge(frames, verdicts);
        }
        verdicts
    }
}
