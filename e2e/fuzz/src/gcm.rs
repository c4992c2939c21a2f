//! AES-128-GCM, for playing a peer that holds the key. The product's own senders seal only what is well formed.

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

fn cipher(key: &[u8]) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&AES_128_GCM, key).expect("a key has 16 bytes"))
}

fn once(nonce: &[u8]) -> Nonce {
    Nonce::try_assume_unique_for_key(nonce).expect("a nonce has 12 bytes")
}

/// The ciphertext and its tag.
pub fn seal(key: &[u8], nonce: &[u8], aad: &[u8], plain: &[u8]) -> Vec<u8> {
    let mut sealed = plain.to_vec();
    cipher(key).seal_in_place_append_tag(once(nonce), Aad::from(aad), &mut sealed).expect("the input is short");
    sealed
}

/// For making seeds of what the product sealed.
pub fn open(key: &[u8], nonce: &[u8], aad: &[u8], sealed: &[u8]) -> Vec<u8> {
    let mut buffer = sealed.to_vec();
    cipher(key).open_in_place(once(nonce), Aad::from(aad), &mut buffer).expect("the key is the sender's").to_vec()
}
