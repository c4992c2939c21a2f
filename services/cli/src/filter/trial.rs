//! `ixward filter try`: what rules would have done to a capture.

use anyhow::Result;
use ixward_classifier::{BURST, Engine, Verdict};
use serde::Serialize;

use super::load_rules;
use crate::{
    output::{Output, Report, table},
    trial::{Files, RuleCounts, Tally},
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// Decides which flows a rule such as {drop: 0.5} drops. The same seed drops the same flows
    #[arg(long, default_value_t = 0)]
    seed: u128,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Trial {
    rules: Vec<RuleCounts>,
    unmatched: u64,
    #[serde(flatten)]
    tally: Tally,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let set = load_rules(&arguments.files.rules)?;
    let engine = Engine::new(&set, arguments.seed.to_le_bytes(), usize::MAX)?;
    let rules = set.rules().iter().enumerate();
    let mut rules: Vec<_> = rules.map(|(at, it)| RuleCounts::new(Some(set.label(at)), it.action.to_string())).collect();
    let mut unmatched = 0;
    let tally = arguments.files.replay(BURST, |burst| {
        let headers: Vec<_> = burst.iter().map(|judged| judged.packet.header).collect();
        let verdicts = &mut [Verdict::default(); BURST][..burst.len()];
        engine.judge(&headers, verdicts);
        for (judged, &mut Verdict { rule, passes }) in burst.iter_mut().zip(verdicts) {
            judged.passes = passes;
            match rule {
                Some(index) => rules[index as usize].add(judged.packet.ip.len(), !passes),
                None => unmatched += 1,
            }
        }
        Ok(())
    })?;
    Ok(arguments.output.print(&Trial { rules, unmatched, tally })?)
}

impl Report for Trial {
    fn lines(&self) -> Vec<String> {
        let unmatched = format!("Unmatched, passed: {}", self.unmatched);
        [table(&self.rules), vec![String::new(), unmatched], self.tally.lines()].concat()
    }
}
