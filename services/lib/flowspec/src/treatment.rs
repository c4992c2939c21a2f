//! A flow's actions (RFC 8955 7, RFC 8956 6).

use ixward_bgp::FlowCommunities;

use crate::Rate;

/// Despite its name in the RFC, "terminal action", it has later flows tried as well (RFC 8955 7.3).
const CONTINUE: u8 = 0x01;
const SAMPLE: u8 = 0x02;

const REDIRECTS: &str = "it redirects, and the filter only passes or drops";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Treatment {
    Accept,
    Discard,
    Limit(Rate),
    /// Accept, and go on to later flows: as if this one were not there.
    Continue,
}

impl Treatment {
    /// What the communities ask for, or why the filter cannot do it. Of several rates in one unit the lowest holds.
    pub fn read(communities: &FlowCommunities) -> Result<Self, String> {
        // RFC 8956 6.1, the code of its drafts, and redirection to an address.
        if communities.ipv6.iter().any(|community| matches!(community, [0x00, 0x0c | 0x0d, ..] | [0x80, 0x0b, ..])) {
            return Err(REDIRECTS.into());
        }
        let (mut bytes, mut packets, mut continues) = (f64::INFINITY, f64::INFINITY, false);
        for &[kind, subtype, _, _, value @ ..] in &communities.extended {
            let rate = f64::from(f32::from_be_bytes(value));
            match [kind, subtype] {
                [0x80, 0x06 | 0x0c] if rate.is_nan() => return Err("its rate is not a number".into()),
                [0x80, 0x06] => bytes = bytes.min(rate),
                [0x80, 0x0c] => packets = packets.min(rate),
                [0x80, 0x07] if value[3] & SAMPLE != 0 => return Err("it samples, and the filter does not".into()),
                [0x80, 0x07] => continues |= value[3] & CONTINUE != 0,
                // To a VRF; and, from drafts that routers implement, to an address or an indirection ID.
                [0x80..=0x82, 0x08] | [0x08 | 0x09, 0x00] | [0x01, 0x0c] => return Err(REDIRECTS.into()),
                [0x80, 0x09] => return Err("it sets the DSCP, and the filter changes no packet".into()),
                [0x07 | 0x47, 0x02] => return Err("it is for a set of interfaces, and the filter has none".into()),
                [0x80..=0x82, _] => return Err(format!("its action {kind:#04x}{subtype:02x} is unknown")),
                _ => {}
            }
        }
        match (bytes.is_finite(), packets.is_finite(), continues) {
            // A negative rate is zero (RFC 8955 7.1), and no later flow brings a packet back.
            _ if bytes.min(packets) <= 0.0 => Ok(Self::Discard),
            (false, false, false) => Ok(Self::Accept),
            (false, false, true) => Ok(Self::Continue),
            (.., true) => Err("its terminal-action bit has later flows tried too, and the filter stops at one".into()),
            (true, true, _) => Err("it limits both bytes and packets, and the filter holds a flow to one rate".into()),
            (true, false, _) => Ok(Self::Limit(Rate::Bytes(bytes))),
            (false, true, _) => Ok(Self::Limit(Rate::Packets(packets))),
        }
    }
}
