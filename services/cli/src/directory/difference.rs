//! How a directory differs from a roster.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    net::IpAddr,
};

use ixward_directory::{
    Asn, Authorisation, ClassicPort, Directory, FilterFleet, FilterHost, Roster, Server, ServerPair, Side,
    SplitboxHost, SplitboxRole,
};

pub enum Difference {
    /// A record that only the directory has.
    OnlyListed(String),
    /// A record that only the roster has.
    OnlyEnrolled(String),
    /// A value that both have, but not alike.
    Value { of: String, listed: String, enrolled: String },
}

impl Difference {
    /// As a change from the directory to the roster.
    pub fn as_change(&self) -> String {
        match self {
            Self::OnlyListed(record) => format!("removes {record}"),
            Self::OnlyEnrolled(record) => format!("adds {record}"),
            Self::Value { of, listed, enrolled } => format!("changes {of} from {listed} to {enrolled}"),
        }
    }

    /// As a reason not to sign the directory.
    pub fn as_objection(&self) -> String {
        match self {
            Self::OnlyListed(record) => format!("{record} is in the directory, but not in the roster"),
            Self::OnlyEnrolled(record) => format!("{record} is in the roster, but not in the directory"),
            Self::Value { of, listed, enrolled } => {
                format!("{of}: the directory has {listed}, and the roster has {enrolled}")
            }
        }
    }
}

/// Every difference. The order of a list makes none.
pub fn differences(directory: &Directory, roster: &Roster) -> Vec<Difference> {
    let (listed, mut found) = (directory.roster(), Found::default());
    let both = [&listed, roster];
    found.compare("the route server's AS number".into(), both.map(|each| each.route_server_asn.to_string()));
    found.compare("the peering LANs".into(), both.map(|each| sorted(&each.peering_lans)));
    found.compare("the blackhole next hops".into(), both.map(|each| sorted(&each.blackhole_next_hops)));
    found.pairs(both.map(|each| &each.pairs[..]));
    found.members(directory, roster);
    found.classic_ports(both.map(|each| &each.classic_ports[..]));
    found.authorisations(both.map(|each| &each.authorisations[..]));
    found.filter_fleet(both.map(|each| each.filter_fleet.as_ref()));
    for role in SplitboxRole::BOTH {
        found.splitbox_hosts(role, both.map(|each| each.splitbox_hosts(role)));
    }
    found.0
}

/// Each method takes the directory's part, and then the roster's.
#[derive(Default)]
struct Found(Vec<Difference>);

impl Found {
    fn compare(&mut self, of: String, [listed, enrolled]: [String; 2]) {
        if listed != enrolled {
            self.0.push(Difference::Value { of, listed, enrolled });
        }
    }

    /// Notes the records that only one list has, and gives the others side by side.
    fn align<'a, T, K: Ord>(
        &mut self,
        lists: [&'a [T]; 2],
        key: impl Fn(&T) -> K,
        name: impl Fn(&T) -> String,
    ) -> Vec<[&'a T; 2]> {
        let [listed, mut enrolled] = lists.map(|list| BTreeMap::from_iter(list.iter().map(|each| (key(each), each))));
        let mut common = Vec::new();
        for (key, one) in listed {
            match enrolled.remove(&key) {
                Some(other) => common.push([one, other]),
                None => self.0.push(Difference::OnlyListed(name(one))),
            }
        }
        self.0.extend(enrolled.into_values().map(|record| Difference::OnlyEnrolled(name(record))));
        common
    }

    fn pairs(&mut self, lists: [&[ServerPair]; 2]) {
        for pairs in self.align(lists, |pair| pair.id, |pair| format!("pair {}", pair.id)) {
            for side in Side::BOTH {
                self.server(&format!("server {side} of pair {}", pairs[0].id), pairs.map(|pair| pair.server(side)));
            }
        }
    }

    fn server(&mut self, name: &str, both: [&Server; 2]) {
        self.compare(format!("the endpoint of {name}"), both.map(|server| server.endpoint.to_ascii_lowercase()));
        self.compare(format!("the key of {name}"), both.map(|server| server.key.to_string()));
    }

    fn filter_fleet(&mut self, fleets: [Option<&FilterFleet>; 2]) {
        let placements = fleets.map(|fleet| fleet.map(|fleet| &fleet.placement));
        let name = |server: &&Server| format!("placement at {}", server.endpoint);
        for both in self.align(placements.each_ref().map(Option::as_slice), |_| (), name) {
            self.server("placement", both.map(|server| *server));
        }
        let hosts = fleets.map(|fleet| fleet.map_or(&[][..], |fleet| &fleet.hosts));
        for both @ [_, host] in
            self.align(hosts, |host| host.server.endpoint.to_ascii_lowercase(), FilterHost::to_string)
        {
            self.host(&host.to_string(), both.map(|host| (&host.server, &host.addresses[..])));
        }
    }

    fn splitbox_hosts(&mut self, role: SplitboxRole, lists: [&[SplitboxHost]; 2]) {
        for both @ [_, host] in
            self.align(lists, |host| host.server.endpoint.to_ascii_lowercase(), |host| host.name(role))
        {
            self.host(&host.name(role), both.map(|host| (&host.server, &host.addresses[..])));
        }
    }

    fn host(&mut self, name: &str, both: [(&Server, &[IpAddr]); 2]) {
        self.server(name, both.map(|(server, _)| server));
        self.compare(format!("the addresses of {name}"), both.map(|(_, addresses)| sorted(addresses)));
    }

    fn members(&mut self, directory: &Directory, roster: &Roster) {
        let positions = directory.positions_of(&roster.members);
        let mut unmatched = Vec::new();
        for (enrolled, position) in roster.members.iter().zip(&positions) {
            let Some(listed) = position.and_then(|position| directory.member(position)) else {
                unmatched.push(Difference::OnlyEnrolled(enrolled.to_string()));
                continue;
            };
            let both = [&listed.enrolment(), enrolled];
            self.compare(format!("the key of {enrolled}"), both.map(|member| member.key.to_string()));
            self.compare(format!("the name of {enrolled}"), both.map(|member| format!("{:?}", member.name)));
            self.compare(format!("the addresses of {enrolled}"), both.map(|member| sorted(&member.addresses)));
            self.compare(format!("the MACs of {enrolled}"), both.map(|member| sorted(&member.macs)));
            self.compare(format!("the gateway role of {enrolled}"), both.map(|member| member.gateway.to_string()));
            self.compare(
                format!("the surelink endpoints of {enrolled}"),
                both.map(|member| sorted(&member.surelink_endpoints)),
            );
        }
        let matched: HashSet<_> = positions.into_iter().flatten().collect();
        let only_listed = directory.members().iter().filter(|member| !matched.contains(&member.position));
        self.0.extend(only_listed.map(|member| Difference::OnlyListed(member.enrolment().to_string())));
        self.0.extend(unmatched);
    }

    fn classic_ports(&mut self, lists: [&[ClassicPort]; 2]) {
        for both @ [_, port] in
            self.align(lists, |port| (port.asn, port.addresses.iter().min().copied()), ClassicPort::to_string)
        {
            self.compare(format!("the name of {port}"), both.map(|port| format!("{:?}", port.name)));
            self.compare(format!("the addresses of {port}"), both.map(|port| sorted(&port.addresses)));
        }
    }

    fn authorisations(&mut self, lists: [&[Authorisation]; 2]) {
        for both in self.align(lists, |entry| entry.asn, |entry| format!("the authorisation of {}", Asn(entry.asn))) {
            let asn = Asn(both[0].asn);
            self.align(
                both.map(|entry| &entry.prefixes[..]),
                |range| *range,
                |range| format!("the prefix {range} of {asn}"),
            );
            self.align(
                both.map(|entry| &entry.origins[..]),
                |origin| *origin,
                |origin| format!("the origin AS{origin} of {asn}"),
            );
            for (index, family) in ["IPv4", "IPv6"].into_iter().enumerate() {
                let limits = both.map(|entry| match entry.max_prefixes[index] {
                    Some(limit) if entry.one_sided[index] => format!("{limit} from one operator"),
                    Some(limit) => limit.to_string(),
                    None => "none".into(),
                });
                self.compare(format!("the {family} prefix limit of {asn}"), limits);
            }
        }
    }
}

fn sorted(values: &[impl Ord + ToString]) -> String {
    let values: Vec<_> = BTreeSet::from_iter(values).into_iter().map(ToString::to_string).collect();
    format!("[{}]", values.join(", "))
}
