//! Each order and each reply is a length, and then a value in postcard.

use std::io::{self, Read, Write};
use std::time::SystemTime;

use ixward_enclave::{ChannelId, Grant, Setup};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The largest thing that crosses is a directory.
const MAX_BYTES: usize = ixward_directory::MAX_FILE_BYTES + 4096;

/// The first thing that a host sends.
#[derive(Serialize, Deserialize)]
pub struct Start<'a> {
    pub setup: Setup,
    pub directory: &'a [u8],
    pub now: SystemTime,
}

/// Each is a method of [`Remote`](crate::Remote), whose result is the reply.
#[derive(Serialize, Deserialize)]
pub enum Order<'a> {
    Report(&'a [u8]),
    Directory(&'a [u8], SystemTime),
    Receive(ChannelId, &'a [u8]),
    Close(ChannelId),
    Grant(Vec<Grant>),
    Load,
}

pub fn write(output: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_allocvec(value).map_err(io::Error::other)?;
    output.write_all(&(bytes.len() as u64).to_le_bytes())?;
    output.write_all(&bytes)?;
    output.flush()
}

pub fn read_bytes(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    input.read_exact(&mut length)?;
    let length = usize::try_from(u64::from_le_bytes(length)).ok().filter(|&length| length <= MAX_BYTES);
    let mut bytes = vec![0; length.ok_or(io::ErrorKind::FileTooLarge)?];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> io::Result<T> {
    postcard::from_bytes(bytes).map_err(io::Error::other)
}

pub fn read<T: DeserializeOwned>(input: &mut impl Read) -> io::Result<T> {
    decode(&read_bytes(input)?)
}
