//! How the two tables differ for one prefix.

use ixward_bgp::Attributes;
use ixward_ranking::{Outcome, Step};
use ixward_vetting::{Reason, explain};

use super::essence::Essence;

/// Gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Missing,
    Extra,
    Changed,
    ImportPolicy,
    OtherChoice,
    HiddenPaths,
    Tags,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Missing,
        Self::Extra,
        Self::Changed,
        Self::ImportPolicy,
        Self::OtherChoice,
        Self::HiddenPaths,
        Self::Tags,
    ];

    pub fn name(self) -> &'static str {
        ["missing", "extra", "changed", "import-policy", "other-choice", "hidden-paths", "tags"][self as usize]
    }

    pub fn is_intended(self) -> bool {
        self > Self::Changed
    }
}

/// A prefix's routes on both sides.
pub struct Sides {
    pub classic: Vec<Attributes>,
    /// Whether those are all that the classic server has, and not only its best.
    pub add_path: bool,
    /// As the router would be sent them: best first, and then those that the import policy rejects.
    pub ranked: Vec<(Attributes, Outcome)>,
    /// Those that the agent's filters refuse.
    pub filtered: Vec<(Attributes, Reason)>,
}

type Finding = (Kind, String);

/// The router would drop a route with its own AS in the path, whichever side sent it.
fn is_usable(route: &Attributes, own_asn: u32) -> bool {
    route.as_path().asns().all(|asn| asn != own_asn)
}

impl Sides {
    pub fn classic_has_route(&self, own_asn: u32) -> bool {
        self.classic.iter().any(|route| is_usable(route, own_asn))
    }

    /// The gravest difference, with a sentence about it.
    pub fn compare(&self, own_asn: u32, route_server_asn: u32) -> Option<Finding> {
        let essence = |route| is_usable(route, own_asn).then(|| Essence::of(route, route_server_asn));
        let classic: Vec<Essence> = self.classic.iter().filter_map(essence).collect();
        let held: Vec<_> = self.ranked.iter().filter_map(|(route, outcome)| Some((essence(route)?, outcome))).collect();
        let filtered: Vec<_> = self.filtered.iter().filter_map(|(route, why)| Some((essence(route)?, *why))).collect();

        let theirs = classic.iter().flat_map(|route| self.judge_classic(route, &held, &filtered));
        let sent = held.iter().filter(|(_, outcome)| matches!(outcome, Outcome::Ranked { .. })).map(|(route, _)| route);
        let unmatched = sent.filter(|route| !classic.iter().any(|other| other.is_like(route)));
        theirs
            .chain(unmatched.filter_map(|route| self.judge_unmatched(route, &classic, &held)))
            .min_by_key(|found| found.0)
    }

    fn judge_classic(
        &self,
        route: &Essence,
        held: &[(Essence, &Outcome)],
        filtered: &[(Essence, Reason)],
    ) -> Option<Finding> {
        let via = route.next_hop;
        let Some(place) = held.iter().position(|(ours, _)| ours.is_like(route)) else {
            let changed =
                held.iter().filter(|(ours, _)| ours.next_hop == via).find_map(|(ours, _)| ours.difference(route));
            let refused = filtered.iter().find(|(ours, _)| ours.next_hop == via).map(|(_, reason)| explain(*reason));
            return Some(match (changed, refused) {
                (Some(part), _) => (Kind::Changed, format!("the routes via {via} differ in their {part}")),
                (None, Some(why)) => (Kind::Missing, format!("this agent's filters refuse the route via {via}: {why}")),
                (None, None) => (Kind::Missing, format!("ixward has no route via {via}")),
            });
        };
        match held[place] {
            (_, Outcome::Rejected { rule }) => {
                Some((Kind::ImportPolicy, format!("{rule} rejects the route via {via}")))
            }
            (_, &Outcome::Ranked { step, .. }) if place > 0 && !self.add_path => {
                let kind = match step {
                    Step::LocalPreference | Step::LoadFirst => Kind::ImportPolicy,
                    Step::PathLength | Step::Origin | Step::Med => Kind::Changed,
                    _ => Kind::OtherChoice,
                };
                Some((kind, format!("the classic server prefers the route via {via}; here {}", step.explain(false))))
            }
            (ref ours, _) if ours.has_tags_of(route) => None,
            _ => Some((Kind::Tags, format!("the routes via {via} differ in OTC or the route server's communities"))),
        }
    }

    /// A route that the router would be sent, and that the classic server does not send.
    fn judge_unmatched(&self, route: &Essence, classic: &[Essence], held: &[(Essence, &Outcome)]) -> Option<Finding> {
        let via = route.next_hop;
        let is_its_counterpart =
            |other: &Essence| other.next_hop == via && !held.iter().any(|(ours, _)| ours.is_like(other));
        if classic.iter().any(is_its_counterpart) {
            None
        } else if self.add_path {
            Some((Kind::Extra, format!("the classic server does not send the route via {via}")))
        } else if self.classic.is_empty() {
            Some((
                Kind::Extra,
                format!("the classic server sends no route, or hides the one via {via} behind its best"),
            ))
        } else {
            Some((
                Kind::HiddenPaths,
                format!("without ADD-PATH the classic server cannot also send the route via {via}"),
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use ixward_bgp::{Community, LargeCommunity, Origin};

    use super::*;

    const OWN: u32 = 100;
    const SERVER: u32 = 6695;

    fn route(port: u8) -> Attributes {
        Attributes::new(Origin::Igp, &[u32::from(port)], [192, 0, 2, port].into())
    }

    fn ranked(route: Attributes, step: Step) -> (Attributes, Outcome) {
        (route, Outcome::Ranked { step, local_preference: 100, rule: None })
    }

    fn kind(classic: &[Attributes], add_path: bool, ours: &[Attributes], step: Step) -> Option<Kind> {
        let ranked = ours.iter().map(|route| ranked(route.clone(), step)).collect();
        let sides = Sides { classic: classic.into(), add_path, ranked, filtered: Vec::new() };
        sides.compare(OWN, SERVER).map(|found| found.0)
    }

    #[test]
    fn routes_on_one_side_only() {
        for (classic, add_path, ours, due) in [
            (&[1, 2][..], true, &[2, 1, 1][..], None),
            (&[1, 2], true, &[1], Some(Kind::Missing)),
            (&[1], true, &[1, 2], Some(Kind::Extra)),
            (&[1], false, &[1, 2], Some(Kind::HiddenPaths)),
            (&[1], false, &[2], Some(Kind::Missing)),
            (&[], false, &[2], Some(Kind::Extra)),
            (&[100], false, &[], None),
            (&[100], false, &[2], Some(Kind::HiddenPaths)),
        ] {
            let [classic, ours] = [classic, ours].map(|ports| ports.iter().copied().map(route).collect::<Vec<_>>());
            assert_eq!(kind(&classic, add_path, &ours, Step::Address), due, "{classic:?} and {ours:?}");
        }
    }

    #[test]
    fn another_choice_is_intended_only_if_the_routes_tie_or_the_policy_decides() {
        let found = [Step::Address, Step::LocalPreference, Step::PathLength]
            .map(|step| kind(&[route(2)], false, &[route(1), route(2)], step));
        assert_eq!(found, [Kind::OtherChoice, Kind::ImportPolicy, Kind::Changed].map(Some));
    }

    #[test]
    fn only_the_route_servers_own_marks_are_tags() {
        let ours = route(1).with_community(Community(1, 1)).with_community(Community(1, 2));
        for (classic, due) in [
            (route(1).with_community(Community(1, 2)).with_community(Community(1, 1)), None),
            (ours.with_otc(SERVER), Some(Kind::Tags)),
            (ours.with_large_community(LargeCommunity(SERVER, 1000, 1)), Some(Kind::Tags)),
            (ours.with_community(Community(65530, 1)), Some(Kind::Tags)),
            (ours.with_otc(7), Some(Kind::Changed)),
            (ours.with_community(Community::NO_EXPORT), Some(Kind::Changed)),
            (ours.with_prepend(1, 1), Some(Kind::Changed)),
            (ours.with_med(0), Some(Kind::Changed)),
            (route(1), Some(Kind::Changed)),
        ] {
            assert_eq!(
                kind(std::slice::from_ref(&classic), true, std::slice::from_ref(&ours), Step::OnlyRoute),
                due,
                "{classic:?}"
            );
        }
    }

    #[test]
    fn the_agents_own_refusals_are_named() {
        let compare =
            |ranked, filtered| Sides { classic: vec![route(1)], add_path: true, ranked, filtered }.compare(OWN, SERVER);
        let rejected = compare(vec![(route(1), Outcome::Rejected { rule: "rule 1".into() })], vec![]);
        assert_eq!(rejected, Some((Kind::ImportPolicy, "rule 1 rejects the route via 192.0.2.1".into())));
        let (kind, detail) = compare(vec![], vec![(route(1), Reason::AsSet)]).expect("a difference");
        assert!(kind == Kind::Missing && detail.ends_with(explain(Reason::AsSet)), "{detail}");
    }
}
