//! A filter instance together with the agent's calls to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use ipnet::IpNet;
use ixward_filter_client::{Counts, Refusal, Volume};
use ixward_protection::machine::{Enclave, Event, Failure, Id, News, Rules, Slice, Task, Work};
use ixward_rules::Action;

#[derive(Default)]
pub struct Instance {
    pub id: Id,
    pub is_up: bool,
    pub is_silent: bool,
    /// It does as it is told, but its answers do not arrive.
    pub is_mute: bool,
    pub is_untrusted: bool,
    pub declines: Option<Refusal>,
    pub grants: BTreeMap<IpNet, usize>,
    pub slices: BTreeMap<IpNet, (Arc<Rules>, Counts)>,
}

impl Instance {
    pub fn serve(&mut self, id: Id, work: Work, flood: u64) -> Vec<Event> {
        let failure = match self {
            Self { is_silent: true, .. } => Failure::Silent("timed out".into()),
            _ if !self.is_up || self.id != id => Failure::Gone("refused".into()),
            Self { is_untrusted: true, .. } => Failure::Untrusted("a wrong measurement".into()),
            _ => {
                let is_heard = !self.is_mute;
                let answers = work.tasks.into_iter().map(|(it, task)| Event::Slice(id, it, self.call(it, task, flood)));
                return answers.filter(|_| is_heard).collect();
            }
        };
        vec![Event::Instance(id, failure)]
    }

    fn call(&mut self, prefix: IpNet, task: Task, flood: u64) -> News {
        let enclave = Enclave { mac: [self.id[1]; 6], attestation: "simulated".into(), simulated: true };
        match task {
            Task::Remove => drop(self.slices.remove(&prefix)),
            Task::Hold(Slice { rules, .. }) if self.slices.get(&prefix).is_none_or(|(held, _)| *held != rules) => {
                let (count, hash, zero) = (rules.set.rules().len(), rules.hash, Volume::default());
                let around = self.slices.keys().find(|held| **held != prefix && held.contains(&prefix));
                let is_granted = self.grants.get(&prefix).is_some_and(|&room| room >= count);
                let refusal = around.copied().map(Refusal::Overlap).or(self.declines.clone());
                if let Some(refusal) = refusal.or((!is_granted).then_some(Refusal::NotGranted(prefix))) {
                    return News::Declined(hash, refusal);
                }
                self.slices.retain(|held, _| !prefix.contains(held));
                let counts = Counts { rules: hash, matched: vec![zero; count], unmatched: zero, passed: zero };
                self.slices.insert(prefix, (rules, counts));
                return News::Installed(enclave, hash);
            }
            _ => {}
        }
        let Some((rules, counts)) = self.slices.get_mut(&prefix) else { return News::Absent };
        if let (Some(rule), Some(matched)) = (rules.set.rules().last(), counts.matched.last_mut()) {
            matched.packets += flood;
            counts.passed.packets += match rule.action {
                Action::Pass => flood,
                Action::DropShare(share) => (flood as f64 * (1.0 - share.fraction())).round() as u64,
                _ => 0,
            };
        }
        News::Counted(enclave, counts.clone())
    }
}
