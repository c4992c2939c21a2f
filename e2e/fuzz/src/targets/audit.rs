//! An audit's requests, and the reports that an instance signs.

use std::sync::LazyLock;

use ed25519_dalek::{Signer, SigningKey};
use ixward_audit::{Instance, Report, Request, SignedReport, Tally, Totals};

use crate::{
    input,
    samples::{self, MEMBER_MAC},
};

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_bytes(&[7; 32]));

pub fn request(data: &[u8]) -> bool {
    let Ok(request) = Request::decode(data) else { return false };
    let ids: Vec<_> = request.keys.iter().map(|key| key.id()).collect();
    assert!(ids.len() == 1 || ids.len() == 2 && ids[0] != ids[1]);
    let encoded = request.encode();
    assert_eq!(Request::decode(&encoded).expect("it wrote the request").encode(), encoded);
    true
}

pub fn requests() -> Vec<Vec<u8>> {
    [None, Some(MEMBER_MAC)].map(|neighbour| samples::audit_request(neighbour).encode()).into()
}

/// What the instance signs.
pub fn report(data: &[u8]) -> bool {
    let signed = SignedReport([data, &KEY.sign(data).to_bytes()[..]].concat());
    let Ok(report) = signed.open() else { return false };
    assert_eq!(report.instance.key, KEY.verifying_key().to_bytes(), "one instance speaks for another");
    assert!(SignedReport(input::changed(&signed.0)).open().is_err(), "a changed report opens");
    assert_eq!(report.sign(&KEY).open(), Ok(report));
    true
}

pub fn reports() -> Vec<Vec<u8>> {
    let body = |neighbour: Option<[u8; 6]>| {
        let Request { nonce, scope, keys } = samples::audit_request(neighbour);
        // A victim's counters would make every input long and slow.
        let keys = if neighbour.is_some() { keys } else { Vec::new() };
        let report = Report {
            instance: Instance { key: KEY.verifying_key().to_bytes(), mac: [2; 6] },
            nonce,
            scope,
            rules: [3; 32],
            rule_changes: 1,
            counters: Tally::new(scope.role(), 1).with_keys(&keys).snapshot(),
            totals: neighbour.is_none().then(Totals::default),
        };
        let signed = report.sign(&KEY).0;
        signed[..signed.len() - 64].to_vec()
    };
    vec![body(None), body(Some(MEMBER_MAC))]
}
