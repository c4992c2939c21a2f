//! Walking a table page by page. It is locked for one page at a time, so a long search or a slow reader holds
//! nothing up.

use std::{
    ops::Bound,
    time::{Duration, Instant},
};

use futures::{Stream, stream};
use ipnet::IpNet;
use ixward_proto::agent::Scope;
use tonic::Status;

/// How long the search for one screen may take.
const SEARCH_TIME: Duration = Duration::from_millis(150);

/// A table in prefix order, and what a request selects from it.
pub trait Listing {
    type Entry;

    /// Examines a bounded run of whole prefixes, and stops at one that is not `within`. Returns the last that it
    /// examined and the entries that it selected, or `None` if there was nothing to examine.
    fn page(&self, from: Bound<IpNet>, within: impl Fn(&IpNet) -> bool) -> Option<(IpNet, Vec<Self::Entry>)>;

    fn prefix(entry: &Self::Entry) -> &str;
}

/// As much of a walk as a person sees at once.
pub struct Screen<Entry> {
    pub entries: Vec<Entry>,
    /// The prefix after which the walk goes on. Empty at its end.
    pub next_page_token: String,
    /// Whether time ran out before there were enough entries.
    pub partial: bool,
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
    pub const ALL: Self = Self::Inside(None, Bound::Unbounded);

    pub fn start(prefix: &str, scope: Scope) -> Result<Self, Status> {
        if prefix.is_empty() && scope == Scope::Unspecified {
            return Ok(Self::ALL);
        }
        let invalid = |_| Status::invalid_argument(format!("{prefix:?} is not a prefix such as 192.0.2.0/24"));
        Ok(Self::at(prefix.parse().map_err(invalid)?, scope))
    }

    pub fn at(prefix: IpNet, scope: Scope) -> Self {
        let prefix = prefix.trunc();
        match scope {
            Scope::Unspecified => Self::Inside(Some(prefix), Bound::Included(prefix)),
            Scope::Exact => Self::Exact(prefix),
            Scope::LongestMatch => Self::LongestMatch(prefix),
            Scope::Covering => Self::Covering(prefix),
        }
    }

    pub fn after(self, last: IpNet) -> Self {
        match self {
            Self::Inside(outer, _) if outer.is_none_or(|outer| outer <= last) => {
                Self::Inside(outer, Bound::Excluded(last))
            }
            other => other,
        }
    }

    /// The next `size` entries, and the rest of their last prefix. Only a walk inside a prefix is ever cut short, since
    /// the others are no longer than an address has bits.
    pub async fn screen<L: Listing>(mut self, listing: L, size: usize) -> Screen<L::Entry> {
        let (deadline, mut entries) = (Instant::now() + SEARCH_TIME, Vec::new());
        loop {
            let (found, next) = self.advance(&listing);
            entries.extend(found);
            if let Some(Self::Inside(_, Bound::Excluded(examined))) = next {
                let starts_prefix = |&index: &usize| L::prefix(&entries[index]) != L::prefix(&entries[index - 1]);
                if let Some(end) = (size..entries.len()).find(starts_prefix) {
                    entries.truncate(end);
                    return Screen { next_page_token: L::prefix(&entries[end - 1]).into(), partial: false, entries };
                }
                if Instant::now() >= deadline {
                    return Screen { next_page_token: examined.to_string(), partial: entries.len() < size, entries };
                }
            }
            let Some(next) = next else { return Screen { entries, next_page_token: String::new(), partial: false } };
            self = next;
            tokio::task::yield_now().await;
        }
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
