//! The state machine, on a clock that the tests move.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use ixward_bgp::{Cease, Encoding, Ended, Event, Families, Family, Negotiated, Session, Settings};

use crate::error_handling::resets;
use crate::wire::*;

pub const SETTINGS: Settings = Settings {
    local_asn: 4_200_000_000,
    peer_asn: 64500,
    router_id: Ipv4Addr::new(192, 0, 2, 101),
    hold_time: 90,
    families: Families::BOTH,
    flowspec: Families::NONE,
    role: None,
    requires_role: false,
    requires_add_path: false,
    restart: None,
};
/// Version, AS64500, 30 seconds and 192.0.2.1.
const FIXED: &str = "04 fbf4 001e c0000201";
pub const CAPABILITIES: &str = "0104 00010001 0104 00020001 4104 0000fbf4";

fn open_with(fixed: &str, capabilities: &str) -> Vec<u8> {
    let length = hex(capabilities).len();
    message(1, &hex(&format!("{fixed} {:02x} 02 {length:02x} {capabilities}", length + 2)))
}

pub fn open(capabilities: &str) -> Vec<u8> {
    open_with(FIXED, capabilities)
}

pub struct Peer {
    session: Session,
    input: BytesMut,
    now: Instant,
}

impl Peer {
    pub fn connected() -> Self {
        Self::to(SETTINGS)
    }

    pub fn to(settings: Settings) -> Self {
        let now = Instant::now();
        let mut peer = Self { session: Session::new(settings, now), input: BytesMut::new(), now };
        peer.read();
        peer
    }

    fn established(open: &[u8]) -> (Self, Negotiated) {
        let mut peer = Self::connected();
        let events = peer.send(&[open, &message(4, &[])].concat()).expect("an acceptable OPEN");
        let [Event::Opened(_), Event::Established(negotiated)] = events[..] else { panic!("{events:?}") };
        assert_eq!(peer.read(), [(4, vec![])]);
        (peer, negotiated)
    }

    pub fn send(&mut self, bytes: &[u8]) -> Result<Vec<Event>, Ended> {
        self.input.extend(bytes);
        let mut events = Vec::new();
        while let Some(event) = self.session.receive(&mut self.input, self.now)? {
            if matches!(event, Event::Opened(_)) {
                self.session.confirm(self.now);
            }
            events.push(event);
        }
        Ok(events)
    }

    pub fn read(&mut self) -> Vec<(u8, Vec<u8>)> {
        let all = messages(self.session.output());
        self.session.wrote(self.session.output().len(), self.now);
        all
    }

    /// Moves the clock to the next deadline, and gives the seconds that passed.
    fn wait(&mut self) -> (u64, Result<(), Ended>) {
        let deadline = self.session.deadline().expect("a running timer");
        assert_eq!(self.session.tick(deadline - Duration::from_millis(1)), Ok(()));
        let waited = deadline - std::mem::replace(&mut self.now, deadline);
        (waited.as_secs(), self.session.tick(deadline))
    }

    #[track_caller]
    pub fn assert_refuses(mut self, bytes: &[u8], notification: &str, text: &str) {
        let ended = self.send(bytes).expect_err(text).to_string();
        assert!(ended.contains(text), "{ended}");
        assert_eq!(self.read().pop(), Some((3, hex(notification))), "{text}");
        assert_eq!((self.send(&message(4, &[])), self.session.deadline()), (Ok(vec![]), None));
    }
}

#[test]
fn our_open() {
    let capabilities = "0104 00010001 0104 00020001 0200 4104 fa56ea00 4508 00010103 00020103 0506 000100010002";
    assert_eq!(Session::new(SETTINGS, Instant::now()).output(), open_with("04 5ba0 005a c0000265", capabilities));
}

#[test]
fn capabilities_are_negotiated_for_each_family_and_direction() {
    let agreed = |open: Vec<u8>| {
        let negotiated = Peer::established(&open).1;
        assert_eq!((negotiated.peer_id, negotiated.hold_time.as_secs()), (Ipv4Addr::new(192, 0, 2, 1), 30));
        assert!(negotiated.inbound.extended_next_hop);
        [Encoding { extended_next_hop: false, ..negotiated.inbound }, negotiated.outbound]
    };
    assert_eq!(agreed(open(&format!("{CAPABILITIES} 4002 0078 c803 010203"))), [WIDE; 2]);
    let classic = Encoding { families: Family::Ipv4.into(), ..NARROW };
    assert_eq!(agreed(message(1, &hex(&format!("{FIXED} 00")))), [classic; 2]);
    let extended_parameters = message(1, &hex(&format!("{FIXED} ff ff0015 020012 {CAPABILITIES}")));
    assert_eq!(agreed(extended_parameters), [WIDE; 2]);

    let add_path = |family: Family| Encoding { add_path: family.into(), ..WIDE };
    for entries in ["4508 00010102 00020101", "450c 00194603 00010102 00020101"] {
        let due = [add_path(Family::Ipv4), add_path(Family::Ipv6)];
        assert_eq!(agreed(open(&format!("{CAPABILITIES} {entries}"))), due);
    }
}

#[test]
fn an_unacceptable_open_is_refused() {
    for (bytes, notification, text) in [
        (open_with("03 fbf4 001e c0000201", CAPABILITIES), "0201 0004", "BGP version 3"),
        (open_with("04 fbf5 001e c0000201", "0200"), "0202", "it is AS64501, but AS64500 is expected"),
        (open("4104 fa56ea01"), "0202", "it is AS4200000001"),
        (open_with("04 fbf4 001e 00000000", CAPABILITIES), "0203", "router ID is 0.0.0.0"),
        (message(1, &hex(&format!("{FIXED} 03 0101 00"))), "0204", "unknown parameter 1"),
        (open_with("04 fbf4 0002 c0000201", CAPABILITIES), "0206", "hold time is 2 s"),
        (open("0104 00190046"), "0207 0104 00010001 0104 00020001", "families are none"),
        (open("4102 fbf4"), "0200", "not 4 bytes long"),
        (open("4109 00"), "0200", "malformed"),
    ] {
        Peer::connected().assert_refuses(&bytes, notification, text);
    }
}

#[test]
fn a_bad_header_or_an_untimely_message_ends_the_session() {
    let established = || Peer::established(&open(CAPABILITIES)).0;
    established().assert_refuses(&[0; 19], "0101", "marker");
    established().assert_refuses(&message(2, &[0; 4078])[..19], "0102 1001", "4097 bytes");
    established().assert_refuses(&message(4, &[0]), "0102 0014", "20 bytes");
    established().assert_refuses(&message(3, &[6]), "0102 0014", "20 bytes");
    established().assert_refuses(&message(9, &[]), "0103 09", "unknown type 9");
    established().assert_refuses(&open(CAPABILITIES), "0503 01", "OPEN in the state Established");
    Peer::connected().assert_refuses(&message(4, &[]), "0501 04", "OpenSent");
    Peer::connected().assert_refuses(&[open(CAPABILITIES), message(2, &[0; 4])].concat(), "0502 02", "OpenConfirm");
}

#[test]
fn an_unreadable_update_gets_its_notification() {
    for (body, subcode, text) in resets() {
        let mut peer = Peer::established(&open(CAPABILITIES)).0;
        assert_eq!(peer.send(&message(2, &body)).expect_err(text).codes(), (3, subcode), "{text}");
        let (kind, notification) = peer.read().remove(0);
        assert_eq!((kind, &notification[..2]), (3, &[3, subcode][..]));
    }
}

#[test]
fn messages_may_arrive_a_byte_at_a_time() {
    let mut peer = Peer::established(&open("0104 00010001 4104 0000fbf4")).0;
    let update = message(2, &body("", &[ORIGIN, PATH, NEXT_HOP], PREFIX));
    let requests = ["00020001", "00010101", "00010001"].map(|request| message(5, &hex(request)));
    let stream = [update.clone(), requests.concat()].concat();
    let events: Vec<Event> = stream.iter().flat_map(|&byte| peer.send(&[byte]).unwrap()).collect();
    assert!(matches!(&events[..], [Event::Update { message, .. }, Event::Refresh(Family::Ipv4)] if *message == update));
}

#[test]
fn keepalives_go_out_until_the_peer_has_been_silent_for_the_hold_time() {
    let mut peer = Peer::established(&open(CAPABILITIES)).0;
    for round in 0..4 {
        assert_eq!((peer.wait(), peer.read()), ((10, Ok(())), vec![(4, vec![])]));
        if round == 1 {
            peer.send(&message(4, &[])).unwrap();
        }
    }
    let (waited, outcome) = peer.wait();
    assert_eq!((waited, outcome.unwrap_err().codes(), peer.read()), (10, (4, 0), vec![(3, vec![4, 0])]));
}

#[test]
fn without_a_hold_time_only_the_opening_is_timed() {
    let (waited, outcome) = Peer::connected().wait();
    assert_eq!((waited, outcome.unwrap_err().codes()), (240, (4, 0)));
    assert_eq!(Peer::established(&open_with("04 fbf4 0000 c0000201", CAPABILITIES)).0.session.deadline(), None);
}

#[test]
fn a_peer_that_talks_but_never_reads_is_cut_off() {
    let mut peer = Peer::established(&open(CAPABILITIES)).0;
    peer.session.send(message(2, &[0; 4])[..].into(), peer.now);
    let mut run = |seconds: u32, written: usize| {
        (0..seconds).try_for_each(|_| {
            peer.now += Duration::from_secs(1);
            peer.send(&message(4, &[]))?;
            peer.session.tick(peer.now)
        })?;
        peer.session.wrote(written, peer.now);
        Ok::<_, Ended>(peer.session.output().len())
    };
    assert_eq!((run(479, 1), run(479, 1)), (Ok(22), Ok(21)), "any progress counts, and no keepalives pile up");
    assert_eq!(run(480, 0).unwrap_err().codes(), (8, 0));
}

#[test]
fn a_notification_is_not_answered_and_its_words_are_escaped() {
    let mut peer = Peer::established(&open(CAPABILITIES)).0;
    let ended = peer.send(&message(3, b"\x06\x02\x09back\n\x1b[2J")).unwrap_err().to_string();
    assert_eq!(ended, r#"the peer sent NOTIFICATION 6/2 (cease: administrative shutdown), saying "back\n\u{1b}[2J""#);
    assert_eq!(peer.read(), []);
}

#[test]
fn a_cease_follows_what_was_already_waiting() {
    let mut peer = Peer::established(&open(CAPABILITIES)).0;
    peer.session.send(message(2, &[0; 4])[..].into(), peer.now);
    peer.session.cease(Cease::Shutdown);
    assert_eq!(peer.read(), [(2, vec![0; 4]), (3, vec![6, 2])]);
}

#[test]
fn the_higher_identifier_and_then_the_higher_asn_keeps_its_connection() {
    let keeps = |last| SETTINGS.keeps_own_connection(Ipv4Addr::new(192, 0, 2, last));
    assert_eq!([100, 101, 102].map(keeps), [true, true, false]);
}
