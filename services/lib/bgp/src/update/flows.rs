//! The FlowSpec routes of an UPDATE (RFC 8955, RFC 8956). They are framed here, and their contents left unread.

use super::received::Received;
use super::{Encoding, unreadable};
use crate::attributes::raw::Raw;
use crate::attributes::rules::{
    AS_PATH, EXTENDED_COMMUNITIES, IPV6_EXTENDED_COMMUNITIES, MP_REACH, MP_UNREACH, ORIGIN,
};
use crate::attributes::split_next_hop;
use crate::{Consequence, Defect, Families, Family, Reset};

/// A first byte from here on begins a length of twelve bits (RFC 8955 4.1).
const LONG_FORM: u8 = 0xf0;

/// What an UPDATE does to one family's flows. A flow is an NLRI without its length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlowChange {
    /// These are withdrawn, by the peer or because of a fault.
    Withdrawn(Vec<Vec<u8>>),
    /// These are announced.
    Announced(Vec<Vec<u8>>, FlowCommunities),
    /// The first table is complete.
    EndOfRib,
    /// The flows cannot be told apart, so the session carries no more of this family (RFC 4760 7).
    Disabled(Defect),
}

/// The attributes that hold a flow's actions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlowCommunities {
    /// RFC 4360.
    pub extended: Vec<[u8; 8]>,
    /// RFC 5701.
    pub ipv6: Vec<[u8; 20]>,
}

/// The family of a multiprotocol attribute, if it holds flows that the session carries.
pub fn family(raw: Raw, encoding: Encoding) -> Option<Family> {
    encoding.flowspec.iter().find(|family| raw.value.starts_with(&family.flowspec_codes()))
}

/// Withdrawals come first. `is_alone` says that the UPDATE holds one attribute and nothing else.
pub fn read(received: &mut Received, encoding: Encoding, is_alone: bool) -> Result<Vec<(Family, FlowChange)>, Reset> {
    let mut changes = Vec::new();
    for code in [MP_UNREACH, MP_REACH] {
        let Some((raw, family)) = received.get(code).and_then(|raw| Some((raw, family(raw, encoding)?))) else {
            continue;
        };
        let change = match split(raw) {
            // With no unicast routes to spare, a new session is the quicker way back.
            Err(cause) if encoding.families == Families::NONE => return Err(unreadable(raw, cause)),
            Err(cause) => {
                let defect = Defect::in_attribute(code, cause);
                received.note(defect.clone(), Consequence::Disable);
                changes.retain(|(other, _)| *other != family);
                changes.push((family, FlowChange::Disabled(defect)));
                continue;
            }
            Ok(_) if matches!(changes[..], [(other, FlowChange::Disabled(_))] if other == family) => continue,
            Ok(flows) if code == MP_REACH => announce(flows, received),
            Ok(flows) if flows.is_empty() && is_alone => FlowChange::EndOfRib,
            Ok(flows) => FlowChange::Withdrawn(flows),
        };
        changes.push((family, change));
    }
    Ok(changes)
}

fn announce(flows: Vec<Vec<u8>>, received: &mut Received) -> FlowChange {
    if received.withdrawal().is_none()
        && let Err(defect) = received.require(ORIGIN).and(received.require(AS_PATH))
    {
        received.note(defect, Consequence::Withdraw);
    }
    if received.withdrawal().is_some() {
        return FlowChange::Withdrawn(flows);
    }
    let value = |code| received.get(code).map_or(&[][..], |raw| raw.value);
    let (extended, ipv6) = (value(EXTENDED_COMMUNITIES).as_chunks().0, value(IPV6_EXTENDED_COMMUNITIES).as_chunks().0);
    FlowChange::Announced(flows, FlowCommunities { extended: extended.into(), ipv6: ipv6.into() })
}

fn split(raw: Raw) -> Result<Vec<Vec<u8>>, String> {
    let mut rest = &raw.value[3..];
    if raw.code == MP_REACH {
        // The next hop is ignored (RFC 8955 4).
        let Some((_, [_reserved, field @ ..])) = split_next_hop(rest) else {
            return Err("its next hop runs past its end".into());
        };
        rest = field;
    }
    let mut flows = Vec::new();
    while !rest.is_empty() {
        let parts = match *rest {
            [length @ ..LONG_FORM, ref after @ ..] => after.split_at_checked(length.into()),
            [high, low, ref after @ ..] => after.split_at_checked(u16::from_be_bytes([high - LONG_FORM, low]).into()),
            _ => None,
        };
        let (flow, after) = parts.ok_or_else(|| format!("flow {} runs past its end", flows.len() + 1))?;
        flows.push(flow.to_vec());
        rest = after;
    }
    Ok(flows)
}
