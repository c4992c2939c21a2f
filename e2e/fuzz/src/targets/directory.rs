//! The directory, from anyone and from the two operators.

use std::sync::LazyLock;

use bytes::Bytes;
use ixward_directory::{Directory, Operators, SignedDirectory};
use ixward_proto::directory as proto;
use prost::Message;

use crate::samples::{self, EXCHANGE, PARTNER};

static SIGNED: LazyLock<Directory> = LazyLock::new(|| verify(&samples::directory()).expect("both have signed"));

fn verify(file: &SignedDirectory) -> Option<Directory> {
    file.verify(&Operators { exchange: EXCHANGE.public(), partner: PARTNER.public() }, samples::now()).ok()
}

/// A whole file, from someone with no key.
pub fn file(data: &[u8]) -> bool {
    let Some(directory) = SignedDirectory::decode(data).ok().as_ref().and_then(verify) else { return false };
    assert_eq!(directory, *SIGNED, "a directory that nobody signed is accepted");
    true
}

pub fn files() -> Vec<Vec<u8>> {
    vec![samples::directory().encode()]
}

/// What both operators sign.
pub fn content(data: &[u8]) -> bool {
    let unsigned = proto::SignedDirectory { format: 1, directory: Bytes::copy_from_slice(data), ..Default::default() };
    let mut file = SignedDirectory::decode(&unsigned.encode_to_vec()).expect("the envelope is valid");
    file.sign(&EXCHANGE);
    file.sign(&PARTNER);
    let Some(directory) = verify(&file) else { return false };
    assert_eq!(SignedDirectory::new(&directory).unverified().expect("it wrote the directory"), directory);
    for member in directory.members() {
        assert!(member.position < directory.width());
        let found = [directory.member(member.position), directory.member_by_key(&member.key)];
        assert_eq!(found, [Some(member); 2], "two members share a position or a key");
    }
    true
}

pub fn contents() -> Vec<Vec<u8>> {
    vec![proto::SignedDirectory::from(samples::directory()).directory.to_vec()]
}
