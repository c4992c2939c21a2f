//! A router's customer. It hears of every prefix that the router loses, however briefly and for whatever reason.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_bgp::{Attributes, Family, Origin};
use ixward_e2e::{CUSTOMER_ASN, Greeting, Router, Speaker, Station, eventually};

pub struct Customer {
    provider: &'static str,
    /// IPv4 first.
    sessions: [Speaker; 2],
}

impl Customer {
    pub fn connect(router: &Router) -> Result<Self> {
        let provider = router.profile.name;
        let dial = |index: usize, family| {
            let greeting =
                Greeting { asn: CUSTOMER_ASN, id: Station::HUB.ipv4(), families: vec![family], add_path: false };
            let (from, to) = (Station::HUB.addresses()[index], router.host.station.addresses()[index]);
            let connect = || Speaker::connect(from, SocketAddr::new(to, 179), &greeting);
            eventually(&format!("{provider} to accept its customer"), connect)
        };
        Ok(Self { provider, sessions: [dial(0, Family::Ipv4)?, dial(1, Family::Ipv6)?] })
    }

    /// Announces a prefix, with what `change` makes of the mandatory attributes.
    pub fn announce(&self, prefix: IpNet, change: impl FnOnce(Attributes) -> Result<Attributes>) -> Result<()> {
        let attributes = change(Attributes::new(Origin::Igp, &[CUSTOMER_ASN], Station::HUB.address_for(prefix)))?;
        self.session(prefix).announce(prefix, &attributes)
    }

    /// Waits until the router has passed a prefix on, and gives its attributes.
    pub fn await_route(&self, prefix: IpNet) -> Result<Attributes> {
        eventually(&format!("{} to give its customer {prefix}", self.provider), || {
            self.session(prefix).heard()?.routes.get(&prefix.into()).cloned().context("it has not")
        })
    }

    /// Fails unless these are all the prefixes that the router has ever withdrawn.
    pub fn has_lost_only(&self, expected: &BTreeSet<IpNet>) -> Result<()> {
        let mut lost = BTreeSet::new();
        for session in &self.sessions {
            lost.extend(session.heard()?.withdrawn.iter().copied());
        }
        ensure!(lost == *expected, "{} has lost {lost:?}, and was to lose {expected:?}", self.provider);
        Ok(())
    }

    fn session(&self, prefix: IpNet) -> &Speaker {
        &self.sessions[usize::from(prefix.addr().is_ipv6())]
    }
}
