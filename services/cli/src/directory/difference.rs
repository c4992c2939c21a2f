//! How a directory differs from a roster.

use std::collections::{BTreeSet, HashSet};

use ixward_directory::{Directory, Roster, Side};

pub enum Difference {
    /// A member that only the directory has.
    OnlyListed(String),
    /// A member that only the roster has.
    OnlyEnrolled(String),
    /// A value that both have, but not alike.
    Value { of: String, listed: String, enrolled: String },
}

impl Difference {
    /// As a change from the directory to the roster.
    pub fn as_change(&self) -> String {
        match self {
            Self::OnlyListed(member) => format!("removes {member}"),
            Self::OnlyEnrolled(member) => format!("adds {member}"),
            Self::Value { of, listed, enrolled } => format!("changes {of} from {listed} to {enrolled}"),
        }
    }

    /// As a reason not to sign the directory.
    pub fn as_objection(&self) -> String {
        match self {
            Self::OnlyListed(member) => format!("{member} is in the directory, but not in the roster"),
            Self::OnlyEnrolled(member) => format!("{member} is in the roster, but not in the directory"),
            Self::Value { of, listed, enrolled } => {
                format!("{of}: the directory has {listed}, and the roster has {enrolled}")
            }
        }
    }
}

/// Every difference. The order of members, and of a member's addresses, makes none.
pub fn differences(directory: &Directory, roster: &Roster) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut compare = |of: String, [listed, enrolled]: [String; 2]| {
        if listed != enrolled {
            found.push(Difference::Value { of, listed, enrolled });
        }
    };
    let asns = [directory.route_server_asn(), roster.route_server_asn];
    compare("the route server's AS number".into(), asns.map(|asn| asn.to_string()));
    for side in Side::BOTH {
        let both = [directory.server(side), roster.pairs[0].server(side)];
        compare(format!("the endpoint of server {side}"), both.map(|server| server.endpoint.to_ascii_lowercase()));
        compare(format!("the key of server {side}"), both.map(|server| server.key.to_string()));
    }
    let authorisations = [directory.authorisations(), &roster.authorisations];
    compare("the number of authorisations".into(), authorisations.map(|all| all.len().to_string()));

    let positions = directory.positions_of(&roster.members);
    let mut unmatched = Vec::new();
    for (enrolled, position) in roster.members.iter().zip(&positions) {
        let Some(listed) = position.and_then(|position| directory.member(position)) else {
            unmatched.push(Difference::OnlyEnrolled(enrolled.to_string()));
            continue;
        };
        let both = [&listed.enrolment(), enrolled];
        compare(format!("the key of {enrolled}"), both.map(|member| member.key.to_string()));
        compare(format!("the name of {enrolled}"), both.map(|member| format!("{:?}", member.name)));
        compare(format!("the addresses of {enrolled}"), both.map(|member| sorted(&member.addresses)));
        compare(format!("the MACs of {enrolled}"), both.map(|member| sorted(&member.macs)));
    }
    let matched: HashSet<_> = positions.into_iter().flatten().collect();
    let only_listed = directory.members().iter().filter(|member| !matched.contains(&member.position));
    found.extend(only_listed.map(|member| Difference::OnlyListed(member.enrolment().to_string())));
    found.extend(unmatched);
    found
}

fn sorted(values: &[impl Ord + ToString]) -> String {
    let values: Vec<_> = BTreeSet::from_iter(values).into_iter().map(ToString::to_string).collect();
    format!("[{}]", values.join(", "))
}
