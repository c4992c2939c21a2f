//! Every role in one process, for trying rules.

use std::time::Instant;

use ixward_packet::Header;
use rand::CryptoRng;

use crate::{Client, Entry, InvalidSetup, Processor, Recipient, Table, set_up};

/// An entry, processors and a client, over sealed links that lose nothing.
pub struct Pipeline {
    entry: Entry,
    processors: Vec<Processor>,
    client: Client,
}

impl Pipeline {
    /// Sets the table up under fresh keys.
    pub fn new(table: &Table, processors: usize, rng: &mut impl CryptoRng) -> Result<Self, InvalidSetup> {
        let setups = set_up(table, processors, rng)?;
        Ok(Self {
            entry: Entry::for_cores(setups.entry, 1).remove(0),
            processors: setups.processors.into_iter().flat_map(|setup| Processor::for_cores(setup, 1)).collect(),
            client: Client::new(setups.client),
        })
    }

    /// The verdict on each of these IP packets, in order.
    pub fn judge(&mut self, packets: &[(Header, &[u8])], now: Instant) -> Vec<u32> {
        let Self { entry, processors, client } = self;
        let mut verdicts = Vec::with_capacity(packets.len());
        let mut to_client = |datagram: &[u8]| {
            let received = client.receive(&mut datagram.to_vec(), &mut |verdict, _| verdicts.push(verdict));
            received.expect("the keys are the same");
        };
        // In bursts, so that no packet waits for more than the client's window.
        for burst in packets.chunks(1024) {
            let mut send = |recipient, datagram: &[u8]| match recipient {
                Recipient::Client => to_client(datagram),
                Recipient::Processor(index) => {
                    processors[index].receive(&mut datagram.to_vec(), &mut to_client).expect("the keys are the same");
                }
            };
            entry.push(burst, now, &mut send);
            entry.flush(&mut send);
            processors.iter_mut().for_each(|processor| processor.flush(&mut to_client));
        }
        verdicts
    }
}
