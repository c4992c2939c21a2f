//! An enclave with a victim's slice, and the members who audit it.

use std::{iter, net::Ipv4Addr, time::Duration, time::SystemTime};

use anyhow::{Result, bail, ensure};
use ipnet::IpNet;
use ixward_attest::OperatorKeys;
use ixward_audit::{AuditKey, Counters, Request, Scope, Tally};
use ixward_directory::{Authorisation, Directory, Enrolment, Roster, SecretKey, Server, ServerPair, SignedDirectory};
use ixward_enclave::{
    Core, Enclave, Mac, Setup,
    channel::{Channel, Opening},
    protocol::{Answer, Application, Call, Proof, Refusal, Welcome},
};
use ixward_rules::RuleSet;

use super::tape::ETHERNET_HEADER;

/// Every other member is a neighbour.
pub const VICTIM: usize = 0;
const FIRST_ASN: u32 = 4_200_000_000;

pub fn member_mac(member: usize) -> Mac {
    [2, 0, 0, 0, (member >> 8) as u8, member as u8]
}

pub struct Exchange {
    enclave: Enclave,
    members: Vec<Member>,
}

struct Member {
    channel: Channel,
    request: Request,
    /// What it has counted on its own port.
    tap: Tally,
}

impl Exchange {
    /// Boots an enclave with one core, installs the rules, and starts everybody's audit.
    pub fn new(mac: Mac, prefix: IpNet, rules: &RuleSet, neighbours: usize) -> Result<(Self, Core)> {
        let keys: Vec<_> = iter::repeat_with(SecretKey::generate).take(1 + neighbours).collect();
        let roots = [(); 2].map(|()| SecretKey::generate());
        let mut directory = SignedDirectory::new(&directory(&keys, prefix)?);
        roots.iter().for_each(|root| directory.sign(root));
        let [exchange, partner] = roots.map(|root| *root.public().as_bytes());
        let operators = OperatorKeys { exchange, partner };
        let setup = Setup { operators, mac, cores: 1, memory: 256 << 20, member_memory: 64 << 20 };
        let (mut enclave, mut cores) = Enclave::new(setup, &directory.encode(), SystemTime::now())?;

        let members = keys.iter().enumerate().map(|(member, key)| Member::join(&mut enclave, member, key, prefix));
        let mut exchange = Self { members: members.collect::<Result<_>>()?, enclave };
        let (deliver_to, rules) = (member_mac(VICTIM), rules.encode());
        exchange.call(VICTIM, &Call::Apply(Application { prefix, deliver_to, rules, sampling_key: [0; 16] }))?;
        exchange.check_audits(0)?;
        Ok((exchange, cores.remove(0)))
    }

    /// Counts frames as the members' taps do: in the victim's tally if they go to it, and otherwise in their sender's.
    pub fn tap(&self, frames: &[Vec<u8>]) {
        let member = |frame: &[u8]| match frame.starts_with(&member_mac(VICTIM)) {
            true => VICTIM,
            false => u16::from_be_bytes([frame[10], frame[11]]).into(),
        };
        let packets = frames.iter().map(|frame| (&self.members[member(frame)].tap, &frame[ETHERNET_HEADER..]));
        Tally::add_each(0, packets);
    }

    /// Each of the enclave's counters, for each member, must be so many times that of the member's tap.
    pub fn check_audits(&mut self, times: u32) -> Result<()> {
        for member in 0..self.members.len() {
            let Answer::Report(report) = self.call(member, &Call::Audit(self.members[member].request.encode()))? else {
                bail!("the enclave sent no report");
            };
            let (reported, tapped) = (report.open()?.counters, self.members[member].tap.snapshot());
            let expected = tapped.iter().flat_map(Counters::cells).map(|cell| cell * times);
            ensure!(reported.iter().flat_map(Counters::cells).eq(expected), "the audit of member {member} differs");
        }
        Ok(())
    }

    fn call(&mut self, member: usize, call: &Call) -> Result<Answer> {
        let channel = &mut self.members[member].channel;
        let answer = self.enclave.receive(member as u64, &channel.seal(call)?)?;
        Ok(channel.open::<Result<_, Refusal>>(&answer)??)
    }
}

impl Member {
    fn join(enclave: &mut Enclave, member: usize, key: &SecretKey, prefix: IpNet) -> Result<Self> {
        let (opening, first) = Opening::new(&enclave.binding().channel_key)?;
        let mut channel = opening.finish(&enclave.receive(member as u64, &first)?)?;
        let proof = Proof { key: *key.public().as_bytes(), signature: key.prove_channel(channel.handshake()) };
        let answer = enclave.receive(member as u64, &channel.seal(&proof)?)?;
        channel.open::<Result<Welcome, Refusal>>(&answer)??;
        let scope = Scope { prefix, neighbour: (member != VICTIM).then(|| member_mac(member)) };
        let request = Request { nonce: [0; 32], scope, keys: vec![AuditKey::random(&mut rand::rng())] };
        Ok(Self { channel, tap: Tally::new(scope.role(), 1).with_keys(&request.keys), request })
    }
}

fn directory(keys: &[SecretKey], prefix: IpNet) -> Result<Directory> {
    let servers = ["a.example.net:7179", "b.example.net:7179"]
        .map(|endpoint| Server { key: SecretKey::generate().public(), endpoint: endpoint.into() });
    let members = (0..).zip(keys).map(|(member, key)| Enrolment {
        asn: FIRST_ASN + member,
        name: String::new(),
        key: key.public(),
        addresses: vec![Ipv4Addr::from_bits(0x0a00_0001 + member).into()],
        macs: vec![ixward_directory::Mac(member_mac(member as usize))],
        gateway: false,
        surelink_endpoints: Vec::new(),
    });
    let prefixes = vec![prefix.to_string().try_into()?];
    let roster = Roster {
        route_server_asn: 64496,
        pairs: vec![ServerPair { id: 0, servers }],
        members: members.collect(),
        authorisations: vec![Authorisation { asn: FIRST_ASN, prefixes, ..Authorisation::default() }],
        ..Roster::default()
    };
    Ok(Directory::draft(roster, None, SystemTime::now() + Duration::from_secs(3600))?)
}
