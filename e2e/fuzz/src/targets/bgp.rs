//! What a router sends, and the attributes that another member's agent passes on.

use std::time::Instant;

use bytes::BytesMut;
use ipnet::IpNet;
use ixward_bgp::{
    AdjRibOut, AsnWidth, Attributes, Encoding, Event, Families, Nlri, Restart, Role, Session, Settings, Update,
};

use crate::samples;

const HEADER: usize = 19;

/// What is accepted from one router must reach another unchanged, and must not reset its session.
fn pass_on(prefix: IpNet, attributes: &Attributes) {
    for width in [AsnWidth::Two, AsnWidth::Four] {
        let encoding = Encoding::recorded(width, false);
        let written = AdjRibOut::new(encoding, true).update(vec![prefix], |_| Some(attributes.clone()));
        if written.withheld.is_empty() {
            let read = Update::decode(&written.messages[HEADER..], encoding).expect("it does not reset the session");
            assert_eq!(read.announced, [(attributes.clone(), vec![Nlri { prefix, path_id: 0 }])], "{width:?}");
        }
    }
}

pub fn attributes(data: &[u8]) -> bool {
    let Ok(attributes) = Attributes::from_bytes(data) else { return false };
    // It calls every accessor.
    assert!(!format!("{attributes:?}").is_empty());
    pass_on(samples::prefixes()[0], &attributes);
    true
}

pub fn attribute_lists() -> Vec<Vec<u8>> {
    samples::routes().map(|(_, attributes)| attributes.as_bytes().to_vec()).into()
}

fn encoding(choice: u8) -> Encoding {
    let width = if choice & 1 == 0 { AsnWidth::Four } else { AsnWidth::Two };
    Encoding { flowspec: Families::BOTH, ..Encoding::recorded(width, choice & 2 != 0) }
}

/// The first byte chooses the session's encoding.
pub fn update(data: &[u8]) -> bool {
    let Some((&choice, body)) = data.split_first() else { return false };
    let Ok(update) = Update::decode(body, encoding(choice)) else { return false };
    for (attributes, routes) in &update.announced {
        assert_eq!(
            Attributes::from_bytes(attributes.as_bytes()).ok().as_ref(),
            Some(attributes),
            "it is not canonical"
        );
        assert!(routes.iter().all(|route| route.prefix == route.prefix.trunc()));
        pass_on(routes[0].prefix, attributes);
    }
    update.faults.is_empty()
}

pub fn updates() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for choice in 0..4_u8 {
        let messages = samples::updates(encoding(choice));
        seeds.extend(messages.iter().map(|message| [&[choice][..], &message[HEADER..]].concat()));
    }
    // A FlowSpec route, which nothing here writes: ORIGIN, AS_PATH and MP_REACH_NLRI.
    seeds.push(vec![0, 0, 0, 0, 21, 0x40, 1, 1, 0, 0x40, 2, 0, 0x80, 14, 11, 0, 1, 133, 0, 0, 5, 1, 24, 192, 0, 2]);
    seeds
}

fn settings(role: Role) -> Settings {
    let (local_asn, peer_asn, host) = if role == Role::Client { (64500, 64496, 1) } else { (64496, 64500, 2) };
    Settings {
        local_asn,
        peer_asn,
        router_id: [198, 51, 100, host].into(),
        hold_time: 90,
        families: Families::BOTH,
        flowspec: Families::BOTH,
        role: Some(role),
        requires_role: false,
        requires_add_path: false,
        restart: Some(Restart { time: 120, is_restarting: false }),
    }
}

/// The events and the output, when the stream arrives in segments of this size.
fn converse(stream: &[u8], segment: usize) -> (Vec<Event>, Vec<u8>) {
    let now = Instant::now();
    let (mut session, mut input) = (Session::new(settings(Role::RouteServer), now), BytesMut::new());
    let mut events = Vec::new();
    for part in stream.chunks(segment) {
        input.extend_from_slice(part);
        while let Ok(Some(event)) = session.receive(&mut input, now) {
            if matches!(event, Event::Opened(_)) {
                session.confirm(now);
            }
            events.push(event);
        }
    }
    (events, session.output().to_vec())
}

pub fn session(data: &[u8]) -> bool {
    let whole = converse(data, usize::MAX);
    assert_eq!(converse(data, 7), whole, "TCP's segments count");
    let (events, output) = whole;
    let mut rest = &output[..];
    while !rest.is_empty() {
        let size = usize::from(u16::from_be_bytes([rest[16], rest[17]]));
        assert!(rest.starts_with(&[0xff; 16]) && (HEADER..=4096).contains(&size), "the output is not BGP");
        rest = &rest[size..];
    }
    events.iter().any(|event| matches!(event, Event::Update { .. }))
}

pub fn sessions() -> Vec<Vec<u8>> {
    let now = Instant::now();
    let mut router = Session::new(settings(Role::Client), now);
    router.confirm(now);
    let updates = samples::updates(Encoding::recorded(AsnWidth::Four, true)).concat();
    let (marker, refresh, cease) = ([0xff; 16], [0, 23, 5, 0, 1, 0, 1], [0, 24, 3, 6, 2, 2, b'h', b'i']);
    vec![[router.output(), &updates[..], &marker, &refresh, &marker, &cease].concat()]
}
