//! AS path verification (draft-ietf-sidrops-aspa-verification).

use std::collections::BTreeMap;

use ixward_bgp::AsPath;

/// The providers of each AS that has published them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Aspas(BTreeMap<u32, Vec<u32>>);

impl Aspas {
    /// Each customer with its providers, all in ascending order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, &[u32])> {
        self.0.iter().map(|(&customer, providers)| (customer, providers.as_slice()))
    }

    /// The algorithm for upstream paths, which a route server applies to its clients: each step from the origin must
    /// go from a customer to a provider. Valid and Unknown are alike here. With no records, nothing is verified.
    pub(crate) fn invalidates(&self, path: AsPath<'_>) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let denies =
            |customer, provider| self.0.get(&customer).is_some_and(|all| all.binary_search(&provider).is_err());
        let mut steps = path.asns().zip(path.asns().skip(1));
        path.first().is_none()
            || path.has_set()
            || steps.any(|(provider, customer)| provider != customer && denies(customer, provider))
    }
}

impl FromIterator<(u32, Vec<u32>)> for Aspas {
    /// A customer that is given twice gets the providers of both.
    fn from_iter<I: IntoIterator<Item = (u32, Vec<u32>)>>(records: I) -> Self {
        let mut all = BTreeMap::<u32, Vec<u32>>::new();
        for (customer, providers) in records {
            all.entry(customer).or_default().extend(providers);
        }
        for providers in all.values_mut() {
            providers.sort_unstable();
            providers.dedup();
        }
        Self(all)
    }
}
