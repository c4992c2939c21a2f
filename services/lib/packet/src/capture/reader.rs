//! Reading either format, told apart by its first bytes.

use std::{
    io::{self, Cursor, ErrorKind, Read},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use pcap_file::{
    pcap::{PcapReader, PcapTsResolution},
    pcapng::{PcapNgReader, blocks::Block},
};

use super::{Error, Format, Frame, frame::Link};

const PCAPNG_MAGIC: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];
/// Also the longest record. libpcap keeps at most a quarter of this from a frame.
const BUFFER_BYTES: usize = 1 << 20;

/// The frames of a pcap or pcapng file, in order.
pub struct Reader<R: Read> {
    file: File<Watched<R>>,
    progress: Progress,
}

enum File<R: Read> {
    Pcap(PcapReader<R>),
    PcapNg(PcapNgReader<R>),
}

impl<R: Read> Reader<R> {
    /// Reads the file's header. `input` needs no buffer.
    pub fn new(mut input: R) -> Result<Self, Error> {
        let mut magic = [0; 4];
        input.read_exact(&mut magic).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => Error::NotACapture,
            _ => error.into(),
        })?;
        let progress = Progress::default();
        let input = Watched { input: Cursor::new(magic).chain(input), ended: progress.ended.clone() };
        let file = if magic == PCAPNG_MAGIC {
            PcapNgReader::with_capacity(input, BUFFER_BYTES).ok().map(File::PcapNg)
        } else {
            PcapReader::with_capacity(input, BUFFER_BYTES).ok().map(File::Pcap)
        };
        Ok(Self { file: file.ok_or(Error::NotACapture)?, progress })
    }

    /// A format that holds these frames without loss. In pcapng the link is that of the first interface read so far.
    pub fn format(&self) -> Format {
        match &self.file {
            File::Pcap(file) => Format {
                link: file.header().datalink.into(),
                nanoseconds: file.header().ts_resolution == PcapTsResolution::NanoSecond,
            },
            File::PcapNg(file) => match file.interfaces().first() {
                Some(interface) => Format { link: interface.linktype.into(), nanoseconds: true },
                None => Format::default(),
            },
        }
    }

    /// Puts the next frame in `frame`, reusing its memory. Returns false at the end of the file.
    pub fn read(&mut self, frame: &mut Frame) -> Result<bool, Error> {
        let mut fill = |time, link, length, bytes: &[u8]| {
            (frame.time, frame.link, frame.length) = (time, link, length);
            bytes.clone_into(&mut frame.bytes);
        };
        match &mut self.file {
            File::Pcap(file) => {
                let header = file.header();
                // The raw form, because real files overstep their own snap length.
                let Some(record) = file.next_raw_packet() else { return Ok(false) };
                let record = record.map_err(|error| self.progress.explain(&error))?;
                // A crash or an unfinished download leaves zeros, and every sixteen would count as a packet.
                if [record.ts_sec, record.ts_frac, record.incl_len, record.orig_len] == [0; 4] {
                    let cause = "there are only zeros where a record belongs".into();
                    return Err(Error::Damaged { frames: self.progress.frames, cause });
                }
                let unit = if header.ts_resolution == PcapTsResolution::NanoSecond { 1 } else { 1000 };
                let fraction = Duration::from_nanos(u64::from(record.ts_frac) * unit);
                let time = Duration::from_secs(record.ts_sec.into()) + fraction;
                fill(time, header.datalink.into(), record.orig_len, &record.data);
            }
            File::PcapNg(file) => loop {
                let Some(block) = file.next_block() else { return Ok(false) };
                let (block, state) = block.map_err(|error| self.progress.explain(&error))?;
                let (interface, time, length, bytes) = match block {
                    Block::EnhancedPacket(it) => (it.interface_id, it.timestamp, it.original_len, it.data),
                    Block::Packet(it) => (it.interface_id.into(), it.timestamp, it.original_len, it.data),
                    Block::SimplePacket(it) => (0, Duration::ZERO, it.original_len, it.data),
                    _ => continue,
                };
                // The library refuses a packet whose interface was not described.
                break fill(time, state.interfaces()[interface as usize].linktype.into(), length, &bytes);
            },
        }
        Link::numbered(frame.link).ok_or(Error::Link(frame.link))?;
        self.progress.frames += 1;
        Ok(true)
    }
}

#[derive(Default)]
struct Progress {
    frames: u64,
    ended: Arc<AtomicBool>,
}

impl Progress {
    fn explain(&self, mut error: &(dyn std::error::Error + 'static)) -> Error {
        while let Some(cause) = error.source() {
            error = cause;
        }
        let cause = match error.downcast_ref::<io::Error>() {
            Some(failure) if failure.kind() != ErrorKind::UnexpectedEof => {
                return io::Error::new(failure.kind(), failure.to_string()).into();
            }
            Some(_) if self.ended.load(Relaxed) => return Error::CutShort(self.frames),
            Some(_) => format!("a record claims more than {BUFFER_BYTES} bytes"),
            None => error.to_string(),
        };
        Error::Damaged { frames: self.frames, cause }
    }
}

/// Notes the end of the file, which the library reports just as it does an absurd length in the middle.
struct Watched<R> {
    input: io::Chain<Cursor<[u8; 4]>, R>,
    ended: Arc<AtomicBool>,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&read| self.ended.store(read == 0, Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::{Error, Format, Frame, Reader};
    use crate::capture::Writer;

    #[test]
    fn a_tail_of_zeros_is_damage() {
        let (mut file, sent) = (Vec::new(), Frame { length: 60, bytes: vec![1; 60], ..Frame::default() });
        let mut writer = Writer::new(&mut file, Format::default()).unwrap();
        writer.write(&sent).unwrap();
        writer.finish().unwrap();
        file.extend([0; 64]);
        let (mut reader, mut frame) = (Reader::new(&file[..]).unwrap(), Frame::default());
        assert!(reader.read(&mut frame).unwrap() && frame == sent);
        assert!(matches!(reader.read(&mut frame), Err(Error::Damaged { frames: 1, .. })));
    }
}
