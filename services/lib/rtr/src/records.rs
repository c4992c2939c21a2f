//! One cache's data, and the changes that one answer makes to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Result, ensure};
use ixward_vetting::Roa;
use rpki::rtr::payload::Action;

use crate::pdu::AspaKey;

/// The most ROAs that a cache may hold, and the most AS numbers in its ASPA records.
const MAX_RECORDS: usize = 4_000_000;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Records {
    pub roas: BTreeSet<Roa>,
    pub aspas: BTreeMap<AspaKey, Vec<u32>>,
}

/// An answer in progress. It works on a copy, so that half an answer is never used.
pub struct Draft {
    records: Arc<Records>,
    announced_aspas: BTreeMap<AspaKey, Vec<u32>>,
    announced_asns: usize,
}

impl Draft {
    pub fn new(records: Arc<Records>) -> Self {
        Self { records, announced_aspas: BTreeMap::new(), announced_asns: 0 }
    }

    pub fn change_roa(&mut self, action: Action, roa: Roa) -> Result<()> {
        let roas = &mut Arc::make_mut(&mut self.records).roas;
        if action.is_announce() {
            roas.insert(roa);
        } else {
            ensure!(roas.remove(&roa), "it withdrew a ROA for {} that it had not announced", roa.prefix);
        }
        ensure!(roas.len() <= MAX_RECORDS, "it has more than the limit of {MAX_RECORDS} ROAs");
        Ok(())
    }

    /// Announcements are applied last, because StayRTR withdraws a record after it has announced its replacement.
    pub fn change_aspa(&mut self, action: Action, key: AspaKey, providers: Vec<u32>) -> Result<()> {
        if action.is_announce() {
            self.announced_asns += 1 + providers.len();
            self.announced_aspas.insert(key, providers);
        } else {
            Arc::make_mut(&mut self.records).aspas.remove(&key);
        }
        check_asns(self.announced_asns)
    }

    pub fn finish(mut self) -> Result<Arc<Records>> {
        if !self.announced_aspas.is_empty() {
            let aspas = &mut Arc::make_mut(&mut self.records).aspas;
            aspas.extend(self.announced_aspas);
            check_asns(aspas.values().map(|providers| 1 + providers.len()).sum())?;
        }
        Ok(self.records)
    }
}

fn check_asns(count: usize) -> Result<()> {
    ensure!(count <= MAX_RECORDS, "its ASPA records have more than the limit of {MAX_RECORDS} AS numbers");
    Ok(())
}
