//! A rule file, compiled.

use std::sync::Arc;

use anyhow::Result;
use ixward_firewall::{Chain, Cost, Program, ShownMask, compile};
use ixward_matching::Table;
use ixward_proto::splitbox as proto;
use ixward_splitting::Rules;

pub struct Compiled {
    pub text: String,
    pub table: Table,
    pub cost: Cost,
    /// What the plane runs, and counts hits in.
    pub running: Arc<Rules>,
}

impl Compiled {
    /// It may take seconds.
    pub fn new(text: String, seed: &[u8; 32]) -> Result<Arc<Self>> {
        let program = compile(&Chain::parse(&text)?, seed)?;
        let (running, Program { table, cost, .. }) = (Rules::new(&program), program);
        Ok(Arc::new(Self { text, table, cost, running }))
    }

    pub fn report(&self) -> proto::AppliedRules {
        let shown = |masks: &[ShownMask]| {
            masks.iter().map(|mask| proto::ShownMask { fields: mask.fields.clone(), decoy: mask.decoy }).collect()
        };
        let hits = self.running.hits().into_iter().filter(|(_, hits)| hits.packets > 0).map(|(id, hits)| {
            let (function, rule) = (id.function as u32, id.rule.map(|rule| rule as u32));
            proto::RuleHits { function, rule, packets: hits.packets, bytes: hits.bytes }
        });
        proto::AppliedRules {
            text: self.text.clone(),
            rows: self.cost.rows as u32,
            ipv4_masks: shown(&self.cost.ipv4_masks),
            ipv6_masks: shown(&self.cost.ipv6_masks),
            hits: hits.collect(),
        }
    }
}
