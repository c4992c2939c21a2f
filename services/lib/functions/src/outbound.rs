//! An outbound packet: what it teaches, and NAT's reversal.

use std::time::Instant;

use ixward_packet::Fragment;

use crate::{
    Functions,
    connection::Connection,
    flow::{self, Flow, SYN, Signal},
    fragments::Route,
    layout::{Direction, Layout},
    rewrite,
};

/// Linux opens its connections from here up, and Windows and macOS from higher still.
const FIRST_EPHEMERAL_PORT: u16 = 32768;

impl Functions {
    /// Says whether the packet may leave.
    pub(crate) fn reverse(&mut self, ip: &mut [u8], vlan: Option<u16>, now: Instant) -> bool {
        let Some(layout) = Layout::of(ip, Direction::Outbound) else { return true };
        if layout.fragment == Fragment::Later {
            let Some(route) = self.fragments.outbound.follow(&layout, now) else {
                return !self.needs.is_target(layout.local);
            };
            rewrite::address(ip, &layout, route.local);
        } else if let Some((inner, flow)) = flow::quoted(&layout, ip) {
            let Some(id) = self.table.find(Direction::Outbound, &flow, now) else {
                return !self.is_hidden(&flow) && !self.needs.is_target(layout.local);
            };
            rewrite::error(ip, &layout, &inner, &flow, &self.table.get(id).outside);
        } else if let Some(flow) = Flow::of(&layout, ip) {
            let Some(outside) = self.learn(flow, Signal::of(&layout, ip), vlan, now) else { return false };
            rewrite::flow(ip, &layout, &flow, &outside);
            if layout.fragment == Fragment::First {
                self.fragments.outbound.remember(&layout, Route { local: outside.local(), vlan: None }, now);
            }
        } else {
            let quoted = flow::quote(&layout, ip).map(|(inner, _)| inner.local);
            return !quoted.into_iter().chain([layout.local]).any(|address| self.needs.is_target(address));
        }
        true
    }

    /// Gives the flow as it is outside, unless the packet is to be withheld.
    fn learn(&mut self, flow: Flow, signal: Signal, vlan: Option<u16>, now: Instant) -> Option<Flow> {
        match self.table.find(Direction::Outbound, &flow, now) {
            Some(id) if self.table.get(id).is_superseded_by(signal) => self.table.remove(id),
            Some(id) => {
                self.table.observe(id, Direction::Outbound, signal, now);
                return Some(self.table.get(id).outside);
            }
            None => {}
        }
        let is_hidden = self.is_hidden(&flow);
        if is_hidden && self.is_servers(&flow, signal) {
            return None;
        }
        // A hidden host's own connection must be known, or the rest of it could be withheld.
        if signal.opens() && (self.needs.is_everything() || is_hidden && signal.is_syn()) {
            let is_free = self.table.find(Direction::Inbound, &flow, now).is_none();
            if !(is_free && self.table.insert(Connection::new(flow, flow, vlan, Direction::Outbound), signal, now)) {
                self.counts.untracked += 1;
            }
        }
        Some(flow)
    }

    /// Whether a rule rewrites to the flow's inside end.
    fn is_hidden(&self, flow: &Flow) -> bool {
        self.needs.is_target(flow.local()) || flow.has_ports() && self.needs.is_lone_port(flow.local_port)
    }

    /// Whether a packet of no known connection is from the end that did not open it.
    fn is_servers(&self, flow: &Flow, signal: Signal) -> bool {
        let is_served = |port| port < FIRST_EPHEMERAL_PORT || self.needs.is_target_port(port);
        match signal {
            Signal::Segment { flags, .. } => !signal.is_syn() && (flags & SYN != 0 || is_served(flow.local_port)),
            Signal::EchoReply => true,
            Signal::Datagram => false,
        }
    }
}
