//! Reads a record's fields in order, and names the one that is wrong.

use std::net::IpAddr;

use bgpkit_parser::models::Afi;
use bgpkit_parser::utils::ReadUtils;
use bytes::{Buf, Bytes};
use ipnet::IpNet;
use ixward_bgp::{AsnWidth, Family};

/// Why the rest of a record cannot be read.
pub(crate) type Malformed = String;

pub(crate) struct Fields(pub(crate) Bytes);

impl Fields {
    pub(crate) fn bytes(&mut self, length: usize, name: &str) -> Result<Bytes, Malformed> {
        if self.0.len() < length {
            return Err(cut_short(name));
        }
        Ok(self.0.split_to(length))
    }

    pub(crate) fn u8(&mut self, name: &str) -> Result<u8, Malformed> {
        self.0.try_get_u8().map_err(|_| cut_short(name))
    }

    pub(crate) fn u16(&mut self, name: &str) -> Result<u16, Malformed> {
        self.0.try_get_u16().map_err(|_| cut_short(name))
    }

    pub(crate) fn u32(&mut self, name: &str) -> Result<u32, Malformed> {
        self.0.try_get_u32().map_err(|_| cut_short(name))
    }

    pub(crate) fn asn(&mut self, width: AsnWidth, name: &str) -> Result<u32, Malformed> {
        match width {
            AsnWidth::Two => self.u16(name).map(u32::from),
            AsnWidth::Four => self.u32(name),
        }
    }

    pub(crate) fn address(&mut self, family: Family, name: &str) -> Result<IpAddr, Malformed> {
        self.0.read_address(&afi(family)).map_err(|_| cut_short(name))
    }

    /// A length in bits, then as many bytes as that takes.
    pub(crate) fn prefix(&mut self, family: Family) -> Result<IpNet, Malformed> {
        let read = self.0.read_nlri_prefix(&afi(family), false);
        read.map(|read| read.prefix).map_err(|_| format!("its prefix is cut short, or too long for {family}"))
    }

    /// A route's attributes, after their length.
    pub(crate) fn attributes(&mut self) -> Result<Bytes, Malformed> {
        let length = self.u16("attribute length")?;
        self.bytes(length.into(), "attributes")
    }

    pub(crate) fn finish(self) -> Result<(), Malformed> {
        match self.0.len() {
            0 => Ok(()),
            extra => Err(format!("{extra} bytes follow its last field")),
        }
    }
}

/// The family with this address family identifier.
pub(crate) fn family(code: u16) -> Option<Family> {
    [Family::Ipv4, Family::Ipv6].into_iter().find(|&family| afi(family) as u16 == code)
}

fn afi(family: Family) -> Afi {
    if family == Family::Ipv4 { Afi::Ipv4 } else { Afi::Ipv6 }
}

fn cut_short(name: &str) -> Malformed {
    format!("it is too short for its {name}")
}
