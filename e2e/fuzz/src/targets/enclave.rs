//! The calls of an admitted member, on its channel to an enclave.

use std::sync::LazyLock;

use ixward_attest::OperatorKeys;
use ixward_enclave::{
    Enclave, HostError, Setup,
    channel::{Channel, Opening},
    protocol::{Answer, Application, Call, Proof, Refusal, Welcome},
};
use ixward_rules::RuleSet;
use serde::{Serialize, Serializer, ser::SerializeTuple};

use crate::{
    input,
    samples::{self, EXCHANGE, MEMBER, MEMBER_MAC, PARTNER},
};

const MEMORY: usize = 32 << 20;
const RULES: &str = "rules: [{protocol: udp, source-port: [53, 123], action: drop}]";

static DIRECTORY: LazyLock<Vec<u8>> = LazyLock::new(|| samples::directory().encode());

/// Postcard gives a tuple no length, so these bytes are the whole plaintext.
struct Raw<'a>(&'a [u8]);

impl Serialize for Raw<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(self.0.len())?;
        self.0.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
        tuple.end()
    }
}

fn connect(enclave: &mut Enclave) -> anyhow::Result<Channel> {
    let (opening, first) = Opening::new(&enclave.binding().channel_key)?;
    let mut channel = opening.finish(&enclave.receive(0, &first)?)?;
    let proof = Proof { key: *MEMBER.public().as_bytes(), signature: MEMBER.prove_channel(channel.handshake()) };
    let welcome = enclave.receive(0, &channel.seal(&proof)?)?;
    channel.open::<Result<Welcome, Refusal>>(&welcome)??;
    Ok(channel)
}

pub fn check(data: &[u8]) -> bool {
    let operators = OperatorKeys { exchange: *EXCHANGE.public().as_bytes(), partner: *PARTNER.public().as_bytes() };
    let setup = Setup { operators, mac: [2; 6], cores: 1, memory: MEMORY, member_memory: MEMORY };
    let (mut enclave, mut cores) = Enclave::new(setup, &DIRECTORY, samples::now()).expect("the directory is valid");
    let mut channel = connect(&mut enclave).expect("the member is listed");
    let (frames, own, mut is_served) = (samples::frames(), samples::prefixes(), true);
    let frames: Vec<&[u8]> = frames.iter().map(Vec::as_slice).collect();

    for call in input::split(data).take(16) {
        let (before, sealed) = (enclave.load(), channel.seal(&Raw(call)).expect("the channel is open"));
        let Ok(answer) = enclave.receive(0, &sealed) else {
            assert_eq!(enclave.load(), before, "a malformed call changes something");
            return false;
        };
        match channel.open::<Result<Answer, Refusal>>(&answer).expect("the enclave's answers are well formed") {
            Ok(Answer::Report(report)) => {
                assert_eq!(report.open().expect("the enclave signed it").instance.key, enclave.binding().report_key);
            }
            Ok(_) => {}
            Err(_) => {
                assert_eq!(enclave.load(), before, "a refused call changes something");
                is_served = false;
            }
        }
        let load = enclave.load();
        assert!(load.memory <= MEMORY);
        assert!(load.slices.iter().all(|slice| own.iter().any(|prefix| prefix.contains(&slice.prefix))));
        let mut verdicts = vec![None; frames.len()];
        cores[0].judge(&frames, &mut verdicts);
        assert!(verdicts.iter().flatten().all(|mac| *mac == MEMBER_MAC), "a packet goes to another's MAC");
    }
    let sealed = channel.seal(&Call::Counts(own[0])).expect("the channel is open");
    assert_eq!(enclave.receive(0, &input::changed(&sealed)), Err(HostError::Broken));
    is_served
}

pub fn seeds() -> Vec<Vec<u8>> {
    let [v4, v6] = samples::prefixes();
    let rules = RuleSet::parse(RULES).expect("the file is valid").encode();
    let apply = |prefix| {
        Call::Apply(Application { prefix, deliver_to: MEMBER_MAC, rules: rules.clone(), sampling_key: [1; 16] })
    };
    let audit = |neighbour| Call::Audit(samples::audit_request(neighbour).encode());
    let encode = |call: &Call| postcard::to_allocvec(call).expect("every sequence has a length");
    let conversations =
        [vec![apply(v4), audit(None), audit(Some(MEMBER_MAC))], vec![apply(v6), Call::Counts(v6), Call::Stop(v6)]];
    conversations.map(|calls| input::join(&calls.iter().map(encode).collect::<Vec<_>>())).into()
}
