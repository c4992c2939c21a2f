//! An inbound packet whose verdict needs more than a glance.

use std::time::Instant;

use ixward_firewall::{Treatment, Verdict};
use ixward_packet::Fragment;

use crate::{
    Cause, Fate, Functions, Outcome,
    connection::{Connection, Stage},
    flow::{self, Flow, Signal},
    fragments::Route,
    layout::{Direction, Layout},
    needs::{asks_state, rewrites},
    pool, rewrite,
    table::Id,
};

/// How many other source ports are tried for a connection that would look like another from inside.
const PORT_ATTEMPTS: u64 = 16;
const FIRST_UNPRIVILEGED_PORT: u64 = 1024;

/// What a packet is to the client's state.
enum Kin {
    /// Nothing, and it stays so.
    Stranger,
    /// A later fragment of a datagram that passed.
    Fragment(Route),
    /// An ICMP error that quotes a connection.
    Error(Id, Layout),
    /// A packet of a connection.
    Member(Id, Signal),
    /// The first of a connection, which replaces any that has its ports.
    Opener(Flow, Signal, Option<Id>),
}

impl Functions {
    pub(crate) fn inspect(&mut self, verdict: &Verdict, ip: &mut [u8], now: Instant) -> Outcome {
        let Some(layout) = Layout::of(ip, Direction::Inbound) else {
            return Outcome { fate: Fate::Drop(Cause::Malformed), established: false };
        };
        let kin = self.recognise(verdict, &layout, ip, now);
        let is_known = match kin {
            Kin::Stranger | Kin::Opener(..) => false,
            Kin::Fragment(_) => true,
            Kin::Error(id, _) => self.table.get(id).accepted,
            Kin::Member(id, signal) => self.table.get(id).expects(signal),
        };
        let established = is_known && asks_state(verdict);
        let treatment = if established { &verdict.established } else { &verdict.new };
        let dropped = |cause| Outcome { fate: Fate::Drop(cause), established };
        if treatment.drops {
            return dropped(Cause::Rule);
        }
        if !self.buckets.take(&treatment.buckets, layout.length.max(ip.len()), now) {
            return dropped(Cause::OverLimit);
        }
        // A connection keeps its VLAN where `established` lets it in, and what it brings along goes where it goes.
        let follows = matches!(kin, Kin::Fragment(_) | Kin::Error(..));
        let Some(mut route) = self.deliver(kin, treatment, &layout, ip, now) else {
            return dropped(Cause::Untranslatable);
        };
        route.vlan = treatment.vlan.or(route.vlan.filter(|_| established || follows && route.local != layout.local));
        if layout.fragment == Fragment::First && !self.needs.is_nothing() {
            let recent = if is_known { &mut self.fragments.established } else { &mut self.fragments.new };
            recent.remember(&layout, route, now);
        }
        Outcome { fate: Fate::Forward { vlan: route.vlan }, established }
    }

    fn recognise(&mut self, verdict: &Verdict, layout: &Layout, ip: &[u8], now: Instant) -> Kin {
        let is_stateful = asks_state(verdict) || rewrites(&verdict.new);
        if !is_stateful && self.needs.is_nothing() {
            return Kin::Stranger;
        }
        if layout.fragment == Fragment::Later {
            let route = self.fragments.established.follow(layout, now);
            return route.or_else(|| self.fragments.new.follow(layout, now)).map_or(Kin::Stranger, Kin::Fragment);
        }
        if let Some((inner, flow)) = flow::quoted(layout, ip) {
            return self.table.find(Direction::Inbound, &flow, now).map_or(Kin::Stranger, |id| Kin::Error(id, inner));
        }
        if !(self.sees_replies && (is_stateful || self.needs.covers(layout.local))) {
            return Kin::Stranger;
        }
        let Some(flow) = Flow::of(layout, ip) else { return Kin::Stranger };
        let signal = Signal::of(layout, ip);
        let found = self.table.find(Direction::Inbound, &flow, now);
        let current = found.map(|id| (id, self.table.get(id))).filter(|(_, it)| !it.is_superseded_by(signal));
        match current {
            Some((id, it)) if allows(verdict, it, it.expects(signal)) => Kin::Member(id, signal),
            // A SYN that the rules send elsewhere must not take a live connection's place.
            Some((_, it)) if allows(verdict, it, it.accepted) => Kin::Stranger,
            _ if signal.opens() => Kin::Opener(flow, signal, found),
            _ => Kin::Stranger,
        }
    }

    /// Rewrites a packet that passes. It gives the packet's new destination, and the VLAN of its kin.
    fn deliver(
        &mut self,
        kin: Kin,
        treatment: &Treatment,
        layout: &Layout,
        ip: &mut [u8],
        now: Instant,
    ) -> Option<Route> {
        let (local, vlan) = match kin {
            Kin::Stranger if !rewrites(treatment) => (layout.local, None),
            // With no connection, whatever it drew from inside would leave untranslated.
            Kin::Stranger => match Flow::of(layout, ip) {
                Some(flow) => {
                    let inside = self.target(flow, treatment, layout);
                    if self.sees_replies && inside != flow {
                        return None;
                    }
                    rewrite::flow(ip, layout, &flow, &inside);
                    (inside.local(), None)
                }
                None => {
                    let local = pool::pick(&treatment.pool, layout, None, &self.hasher);
                    if self.sees_replies && local != layout.local && layout.fragment != Fragment::Later {
                        return None;
                    }
                    rewrite::address(ip, layout, local);
                    (local, None)
                }
            },
            Kin::Fragment(Route { local, vlan }) => {
                rewrite::address(ip, layout, local);
                (local, vlan)
            }
            Kin::Error(id, inner) => {
                let Connection { outside, inside, vlan, .. } = self.table.get(id);
                rewrite::error(ip, layout, &inner, outside, inside);
                (inside.local(), *vlan)
            }
            Kin::Member(id, signal) => {
                self.table.observe(id, Direction::Inbound, signal, now);
                let Connection { outside, inside, vlan, .. } = self.table.get(id);
                rewrite::flow(ip, layout, outside, inside);
                (inside.local(), *vlan)
            }
            Kin::Opener(flow, signal, outdated) => {
                outdated.into_iter().for_each(|id| self.table.remove(id));
                let inside = self.unambiguous(self.target(flow, treatment, layout), now)?;
                if !self.table.insert(Connection::new(flow, inside, treatment.vlan, Direction::Inbound), signal, now) {
                    if inside != flow {
                        return None;
                    }
                    self.counts.untracked += 1;
                }
                rewrite::flow(ip, layout, &flow, &inside);
                (inside.local(), None)
            }
        };
        Some(Route { local, vlan })
    }

    /// What the rules make of a flow.
    fn target(&self, flow: Flow, treatment: &Treatment, layout: &Layout) -> Flow {
        let local = pool::pick(&treatment.pool, layout, Some(&flow), &self.hasher).to_be_bytes();
        Flow { local, local_port: treatment.port.filter(|_| flow.has_ports()).unwrap_or(flow.local_port), ..flow }
    }

    /// One remote port may reach one inside port by two public addresses. The second connection then gets another
    /// remote port, so that the replies can be told apart.
    fn unambiguous(&mut self, wanted: Flow, now: Instant) -> Option<Flow> {
        let Some(id) = self.table.find(Direction::Outbound, &wanted, now) else { return Some(wanted) };
        // After a restart, the inside host's packets look like a connection of its own until the other end speaks.
        if self.table.get(id).is_unanswered() || self.table.get(id).stage() == Stage::Closed {
            self.table.remove(id);
            return Some(wanted);
        }
        if !wanted.has_ports() && !wanted.is_echo() {
            return None;
        }
        let start = wanted.hash(&self.hasher) >> 1;
        let port = |number| (FIRST_UNPRIVILEGED_PORT + number % ((1 << 16) - FIRST_UNPRIVILEGED_PORT)) as u16;
        let mut others = (start..start + PORT_ATTEMPTS).map(|number| Flow { remote_port: port(number), ..wanted });
        others.find(|other| self.table.find(Direction::Outbound, other, now).is_none())
    }
}

/// Whether today's rules let a connection go on to where it has been going. What they rewrite must agree. What they do
/// not rewrite stays translated only by a rule with `established`.
fn allows(verdict: &Verdict, connection: &Connection, is_established: bool) -> bool {
    let Connection { outside, inside, .. } = connection;
    let is_vouched_for = is_established && asks_state(verdict);
    let treatment = if is_vouched_for { &verdict.established } else { &verdict.new };
    let address = match &*treatment.pool {
        [] => is_vouched_for || inside.local == outside.local,
        pool => pool::contains(pool, inside.local()),
    };
    let port = match treatment.port.filter(|_| outside.has_ports()) {
        None => is_vouched_for || inside.local_port == outside.local_port,
        Some(port) => inside.local_port == port,
    };
    address && port
}
