//! Writing pcap.

use std::io::{self, BufWriter, Write};

use pcap_file::pcap::{PcapHeader, PcapTsResolution, PcapWriteError, PcapWriter, RawPcapPacket};

use super::{Error, Format, Frame};

/// libpcap's greatest. It cuts frames to the snap length that a file declares.
const SNAP_LENGTH: u32 = 262_144;

/// A pcap file that is being written.
pub struct Writer<W: Write> {
    file: PcapWriter<BufWriter<W>>,
    format: Format,
}

impl<W: Write> Writer<W> {
    /// Writes the file's header. `output` needs no buffer.
    pub fn new(output: W, format: Format) -> Result<Self, Error> {
        let header = PcapHeader {
            snaplen: SNAP_LENGTH,
            datalink: format.link.into(),
            ts_resolution: match format.nanoseconds {
                true => PcapTsResolution::NanoSecond,
                false => PcapTsResolution::MicroSecond,
            },
            ..PcapHeader::default()
        };
        let file = PcapWriter::with_header(BufWriter::with_capacity(256 << 10, output), header).map_err(failed)?;
        Ok(Self { file, format })
    }

    /// Appends a frame with its time and both its lengths.
    pub fn write(&mut self, frame: &Frame) -> Result<(), Error> {
        if frame.link != self.format.link {
            return Err(Error::MixedLinks(self.format.link, frame.link));
        }
        let record = RawPcapPacket {
            ts_sec: frame.time.as_secs().try_into().map_err(|_| Error::Time)?,
            ts_frac: if self.format.nanoseconds { frame.time.subsec_nanos() } else { frame.time.subsec_micros() },
            incl_len: frame.bytes.len() as u32,
            orig_len: frame.length,
            data: frame.bytes.as_slice().into(),
        };
        self.file.write_raw_packet(&record).map(drop).map_err(failed)
    }

    /// Writes what is still buffered.
    pub fn finish(mut self) -> Result<(), Error> {
        self.file.flush().map_err(failed)
    }
}

fn failed(error: PcapWriteError) -> Error {
    match error {
        PcapWriteError::Io(cause) | PcapWriteError::FieldWriteFailed(_, cause) => cause.into(),
        invalid => io::Error::other(invalid).into(),
    }
}
