//! BGP4MP and BGP4MP_ET records (RFC 6396 4.4, RFC 8050 3).

use std::net::IpAddr;

use bgpkit_parser::models::{Bgp4MpType, BgpMessageType, BgpState};
use ixward_bgp::{AsnWidth, Consequence, Encoding, Family, Nlri, Reset, Update};

use crate::fields::{self, Fields, Malformed};
use crate::reader::Output;
use crate::{Event, Peer};

const MARKER: [u8; 16] = [0xff; 16];

pub(crate) fn read(subtype: u16, mut fields: Fields, output: &mut Output) -> Result<(), Malformed> {
    use Bgp4MpType::*;
    let kind = Bgp4MpType::try_from(subtype).map_err(|_| format!("BGP4MP subtype {subtype} is not supported"))?;
    let width = match kind {
        StateChange | Message | MessageLocal | MessageAddpath | MessageLocalAddpath => AsnWidth::Two,
        _ => AsnWidth::Four,
    };
    let peer = read_peer(&mut fields, width)?;

    if matches!(kind, StateChange | StateChangeAs4) {
        let (old, new) = (fields.u16("old state")?, fields.u16("new state")?);
        fields.finish()?;
        output.see(peer);
        if old == BgpState::Established as u16 && new != old {
            output.push(Event::SessionLost { peer: peer.address });
        }
        return Ok(());
    }

    let recorded_length = fields.0.len();
    if fields.bytes(MARKER.len(), "BGP header")? != MARKER[..] {
        return Err("its BGP message does not begin with the marker".into());
    }
    output.see(peer);
    let (length, code) = (fields.u16("BGP header")?, fields.u8("BGP header")?);
    if usize::from(length) != recorded_length {
        return Err(format!("its BGP message has {recorded_length} bytes, but claims {length}"));
    }
    let from_peer = matches!(kind, Message | MessageAs4 | MessageAddpath | MessageAs4Addpath);
    match BgpMessageType::try_from(code).map_err(|_| format!("its BGP message type, {code}, is unknown"))? {
        BgpMessageType::NOTIFICATION => output.push(Event::SessionLost { peer: peer.address }),
        BgpMessageType::OPEN if from_peer => output.push(Event::SessionLost { peer: peer.address }),
        BgpMessageType::UPDATE if from_peer => {
            let update = decode(&fields.0, width, matches!(kind, MessageAddpath | MessageAs4Addpath))
                .map_err(|reset| format!("from {}: {reset}", peer.address))?;
            apply(peer.address, update, output);
        }
        _ => {}
    }
    Ok(())
}

fn read_peer(fields: &mut Fields, width: AsnWidth) -> Result<Peer, Malformed> {
    let asn = fields.asn(width, "peer AS")?;
    fields.asn(width, "local AS")?;
    fields.u16("interface index")?;
    let afi = fields.u16("address family")?;
    let family = fields::family(afi).ok_or_else(|| format!("its peer's address family, {afi}, is unknown"))?;
    let address = fields.address(family, "peer address")?;
    fields.address(family, "local address")?;
    Ok(Peer { address, asn })
}

/// Routers from before RFC 8050 record ADD-PATH sessions under the plain subtypes, and BIRD marks a whole session even
/// if only one family has identifiers.
fn decode(body: &[u8], width: AsnWidth, marked: bool) -> Result<Update, Reset> {
    let as_marked = Update::decode(body, Encoding::recorded(width, marked));
    // Read as prefixes, the leading zeros of an identifier are default routes, which no UPDATE has cause to repeat.
    let repeats_default = |routes: &Vec<Nlri>| routes.iter().filter(|route| route.prefix.prefix_len() == 0).count() > 1;
    if as_marked.as_ref().is_ok_and(|update| marked || !lists(update).any(repeats_default)) {
        return as_marked;
    }
    // Routers count identifiers up from zero. A large one is more likely a damaged prefix, which must not pass.
    let is_plausible = |update: &Update| {
        lists(update).all(|routes| if marked { !repeats_default(routes) } else { routes.iter().all(has_small_id) })
    };
    Update::decode(body, Encoding::recorded(width, !marked)).ok().filter(is_plausible).map_or(as_marked, Ok)
}

fn has_small_id(route: &Nlri) -> bool {
    route.path_id < 1 << 24
}

fn lists(update: &Update) -> impl Iterator<Item = &Vec<Nlri>> {
    update.announced.iter().map(|(_, routes)| routes).chain([&update.withdrawn])
}

fn apply(peer: IpAddr, update: Update, output: &mut Output) {
    let (unrelated, faults): (Vec<_>, Vec<_>) =
        update.faults.iter().partition(|fault| fault.consequence == Consequence::Ignore);
    if !unrelated.is_empty() {
        output.push(Event::Unrelated);
    }
    for fault in faults {
        output.fault(format!("UPDATE from {peer}: malformed {fault}"));
    }
    if !update.withdrawn.is_empty() {
        output.push(Event::Withdraw { peer, routes: update.withdrawn });
    }
    for (attributes, routes) in update.announced {
        if let Some(route) = routes.first() {
            output.snapshots.note_updated(peer, Family::of(&route.prefix));
        }
        output.push(Event::Announce { peer, attributes, routes });
    }
}
