//! Splits a file into records, whatever its compression.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use bgpkit_parser::{ParserError, ParserErrorWithBytes, RawMrtRecord, chunk_mrt_record};
use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Place, Problem};

const BUFFER_BYTES: usize = 64 << 10;
/// The types that RFC 6396 assigns, with the deprecated BGP ones of its appendix B.
const TYPES: [u16; 12] = [5, 9, 10, 11, 12, 13, 16, 17, 32, 33, 48, 49];

pub(crate) enum Framed {
    Record(RawMrtRecord),
    /// The header is wrong, but its length leads to the next record.
    Skipped(String),
    /// No later record can be found.
    Broken(String),
}

pub(crate) struct Records<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    next: Place,
    broken: bool,
}

impl<'a> Records<'a> {
    pub(crate) fn new(input: impl Read + 'a) -> Result<Self, Error> {
        let first = Place { record: 1, offset: 0 };
        let (magic, input) = peek(input, 10)?;
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        let plain: Box<dyn Read> = match magic[..] {
            [0x1f, 0x8b, 8, ..] => Box::new(MultiGzDecoder::new(input)),
            // "BZh" also begins the timestamps of 11 April 2005, so the magic of a block or of the end must follow.
            [b'B', b'Z', b'h', _, 0x31, 0x41, ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => {
                Box::new(MultiBzDecoder::new(input))
            }
            _ => Box::new(input),
        };
        let (header, plain) =
            peek(plain, 6).map_err(|error| Error::NoRecord(Problem { place: first, description: cause(&error) }))?;
        match header[..] {
            [] => Err(Error::Empty),
            [_, _, _, _, high, low] if TYPES.contains(&u16::from_be_bytes([high, low])) => {
                Ok(Self { input: BufReader::with_capacity(BUFFER_BYTES, Box::new(plain)), next: first, broken: false })
            }
            _ => Err(Error::NotMrt),
        }
    }

    fn frame(&mut self) -> Option<(Framed, usize)> {
        // `chunk_mrt_record` alone would take compressed data that breaks off between two records for a clean end.
        match self.input.fill_buf() {
            Ok([]) => return None,
            Ok(_) => {}
            Err(error) => return Some((Framed::Broken(cause(&error)), 0)),
        }
        let ParserErrorWithBytes { error, bytes } = match chunk_mrt_record(&mut self.input) {
            Ok(record) => {
                let length = record.total_bytes_len();
                return Some((Framed::Record(record), length));
            }
            Err(rejected) => rejected,
        };
        let bytes = bytes.unwrap_or_default();
        let framed = match (error, &bytes[..]) {
            (ParserError::IoError(error) | ParserError::EofError(error), _) => Framed::Broken(cause(&error)),
            (ParserError::OversizedRecord { length }, _) => {
                Framed::Broken(format!("its length is {length} bytes, over the limit of 16 MiB"))
            }
            (_, &[_, _, _, _, high, low, ..]) if !TYPES.contains(&u16::from_be_bytes([high, low])) => {
                Framed::Skipped(format!("its type, {}, is unknown", u16::from_be_bytes([high, low])))
            }
            _ => Framed::Skipped("it is too short for its header".into()),
        };
        Some((framed, bytes.len()))
    }
}

impl Iterator for Records<'_> {
    type Item = (Place, Framed);

    fn next(&mut self) -> Option<Self::Item> {
        if self.broken {
            return None;
        }
        let place = self.next;
        let (framed, length) = self.frame()?;
        self.broken = matches!(framed, Framed::Broken(_));
        self.next = Place { record: place.record + 1, offset: place.offset + length as u64 };
        Some((place, framed))
    }
}

/// Up to `length` first bytes, and the whole input again.
fn peek(mut input: impl Read, length: u64) -> io::Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    input.by_ref().take(length).read_to_end(&mut start)?;
    Ok((start.clone(), io::Cursor::new(start).chain(input)))
}

fn cause(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::UnexpectedEof => "the file is truncated".into(),
        _ => format!("the file cannot be read or decompressed ({error})"),
    }
}
