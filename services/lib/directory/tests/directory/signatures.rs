use std::time::{Duration, UNIX_EPOCH};

use ixward_directory::{Directory, Error, MAX_FILE_BYTES, Operators, SecretKey, SignedDirectory};
use ixward_proto::directory as proto;
use proptest::{collection::vec, prelude::*, sample::Index};
use prost::Message;

use crate::{draft, expiry, roster, seeded};

fn operators() -> (SecretKey, SecretKey, Operators) {
    let (exchange, partner) = (SecretKey::generate(), SecretKey::generate());
    let operators = Operators { exchange: exchange.public(), partner: partner.public() };
    (exchange, partner, operators)
}

fn signed(directory: &Directory, keys: &[&SecretKey]) -> SignedDirectory {
    let mut signed = SignedDirectory::new(directory);
    keys.iter().for_each(|key| signed.sign(key));
    SignedDirectory::decode(&signed.encode()).unwrap()
}

fn edited(signed: &SignedDirectory, edit: impl FnOnce(&mut proto::SignedDirectory)) -> Result<SignedDirectory, Error> {
    let mut file = proto::SignedDirectory::decode(signed.encode().as_slice()).unwrap();
    edit(&mut file);
    SignedDirectory::decode(&file.encode_to_vec())
}

fn with_content(signed: &SignedDirectory, edit: impl FnOnce(&mut proto::Directory)) -> SignedDirectory {
    let edit_file = |file: &mut proto::SignedDirectory| {
        let mut content = proto::Directory::decode(file.directory.clone()).unwrap();
        edit(&mut content);
        file.directory = content.encode_to_vec().into();
    };
    edited(signed, edit_file).unwrap()
}

#[test]
fn a_directory_counts_with_both_signatures_until_it_expires() {
    let (exchange, partner, operators) = operators();
    let directory = draft(roster(1..=3), None);
    let file = signed(&directory, &[&partner, &exchange]);
    assert_eq!(file.verify(&operators, expiry() - Duration::from_secs(1)), Ok(directory));
    assert_eq!(file.verify(&operators, expiry()), Err(Error::Expired { version: 1, at: expiry() }));
}

#[test]
fn one_operator_cannot_sign_alone() {
    let (exchange, partner, operators) = operators();
    let directory = draft(roster([1]), None);
    let verify = |keys: &[&SecretKey]| signed(&directory, keys).verify(&operators, UNIX_EPOCH);
    let no_partner = Err(Error::Unsigned { operator: "partner", key: operators.partner });
    assert_eq!(verify(&[&exchange]), no_partner);
    assert_eq!(verify(&[&exchange, &exchange]), no_partner);
    assert_eq!(verify(&[&exchange, &SecretKey::generate()]), no_partner);
    assert_eq!(verify(&[&partner]), Err(Error::Unsigned { operator: "exchange", key: operators.exchange }));

    let alone = signed(&directory, &[&exchange]);
    let twice = Operators { partner: operators.exchange, ..operators };
    assert_eq!(alone.verify(&twice, UNIX_EPOCH), Err(Error::OneOperator));
    let relabelled = edited(&alone, |file| {
        let key = operators.partner.as_bytes().to_vec().into();
        file.signatures.push(proto::Signature { key, ..file.signatures[0].clone() });
    });
    assert_eq!(relabelled.unwrap().verify(&operators, UNIX_EPOCH), Err(Error::Tampered(operators.partner)));
}

#[test]
fn a_change_after_signing_is_refused() {
    let (exchange, partner, operators) = operators();
    let file = signed(&draft(roster([1]), None), &[&partner, &exchange]);
    let mut changed = with_content(&file, |content| content.members[0].asn += 1);
    changed.sign(&exchange);
    assert_eq!(changed.verify(&operators, UNIX_EPOCH), Err(Error::Tampered(operators.partner)));
}

#[test]
fn an_operators_key_serves_nothing_else() {
    let (exchange, partner, operators) = operators();
    let verify = |roster| signed(&draft(roster, None), &[&exchange, &partner]).verify(&operators, UNIX_EPOCH);
    let (mut as_member, mut as_server) = (roster([1]), roster([1]));
    as_member.members[0].key = operators.exchange;
    as_server.pairs[0].servers[1].key = operators.partner;
    assert_eq!(verify(as_member), Err(Error::OperatorKeyReused("exchange")));
    assert_eq!(verify(as_server), Err(Error::OperatorKeyReused("partner")));
}

#[test]
fn a_signer_sees_all_that_it_would_sign() {
    let file = signed(&draft(roster([1]), None), &[]);
    let field_100 = [0xa0, 0x06, 1];
    let extended = edited(&file, |file| file.directory = [&file.directory[..], &field_100].concat().into());
    assert_eq!(extended.unwrap().unverified(), Err(Error::UnknownFields));
}

#[test]
fn a_malformed_file_is_refused() {
    let file = signed(&draft(roster([1, 2]), None), &[&SecretKey::generate()]);
    assert_eq!(edited(&file, |file| file.format = 2).err(), Some(Error::Format(2)));
    assert_eq!(SignedDirectory::decode(&vec![0; MAX_FILE_BYTES + 1]).err(), Some(Error::TooLarge));
    assert!(matches!(SignedDirectory::decode(b""), Err(Error::Malformed(_))));
    let many = edited(&file, |file| file.signatures = vec![file.signatures[0].clone(); 17]);
    assert!(matches!(many, Err(Error::Malformed(_))));
    for position in [0, 2] {
        let misplaced = with_content(&file, |content| content.members[1].position = position);
        assert!(matches!(misplaced.unverified(), Err(Error::Malformed(_))));
    }
    let wide = with_content(&file, |content| content.width = u32::MAX);
    assert_eq!(wide.unverified(), Err(Error::TooWide(u32::MAX as usize)));
}

#[test]
fn no_mutation_panics_or_verifies_as_another_directory() {
    let (exchange, partner, operators) = operators();
    let directory = draft(roster(1..=3), None);
    let original = signed(&directory, &[&exchange, &partner]).encode();
    proptest!(seeded(4000), |(edits in vec((0..10, any::<Index>(), any::<u8>()), 1..4))| {
        let mut bytes = original.clone();
        for (kind, index, byte) in edits {
            let at = index.index(bytes.len());
            match kind {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, byte),
                _ => bytes[at] = byte,
            }
        }
        if let Ok(file) = SignedDirectory::decode(&bytes) {
            if let Ok(read) = file.unverified() {
                prop_assert_eq!(read.roster().validate(), Ok(()));
                prop_assert_eq!(read.follows(&read), Ok(()));
            }
            prop_assert!(file.verify(&operators, UNIX_EPOCH).ok().is_none_or(|verified| verified == directory));
        }
    });
}
