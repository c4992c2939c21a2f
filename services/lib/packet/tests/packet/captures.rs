//! Capture files, and the frames that only they hold.

use std::time::Duration;

use ixward_packet::{
    capture::{Error, Format, Frame, Reader, Unreadable, Writer},
    parse,
};
use rand::{SeedableRng, rngs::StdRng};

use crate::{SYN_ACK, UDP, ethernet, ipv4, ipv6, mutations::mutate};

fn frame(link: u32, bytes: Vec<u8>) -> Frame {
    Frame { time: Duration::new(7, 123_456_789), link, length: bytes.len() as u32, bytes }
}

fn read(file: &[u8]) -> (Vec<Frame>, Result<(), Error>) {
    let (mut frames, mut frame) = (Vec::new(), Frame::default());
    let outcome = Reader::new(file).and_then(|mut reader| {
        while reader.read(&mut frame)? {
            frames.push(frame.clone());
        }
        Ok(())
    });
    (frames, outcome)
}

fn pcap(frames: &[Frame]) -> Result<Vec<u8>, Error> {
    let mut file = Vec::new();
    let mut writer = Writer::new(&mut file, Format { link: frames[0].link, nanoseconds: true })?;
    frames.iter().try_for_each(|frame| writer.write(frame))?;
    writer.finish().map(|()| file)
}

/// Big-endian, with an interface in nanoseconds for each frame, and a block of an unknown type.
fn pcapng(frames: &[Frame]) -> Vec<u8> {
    let block = |kind: u32, words: &[u32], data: &[u8]| {
        let length = (12 + words.len() * 4 + data.len().next_multiple_of(4)) as u32;
        let mut bytes: Vec<_> = [kind, length].iter().chain(words).flat_map(|word| word.to_be_bytes()).collect();
        bytes.extend(data);
        bytes.resize(length as usize - 4, 0);
        [bytes, length.to_be_bytes().into()].concat()
    };
    let mut file = block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1 << 16, !0, !0], &[]);
    for (interface, frame) in (0..).zip(frames) {
        let time = frame.time.as_nanos();
        file.extend(block(1, &[frame.link << 16, 0, 9 << 16 | 1, 9 << 24, 0], &[]));
        file.extend(block(0x777, &[1], &[]));
        let fields = [interface, (time >> 32) as u32, time as u32, frame.bytes.len() as u32, frame.length];
        file.extend(block(6, &fields, &frame.bytes));
    }
    file
}

fn two_frames() -> [Frame; 2] {
    let whole = frame(1, ethernet(&[], &ipv6(6, &[&SYN_ACK])));
    [Frame { bytes: whole.bytes[..69].to_vec(), ..whole.clone() }, whole]
}

#[test]
fn both_formats_keep_bytes_lengths_and_nanoseconds() {
    let frames = two_frames();
    for file in [pcap(&frames).unwrap(), pcapng(&frames)] {
        assert!(matches!(read(&file), (found, Ok(())) if found == frames));
        assert!(matches!(read(&file[..file.len() - 5]), (found, Err(Error::CutShort(1))) if found == frames[..1]));
    }
}

#[test]
fn every_link_type_gives_the_same_header() {
    for (ip, kind, family) in [(ipv4(17, 0, &[], &UDP), [8, 0], 2), (ipv6(17, &[&UDP]), [0x86, 0xdd], 30)] {
        let expected = parse(&ethernet(&[], &ip)).unwrap().header;
        for (link, start) in [
            (101, vec![]),
            (0, vec![family, 0, 0, 0]),
            (108, vec![0, 0, 0, family]),
            (113, [&[0; 14][..], &kind].concat()),
            (276, [&kind[..], &[0; 18]].concat()),
        ] {
            let (frames, _) = read(&pcap(&[frame(link, [start, ip.clone()].concat())]).unwrap());
            assert_eq!(frames[0].parse().unwrap().header, expected, "link type {link}");
        }
    }
}

#[test]
fn a_snapped_frame_is_read_as_far_as_rules_look() {
    let [mut snapped, whole] = two_frames();
    assert_eq!(snapped.parse().unwrap(), whole.parse().unwrap());
    snapped.bytes.truncate(67);
    assert_eq!(snapped.parse(), Err(Unreadable::Snapped));
}

#[test]
fn an_offloaded_segment_takes_its_length_from_the_frame() {
    for (mut ip, field) in [(ipv4(6, 0, &[], &SYN_ACK), 2), (ipv6(6, &[&SYN_ACK]), 4)] {
        ip[field..field + 2].fill(0);
        let bytes = ethernet(&[], &ip);
        assert!(parse(&bytes).is_err());
        for (length, expected) in [(9014, 9000), (100_000, u16::MAX)] {
            let header = Frame { length, ..frame(1, bytes.clone()) }.parse().unwrap().header;
            assert_eq!((header.length, header.source_port), (expected, 443));
        }
    }
}

#[test]
fn what_cannot_be_read_or_written_is_named() {
    assert!(matches!(read(b"").1, Err(Error::NotACapture)));
    assert!(matches!(read(&[0x1f; 99]).1, Err(Error::NotACapture)));
    assert!(matches!(read(&pcap(&[frame(127, vec![0; 40])]).unwrap()).1, Err(Error::Link(127))));
    assert!(matches!(pcap(&[frame(1, vec![]), frame(101, vec![])]), Err(Error::MixedLinks(1, 101))));
    let mut long = pcap(&vec![frame(1, vec![0; 1500]); 1000]).unwrap();
    long[24 + 1516 + 8..][..4].fill(0x7f);
    assert!(matches!(read(&long).1, Err(Error::Damaged { frames: 1, .. })));
}

#[test]
fn a_damaged_file_yields_no_more_than_it_holds() {
    let rng = &mut StdRng::seed_from_u64(2);
    for seed in [pcap(&two_frames()).unwrap(), pcapng(&two_frames())].iter().cycle().take(6000) {
        let mut file = seed.clone();
        mutate(&mut file, rng);
        let (frames, _) = read(&file);
        assert!(frames.iter().map(|frame| frame.bytes.len()).sum::<usize>() < file.len());
        for frame in frames {
            assert!(frame.parse().ok().is_none_or(|it| it.ip.end <= frame.bytes.len().max(frame.length as usize)));
        }
    }
}
