//! `ixward filter try`: what rules would have done to a capture.

mod counts;

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use counts::Counts;
use ixward_classifier::{BURST, Engine, Verdict};
use ixward_packet::capture::{self, Frame, Reader, Writer};
use tempfile::TempPath;

use super::{load_rules, warn};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Arguments {
    /// The rules, in YAML or JSON
    rules: PathBuf,
    /// The packets, in pcap or pcapng
    capture: PathBuf,
    /// Write the packets that pass to this pcap file, unchanged and in order
    #[arg(long, value_name = "PASSED.pcap")]
    out: Option<PathBuf>,
    /// Decides which flows a rule such as {drop: 0.5} drops. The same seed drops the same flows
    #[arg(long, default_value_t = 0)]
    seed: u128,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let rules = load_rules(&arguments.rules)?;
    let engine = Engine::new(&rules, arguments.seed.to_le_bytes(), usize::MAX)?;
    let out = arguments.out.as_deref().unwrap_or(Path::new("/dev/null"));
    let reading = || format!("cannot read {}", arguments.capture.display());
    let writing = || format!("cannot write {}", out.display());
    let mut reader = Reader::new(File::open(&arguments.capture).with_context(reading)?).with_context(reading)?;
    let (file, draft) = create(out, [&arguments.rules, &arguments.capture]).with_context(writing)?;

    let mut counts = Counts::new(&rules);
    let mut frames = vec![Frame::default(); BURST];
    let mut filled = fill(&mut reader, &mut frames, &mut counts).with_context(reading)?;
    // In pcapng the link type is known only once a packet has been read.
    let link = frames[..filled].first().map_or(reader.format().link, |frame| frame.link);
    let mut writer = Writer::new(file, capture::Format { link, ..reader.format() }).with_context(writing)?;
    loop {
        for frame in passing(&engine, &frames[..filled], &mut counts) {
            if arguments.out.is_some() {
                writer.write(frame).with_context(writing)?;
            }
        }
        if filled < BURST {
            break;
        }
        filled = fill(&mut reader, &mut frames, &mut counts).with_context(reading)?;
    }
    writer.finish().with_context(writing)?;
    if let Some((draft, path)) = draft {
        draft.persist(path).map_err(|failure| failure.error).with_context(writing)?;
    }
    counts.warnings().for_each(|warning| warn(&arguments.capture, warning));
    Ok(arguments.output.print(&counts)?)
}

/// Reads a burst, which is short only at the end of the capture.
fn fill(reader: &mut Reader<File>, frames: &mut [Frame], counts: &mut Counts) -> Result<usize, capture::Error> {
    for (filled, frame) in frames.iter_mut().enumerate() {
        match reader.read(frame) {
            Ok(true) => continue,
            Ok(false) => {}
            Err(capture::Error::CutShort(_)) => counts.cut_short = true,
            Err(error) => return Err(error),
        }
        return Ok(filled);
    }
    Ok(frames.len())
}

fn passing<'a>(engine: &Engine, frames: &'a [Frame], counts: &mut Counts) -> Vec<&'a Frame> {
    let parsed: Vec<_> = frames.iter().map(Frame::parse).collect();
    let headers: Vec<_> = parsed.iter().map(|it| it.as_ref().map(|packet| packet.header).unwrap_or_default()).collect();
    let verdicts = &mut [Verdict::default(); BURST][..frames.len()];
    engine.judge(&headers, verdicts);
    let judged = parsed.into_iter().zip(verdicts).map(|(packet, verdict)| packet.map(|it| (it.ip.len(), *verdict)));
    frames.iter().zip(judged).filter_map(|(frame, judged)| counts.add(judged).then_some(frame)).collect()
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
