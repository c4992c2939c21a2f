//! Frames, and the captures that hold them.

use ixward_packet::{
    Header,
    capture::{Format, Frame, Reader, Writer},
    parse, parse_into,
};

use crate::samples;

fn captured(bytes: Vec<u8>) -> Frame {
    Frame { length: bytes.len() as u32, bytes, ..Frame::default() }
}

pub fn frame(data: &[u8]) -> bool {
    let (parsed, mut header) = (parse(data).ok(), Header::default());
    let fast = parse_into(data, &mut header).map(|ip| (header, ip));
    assert_eq!(fast, parsed.clone().map(|packet| (packet.header, &data[packet.ip])), "the short way differs");
    let Some(packet) = parsed else { return false };
    assert_eq!(usize::from(packet.header.length), packet.ip.len().min(65_535));
    assert_eq!(parse(&data[..packet.ip.end]).as_ref(), Ok(&packet), "padding counts");
    assert!(parse(&data[..packet.ip.end - 1]).is_err(), "part of a packet passes");
    assert_eq!(captured(data.into()).parse(), Ok(packet), "a capture reads otherwise");
    true
}

pub fn capture(data: &[u8]) -> bool {
    let Ok(mut reader) = Reader::new(data) else { return false };
    let (mut frame, mut kept) = (Frame::default(), 0);
    while let Ok(true) = reader.read(&mut frame) {
        kept += frame.bytes.len();
        assert!(kept <= data.len(), "the frames are longer than their file");
        if let Ok(packet) = frame.parse() {
            assert!(packet.ip.end <= frame.bytes.len().max(frame.length as usize));
        }
    }
    kept > 0
}

pub fn captures() -> Vec<Vec<u8>> {
    let mut pcap = Vec::new();
    let mut writer = Writer::new(&mut pcap, Format::default()).expect("memory takes it");
    for frame in samples::frames() {
        writer.write(&captured(frame)).expect("memory takes it");
    }
    writer.finish().expect("memory takes it");
    // Nothing here writes pcapng: a section, an interface for raw IP, and a packet of 36 bytes.
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let section = words(&[0x0a0d_0d0a, 28, 0x1a2b_3c4d, 1, u32::MAX, u32::MAX, 28]);
    let [udp, ..] = samples::packets();
    let pcapng = [section, words(&[1, 20, 101, 65_535, 20]), words(&[6, 68, 0, 0, 1, 36, 36]), udp, words(&[68])];
    vec![pcap, pcapng.concat()]
}
