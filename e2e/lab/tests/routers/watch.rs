//! Watches without a pause that no router loses a prefix.

use anyhow::Result;
use ipnet::IpNet;
use ixward_e2e::{Profile, eventually};

use crate::customer::Customer;
use crate::scene::{NO_EXPORT, Scene, routes};

/// The slot of the routes that prove that a loss would have been seen.
const PROOF_SLOT: u8 = 14;

/// A customer behind each router.
pub struct Watch(Vec<Customer>);

/// Routers that can be watched.
pub fn watched<const N: usize>(profiles: [Profile; N]) -> [Profile; N] {
    profiles.map(|profile| Profile { customer: true, ..profile })
}

impl Watch {
    /// Begins to watch every router, once it has passed on all that it is due.
    pub fn begin(scene: &Scene) -> Result<Self> {
        scene.check()?;
        let customers = scene.lab.routers().map(Customer::connect).collect::<Result<Vec<_>>>()?;
        for (&(receiver, ..), route) in scene.due.iter().filter(|(_, route)| !route.communities.contains(NO_EXPORT)) {
            customers[receiver].await_route(route.prefix)?;
        }
        Ok(Self(customers))
    }

    /// Fails unless each router has lost exactly the prefixes that were `withdrawn`. To prove that it would have seen
    /// another loss, it makes one.
    pub fn end(self, scene: &mut Scene, withdrawn: &[IpNet]) -> Result<()> {
        let proofs = || [0, 1].into_iter().flat_map(|member| routes(member, PROOF_SLOT).map(|route| (member, route)));
        for (member, route) in proofs() {
            scene.announce(member, &route, &scene.all_but(&[member]))?;
            self.0.iter().try_for_each(|customer| customer.await_route(route.prefix).map(drop))?;
        }
        let mut lost = withdrawn.iter().copied().collect();
        self.0.iter().try_for_each(|customer| customer.has_lost_only(&lost))?;

        for (member, route) in proofs() {
            scene.withdraw(member, route.prefix)?;
            lost.insert(route.prefix);
        }
        self.0.iter().try_for_each(|customer| eventually("a real loss to be seen", || customer.has_lost_only(&lost)))
    }
}
