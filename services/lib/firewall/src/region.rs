//! Sets of packets, and what they have in common.

use ixward_rules::{Fragments, Prefix, Ranges, Shape, TcpFlags};

/// The packets that are in both, unless there are none.
pub fn common(a: &Shape, b: &Shape) -> Option<Shape> {
    let (source, destination) = (narrower(a.source, b.source)?, narrower(a.destination, b.destination)?);
    let fragment = Fragments {
        none: a.fragment.none && b.fragment.none,
        first: a.fragment.first && b.fragment.first,
        later: a.fragment.later && b.fragment.later,
    };
    let tcp_flags = TcpFlags { set: a.tcp_flags.set | b.tcp_flags.set, clear: a.tcp_flags.clear | b.tcp_flags.clear };
    (fragment != Fragments::default() && tcp_flags.set & tcp_flags.clear == 0).then_some(())?;
    Some(Shape {
        source,
        destination,
        protocol: shared(&a.protocol, &b.protocol)?,
        destination_port: shared(&a.destination_port, &b.destination_port)?,
        source_port: shared(&a.source_port, &b.source_port)?,
        length: shared(&a.length, &b.length)?,
        dscp: shared(&a.dscp, &b.dscp)?,
        fragment,
        tcp_flags,
    })
}

fn narrower(a: Prefix, b: Prefix) -> Option<Prefix> {
    let (narrow, wide) = if a.free <= b.free { (a, b) } else { (b, a) };
    (narrow.bits & wide.mask() == wide.bits).then_some(narrow)
}

fn shared(a: &Ranges, b: &Ranges) -> Option<Ranges> {
    let overlaps = a.bounds().iter().flat_map(|&(low, high)| {
        let from = &b.bounds()[b.bounds().partition_point(|other| other.1 < low)..];
        from.iter().take_while(move |other| other.0 <= high).map(move |other| low.max(other.0)..=high.min(other.1))
    });
    Some(Ranges::new(overlaps)).filter(|shared| shared.hull().is_some())
}
