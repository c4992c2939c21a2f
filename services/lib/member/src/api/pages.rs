//! Walking a table page by page. It is locked for one page at a time, so a long search or a slow reader holds
//! nothing up.

use std::ops::Bound;

use futures::{Stream, stream};
use ipnet::IpNet;
use ixward_proto::agent::Scope;
use tonic::Status;

/// A table in prefix order, and what a request selects from it.
pub trait Listing {
    type Entry;

    /// Examines a bounded run of whole prefixes, and stops at one that is not `within`. Returns the last that it
    /// examined and the entries that it selected, or `None` if there was nothing to examine.
    fn page(&self, from: Bound<IpNet>, within: impl Fn(&IpNet) -> bool) -> Option<(IpNet, Vec<Self::Entry>)>;
}

/// What is left of a walk.
#[derive(Clone, Copy)]
pub enum Cursor {
    /// In prefix order, all that a prefix contains follows it directly.
    Inside(Option<IpNet>, Bound<IpNet>),
    Exact(IpNet),
    LongestMatch(IpNet),
    Covering(IpNet),
}

impl Cursor {
    pub fn start(prefix: &str, scope: Scope) -> Result<Self, Status> {
        if prefix.is_empty() && scope == Scope::Unspecified {
            return Ok(Self::Inside(None, Bound::Unbounded));
        }
        let invalid = |_| Status::invalid_argument(format!("{prefix:?} is not a prefix such as 192.0.2.0/24"));
        let prefix = prefix.parse::<IpNet>().map_err(invalid)?.trunc();
        Ok(match scope {
            Scope::Unspecified => Self::Inside(Some(prefix), Bound::Included(prefix)),
            Scope::Exact => Self::Exact(prefix),
            Scope::LongestMatch => Self::LongestMatch(prefix),
            Scope::Covering => Self::Covering(prefix),
        })
    }

    /// The pages that have an entry.
    pub fn pages<L: Listing>(self, listing: L) -> impl Stream<Item = Vec<L::Entry>> {
        stream::unfold((Some(self), listing), |(mut cursor, listing)| async move {
            loop {
                // A search may find nothing in hundreds of pages, and the sessions share this thread.
                tokio::task::yield_now().await;
                let entries;
                (entries, cursor) = cursor?.advance(&listing);
                if !entries.is_empty() {
                    return Some((entries, (cursor, listing)));
                }
            }
        })
    }

    fn advance<L: Listing>(self, listing: &L) -> (Vec<L::Entry>, Option<Self>) {
        let exact = |prefix| {
            let page = listing.page(Bound::Included(prefix), |other| *other == prefix);
            page.map_or_else(Vec::new, |(_, entries)| entries)
        };
        match self {
            Self::Inside(outer, from) => {
                match listing.page(from, |prefix| outer.is_none_or(|outer| outer.contains(prefix))) {
                    Some((last, entries)) => (entries, Some(Self::Inside(outer, Bound::Excluded(last)))),
                    None => (Vec::new(), None),
                }
            }
            Self::Exact(prefix) => (exact(prefix), None),
            Self::Covering(prefix) => (exact(prefix), prefix.supernet().map(Self::Covering)),
            Self::LongestMatch(prefix) => {
                let entries = exact(prefix);
                let shorter = prefix.supernet().filter(|_| entries.is_empty());
                (entries, shorter.map(Self::LongestMatch))
            }
        }
    }
}
