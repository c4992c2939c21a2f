//! Changed copies of a route's attributes.

use std::net::IpAddr;

use super::raw::{NON_TRANSITIVE, OPTIONAL_TRANSITIVE, Raw, WELL_KNOWN};
use super::rules::{AS_PATH, COMMUNITIES, LARGE_COMMUNITIES, MED, ONLY_TO_CUSTOMER};
use super::{Attributes, Community, LargeCommunity, next_hop};

impl Attributes {
    /// A copy with this MULTI_EXIT_DISC.
    pub fn with_med(&self, med: u32) -> Self {
        self.with(NON_TRANSITIVE, MED, Some(&med.to_be_bytes()))
    }

    /// A copy that `asn` has marked as only to customers.
    pub fn with_otc(&self, asn: u32) -> Self {
        self.with(OPTIONAL_TRANSITIVE, ONLY_TO_CUSTOMER, Some(&asn.to_be_bytes()))
    }

    /// A copy that is not marked as only to customers.
    pub fn without_otc(&self) -> Self {
        self.with(OPTIONAL_TRANSITIVE, ONLY_TO_CUSTOMER, None)
    }

    /// A copy with this next hop, and no link-local one.
    pub fn with_next_hop(&self, next_hop: IpAddr) -> Self {
        Self::assemble(&next_hop::octets(next_hop), self.list())
    }

    /// A copy with the community added at the end, unless it is there.
    pub fn with_community(&self, community: Community) -> Self {
        self.with_items(COMMUNITIES, [community.to_bytes()])
    }

    /// A copy with the large community added at the end, unless it is there.
    pub fn with_large_community(&self, community: LargeCommunity) -> Self {
        self.with_large_communities([community])
    }

    /// A copy with each of the large communities added at the end, unless it is there.
    pub fn with_large_communities(&self, communities: impl IntoIterator<Item = LargeCommunity>) -> Self {
        self.with_items(LARGE_COMMUNITIES, communities.into_iter().map(LargeCommunity::to_bytes))
    }

    /// A copy with `asn` in front of the path, `times` times.
    pub fn with_prepend(&self, asn: u32, times: u8) -> Self {
        self.with(WELL_KNOWN, AS_PATH, Some(&self.as_path().prepended(&vec![asn; times.into()])))
    }

    /// A copy with only the communities that pass. No trace of the others remains.
    pub fn retain_communities(
        &self,
        standard: impl Fn(Community) -> bool,
        large: impl Fn(LargeCommunity) -> bool,
    ) -> Self {
        self.retain(COMMUNITIES, |item| standard(Community::read(item)))
            .retain(LARGE_COMMUNITIES, |item| large(LargeCommunity::read(item)))
    }

    /// A copy with one attribute set or removed. If it was there, it keeps its flags.
    fn with(&self, category: u8, code: u8, value: Option<&[u8]>) -> Self {
        if self.find(code).map(|raw| raw.value) == value {
            return self.clone();
        }
        let flags = self.find(code).map_or(category, |raw| raw.flags);
        let before = self.list().take_while(|raw| raw.code < code);
        let after = self.list().skip_while(|raw| raw.code <= code);
        Self::assemble(self.next_hop_field(), before.chain(value.map(|value| Raw { flags, code, value })).chain(after))
    }

    fn with_items<const WIDTH: usize, const PARTS: usize>(
        &self,
        code: u8,
        added: impl IntoIterator<Item = [[u8; WIDTH]; PARTS]>,
    ) -> Self {
        let mut items: Vec<[[u8; WIDTH]; PARTS]> = self.value(code).as_chunks().0.as_chunks().0.into();
        for item in added {
            if !items.contains(&item) {
                items.push(item);
            }
        }
        self.with(OPTIONAL_TRANSITIVE, code, (!items.is_empty()).then_some(items.as_flattened().as_flattened()))
    }

    fn retain<const SIZE: usize>(&self, code: u8, keep: impl Fn(&[u8; SIZE]) -> bool) -> Self {
        let kept: Vec<[u8; SIZE]> = self.value(code).as_chunks().0.iter().copied().filter(keep).collect();
        self.with(OPTIONAL_TRANSITIVE, code, (!kept.is_empty()).then_some(kept.as_flattened()))
    }
}
