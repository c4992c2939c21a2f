//! The list of targets.

mod audit;
mod bgp;
mod directory;
mod enclave;
mod esp;
mod firewall;
mod flowspec;
mod icmp;
mod matching;
mod mrt;
mod packet;
mod probing;
#[cfg(feature = "station")]
mod resolution;
mod rings;
mod routes;
mod rtr;
mod rules;
mod steering;
mod tunnel;

use crate::Target;

/// Every target.
pub static TARGETS: &[Target] = &[
    Target { name: "audit-report", check: audit::report, seeds: audit::reports },
    Target { name: "audit-request", check: audit::request, seeds: audit::requests },
    Target { name: "bgp-attributes", check: bgp::attributes, seeds: bgp::attribute_lists },
    Target { name: "bgp-session", check: bgp::session, seeds: bgp::sessions },
    Target { name: "bgp-update", check: bgp::update, seeds: bgp::updates },
    Target { name: "capture", check: packet::capture, seeds: packet::captures },
    Target { name: "directory", check: directory::content, seeds: directory::contents },
    Target { name: "directory-file", check: directory::file, seeds: directory::files },
    Target { name: "enclave", check: enclave::check, seeds: enclave::seeds },
    Target { name: "esp", check: esp::check, seeds: esp::seeds },
    Target { name: "firewall", check: firewall::check, seeds: firewall::seeds },
    Target { name: "flowspec", check: flowspec::check, seeds: flowspec::seeds },
    Target { name: "frame", check: packet::frame, seeds: crate::samples::frames },
    Target { name: "icmp", check: icmp::check, seeds: icmp::seeds },
    Target { name: "mrt", check: mrt::check, seeds: mrt::seeds },
    Target { name: "probing", check: probing::check, seeds: probing::seeds },
    #[cfg(feature = "station")]
    Target { name: "resolution", check: resolution::check, seeds: resolution::seeds },
    Target { name: "rings", check: rings::check, seeds: rings::seeds },
    Target { name: "roster", check: steering::check, seeds: steering::seeds },
    Target { name: "rtr", check: rtr::check, seeds: rtr::seeds },
    Target { name: "rules-file", check: rules::file, seeds: rules::files },
    Target { name: "rules-wire", check: rules::wire, seeds: rules::wires },
    Target { name: "sealed-route", check: routes::check, seeds: routes::seeds },
    Target { name: "splitbox-records", check: matching::records, seeds: matching::conversations },
    Target { name: "splitbox-setup", check: matching::setup, seeds: matching::setups },
    Target { name: "tunnel-inner", check: tunnel::check, seeds: tunnel::seeds },
];
