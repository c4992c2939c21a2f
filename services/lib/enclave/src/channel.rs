//! Both ends of a channel: Noise NK (revision 34, section 7.5) to the key that the enclave's quote binds.
//!
//! Each handshake has fresh keys, and each record a number, so the host cannot replay or reorder messages.

use serde::{Serialize, de::DeserializeOwned};
use snow::{Builder, HandshakeState, Keypair, TransportState};

use crate::protocol::PROTOCOL;

/// The longest sealed message. It holds the most rules that a set may have, at 64 bytes each.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

const PATTERN: &str = "Noise_NK_25519_AESGCM_SHA256";
const PROLOGUE: [u8; 4] = PROTOCOL.to_be_bytes();
const RECORD: usize = 65_535;
const TAG: usize = 16;
/// An ephemeral key and the tag of an empty payload.
const HANDSHAKE: usize = 32 + TAG;

/// The channel is of no further use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a message on the channel was damaged, replayed or meant for another enclave, so the channel is closed")]
pub struct Broken;

impl From<snow::Error> for Broken {
    fn from(_: snow::Error) -> Self {
        Self
    }
}

fn builder() -> Builder<'static> {
    let builder = Builder::new(PATTERN.parse().expect("the pattern is valid"));
    builder.prologue(&PROLOGUE).expect("it is the first prologue")
}

pub(crate) fn generate_key() -> Keypair {
    builder().generate_keypair().expect("the processor has randomness")
}

fn write(handshake: &mut HandshakeState) -> Result<Vec<u8>, Broken> {
    let mut message = vec![0; HANDSHAKE];
    handshake.write_message(&[], &mut message)?;
    Ok(message)
}

/// A member's end, until the enclave has answered.
pub struct Opening(HandshakeState);

impl Opening {
    /// With the first message to send.
    pub fn new(enclave_key: &[u8; 32]) -> Result<(Self, Vec<u8>), Broken> {
        let mut handshake = builder().remote_public_key(enclave_key)?.build_initiator()?;
        let message = write(&mut handshake)?;
        Ok((Self(handshake), message))
    }

    /// Only the holder of the enclave's key can have made an answer that this accepts.
    pub fn finish(mut self, answer: &[u8]) -> Result<Channel, Broken> {
        self.0.read_message(answer, &mut [])?;
        Channel::new(self.0)
    }
}

/// One end of an open channel.
pub struct Channel {
    transport: TransportState,
    handshake: Vec<u8>,
}

impl Channel {
    /// The enclave's end, with its answer to the first message.
    pub(crate) fn accept(key: &Keypair, message: &[u8]) -> Result<(Self, Vec<u8>), Broken> {
        let mut handshake = builder().local_private_key(&key.private)?.build_responder()?;
        handshake.read_message(message, &mut [])?;
        let answer = write(&mut handshake)?;
        Ok((Self::new(handshake)?, answer))
    }

    fn new(handshake: HandshakeState) -> Result<Self, Broken> {
        Ok(Self { handshake: handshake.get_handshake_hash().to_vec(), transport: handshake.into_transport_mode()? })
    }

    /// Unique to this channel. A member signs it (Noise, section 11.2).
    pub fn handshake(&self) -> &[u8] {
        &self.handshake
    }

    /// Encrypts a message as records, all but the last of the greatest length.
    pub fn seal(&mut self, message: &impl Serialize) -> Result<Vec<u8>, Broken> {
        let plain = postcard::to_allocvec(message).map_err(|_| Broken)?;
        let parts = plain.chunks(RECORD - TAG);
        let mut sealed = vec![0; plain.len() + parts.len() * TAG];
        for (part, record) in parts.zip(sealed.chunks_mut(RECORD)) {
            self.transport.write_message(part, record)?;
        }
        Ok(sealed)
    }

    /// The reverse of [`Self::seal`]. The encoding says where a message ends, so records cannot be cut off or added.
    pub fn open<T: DeserializeOwned>(&mut self, sealed: &[u8]) -> Result<T, Broken> {
        if sealed.len() > MAX_MESSAGE_BYTES {
            return Err(Broken);
        }
        let (mut plain, mut length) = (vec![0; sealed.len()], 0);
        for record in sealed.chunks(RECORD) {
            length += self.transport.read_message(record, &mut plain[length..])?;
        }
        match postcard::take_from_bytes(&plain[..length]) {
            Ok((message, [])) => Ok(message),
            _ => Err(Broken),
        }
    }
}
