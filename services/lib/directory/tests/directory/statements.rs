use std::time::UNIX_EPOCH;

use aws_lc_rs::signature::Ed25519KeyPair;
use ixward_directory::{Directory, Error, Operators, PublicKey, SecretKey, SignedDirectory, Verifier};
use ixward_proto::directory::{self as proto, SignedStatement, statement::Kind};
use prost::{Message, bytes::Bytes};

use crate::{draft, key, roster};

fn bytes(key: &PublicKey) -> Bytes {
    key.as_bytes().to_vec().into()
}

fn statement(signer: &SecretKey, kind: Kind) -> SignedStatement {
    signed(signer, proto::Statement { kind: Some(kind) }.encode_to_vec())
}

fn signed(signer: &SecretKey, statement: Vec<u8>) -> SignedStatement {
    let pair = Ed25519KeyPair::from_pkcs8(&signer.to_pkcs8()).unwrap();
    let signature = pair.sign(&[b"ixward statement 1\0".as_slice(), &statement].concat()).as_ref().to_vec().into();
    let signature = Some(proto::Signature { key: bytes(&signer.public()), signature });
    SignedStatement { statement: statement.into(), signature }
}

fn revocation(signer: &SecretKey, members: impl IntoIterator<Item = u32>) -> SignedStatement {
    let keys = members.into_iter().map(|number| bytes(&key(number))).collect();
    statement(signer, Kind::Revocation(proto::Revocation { keys }))
}

fn succession(signer: &SecretKey, next: &SecretKey) -> SignedStatement {
    statement(signer, Kind::Succession(proto::Succession { next_key: bytes(&next.public()) }))
}

/// A version of a directory of members 1 to 3.
fn file(version: u64, signers: [&SecretKey; 2], statements: &[SignedStatement]) -> SignedDirectory {
    let next = |previous: Option<Directory>, _| Some(draft(roster(1..=3), previous.as_ref()));
    let mut file = SignedDirectory::new(&(0..version).fold(None, next).unwrap());
    signers.iter().for_each(|key| file.sign(key));
    with_statements(file, statements)
}

fn with_statements(file: SignedDirectory, statements: &[SignedStatement]) -> SignedDirectory {
    SignedDirectory::decode(&proto::SignedDirectory { statements: statements.to_vec(), ..file.into() }.encode_to_vec())
        .unwrap()
}

fn keys<const N: usize>() -> [SecretKey; N] {
    std::array::from_fn(|_| SecretKey::generate())
}

fn verifier(exchange: &SecretKey, partner: &SecretKey) -> Verifier {
    Verifier::new(&Operators { exchange: exchange.public(), partner: partner.public() })
}

fn restarted(before: &Verifier, mut after: Verifier) -> Verifier {
    after.restore(&SignedDirectory::decode(&before.copy().unwrap().encode()).unwrap()).unwrap();
    after
}

fn counting(verifier: &Verifier) -> Vec<u32> {
    let directory = verifier.directory().unwrap();
    (1..=3).filter(|&number| directory.member_by_key(&key(number)).is_some()).collect()
}

#[test]
fn either_operator_revokes_alone_and_for_good() {
    let [exchange, partner] = &keys();
    let (mut verifier, both) = (verifier(exchange, partner), [exchange, partner]);
    let fresh = verifier.clone();
    verifier.offer(&file(2, both, &[]), UNIX_EPOCH).unwrap();
    let before = verifier.revision();
    verifier.offer(&file(2, both, &[revocation(partner, [1])]), UNIX_EPOCH).unwrap();
    assert_eq!((counting(&verifier), verifier.revision()), (vec![2, 3], before + 1));
    verifier.offer(&file(2, both, &[revocation(partner, [1])]), UNIX_EPOCH).unwrap();
    assert_eq!(verifier.revision(), before + 1);

    let behind = file(1, both, &[revocation(exchange, [2])]);
    assert_eq!(verifier.offer(&behind, UNIX_EPOCH), Err(Error::Older { version: 1, previous: 2 }));
    let mut verifier = restarted(&verifier, fresh);
    verifier.offer(&file(3, both, &[]), UNIX_EPOCH).unwrap();
    assert_eq!((counting(&verifier), verifier.version()), (vec![3], 3));
}

#[test]
fn other_statements_change_nothing_and_block_nothing() {
    let [exchange, partner, stranger] = &keys();
    let relabel = |mut signed: SignedStatement| {
        signed.signature.as_mut().unwrap().key = bytes(&partner.public());
        signed
    };
    let statements = [
        revocation(stranger, [1]),
        relabel(revocation(exchange, [1])),
        relabel(succession(exchange, stranger)),
        succession(exchange, partner),
        SignedStatement { statement: vec![0xff].into(), ..revocation(partner, [1]) },
        SignedStatement::default(),
        signed(partner, succession(partner, stranger).statement.repeat(100)),
        revocation(partner, [2, u32::MAX]),
    ];
    let mut verifier = verifier(exchange, partner);
    verifier.offer(&file(1, [exchange, partner], &statements), UNIX_EPOCH).unwrap();
    assert_eq!(counting(&verifier), [1, 3]);
    assert!(verifier.directory().unwrap().lists(&key(u32::MAX)), "a server's key is not a member's");
}

#[test]
fn a_root_key_is_followed_to_the_end_of_its_chain_and_never_back() {
    let [exchange, first, second, third, thief] = &keys();
    let chain = [succession(second, third), succession(first, second)];
    let unsigned = Err(Error::Unsigned { operator: "partner", key: third.public() });
    let mut before = verifier(exchange, first);
    before.offer(&file(1, [exchange, first], &[]), UNIX_EPOCH).unwrap();
    assert_eq!(before.offer(&file(2, [exchange, second], &chain), UNIX_EPOCH), unsigned);

    let mut verifier = restarted(&before, verifier(exchange, first));
    assert_eq!(verifier.version(), 1);
    for (signer, statements) in [
        (first, vec![]),
        (first, vec![succession(third, first)]),
        (thief, vec![succession(first, thief), revocation(first, [1])]),
    ] {
        assert_eq!(verifier.offer(&file(2, [exchange, signer], &statements), UNIX_EPOCH), unsigned);
    }
    verifier.offer(&file(2, [exchange, third], &[]), UNIX_EPOCH).unwrap();
    assert_eq!((counting(&verifier), verifier.operators().partner), (vec![1, 2, 3], third.public()));
    let root_keys = verifier.directory().unwrap().root_keys().clone();
    assert_eq!(root_keys.exchange, [exchange.public()]);
    assert_eq!(root_keys.partner, [first, second, third].map(SecretKey::public));
}

#[test]
fn a_revocation_outlives_the_key_that_signed_it() {
    let [exchange, old, new] = &keys();
    let mut running = verifier(exchange, old);
    running.offer(&file(1, [exchange, old], &[revocation(old, [1, 2])]), UNIX_EPOCH).unwrap();
    running.offer(&file(1, [exchange, new], &[succession(old, new), revocation(new, [2])]), UNIX_EPOCH).unwrap();
    assert_eq!(counting(&restarted(&running, verifier(exchange, old))), [3]);
    assert_eq!(counting(&restarted(&running, verifier(exchange, new))), [1, 3]);
}

#[test]
fn neither_operator_can_crowd_out_the_other() {
    let [exchange, partner] = &keys();
    let mut verifier = verifier(exchange, partner);
    let flood = [revocation(exchange, 100..100_000), revocation(partner, [1])];
    verifier.offer(&file(1, [exchange, partner], &flood), UNIX_EPOCH).unwrap();
    assert_eq!(counting(&verifier), [2, 3]);
    for last in 1000..1100 {
        verifier.offer(&file(1, [exchange, partner], &[revocation(exchange, 100..last)]), UNIX_EPOCH).unwrap();
    }
    assert_eq!(proto::SignedDirectory::from(verifier.copy().unwrap()).statements.len(), 2);
}

#[test]
fn a_succession_to_a_listed_key_does_not_make_a_restart_forget_the_version() {
    let [exchange, partner, server] = &keys();
    let mut listing = roster(1..=3);
    listing.pairs[0].servers[0].key = server.public();
    let mut second = SignedDirectory::new(&draft(listing, Some(&draft(roster(1..=3), None))));
    [exchange, partner].into_iter().for_each(|key| second.sign(key));
    let mut running = verifier(exchange, partner);
    running.offer(&second, UNIX_EPOCH).unwrap();
    running.offer(&with_statements(second, &[succession(exchange, server)]), UNIX_EPOCH).unwrap_err();

    let older = restarted(&running, verifier(exchange, partner)).offer(&file(1, [server, partner], &[]), UNIX_EPOCH);
    assert_eq!(older, Err(Error::Older { version: 1, previous: 2 }));
}

#[test]
fn a_file_of_empty_statements_is_refused_by_their_number() {
    let file = [[8, 1].as_slice(), &[4 << 3 | 2, 0].repeat(1 << 20)].concat();
    assert!(SignedDirectory::decode(&file).unwrap_err().to_string().contains("32768 statements"));
}
