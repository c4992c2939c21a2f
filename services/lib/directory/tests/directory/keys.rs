use ixward_directory::{KeyError, PublicKey, SecretKey};
use pem::Pem;

/// The secret and public key of RFC 8032 7.1, test 1.
const SEED: [u128; 2] = [0x9d61b19deffd5a60ba844af492ec2cc4, 0x4449c5697b326919703bac031cae7f60];
const PUBLIC: [u128; 2] = [0xd75a980182b10ab7d54bfed3c964073a, 0x0ee172f3daa62325af021a68f707511a];

/// PKCS#8 version 1 (RFC 8410 7), with the algorithm 1.3.101.`algorithm`.
fn pkcs8(algorithm: u8) -> Vec<u8> {
    let header = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, algorithm, 4, 0x22, 4, 0x20];
    [header, SEED[0].to_be_bytes(), SEED[1].to_be_bytes()].concat()
}

#[test]
fn a_standard_key_is_read_and_written_unchanged() {
    let with_crlf = pem::encode(&Pem::new("PRIVATE KEY", pkcs8(112)));
    let key = SecretKey::from_pem(&format!("\u{feff}{with_crlf}\r\n")).unwrap();
    assert_eq!(key.public().as_bytes(), PUBLIC.map(u128::to_be_bytes).as_flattened());
    assert_eq!(*key.to_pem(), with_crlf.replace('\r', ""));
}

#[test]
fn other_kinds_of_key_are_refused() {
    let read = |label, algorithm| SecretKey::from_pem(&pem::encode(&Pem::new(label, pkcs8(algorithm)))).err();
    assert_eq!(read("PRIVATE KEY", 110), Some(KeyError::NotEd25519));
    assert_eq!(read("ENCRYPTED PRIVATE KEY", 112), Some(KeyError::NotPem));
    assert_eq!(SecretKey::from_pem("").err(), Some(KeyError::NotPem));
}

#[test]
fn a_public_key_survives_text_but_not_damage() {
    let key = SecretKey::generate().public();
    assert_eq!(format!(" {key}\n").parse(), Ok(key));
    assert_eq!(key.to_string()[4..].parse::<PublicKey>(), Err(KeyError::NotPublic));
    assert_ne!(key, SecretKey::generate().public());
}
