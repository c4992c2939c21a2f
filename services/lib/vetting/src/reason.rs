//! Words for each refusal.

use crate::Reason;

/// A short name, as in `rpki-invalid`.
pub fn name(reason: Reason) -> &'static str {
    words(reason).0
}

/// What is wrong with the route, as a clause for the operator who announced it.
pub fn explain(reason: Reason) -> &'static str {
    words(reason).1
}

fn words(reason: Reason) -> (&'static str, &'static str) {
    match reason {
        Reason::Unspecified => ("unspecified", "no reason was given"),
        Reason::PrefixLength => ("prefix-length", "the prefix is too long or too short"),
        Reason::BogonPrefix => ("bogon-prefix", "the prefix is private, reserved or a default route"),
        Reason::PeeringLan => ("peering-lan", "the prefix is the peering LAN or a part of it"),
        Reason::IrrPrefix => ("irr-prefix", "the directory does not authorise this AS to announce the prefix"),
        Reason::IrrOrigin => ("irr-origin", "the origin AS is not in this AS's AS-SET in the directory"),
        Reason::RpkiInvalid => ("rpki-invalid", "ROAs cover the prefix, and none allows this origin AS and length"),
        Reason::PrefixLimit => ("prefix-limit", "the port has reached its prefix limit"),
        Reason::Blackhole => {
            ("blackhole", "the blackhole is not inside an authorised prefix, or the exchange offers no blackholing")
        }
        Reason::NotRelayable => ("not-relayable", "only a gateway may relay, and only for an AS with a classic port"),
        Reason::PathLength => ("path-length", "the AS path is too long"),
        Reason::AsSet => ("as-set", "the AS path has an AS_SET"),
        Reason::FirstAs => ("first-as", "the AS path does not begin with the announcer's AS"),
        Reason::NextHop => ("next-hop", "the next hop is not an address of the announcer's AS at the exchange"),
        Reason::BogonAsn => ("bogon-asn", "the AS path has a private or reserved AS number, or the route server's own"),
        Reason::TransitFree => ("transit-free", "the AS path has a transit-free network behind the announcer"),
        Reason::AspaInvalid => ("aspa-invalid", "an AS in the path does not list the one before it as a provider"),
        Reason::OnlyToCustomer => ("only-to-customer", "the route is marked for customers only (OTC), so it is a leak"),
    }
}
