//! The two bitmask components, as the conditions that a rule can have.

use ixward_bgp::Family;
use ixward_rules::{Fragments, TcpFlags};

use crate::terms::Terms;

/// What lies between TCP's data offset and its eight flags.
const RESERVED_FLAGS: u64 = 0x0f00;

const DONT_FRAGMENT: u64 = 0x01;
const IS_FRAGMENT: u64 = 0x02;
const FIRST_FRAGMENT: u64 = 0x04;
const LAST_FRAGMENT: u64 = 0x08;

/// Conditions that between them admit the same flags as the list (RFC 8955 4.2.2.9).
pub fn tcp_flags(terms: &Terms) -> Result<Vec<TcpFlags>, &'static str> {
    if terms.0.iter().any(|term| term.value & RESERVED_FLAGS != 0) {
        return Err("the filter reads TCP's eight flags, and not the reserved bits or NS");
    }
    let admitted: [bool; 256] = std::array::from_fn(|flags| terms.admit(flags as u64, u64::MAX));
    let is_within =
        |condition: TcpFlags| (0..=255).all(|flags| admitted[usize::from(flags)] || !condition.admits(flags));
    let mut conditions: Vec<TcpFlags> = Vec::new();
    for flags in 0..=255 {
        if admitted[usize::from(flags)] && !conditions.iter().any(|condition| condition.admits(flags)) {
            // From this one value, let go of each flag that makes no difference.
            conditions.push((0..8).fold(TcpFlags { set: flags, clear: !flags }, |narrow, bit| {
                let wide = TcpFlags { set: narrow.set & !(1 << bit), clear: narrow.clear & !(1 << bit) };
                if is_within(wide) { wide } else { narrow }
            }));
        }
    }
    Ok(conditions)
}

/// The places in a datagram that the list admits (RFC 8955 4.2.2.12, RFC 8956 3.6).
pub fn fragments(terms: &Terms, family: Family, needs_transport: bool) -> Result<Fragments, &'static str> {
    let dont_fragment = if family == Family::Ipv4 { DONT_FRAGMENT } else { 0 };
    let admits = |place: u64| {
        let significant = dont_fragment | IS_FRAGMENT | FIRST_FRAGMENT | LAST_FRAGMENT;
        match [place, place | dont_fragment].map(|bits| terms.admit(bits, significant)) {
            [without, with] if without == with => Ok(with),
            _ => Err("the filter does not read the don't-fragment bit"),
        }
    };
    let (none, first) = (admits(0)?, admits(FIRST_FRAGMENT)?);
    if needs_transport {
        return Ok(Fragments { none, first, later: false });
    }
    let later = admits(IS_FRAGMENT)?;
    if later != admits(IS_FRAGMENT | LAST_FRAGMENT)? {
        return Err("the filter cannot tell the last fragment from a middle one: is-fragment matches both");
    }
    Ok(Fragments { none, first, later })
}
