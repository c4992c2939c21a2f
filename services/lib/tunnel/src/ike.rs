//! Which IKE messages a path lets in.
//!
//! Anyone may forge the peer's address, but only who sees the path can know the SPI that this end chose for an IKE SA.
//! So messages that carry one have a limit of their own. The SPIs are read from what this end sends.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;

use crate::bucket::Bucket;

/// Messages a second, for each limit.
pub const RATE: f64 = 200.0;
/// An IKE SA sends about once a second, so one that lives is never the oldest of so many.
const REMEMBERED: usize = 16;

/// RFC 7296 3.1 and 3.2, and RFC 7383 2.5.
const INITIATOR: u8 = 0x08;
const RESPONSE: u8 = 0x20;
const IKE_SA_INIT: u8 = 34;
const PROPOSALS: u8 = 33;
const ENCRYPTED: u8 = 46;
const FRAGMENT: u8 = 53;

type Spi = [u8; 8];

struct Header {
    /// The initiator's and the responder's.
    spis: [Spi; 2],
    first_payload: u8,
    exchange: u8,
    flags: u8,
}

impl Header {
    fn read(message: &[u8]) -> Option<Self> {
        let (&initiator, rest) = message.split_first_chunk()?;
        let (&responder, rest) = rest.split_first_chunk()?;
        let &[first_payload, _version, exchange, flags] = rest.first_chunk()?;
        Some(Self { spis: [initiator, responder], first_payload, exchange, flags })
    }

    fn senders_spi(&self) -> Spi {
        self.spis[usize::from(self.flags & INITIATOR == 0)]
    }

    fn recipients_spi(&self) -> Spi {
        self.spis[usize::from(self.flags & INITIATOR != 0)]
    }
}

/// The latest last.
#[derive(Default)]
struct Spis {
    in_use: VecDeque<Spi>,
    /// A forged request adds to these, so they are kept apart.
    offered: VecDeque<Spi>,
}

pub struct Gate {
    own: Mutex<Spis>,
    expected: Bucket,
    others: Bucket,
}

impl Default for Gate {
    fn default() -> Self {
        Self { own: Mutex::default(), expected: Bucket::new(RATE, RATE), others: Bucket::new(RATE, RATE) }
    }
}

impl Gate {
    pub fn note_sent(&self, message: &[u8]) {
        let Some(header) = Header::read(message) else { return };
        let mut own = self.own.lock();
        let spis = match (header.first_payload, header.exchange, header.flags) {
            (ENCRYPTED | FRAGMENT, ..) | (_, IKE_SA_INIT, INITIATOR) => &mut own.in_use,
            (PROPOSALS, IKE_SA_INIT, RESPONSE) => &mut own.offered,
            // A refusal in clear may repeat an SPI that a forger chose.
            _ => return,
        };
        spis.retain(|spi| *spi != header.senders_spi());
        if spis.len() == REMEMBERED {
            spis.pop_front();
        }
        spis.push_back(header.senders_spi());
    }

    /// Whether a message that came has one of this end's SPIs.
    pub fn expects(&self, message: &[u8]) -> bool {
        let own = self.own.lock();
        let spi = Header::read(message).map(|header| header.recipients_spi());
        spi.is_some_and(|spi| own.in_use.contains(&spi) || own.offered.contains(&spi))
    }

    pub fn admits(&self, is_expected: bool, now: Duration) -> bool {
        if is_expected { &self.expected } else { &self.others }.take(1, now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTIFY: u8 = 41;
    const INFORMATIONAL: u8 = 37;

    fn message(initiator: u8, responder: u8, first_payload: u8, exchange: u8, flags: u8) -> Vec<u8> {
        [&[initiator; 8][..], &[responder; 8], &[first_payload, 0x20, exchange, flags], &[0; 8]].concat()
    }

    #[test]
    fn a_forger_can_neither_plant_an_spi_nor_push_one_out() {
        let (gate, forged) = (Gate::default(), 255);
        gate.note_sent(&message(1, 0, PROPOSALS, IKE_SA_INIT, INITIATOR));
        gate.note_sent(&message(9, 2, ENCRYPTED, INFORMATIONAL, RESPONSE));
        for offered in 100..200 {
            gate.note_sent(&message(forged, offered, PROPOSALS, IKE_SA_INIT, RESPONSE));
            gate.note_sent(&message(forged, forged, NOTIFY, IKE_SA_INIT, RESPONSE));
            gate.note_sent(&message(forged, forged, NOTIFY, INFORMATIONAL, INITIATOR));
        }
        let expects =
            |initiator, responder, flags| gate.expects(&message(initiator, responder, ENCRYPTED, INFORMATIONAL, flags));
        assert!(expects(1, 8, RESPONSE) && expects(9, 2, INITIATOR) && expects(forged, 199, INITIATOR));
        for flags in [0, INITIATOR, RESPONSE, INITIATOR | RESPONSE] {
            assert!(!expects(forged, forged, flags) && !expects(0, 0, flags) && !expects(9, 9, flags));
        }
        assert!(!gate.expects(&[1; 19]));
    }
}
