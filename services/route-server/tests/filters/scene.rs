//! An announcer and a receiver with every filter on. The numbers are public ones, as the others are bogons.

use std::net::{IpAddr, Ipv4Addr};

use ixward_bgp::{Attributes, Nlri, Origin};
use ixward_directory::{Authorisation, PrefixRange};
use ixward_lab::{Exchange, Layout, Port};
use ixward_member::{Filters, Member, Reason, Settings};
use tempfile::TempDir;

use crate::lab::{quiesce, until};

pub const ANNOUNCER: u32 = 100;
pub const CUSTOMER: u32 = 101;
pub const DISCARD: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 66));
/// The position of a second port of the announcer's AS, which has no agent.
pub const SPARE_PORT: usize = 2;

pub fn nlri(prefix: &str) -> Nlri {
    Nlri { prefix: prefix.parse().unwrap(), path_id: 0 }
}

pub fn route(path: &[u32]) -> Attributes {
    Attributes::new(Origin::Igp, path, [192, 0, 2, 1].into())
}

/// The prefix and its parts down to /24.
pub fn range(prefix: &str) -> PrefixRange {
    let prefix = nlri(prefix).prefix;
    PrefixRange { prefix, min_length: prefix.prefix_len(), max_length: 24 }
}

pub struct Scene {
    pub announcer: Member,
    pub receiver: Member,
    pub exchange: Exchange,
    _folder: TempDir,
}

impl Scene {
    /// The announcer is authorised for `11.0.0.0/16`. The YAML is for server A and server B.
    pub async fn start(yaml: [&str; 2]) -> Self {
        let port = |(asn, host)| Port { asn, name: String::new(), addresses: vec![[192, 0, 2, host].into()] };
        let ports = [(ANNOUNCER, 1), (200, 2), (ANNOUNCER, 3)].map(port);
        let (prefixes, origins) = (vec![range("11.0.0.0/16")], vec![CUSTOMER]);
        let with_filters =
            |yaml: &str| if yaml.contains("filters:") { yaml.into() } else { format!("filters: {{}}\n{yaml}") };
        let layout = Layout {
            authorisations: vec![Authorisation { asn: ANNOUNCER, prefixes, origins, ..Authorisation::default() }],
            blackhole_next_hops: vec![DISCARD],
            server_config: yaml.map(with_filters),
            ..Layout::new(999, ports, Ipv4Addr::LOCALHOST.into())
        };
        let folder = TempDir::new().unwrap();
        let exchange = Exchange::start_with(folder.path(), layout).await.unwrap();
        let start =
            |index| Member::start(Settings { filters: Filters::default(), ..exchange.settings(index) }).unwrap();
        Self { announcer: start(0), receiver: start(1), exchange, _folder: folder }
    }

    pub async fn announce(&self, prefix: &str, attributes: &Attributes) {
        self.announcer.announce(nlri(prefix), attributes).unwrap();
        self.settle().await;
    }

    pub async fn settle(&self) {
        quiesce(&[self.announcer.clone(), self.receiver.clone()]).await;
    }

    pub fn authorise(&self, change: impl FnOnce(&mut Authorisation)) {
        self.exchange.amend(|roster| change(&mut roster.authorisations[0])).unwrap();
    }

    /// The prefixes that the receiver's router would get.
    pub fn delivered(&self) -> Vec<String> {
        self.receiver.page(None, usize::MAX).iter().map(|(prefix, _)| prefix.to_string()).collect()
    }

    /// Whether the receiver uses exactly `delivered`, and the announcer knows of exactly these refusals.
    pub fn shows(&self, delivered: &[&str], refused: &[(&str, Reason)]) -> bool {
        let refused = Vec::from_iter(refused.iter().map(|&(prefix, reason)| (nlri(prefix), reason)));
        self.delivered() == delivered && self.announcer.refused() == refused
    }

    /// Waits for [`Self::shows`], and checks that it took no new session.
    pub async fn comes_to(&self, delivered: &[&str], refused: &[(&str, Reason)]) {
        until(|| self.shows(delivered, refused)).await;
        assert_eq!([&self.announcer, &self.receiver].map(|member| member.counts().sessions), [1, 1]);
    }
}
