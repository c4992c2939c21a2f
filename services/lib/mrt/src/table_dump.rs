//! TABLE_DUMP and TABLE_DUMP_V2 records (RFC 6396 4.2 and 4.3, RFC 8050 4).

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use bgpkit_parser::models::{TableDumpV2Message, TableDumpV2Type};
use bgpkit_parser::parse_table_dump_v2_message;
use ipnet::IpNet;
use ixward_bgp::{AsnWidth, Family, Nlri, RibEntry};

use crate::fields::{self, Fields, Malformed};
use crate::reader::Output;
use crate::snapshots::View;
use crate::{Event, Peer};

const UNICAST: u8 = 1;
/// A router's own routes have neither a next hop nor a peer to stand for one. They get the dummy address of RFC 7600,
/// or one from the discard prefix of RFC 6666.
const NO_HOP_V4: Ipv4Addr = Ipv4Addr::new(192, 0, 0, 8);
const NO_HOP_V6: Ipv6Addr = Ipv6Addr::new(0x100, 0, 0, 0, 0, 0, 0, 1);

/// The dump that is being read.
#[derive(Default)]
pub(crate) struct TableDumps {
    view: View,
    /// The peer index table.
    peers: Vec<IpAddr>,
    /// The families of which this dump has shown a route.
    families: HashSet<Family>,
    /// The sequence number and timestamp of the last TABLE_DUMP record.
    last_v1: Option<(u16, u32)>,
}

impl TableDumps {
    pub(crate) fn read_v1(
        &mut self,
        subtype: u16,
        timestamp: u32,
        mut fields: Fields,
        output: &mut Output,
    ) -> Result<(), Malformed> {
        let family = fields::family(subtype).ok_or_else(|| format!("TABLE_DUMP has no subtype {subtype}"))?;
        let view = View::named(fields.u16("view number")?);
        let sequence = fields.u16("sequence number")?;
        let (address, length) = (fields.address(family, "prefix")?, fields.u8("prefix length")?);
        let prefix = IpNet::new(address, length).map_err(|_| format!("{address}/{length} is not a prefix"))?;
        fields.bytes(5, "status and time")?;
        let address = fields.address(family, "peer address")?;
        output.see(Peer { address, asn: fields.asn(AsnWidth::Two, "peer AS")? });
        let attributes = fields.attributes()?;
        fields.finish()?;

        // Nothing marks the start of a dump but a sequence number that starts again without having wrapped.
        let restarted = |(last, then)| sequence == 0 && (1..u16::MAX).contains(&last) && timestamp > then;
        if self.last_v1.replace((sequence, timestamp)).is_none_or(restarted) {
            self.families.clear();
        }
        self.view = view;
        self.enter(family, output);
        self.announce(address, prefix.into(), &attributes, AsnWidth::Two, output);
        Ok(())
    }

    pub(crate) fn read_v2(&mut self, subtype: u16, mut fields: Fields, output: &mut Output) -> Result<(), Malformed> {
        use TableDumpV2Type::*;
        let kind = TableDumpV2Type::try_from(subtype).map_err(|_| format!("TABLE_DUMP_V2 has no subtype {subtype}"))?;
        if kind == PeerIndexTable {
            return self.read_index(fields, output);
        }
        fields.u32("sequence number")?;
        let family = match kind {
            RibIpv4Unicast | RibIpv4UnicastAddPath => Some(Family::Ipv4),
            RibIpv6Unicast | RibIpv6UnicastAddPath => Some(Family::Ipv6),
            RibGeneric | RibGenericAddPath => {
                let (afi, safi) = (fields.u16("AFI")?, fields.u8("SAFI")?);
                fields::family(afi).filter(|_| safi == UNICAST)
            }
            _ => None,
        };
        let Some(family) = family else {
            output.push(Event::Unrelated);
            return Ok(());
        };
        // RFC 8050 4.2: RIB_GENERIC_ADDPATH has the identifier in its NLRI, and none in its entries.
        let shared_id = (kind == RibGenericAddPath).then(|| fields.u32("path identifier")).transpose()?;
        let prefix = fields.prefix(family)?.trunc();
        let count = fields.u16("entry count")?;
        if self.peers.is_empty() {
            return Err("no readable PEER_INDEX_TABLE with peers comes before it".into());
        }
        self.enter(family, output);

        // Without identifiers, a peer's several paths to the prefix are told apart by their order.
        let mut paths = HashMap::new();
        for _ in 0..count {
            let index = fields.u16("peer index")?;
            fields.u32("originated time")?;
            let has_id = matches!(kind, RibIpv4UnicastAddPath | RibIpv6UnicastAddPath);
            let path_id = if has_id { Some(fields.u32("path identifier")?) } else { shared_id };
            let attributes = fields.attributes()?;
            let Some(&peer) = self.peers.get(usize::from(index)) else {
                output.unreadable(format!("{prefix}: the index has no peer {index}; this malformed entry is skipped"));
                continue;
            };
            let path_id = path_id.unwrap_or_else(|| *paths.entry(peer).and_modify(|id| *id += 1).or_default());
            self.announce(peer, Nlri { prefix, path_id }, &attributes, AsnWidth::Four, output);
        }
        fields.finish()
    }

    fn read_index(&mut self, fields: Fields, output: &mut Output) -> Result<(), Malformed> {
        // An earlier dump's index would give this dump's routes to the wrong peers.
        *self = Self::default();
        let Ok(TableDumpV2Message::PeerIndexTable(table)) =
            parse_table_dump_v2_message(TableDumpV2Type::PeerIndexTable as u16, fields.0)
        else {
            return Err("its PEER_INDEX_TABLE is cut short".into());
        };
        self.view = View::named((table.collector_bgp_id, &table.view_name));
        for peer in (0..=u16::MAX).map_while(|index| table.id_peer_map.get(&index)) {
            self.peers.push(peer.peer_ip);
            output.see(Peer { address: peer.peer_ip, asn: peer.peer_asn.into() });
        }
        Ok(())
    }

    /// A dump replaces only the families that it holds, since routers often dump each one by itself.
    fn enter(&mut self, family: Family, output: &mut Output) {
        if self.families.insert(family) {
            let listed: HashSet<_> = self.peers.iter().collect();
            let lists = |peer| self.last_v1.is_some() || listed.contains(&peer);
            for peer in output.snapshots.supersede(self.view, family, lists) {
                output.push(Event::Superseded { peer, family });
            }
        }
    }

    fn announce(&self, peer: IpAddr, route: Nlri, attributes: &[u8], width: AsnWidth, output: &mut Output) {
        let family = Family::of(&route.prefix);
        let default_hop = match family {
            _ if !peer.is_unspecified() => peer,
            Family::Ipv4 => NO_HOP_V4.into(),
            Family::Ipv6 => NO_HOP_V6.into(),
        };
        match RibEntry::decode(attributes, family, width, default_hop) {
            Ok(RibEntry { attributes, faults }) => {
                for fault in faults {
                    output.fault(format!("{route} from {peer}: malformed {fault}"));
                }
                output.snapshots.note_dumped(peer, family, self.view);
                output.push(Event::Announce { peer, attributes, routes: vec![route] });
            }
            Err(defect) => output.fault(format!("{route} from {peer}: malformed {defect}; the route is left out")),
        }
    }
}
