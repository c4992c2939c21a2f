//! Sealing one server's half of a dispatch, so that the other server can carry it to the member.

use aes_gcm::{AeadInOut, Aes128Gcm, KeyInit, Nonce, aead::consts::U12};
use bytes::Bytes;
use ixward_mpc::Block;
use ixward_proto::routes::Dispatch;
use prost::Message;

const TAG_BYTES: usize = 16;

/// Known to an agent and one server, for one session.
#[derive(Clone, Copy)]
pub(crate) struct HalfKey(pub Block);

impl HalfKey {
    /// `previous` is the id of the session's dispatch before this one, so the carrier cannot skip, repeat or reorder.
    pub fn seal(&self, half: &Dispatch, previous: u64) -> Bytes {
        let mut sealed = Vec::with_capacity(half.encoded_len() + TAG_BYTES);
        half.encode(&mut sealed).expect("a vector has room for any message");
        let tag =
            self.cipher().encrypt_inout_detached(&nonce(half.id), &previous.to_be_bytes(), (&mut sealed[..]).into());
        sealed.extend(tag.expect("AES-GCM takes far longer messages than a half"));
        sealed.into()
    }

    pub fn open(&self, sealed: &[u8], id: u64, previous: u64) -> Option<Dispatch> {
        let (ciphertext, tag) = sealed.split_last_chunk::<TAG_BYTES>()?;
        let mut half = ciphertext.to_vec();
        self.cipher()
            .decrypt_inout_detached(&nonce(id), &previous.to_be_bytes(), (&mut half[..]).into(), tag.into())
            .ok()?;
        Dispatch::decode(Bytes::from(half)).ok()
    }

    fn cipher(&self) -> Aes128Gcm {
        Aes128Gcm::new(&self.0.into())
    }
}

/// A session lies within one link between the servers, on which no two dispatches have the same id.
fn nonce(id: u64) -> Nonce<U12> {
    let mut nonce = Nonce::<U12>::default();
    nonce[4..].copy_from_slice(&id.to_be_bytes());
    nonce
}
