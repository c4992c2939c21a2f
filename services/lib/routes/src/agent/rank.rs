//! BGP's decision process (RFC 4271 9.1.2.2) over the routes that a member holds for one prefix.

use ixward_bgp::Attributes;
use ixward_directory::{Directory, Position};

/// A route that a member holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// The member that announced it.
    pub announcer: Position,
    /// The announcer's ADD-PATH identifier, or 0.
    pub path_id: u32,
    /// As announced, without control communities and with this member's prepends and NO_EXPORT.
    pub attributes: Attributes,
    /// Whether it dates from a session that was lost.
    pub stale: bool,
}

/// Orders routes best first: fresh, shortest path, lowest origin, lowest MED within a neighbour AS, lowest address.
///
/// MED makes the comparison intransitive. So each place goes to the winner of the whole process among the routes
/// that remain, and the result does not depend on the order of arrival.
pub(super) fn rank(mut routes: Vec<Route>, directory: &Directory) -> Vec<Route> {
    if routes.len() < 2 {
        return routes;
    }
    let tie_break = |route: &Route| (directory.member(route.announcer).map(|member| member.address()), route.path_id);
    let group = |route: &Route| {
        let path = route.attributes.as_path();
        ((route.stale, path.length(), route.attributes.origin()), path.first())
    };
    routes.sort_by_cached_key(|route| (group(route), route.attributes.med().unwrap_or(0), tie_break(route)));

    // Within a group the order is now final, and a route can win only after those before it in its group. Merging
    // the groups by their heads comes to sorting by the worst tie-break that each route has to wait for.
    let mut previous = None;
    let mut keyed: Vec<_> = routes
        .into_iter()
        .map(|route| {
            let (group, own) = (group(&route), tie_break(&route));
            let waits_for = previous.filter(|(last, _)| *last == group).map_or(own, |(_, worst)| own.max(worst));
            previous = Some((group, waits_for));
            ((group.0, waits_for), route)
        })
        .collect();
    keyed.sort_by_key(|(key, _)| *key);
    keyed.into_iter().map(|(_, route)| route).collect()
}
