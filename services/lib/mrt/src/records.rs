//! Splits a file into records, whatever its compression.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::rc::Rc;

use bytes::{Buf, Bytes};
use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Place, Problem};

const HEADER_BYTES: usize = 12;
/// Room for one prefix with 2 KiB of attributes from each of the most peers that a file may have.
const MAX_RECORD_BYTES: u32 = 16 << 20;
/// How many times its own size a file may expand to, once past `FREE_BYTES`.
const MAX_EXPANSION: u64 = 500;
const FREE_BYTES: u64 = 64 << 20;
const BUFFER_BYTES: usize = 64 << 10;
/// What a file may begin with: the types of RFC 6396, and the deprecated BGP ones of its appendix B.
const TYPES: [u16; 12] = [5, 9, 10, 11, 12, 13, 16, 17, 32, 33, 48, 49];

pub(crate) struct Record {
    pub(crate) timestamp: u32,
    pub(crate) kind: u16,
    pub(crate) subtype: u16,
    pub(crate) body: Bytes,
}

pub(crate) struct Records<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    /// Bytes of the file as it is stored.
    taken: Rc<Cell<u64>>,
    next: Place,
    broken: bool,
}

impl<'a> Records<'a> {
    pub(crate) fn new(input: impl Read + 'a) -> Result<Self, Error> {
        let first = Place { record: 1, offset: 0 };
        let (magic, input) = peek(input, 10)?;
        let taken = Rc::new(Cell::new(0));
        let input = BufReader::with_capacity(BUFFER_BYTES, Counted { input, taken: taken.clone() });
        let plain: Box<dyn Read> = match magic[..] {
            [0x1f, 0x8b, 8, ..] => Box::new(MultiGzDecoder::new(input)),
            // "BZh" also begins the timestamps of 11 April 2005, so the magic of a block or of the end must follow.
            [b'B', b'Z', b'h', _, 0x31, 0x41, ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => {
                Box::new(MultiBzDecoder::new(input))
            }
            _ => Box::new(input),
        };
        let (header, plain) =
            peek(plain, 6).map_err(|error| Error::NoRecord(Problem { place: first, description: cause(error) }))?;
        match header[..] {
            [] => Err(Error::Empty),
            [_, _, _, _, high, low] if TYPES.contains(&u16::from_be_bytes([high, low])) => Ok(Self {
                input: BufReader::with_capacity(BUFFER_BYTES, Box::new(plain)),
                taken,
                next: first,
                broken: false,
            }),
            _ => Err(Error::NotMrt),
        }
    }

    /// `None` at a clean end. The error says why no later record can be found.
    fn frame(&mut self) -> Result<Option<Record>, String> {
        if self.input.fill_buf().map_err(cause)?.is_empty() {
            return Ok(None);
        }
        if self.next.offset > FREE_BYTES.max(self.taken.get().saturating_mul(MAX_EXPANSION)) {
            return Err(format!("the file expands more than {MAX_EXPANSION} times, which is the limit"));
        }
        let mut header = [0; HEADER_BYTES];
        self.input.read_exact(&mut header).map_err(cause)?;
        // A crash or an unfinished download leaves these, and every twelve would be an error of their own.
        if header == [0; HEADER_BYTES] {
            return Err("there are only zeros where its header belongs".into());
        }
        let mut header = &header[..];
        let (timestamp, kind, subtype, length) =
            (header.get_u32(), header.get_u16(), header.get_u16(), header.get_u32());
        if length > MAX_RECORD_BYTES {
            return Err(format!("its length is {length} bytes, over the limit of {} MiB", MAX_RECORD_BYTES >> 20));
        }
        let mut body = vec![0; length as usize];
        self.input.read_exact(&mut body).map_err(cause)?;
        self.next.record += 1;
        self.next.offset += (HEADER_BYTES + body.len()) as u64;
        Ok(Some(Record { timestamp, kind, subtype, body: body.into() }))
    }
}

impl Iterator for Records<'_> {
    type Item = (Place, Result<Record, String>);

    fn next(&mut self) -> Option<Self::Item> {
        if self.broken {
            return None;
        }
        let (place, framed) = (self.next, self.frame().transpose()?);
        self.broken = framed.is_err();
        Some((place, framed))
    }
}

struct Counted<R> {
    input: R,
    taken: Rc<Cell<u64>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&read| self.taken.set(self.taken.get() + read as u64))
    }
}

/// Up to `length` first bytes, and the whole input again.
fn peek(mut input: impl Read, length: u64) -> io::Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    input.by_ref().take(length).read_to_end(&mut start)?;
    Ok((start.clone(), Read::chain(io::Cursor::new(start), input)))
}

fn cause(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::UnexpectedEof => "the file is truncated".into(),
        _ => format!("the file cannot be read or decompressed ({error})"),
    }
}
