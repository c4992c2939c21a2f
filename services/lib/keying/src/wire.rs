//! The messages on the plugin's socket. services/surelink/plugin/channel.h is their other end.

use ixward_tunnel::{Direction, Key};

pub(crate) const PROTOCOL_VERSION: u32 = 1;
const HEADER: usize = 16;
pub(crate) const MAX_MESSAGE: usize = HEADER + 16384;

const DATAGRAM: u16 = 1;
const HELLO: u16 = 2;
const ADD_SA: u16 = 3;
const DELETE_SA: u16 = 4;
const CONNECTING: u16 = 5;
const ESTABLISHED: u16 = 6;
const HEARD: u16 = 7;
const REKEYED: u16 = 8;
const CLOSED: u16 = 9;
const AUTHENTICATION_FAILED: u16 = 10;
const NO_PROPOSAL: u16 = 11;
const REKEY: u16 = 12;

const INBOUND: u16 = 1;
const ESN: u16 = 2;
const INITIATOR: u16 = 4;

/// charon's number for a path with one peer. It is never 0 and never used again, so that nothing which charon says of
/// a former peer can be taken for the present one's.
pub(crate) type Serial = u32;
/// charon's number for an IKE SA.
pub(crate) type SessionId = u32;

/// From the plugin.
pub(crate) enum Message {
    Hello { protocol: u32, strongswan: String },
    Datagram(Serial, Vec<u8>),
    Notice(Serial, Notice),
}

/// Something that happened to an IKE SA.
pub(crate) struct Notice {
    pub session: SessionId,
    /// Whether this end began it.
    pub initiator: bool,
    pub change: Change,
}

pub(crate) enum Change {
    Connecting,
    Established,
    /// A new and authentic message came.
    Heard,
    Rekeyed(SessionId),
    Closed,
    AuthenticationFailed,
    NoProposal,
    AddSa {
        direction: Direction,
        spi: u32,
        key: Key,
        esn: bool,
    },
    /// It names no session.
    DeleteSa {
        direction: Direction,
        spi: u32,
    },
}

pub(crate) fn decode(bytes: &[u8]) -> Option<Message> {
    let (header, payload) = bytes.split_first_chunk::<HEADER>()?;
    let [first, serial, session, value] = std::array::from_fn(|word| u32::from_be_bytes(header.as_chunks().0[word]));
    let (kind, flags) = ((first >> 16) as u16, first as u16);
    let direction = if flags & INBOUND == 0 { Direction::Outbound } else { Direction::Inbound };
    let change = match kind {
        HELLO => return Some(Message::Hello { protocol: value, strongswan: String::from_utf8_lossy(payload).into() }),
        DATAGRAM => return Some(Message::Datagram(serial, payload.to_vec())),
        ADD_SA => Change::AddSa { direction, spi: value, key: Key::new(payload).ok()?, esn: flags & ESN != 0 },
        DELETE_SA => Change::DeleteSa { direction, spi: value },
        CONNECTING => Change::Connecting,
        ESTABLISHED => Change::Established,
        HEARD => Change::Heard,
        REKEYED => Change::Rekeyed(value),
        CLOSED => Change::Closed,
        AUTHENTICATION_FAILED => Change::AuthenticationFailed,
        NO_PROPOSAL => Change::NoProposal,
        _ => return None,
    };
    Some(Message::Notice(serial, Notice { session, initiator: flags & INITIATOR != 0, change }))
}

/// An IKE message that came by a path. `None` if it is too long for the plugin.
pub(crate) fn datagram(serial: Serial, message: &[u8]) -> Option<Vec<u8>> {
    Some(encode(DATAGRAM, 0, serial, 0, message)).filter(|bytes| bytes.len() <= MAX_MESSAGE)
}

/// Asks for an SA's pair to be replaced. charon ignores it if that is under way or done.
pub(crate) fn rekey(serial: Serial, direction: Direction, spi: u32) -> Vec<u8> {
    encode(REKEY, if direction == Direction::Inbound { INBOUND } else { 0 }, serial, spi, &[])
}

fn encode(kind: u16, flags: u16, serial: Serial, value: u32, payload: &[u8]) -> Vec<u8> {
    let header = [u32::from(kind) << 16 | u32::from(flags), serial, 0, value].map(u32::to_be_bytes);
    [header.as_flattened(), payload].concat()
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_mutated_message_gives_an_sa_only_with_a_whole_key() {
        let (mut random, mut accepted) = (StdRng::seed_from_u64(7), 0);
        for _ in 0..5000 {
            let mut bytes = encode(ADD_SA, INBOUND | ESN, 3, 0x1234, &[9; 36]);
            bytes[random.random_range(0..HEADER)] = random.random_range(0..16);
            bytes.truncate(random.random_range(0..80));
            if let Some(Message::Notice(_, Notice { change: Change::AddSa { .. }, .. })) = decode(&bytes) {
                assert!([20, 36].contains(&(bytes.len() - HEADER)));
                accepted += 1;
            }
        }
        assert!(accepted > 1000);
    }
}
