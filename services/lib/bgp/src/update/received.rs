//! From a list of attributes as it was received to [`Attributes`], by the rules of RFC 7606 sections 3, 4 and 7.

use std::borrow::Cow;

use bgpkit_parser::models::UpdateError;

use crate::Consequence::{Discard, Withdraw};
use crate::attributes::as_path::{self, AS_TRANS};
use crate::attributes::next_hop;
use crate::attributes::raw::{self, NON_TRANSITIVE, OPTIONAL_TRANSITIVE, Overrun, Raw, WELL_KNOWN};
use crate::attributes::rules::{self, *};
use crate::{AsnWidth, Attributes, Consequence, Defect, Fault, Origin, Reset};

/// Where a list of attributes comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Update,
    /// A table dump shows a router's memory, where flags and widths need not be those of any session.
    Dump,
}

/// The attributes of one UPDATE or table entry that were not dropped.
pub struct Received<'a> {
    /// In ascending order.
    list: Vec<Raw<'a>>,
    width: AsnWidth,
    /// The AS4_PATH without confederation segments, or nothing.
    as4_path: Vec<u8>,
    pub faults: Vec<Fault>,
}

impl<'a> Received<'a> {
    pub fn read(field: &'a [u8], width: AsnWidth, source: Source) -> Result<Self, Reset> {
        let mut received = Self { list: Vec::new(), width, as4_path: Vec::new(), faults: Vec::new() };
        let mut seen = [false; 256];
        for raw in raw::split(field) {
            match raw {
                Err(overrun @ Overrun { code: Some(MP_REACH | MP_UNREACH) }) => {
                    return Err(Defect::from(overrun).resetting(UpdateError::MALFORMED_ATTRIBUTE_LIST, &[]));
                }
                Err(overrun) => received.note(overrun.into(), Withdraw),
                Ok(raw) if std::mem::replace(&mut seen[usize::from(raw.code)], true) => {
                    let defect = Defect::in_attribute(raw.code, "it appears again");
                    if matches!(raw.code, MP_REACH | MP_UNREACH) {
                        return Err(defect.resetting(UpdateError::MALFORMED_ATTRIBUTE_LIST, &[]));
                    }
                    received.note(defect, Discard);
                }
                Ok(raw) => received.admit(raw, source)?,
            }
        }
        if source == Source::Dump {
            for (code, value) in [(ORIGIN, &[Origin::Incomplete as u8][..]), (AS_PATH, &[])] {
                received.list.extend((!seen[usize::from(code)]).then_some(Raw { flags: WELL_KNOWN, code, value }));
            }
        }
        received.list.sort_unstable_by_key(|raw| raw.code);
        Ok(received)
    }

    fn admit(&mut self, mut raw: Raw<'a>, source: Source) -> Result<(), Reset> {
        let Some(rule) = rules::known(raw.code) else {
            match raw.category() {
                OPTIONAL_TRANSITIVE => self.list.push(raw),
                NON_TRANSITIVE => {}
                _ if source == Source::Dump => {}
                _ => {
                    let defect = Defect::in_attribute(raw.code, "it is flagged as well-known, but is unknown");
                    return Err(defect.resetting(UpdateError::UNRECOGNIZED_WELL_KNOWN_ATTRIBUTE, &raw.to_vec()));
                }
            }
            return Ok(());
        };
        let mut width = self.width;
        if source == Source::Dump {
            raw.flags = rule.category | raw.flags & raw::PARTIAL;
            if raw.code == AGGREGATOR {
                width = if raw.value.len() == 6 { AsnWidth::Two } else { AsnWidth::Four };
            }
        }
        match (raw.code, rule.handling, rule.check_flags(raw)) {
            (_, Handling::Internal, _) => {}
            (_, Handling::Foreign, _) => self.note(Defect::new(rule.name, "it may not cross an exchange"), Discard),
            (AS4_PATH | AS4_AGGREGATOR, ..) if width == AsnWidth::Four => {
                self.note(Defect::new(rule.name, "it comes from a speaker of 4-byte ASNs"), Discard);
            }
            (MP_REACH | MP_UNREACH, _, Err(defect)) => {
                return Err(defect.resetting(UpdateError::ATTRIBUTE_FLAGS_ERROR, &raw.to_vec()));
            }
            // NEXT_HOP is examined only if a route uses it (RFC 4760 3).
            (NEXT_HOP | MP_REACH | MP_UNREACH, ..) => self.list.push(raw),
            (.., Err(defect)) => self.note(defect, Withdraw),
            (AS4_PATH, ..) => match as_path::read_as4_path(raw.value) {
                Ok(path) => self.as4_path = path,
                Err(cause) => self.note(Defect::new(rule.name, cause), Discard),
            },
            (_, Handling::Pass(consequence), _) => self.keep(raw, rule.check_value(raw.value, width), consequence),
            (_, Handling::Encoding, _) => self.keep(raw, rules::check(raw), Discard),
        }
        Ok(())
    }

    fn keep(&mut self, raw: Raw<'a>, checked: Result<(), Defect>, otherwise: Consequence) {
        match checked {
            Ok(()) => self.list.push(raw),
            Err(defect) => self.note(defect, otherwise),
        }
    }

    pub fn note(&mut self, defect: Defect, consequence: Consequence) {
        self.faults.push(defect.causing(consequence));
    }

    /// The first defect that withdraws the routes.
    pub fn withdrawal(&self) -> Option<&Defect> {
        self.faults.iter().find(|fault| fault.consequence == Withdraw).map(|fault| &fault.defect)
    }

    pub fn get(&self, code: u8) -> Option<Raw<'a>> {
        self.list.iter().find(|raw| raw.code == code).copied()
    }

    pub fn require(&self, code: u8) -> Result<Raw<'a>, Defect> {
        self.get(code).ok_or_else(|| Defect::in_attribute(code, "it is missing"))
    }

    /// The value of NEXT_HOP.
    pub fn ipv4_next_hop(&self) -> Result<&'a [u8], Defect> {
        let raw = self.require(NEXT_HOP)?;
        rules::check(raw).map(|()| raw.value)
    }

    /// The attributes of the routes with this next hop, which came in the attribute `carrier`.
    pub fn attributes(&self, next_hop: &[u8], carrier: u8) -> Result<Attributes, Defect> {
        self.require(ORIGIN)?;
        let path = self.require(AS_PATH)?.value;
        let next_hop = next_hop::canonical(next_hop).map_err(|cause| Defect::in_attribute(carrier, cause))?;
        let (aggregator, as4_path) = self.merge_aggregators();
        let path = match self.width {
            AsnWidth::Two => Cow::Owned(as_path::widen(path, as4_path)),
            AsnWidth::Four => Cow::Borrowed(path),
        };
        Attributes::check_size(path.len())?;
        let passed = self.list.iter().filter_map(|&raw| match raw.code {
            NEXT_HOP | MP_REACH | MP_UNREACH | AS4_AGGREGATOR => None,
            AS_PATH => Some(Raw { value: &path, ..raw }),
            AGGREGATOR => Some(Raw { value: &aggregator, ..raw }),
            _ => Some(raw),
        });
        let attributes = Attributes::assemble(next_hop, passed);
        Attributes::check_size(attributes.as_bytes().len()).map(|()| attributes)
    }

    /// The aggregator with a 4-byte ASN, and the AS4_PATH. The latter is out of date, and left out, if a 2-byte
    /// speaker aggregated the route again (RFC 6793 4.2.3).
    fn merge_aggregators(&self) -> (Cow<'a, [u8]>, &[u8]) {
        let aggregator = self.get(AGGREGATOR).map_or(&[][..], |raw| raw.value);
        if aggregator.len() != 6 {
            return (aggregator.into(), &self.as4_path);
        }
        let widened = || [&[0, 0], aggregator].concat().into();
        match self.get(AS4_AGGREGATOR) {
            Some(wide) if aggregator.starts_with(&AS_TRANS.to_be_bytes()) => (wide.value.into(), &self.as4_path),
            Some(_) => (widened(), &[]),
            None => (widened(), &self.as4_path),
        }
    }
}
