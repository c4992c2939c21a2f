//! What the two ends tell each other, in ESP packets with next header 59. Numbers are big-endian, times are in
//! nanoseconds on their owner's clock, and padding follows. A kind that is not known is ignored, so later versions can
//! add some.
//!
//! | Kind | Then |
//! |---|---|
//! | 0, cover | Nothing |
//! | 1, probe keys | A count (1); for each SA its SPI (4), the key (16) and the threshold (4) |
//! | 2, acknowledgements | SPI (4), the time (8), a count (1); for each, the sequence number's low bits (4) and how long ago it came (4) |
//! | 3, report | A stamp (12), the echoed stamp or zeros (12), whether it has all SAs (1), a count (1); for each SA its SPI (4), whether its probe key came (1), the mark (8), and the low bits of each class's packets up to that (4) |

use std::time::Duration;

use bytes::{Buf, BufMut, TryGetError};

use crate::{CLASSES, sampler::ProbeKey};

/// As many as fit in 1,024 bytes.
pub const MAX_ACKNOWLEDGEMENTS: usize = 126;
/// As many as fit in a report.
pub const MAX_TALLIES: usize = 14;
const REPORT_BYTES: usize = 512;

/// A message that ends too soon.
#[derive(Debug, thiserror::Error)]
#[error("the peer sent a measurement message that ends too soon")]
pub struct Malformed;

pub enum Message {
    Cover,
    Keys(Vec<(u32, ProbeKey)>),
    Acknowledgements { spi: u32, made: Duration, probes: Vec<Acknowledgement> },
    Report(Report),
}

#[derive(Clone, Copy)]
pub struct Acknowledgement {
    pub sequence: u32,
    pub held: Duration,
}

/// A time on the clock of one run of one end.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// Random, and not 0.
    pub clock: u32,
    pub time: Duration,
}

pub struct Report {
    pub made: Stamp,
    /// The reader's last stamp, plus the time since it came. The report was made no earlier, however late it arrives.
    pub echo: Option<Stamp>,
    pub is_complete: bool,
    pub tallies: Vec<Tally>,
}

/// What arrived in one SA.
#[derive(Clone, Copy)]
pub struct Tally {
    pub spi: u32,
    pub has_key: bool,
    /// The highest sequence number that it covers.
    pub mark: u64,
    pub counts: [u32; CLASSES],
}

impl Message {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Cover => out.put_u8(0),
            Self::Keys(keys) => {
                out.put_u8(1);
                out.put_u8(keys.len() as u8);
                for (spi, ProbeKey { key, threshold }) in keys {
                    out.put_u32(*spi);
                    out.put_slice(key);
                    out.put_u32(*threshold);
                }
            }
            Self::Acknowledgements { spi, made, probes } => {
                out.put_u8(2);
                out.put_u32(*spi);
                out.put_u64(made.as_nanos() as u64);
                out.put_u8(probes.len() as u8);
                for probe in probes {
                    out.put_u32(probe.sequence);
                    out.put_u32(probe.held.as_nanos().try_into().unwrap_or(u32::MAX));
                }
            }
            Self::Report(report) => {
                out.put_u8(3);
                for stamp in [Some(report.made), report.echo] {
                    out.put_u32(stamp.map_or(0, |it| it.clock));
                    out.put_u64(stamp.map_or(0, |it| it.time.as_nanos() as u64));
                }
                out.put_u8(report.is_complete.into());
                out.put_u8(report.tallies.len() as u8);
                for tally in &report.tallies {
                    out.put_u32(tally.spi);
                    out.put_u8(tally.has_key.into());
                    out.put_u64(tally.mark);
                    tally.counts.iter().for_each(|&count| out.put_u32(count));
                }
                out.resize(REPORT_BYTES, 0);
            }
        }
        out
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, Malformed> {
        Self::read(&mut bytes).map_err(|_| Malformed)
    }

    fn read(from: &mut &[u8]) -> Result<Self, TryGetError> {
        Ok(match from.try_get_u8()? {
            1 => Self::Keys(list(from, key)?),
            2 => Self::Acknowledgements {
                spi: from.try_get_u32()?,
                made: Duration::from_nanos(from.try_get_u64()?),
                probes: list(from, acknowledgement)?,
            },
            3 => Self::Report(Report {
                made: stamp(from)?,
                echo: Some(stamp(from)?).filter(|it| it.clock != 0),
                is_complete: from.try_get_u8()? != 0,
                tallies: list(from, tally)?,
            }),
            _ => Self::Cover,
        })
    }
}

fn list<T>(from: &mut &[u8], item: fn(&mut &[u8]) -> Result<T, TryGetError>) -> Result<Vec<T>, TryGetError> {
    (0..from.try_get_u8()?).map(|_| item(from)).collect()
}

fn key(from: &mut &[u8]) -> Result<(u32, ProbeKey), TryGetError> {
    Ok((from.try_get_u32()?, ProbeKey { key: from.try_get_u128()?.to_be_bytes(), threshold: from.try_get_u32()? }))
}

fn acknowledgement(from: &mut &[u8]) -> Result<Acknowledgement, TryGetError> {
    Ok(Acknowledgement { sequence: from.try_get_u32()?, held: Duration::from_nanos(from.try_get_u32()?.into()) })
}

fn stamp(from: &mut &[u8]) -> Result<Stamp, TryGetError> {
    Ok(Stamp { clock: from.try_get_u32()?, time: Duration::from_nanos(from.try_get_u64()?) })
}

fn tally(from: &mut &[u8]) -> Result<Tally, TryGetError> {
    let (spi, has_key, mark) = (from.try_get_u32()?, from.try_get_u8()? != 0, from.try_get_u64()?);
    let mut counts = [0; CLASSES];
    for count in &mut counts {
        *count = from.try_get_u32()?;
    }
    Ok(Tally { spi, has_key, mark, counts })
}
