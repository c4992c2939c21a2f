//! RFC 6811 2.1, as written.

use ipnet::IpNet;
use ixward_vetting::{Roa, Validity};

pub fn validity(roas: &[Roa], prefix: &IpNet, origin: u32) -> Validity {
    let mut validity = Validity::NotFound;
    for roa in roas.iter().filter(|roa| roa.prefix.contains(prefix)) {
        if prefix.prefix_len() <= roa.max_length && origin != 0 && origin == roa.asn {
            return Validity::Valid;
        }
        validity = Validity::Invalid;
    }
    validity
}
