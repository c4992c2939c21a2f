//! A kept report, which anybody can check later:
//!
//! ```text
//! "ixward kept audit 1\n"  the heading's length (4, most significant first)  heading  evidence  signature (64)
//! ```

use std::io::Read;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use ixward_attest::{Attested, OperatorKeys, Policy, Record};
use ixward_audit::Evidence;
use ixward_directory::{Operators, PublicKey, SecretKey, SignedDirectory};
use ixward_proto::agent as proto;
use prost::Message;

use crate::describe;

const FORMAT: &[u8; 20] = b"ixward kept audit 1\n";
const MAX_HEADING_BYTES: usize = 1 << 20;
const SIGNATURE_BYTES: usize = 64;
/// Three rounds of reports from a full roster, with two keys and the hits of the most rules.
pub const MAX_REPORT_BYTES: usize = 512 << 20;

/// What the auditor says of the evidence.
#[derive(Message)]
pub struct Heading {
    #[prost(bytes = "bytes", tag = "1")]
    key: Bytes,
    #[prost(message, required, tag = "2")]
    auditor: proto::Member,
    #[prost(message, required, tag = "3")]
    pub audit: proto::Audit,
}

impl Heading {
    pub fn read(input: &mut impl Read) -> Result<Self> {
        let (mut format, mut length) = ([0; FORMAT.len()], [0; 4]);
        let is_one = input.read_exact(&mut format).is_ok() && format == *FORMAT;
        ensure!(is_one, "it is no report of an audit, or has a format that this release of ixward cannot read");
        input.read_exact(&mut length).context("it is cut short")?;
        let length = u32::from_be_bytes(length) as usize;
        ensure!(length <= MAX_HEADING_BYTES, "it is damaged");
        let mut heading = vec![0; length];
        input.read_exact(&mut heading).context("it is cut short")?;
        Self::decode(heading.as_slice()).context("it is damaged")
    }
}

pub fn sign(key: &SecretKey, auditor: proto::Member, audit: proto::Audit, evidence: &Evidence) -> Vec<u8> {
    let heading = Heading { key: key.public().as_bytes().to_vec().into(), auditor, audit }.encode_to_vec();
    let mut bytes = [&FORMAT[..], &(heading.len() as u32).to_be_bytes(), &heading, &evidence.encode()].concat();
    bytes.extend(key.sign_audit(&bytes));
    bytes
}

/// A report whose signatures and attestations hold.
pub struct Checked {
    /// Who signed it.
    pub key: PublicKey,
    /// Whose key that is: by the directory if there was one, and otherwise on the signer's word.
    pub auditor: proto::Member,
    /// The verdict, reached again from the evidence. The names in it are the signer's word.
    pub audit: proto::Audit,
    /// The share of packets that the signer allowed to be lost.
    pub loss_budget: f64,
    /// Each instance's MAC, what its quote proves, and the root keys that it trusts.
    pub instances: Vec<(ixward_directory::Mac, Attested, Operators)>,
}

/// Checks a report with no agent and no network. A `directory` must be signed by the enclaves' operators, and list the
/// signer.
pub fn check(bytes: &[u8], policy: &Policy, directory: Option<&SignedDirectory>) -> Result<Checked> {
    let mut rest = bytes;
    let Heading { key, mut auditor, mut audit } = Heading::read(&mut rest)?;
    let (evidence, signature) = rest.split_last_chunk::<SIGNATURE_BYTES>().context("it is cut short")?;
    let key = PublicKey::try_from(&key[..]).context("it is damaged")?;
    let is_signed = key.has_signed_audit(&bytes[..bytes.len() - SIGNATURE_BYTES], signature);
    ensure!(is_signed, "its signature is wrong, so it was changed or damaged");

    let evidence = Evidence::decode(evidence)?;
    let terms = evidence.terms();
    let records: Vec<Record> = serde_json::from_slice(&terms.attestation).context("its attestations are damaged")?;
    ensure!(records.len() == terms.roster.len(), "it does not have one attestation for each instance");
    let (mut instances, mut verified) = (Vec::new(), None::<(Operators, ixward_directory::Directory)>);
    for (record, instance) in records.iter().zip(&terms.roster) {
        let (mac, binding) = (ixward_directory::Mac(instance.mac), record.evidence.binding);
        let attested = record.verify(policy, &binding.operators);
        let attested = attested.with_context(|| format!("instance {mac} is not trusted"))?;
        ensure!(binding.report_key == instance.key, "the attestation of instance {mac} is for another key");
        let OperatorKeys { exchange, partner } = binding.operators;
        let operators = Operators { exchange: exchange[..].try_into()?, partner: partner[..].try_into()? };
        // A large directory takes far longer to verify than an attestation.
        let is_known =
            verified.as_ref().is_some_and(|(by, listed)| *by == operators && !listed.is_expired(record.time));
        if let Some(file) = directory.filter(|_| !is_known) {
            let listed = file.verify(&operators, record.time);
            let listed = listed.with_context(|| format!("instance {mac} would not have taken this directory"))?;
            auditor = describe::member(listed.member_by_key(&key).context("the directory does not list its signer")?);
            verified = Some((operators, listed));
        }
        instances.push((mac, attested, operators));
    }

    let (verdict, said) = (evidence.judge(), audit.summary.take().unwrap_or_default());
    let last = describe::verdict(&verdict);
    ensure!(
        said.last.is_some_and(|said| (said.outcome, said.coverage) == (last.outcome, last.coverage)),
        "the verdict that it states is not the one that its evidence gives"
    );
    let name = |mac: &[u8; 6]| {
        let mac = ixward_directory::Mac(*mac).to_string();
        said.direct.iter().find(|sender| sender.mac == mac).cloned().unwrap_or_default()
    };
    let totals = evidence.totals().unwrap_or_default();
    let mut summary = proto::AuditSummary {
        misrouted: totals.misrouted,
        malformed: totals.malformed,
        direct: describe::direct(&verdict, name),
        simulated: instances.iter().any(|(_, attested, _)| attested.simulated),
        ..Default::default()
    };
    describe::count(&mut summary, last.outcome());
    audit.summary = Some(proto::AuditSummary { last: Some(last), ..summary });
    (audit.prefix, audit.neighbour) = (terms.scope.prefix.to_string(), terms.scope.neighbour.is_some());
    Ok(Checked { key, auditor, audit, loss_budget: terms.loss_budget, instances })
}
