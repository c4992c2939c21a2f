//! Works out who a file's peers are.

use std::collections::BTreeMap;
use std::net::IpAddr;

use crate::{Event, Peer};

/// Stands for a 4-byte ASN in a 2-byte field (RFC 6793).
const AS_TRANS: u32 = 23456;

/// The peers of a file, gathered from its events.
#[derive(Default)]
pub struct Peers(BTreeMap<IpAddr, Evidence>);

#[derive(Default)]
struct Evidence {
    recorded_asn: u32,
    /// The first AS of its first path, unless a later path begins with a 4-byte ASN and that one does not.
    path_asn: Option<u32>,
    has_routes: bool,
}

impl Peers {
    /// Takes note of an event.
    pub fn observe(&mut self, event: &Event) {
        match event {
            Event::Seen(peer) => {
                let known = &mut self.0.entry(peer.address).or_default().recorded_asn;
                if *known == 0 || !matches!(peer.asn, 0 | AS_TRANS) {
                    *known = peer.asn;
                }
            }
            Event::Announce { peer, attributes, .. } => {
                let evidence = self.0.entry(*peer).or_default();
                evidence.has_routes = true;
                let is_wide = |asn: u32| asn > u16::MAX.into();
                if let Some(first) = attributes.as_path().first().filter(|&first| first != AS_TRANS)
                    && evidence.path_asn.is_none_or(|known| is_wide(first) && !is_wide(known))
                {
                    evidence.path_asn = Some(first);
                }
            }
            _ => {}
        }
    }

    /// The peers, by address. One recorded as AS23456 takes its ASN from its paths, if they give one.
    ///
    /// The unspecified address stands for the recording router itself, and counts only if it has routes.
    pub fn list(&self) -> Vec<Peer> {
        let peers = self.0.iter().filter(|(address, evidence)| evidence.has_routes || !address.is_unspecified());
        let asn = |evidence: &Evidence| match evidence.recorded_asn {
            AS_TRANS => evidence.path_asn.unwrap_or(AS_TRANS),
            recorded => recorded,
        };
        peers.map(|(&address, evidence)| Peer { address, asn: asn(evidence) }).collect()
    }
}
