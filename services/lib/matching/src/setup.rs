//! One epoch's secrets for each party.

use std::collections::HashSet;

use rand::{CryptoRng, RngExt};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Epoch, MAX_MASKS, MAX_PROCESSORS, MAX_ROWS, Mask, Table,
    token::{Block, Prf},
};

/// Why a table cannot be set up, or a set-up cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum InvalidSetup {
    #[error("there are {0} processors: it takes 2 to keep the actions secret, and the limit is {MAX_PROCESSORS}")]
    Processors(usize),
    #[error("there are {0} masks: it takes at least 1, and the limit is {MAX_MASKS}")]
    Masks(usize),
    #[error("there are {0} rows, and the limit is {MAX_ROWS}")]
    Rows(usize),
    #[error("the set-up is malformed")]
    Malformed,
}

/// What the entry holds: the key `K` and the masks. It is for one start of one entry, since another would use the same
/// batch ids and nonces again.
#[derive(Serialize, Deserialize)]
pub struct EntrySetup {
    pub(crate) epoch: Epoch,
    pub(crate) key: Block,
    pub(crate) to_client: Block,
    pub(crate) to_processors: Vec<Block>,
    pub(crate) masks: Vec<Mask>,
}

/// What one processor holds: a key and a share for each row. It is for one start of that processor.
#[derive(Serialize, Deserialize)]
pub struct ProcessorSetup {
    pub(crate) epoch: Epoch,
    pub(crate) party: u8,
    pub(crate) from_entry: Block,
    pub(crate) to_client: Block,
    pub(crate) masks: u16,
    /// Best first, each with its mask.
    pub(crate) keys: Vec<(Block, u16)>,
    /// For each key, and then for the miss.
    pub(crate) shares: Vec<Block>,
}

/// What the client holds: the meaning of each label.
pub struct ClientSetup {
    pub(crate) epoch: Epoch,
    /// By party.
    pub(crate) links: Vec<Block>,
    pub(crate) labels: Vec<(u128, u32)>,
}

/// Everything for one epoch.
pub struct Setups {
    /// Its name.
    pub epoch: Epoch,
    /// For the entry.
    pub entry: EntrySetup,
    /// For each processor, in the order of [`Recipient::Processor`](crate::Recipient).
    pub processors: Vec<ProcessorSetup>,
    /// For the client.
    pub client: ClientSetup,
}

fn check(masks: usize, rows: usize, processors: usize) -> Result<(), InvalidSetup> {
    if !(1..=MAX_MASKS).contains(&masks) {
        Err(InvalidSetup::Masks(masks))
    } else if rows > MAX_ROWS {
        Err(InvalidSetup::Rows(rows))
    } else if !(2..=MAX_PROCESSORS).contains(&processors) {
        Err(InvalidSetup::Processors(processors))
    } else {
        Ok(())
    }
}

/// Splits a table under fresh keys.
pub fn set_up(table: &Table, processors: usize, rng: &mut impl CryptoRng) -> Result<Setups, InvalidSetup> {
    check(table.masks.len(), table.rows.len(), processors)?;
    if table.rows.iter().any(|row| usize::from(row.mask) >= table.masks.len()) {
        return Err(InvalidSetup::Malformed);
    }
    let (epoch, key) = (Epoch(rng.random()), rng.random());
    let mut blocks = |count: usize| (0..count).map(|_| rng.random()).collect::<Vec<Block>>();
    // Each processor has its own link from the entry. With a common key, one could choose the others' hits.
    let (from_entry, to_client) = (blocks(processors), blocks(processors + 1));

    let (prf, mut seen) = (Prf::new(key, &table.masks), HashSet::new());
    let keyed = table.rows.iter().map(|row| ((prf.key(row.family.into(), row.mask.into(), row.value), row.mask), row));
    let (keys, mut verdicts): (Vec<_>, Vec<_>) =
        keyed.filter(|(key, _)| seen.insert(*key)).map(|(key, row)| (key, row.verdict)).unzip();
    verdicts.push(table.miss);

    let processors: Vec<_> = (1..=processors)
        .map(|party| ProcessorSetup {
            epoch,
            party: party as u8,
            from_entry: from_entry[party - 1],
            to_client: to_client[party],
            masks: table.masks.len() as u16,
            keys: keys.clone(),
            shares: blocks(verdicts.len()),
        })
        .collect();
    let label = |row: usize| processors.iter().fold(0, |label, it| label ^ u128::from_le_bytes(it.shares[row]));
    let labels = verdicts.iter().enumerate().map(|(row, &verdict)| (label(row), verdict)).collect();
    let entry =
        EntrySetup { epoch, key, to_client: to_client[0], to_processors: from_entry, masks: table.masks.clone() };
    Ok(Setups { epoch, entry, processors, client: ClientSetup { epoch, links: to_client, labels } })
}

fn encode(setup: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(setup).expect("every sequence has a length")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, InvalidSetup> {
    match postcard::take_from_bytes(bytes) {
        Ok((setup, [])) => Ok(setup),
        _ => Err(InvalidSetup::Malformed),
    }
}

impl EntrySetup {
    /// No encoding is longer.
    pub const MAX_BYTES: usize = 256 + MAX_MASKS * 6 * 19;

    /// For the entry alone. It takes the set-up, so that it cannot be sent twice.
    pub fn encode(self) -> Vec<u8> {
        encode(&self)
    }

    /// Checks every limit.
    pub fn decode(bytes: &[u8]) -> Result<Self, InvalidSetup> {
        let setup: Self = decode(bytes.get(..Self::MAX_BYTES).unwrap_or(bytes))?;
        check(setup.masks.len(), 0, setup.to_processors.len())?;
        Ok(setup)
    }

    /// The name of its keys.
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// How many tokens each packet has.
    pub fn masks(&self) -> usize {
        self.masks.len()
    }

    /// How many processors get them.
    pub fn processors(&self) -> usize {
        self.to_processors.len()
    }
}

impl ProcessorSetup {
    /// No encoding is longer.
    pub const MAX_BYTES: usize = 256 + MAX_ROWS * 34;

    /// For its processor alone. It takes the set-up, so that it cannot be sent twice.
    pub fn encode(self) -> Vec<u8> {
        encode(&self)
    }

    /// Checks every limit.
    pub fn decode(bytes: &[u8]) -> Result<Self, InvalidSetup> {
        let setup: Self = decode(bytes)?;
        check(setup.masks.into(), setup.keys.len(), 2)?;
        // Equal keys would have equal tokens, and make the index slow for every member on the core.
        let mut seen = HashSet::new();
        let is_sound = setup.keys.iter().all(|(key, mask)| *mask < setup.masks && seen.insert(key))
            && setup.shares.len() == setup.keys.len() + 1
            && (1..=MAX_PROCESSORS).contains(&setup.party.into());
        if is_sound { Ok(setup) } else { Err(InvalidSetup::Malformed) }
    }

    /// The name of its keys.
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.keys.len()
    }

    /// How many tokens each packet has.
    pub fn masks(&self) -> usize {
        self.masks.into()
    }
}
