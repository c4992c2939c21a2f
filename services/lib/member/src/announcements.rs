//! What the import filters make of the member's own routes.

use std::ops::Bound;

use ixward_bgp::Nlri;
use ixward_routes::agent::Announced;

use crate::{Member, Reason};

impl Member {
    /// The member's own routes that a server refuses, or that receivers with this member's filters will, in order.
    pub fn refused(&self) -> Vec<(Nlri, Reason)> {
        self.read(|agent| {
            let refusal = |Announced { nlri, attributes, refused: [a, b], .. }| {
                Some((nlri, a.or(b).or_else(|| agent.foresee(&nlri.prefix, attributes))?))
            };
            agent.announcements(Bound::Unbounded).filter_map(refusal).collect()
        })
    }
}
