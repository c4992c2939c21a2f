//! AES-GCM as RFC 4106 applies it. It is ring's, because AWS-LC uses VAES only where there is AVX-512.

use std::hint::black_box;

use ring::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use zeroize::Zeroizing;

use crate::{HEADER, ICV};

const SALT: usize = 4;

/// The key of one SA. It cannot be cloned, because two sealers with one key could repeat a nonce.
pub struct Key {
    /// Boxed, so that a move leaves no copy.
    aes: Box<LessSafeKey>,
    salt: Zeroizing<[u8; SALT]>,
}

/// Keying material of the wrong length.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("an AES-GCM key with its salt has 20 or 36 bytes, not {0}")]
pub struct BadKey(pub usize);

impl Key {
    /// Takes the AES key and then the salt, as IKE derives them (RFC 4106, section 8.1).
    pub fn new(material: &[u8]) -> Result<Self, BadKey> {
        let (key, salt) = material.split_last_chunk().ok_or(BadKey(material.len()))?;
        let algorithm = if key.len() == 16 { &AES_128_GCM } else { &AES_256_GCM };
        let aes = UnboundKey::new(algorithm, key).map_err(|_| BadKey(material.len()))?;
        Ok(Self { aes: Box::new(LessSafeKey::new(aes)), salt: Zeroizing::new(*salt) })
    }

    /// Encrypts `body` but for its last bytes, which get the ICV. `high` is the unsent half of an extended number.
    #[inline]
    pub(crate) fn seal(&self, header: &[u8; HEADER], high: Option<u32>, body: &mut [u8]) {
        let (text, icv) = body.split_at_mut(body.len() - ICV);
        let (aad, length) = aad(header, high);
        let tag = self.aes.seal_in_place_separate_tag(self.nonce(header), Aad::from(&aad[..length]), text);
        icv.copy_from_slice(tag.expect("GCM takes any packet's length").as_ref());
    }

    /// The plaintext, if `body` is authentic.
    #[inline]
    pub(crate) fn open<'a>(&self, header: &[u8; HEADER], high: Option<u32>, body: &'a mut [u8]) -> Option<&'a [u8]> {
        let (aad, length) = aad(header, high);
        Some(self.aes.open_in_place(self.nonce(header), Aad::from(&aad[..length]), body).ok()?)
    }

    #[inline]
    fn nonce(&self, header: &[u8; HEADER]) -> Nonce {
        let mut nonce = [0; 12];
        nonce[..SALT].copy_from_slice(&*self.salt);
        nonce[SALT..].copy_from_slice(&header[8..]);
        Nonce::assume_unique_for_key(nonce)
    }
}

/// ring does not wipe its keys.
impl Drop for Key {
    fn drop(&mut self) {
        if let Ok(blank) = UnboundKey::new(&AES_256_GCM, &[0; 32]) {
            *self.aes = LessSafeKey::new(blank);
            black_box(&self.aes);
        }
    }
}

/// RFC 4106, section 5.
#[inline]
fn aad(header: &[u8; HEADER], high: Option<u32>) -> ([u8; 12], usize) {
    let mut aad = [0; 12];
    aad[..8].copy_from_slice(&header[..8]);
    let Some(high) = high else { return (aad, 8) };
    aad[4..8].copy_from_slice(&high.to_be_bytes());
    aad[8..].copy_from_slice(&header[4..8]);
    (aad, 12)
}
