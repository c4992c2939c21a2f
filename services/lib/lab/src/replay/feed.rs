//! Hands a file's events to the members, no faster than they can all receive them.

use std::collections::HashMap;
use std::net::IpAddr;

use anyhow::Context;
use ixward_bgp::Families;
use ixward_member::{Member, quiesce};
use ixward_mrt::Event;

use super::Summary;

/// What may be on its way to one member. A server cuts a member off only at many times this backlog.
const MEMBER_BACKLOG_BYTES: usize = 8 << 20;
/// What may be on its way to all members together.
const TOTAL_BACKLOG_BYTES: usize = 128 << 20;
/// About what a change takes in a member's backlog, beside its attributes.
const CHANGE_BYTES: usize = 128;

pub(super) struct Feed<'a> {
    members: &'a [Member],
    by_address: HashMap<IpAddr, &'a Member>,
    backlog: usize,
    pub(super) summary: Summary,
}

impl<'a> Feed<'a> {
    pub(super) fn new(members: &'a [Member]) -> Self {
        let by_address = members.iter().map(|member| (member.record().address(), member)).collect();
        Self { members, by_address, backlog: 0, summary: Summary::default() }
    }

    pub(super) async fn apply(&mut self, event: Event) -> anyhow::Result<()> {
        match event {
            Event::Announce { peer, attributes, routes } => {
                let member = self.by_address.get(&peer).copied();
                let member = member.with_context(|| format!("the file changed while it was read: {peer} is new"))?;
                self.summary.announcements += routes.len() as u64;
                for route in routes {
                    if let Err(refusal) = member.announce(route, &attributes) {
                        self.summary.faults.add(format_args!("{route} from {peer} is refused: {refusal}"));
                    }
                    self.pace(CHANGE_BYTES + attributes.as_bytes().len()).await;
                }
            }
            Event::Withdraw { peer, routes } => {
                self.summary.withdrawals += routes.len() as u64;
                if let Some(member) = self.by_address.get(&peer) {
                    routes.iter().for_each(|&route| member.withdraw(route));
                    self.pace(CHANGE_BYTES * routes.len()).await;
                }
            }
            Event::SessionLost { peer } => {
                self.summary.session_losses += u64::from(self.withdraw_all(peer, Families::BOTH).await > 0);
            }
            Event::Superseded { peer, family } => {
                self.withdraw_all(peer, family.into()).await;
            }
            Event::Unrelated => self.summary.unrelated_records += 1,
            Event::Fault(problem) => self.summary.faults.add(problem),
            Event::Unreadable(problem) => self.summary.unreadable.add(problem),
            Event::Seen(_) => {}
        }
        Ok(())
    }

    /// Returns how many routes that withdraws.
    async fn withdraw_all(&mut self, peer: IpAddr, families: Families) -> usize {
        let Some(member) = self.by_address.get(&peer) else { return 0 };
        let before = member.counts().announced_routes;
        families.iter().for_each(|family| member.withdraw_family(family));
        let withdrawn = before - member.counts().announced_routes;
        self.pace(CHANGE_BYTES * withdrawn).await;
        withdrawn
    }

    async fn pace(&mut self, bytes: usize) {
        self.backlog += bytes;
        if self.backlog > MEMBER_BACKLOG_BYTES.min(TOTAL_BACKLOG_BYTES / self.members.len()) {
            quiesce(self.members).await;
            self.backlog = 0;
        }
    }
}
