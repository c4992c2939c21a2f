//! An outbound packet: what it teaches, and NAT's reversal.

use std::time::Instant;

use ixward_packet::Fragment;

use crate::{
    Functions,
    connection::Connection,
    flow::{self, Flow, Signal},
    fragments::Route,
    layout::{Direction, Layout},
    needs::Needs,
    rewrite,
};

impl Functions {
    pub(crate) fn reverse(&mut self, ip: &mut [u8], vlan: Option<u16>, now: Instant) {
        let Some(layout) = Layout::of(ip, Direction::Outbound) else { return };
        if layout.fragment == Fragment::Later {
            if let Some(route) = self.fragments.outbound.follow(&layout, now) {
                rewrite::address(ip, &layout, route.local);
            }
        } else if let Some((inner, flow)) = flow::quoted(&layout, ip) {
            if let Some(id) = self.table.find(Direction::Outbound, &flow, now) {
                rewrite::error(ip, &layout, &inner, &flow, &self.table.get(id).outside);
            }
        } else if let Some(flow) = Flow::of(&layout, ip) {
            let outside = self.learn(flow, Signal::of(&layout, ip), vlan, now);
            rewrite::flow(ip, &layout, &flow, &outside);
            if layout.fragment == Fragment::First {
                self.fragments.outbound.remember(&layout, Route { local: outside.local(), vlan: None }, now);
            }
        }
    }

    /// Gives the flow as it is outside.
    fn learn(&mut self, flow: Flow, signal: Signal, vlan: Option<u16>, now: Instant) -> Flow {
        match self.table.find(Direction::Outbound, &flow, now) {
            Some(id) if self.table.get(id).is_superseded_by(signal) => self.table.remove(id),
            Some(id) => {
                self.table.observe(id, Direction::Outbound, signal, now);
                return self.table.get(id).outside;
            }
            None => {}
        }
        if signal.opens() && matches!(self.needs, Needs::Everything) {
            let is_free = self.table.find(Direction::Inbound, &flow, now).is_none();
            if !(is_free && self.table.insert(Connection::new(flow, flow, vlan, Direction::Outbound), signal, now)) {
                self.counts.untracked += 1;
            }
        }
        flow
    }
}
