//! Running a capture through rules, for `filter try` and `splitbox try`.

mod counts;

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
pub use counts::{RuleCounts, Tally};
use ixward_packet::{
    Packet,
    capture::{self, Frame, Reader, Writer},
};
use tempfile::TempPath;

use crate::rule_file::warn;

#[derive(clap::Args)]
pub struct Files {
    /// The rules, in YAML or JSON
    pub rules: PathBuf,
    /// The packets, in pcap or pcapng
    capture: PathBuf,
    /// Write the packets that pass to this pcap file, in order
    #[arg(long, value_name = "PASSED.pcap")]
    pub out: Option<PathBuf>,
}

/// A frame that holds an IP packet.
pub struct Judged<'a> {
    pub frame: &'a mut Frame,
    pub packet: Packet,
    /// For the judge to set.
    pub passes: bool,
}

impl Files {
    /// Has `judge` decide on the IP packets, up to `burst` at a time, and writes what passes as it leaves them.
    pub fn replay(&self, burst: usize, mut judge: impl FnMut(&mut [Judged]) -> Result<()>) -> Result<Tally> {
        let out = self.out.as_deref().unwrap_or(Path::new("/dev/null"));
        let reading = || format!("cannot read {}", self.capture.display());
        let writing = || format!("cannot write {}", out.display());
        let mut reader = Reader::new(File::open(&self.capture).with_context(reading)?).with_context(reading)?;
        let (file, draft) = create(out, [&self.rules, &self.capture]).with_context(writing)?;

        let mut tally = Tally::default();
        let mut frames = vec![Frame::default(); burst];
        let mut filled = fill(&mut reader, &mut frames, &mut tally).with_context(reading)?;
        // In pcapng the link type is known only once a packet has been read.
        let link = frames[..filled].first().map_or(reader.format().link, |frame| frame.link);
        let mut writer = Writer::new(file, capture::Format { link, ..reader.format() }).with_context(writing)?;
        loop {
            let passing = sift(&mut frames[..filled], &mut tally, &mut judge)?;
            for (frame, _) in frames.iter().zip(passing).filter(|&(_, passes)| passes && self.out.is_some()) {
                writer.write(frame).with_context(writing)?;
            }
            if filled < burst {
                break;
            }
            filled = fill(&mut reader, &mut frames, &mut tally).with_context(reading)?;
        }
        writer.finish().with_context(writing)?;
        if let Some((draft, path)) = draft {
            draft.persist(path).map_err(|failure| failure.error).with_context(writing)?;
        }
        tally.warnings().for_each(|warning| warn(&self.capture, warning));
        Ok(tally)
    }
}

/// Reads a burst, which is short only at the end of the capture.
fn fill(reader: &mut Reader<File>, frames: &mut [Frame], tally: &mut Tally) -> Result<usize, capture::Error> {
    for (filled, frame) in frames.iter_mut().enumerate() {
        match reader.read(frame) {
            Ok(true) => continue,
            Ok(false) => {}
            Err(capture::Error::CutShort(_)) => tally.cut_short = true,
            Err(error) => return Err(error),
        }
        return Ok(filled);
    }
    Ok(frames.len())
}

/// Says of each frame whether it passes.
fn sift(frames: &mut [Frame], tally: &mut Tally, judge: impl FnOnce(&mut [Judged]) -> Result<()>) -> Result<Vec<bool>> {
    let (mut packets, mut parsed) = (Vec::with_capacity(frames.len()), Vec::with_capacity(frames.len()));
    for frame in frames {
        parsed.push(frame.parse().map(|packet| packets.push(Judged { frame, packet, passes: false })));
    }
    judge(&mut packets)?;
    let mut verdicts = packets.iter().map(|judged| judged.passes);
    Ok(parsed.into_iter().map(|it| tally.add(it.map(|()| verdicts.next() == Some(true)))).collect())
}

/// Opens a device or a pipe itself. For a file it opens a draft, and says where to move that, so that a failure leaves
/// an earlier result as it was.
fn create(out: &Path, inputs: [&Path; 2]) -> Result<(File, Option<(TempPath, PathBuf)>)> {
    let (path, mode) = match fs::metadata(out) {
        Ok(found) if !found.is_file() => return Ok((File::create(out)?, None)),
        Ok(found) => {
            let is_it = |input| fs::metadata(input).is_ok_and(|it| (it.dev(), it.ino()) == (found.dev(), found.ino()));
            ensure!(!inputs.into_iter().any(is_it), "it is one of the inputs, which would be lost");
            (out.canonicalize()?, found.mode() & 0o777)
        }
        Err(_) => (std::path::absolute(out)?, 0o666),
    };
    let folder = path.parent().unwrap_or(&path);
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    let (file, draft) = draft.into_parts();
    Ok((file, Some((draft, path))))
}
