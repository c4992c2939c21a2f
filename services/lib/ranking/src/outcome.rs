//! Why a route stands where it does.

use std::sync::Arc;

/// What the import policy and the decision process made of a route. A rule is named as in `rule 2 (transit)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The route may be used.
    Ranked {
        /// The step at which it dropped out. For the best route, the step at which its last rival did.
        step: Step,
        /// The higher is preferred.
        local_preference: u32,
        /// The rule that matched it.
        rule: Option<Arc<str>>,
    },
    /// The route is kept from the router.
    Rejected {
        /// The rule that matched it.
        rule: Arc<str>,
    },
}

/// A step of the decision process, in the order in which they are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// There is nothing to decide.
    OnlyRoute,
    /// A fresh route beats a stale one.
    Freshness,
    /// GRACEFUL_SHUTDOWN lowered the loser's local preference.
    GracefulShutdown,
    /// The higher local preference wins.
    LocalPreference,
    /// SELECT-BEST's choice wins, where the policy puts load first.
    LoadFirst,
    /// The shorter AS path wins.
    PathLength,
    /// The lower ORIGIN wins.
    Origin,
    /// The lower MED wins, between paths that begin with the same AS.
    Med,
    /// SELECT-BEST's choice wins.
    Load,
    /// The lower address wins.
    Address,
    /// A port's own announcement beats the copy that the gateway relays.
    Direct,
    /// The lower path identifier wins.
    PathId,
}

impl Step {
    /// A name for programs.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// What it says of the best route, or of one that lost.
    pub fn explain(self, best: bool) -> &'static str {
        let (_, won, lost) = self.words();
        if best { won } else { lost }
    }

    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::OnlyRoute => ("only-route", "it is the only usable route", "it is the only usable route"),
            Self::Freshness => ("freshness", "the others are stale", "it is stale, and the best route is fresh"),
            Self::GracefulShutdown => (
                "graceful-shutdown",
                "its closest rival is being shut down (65535:0)",
                "it is being shut down (65535:0)",
            ),
            Self::LocalPreference => {
                ("local-preference", "it has the highest local preference", "its local preference is lower")
            }
            Self::LoadFirst | Self::Load => {
                ("select-best", "SELECT-BEST chose its port", "SELECT-BEST chose another port")
            }
            Self::PathLength => ("as-path-length", "it has the shortest AS path", "its AS path is longer"),
            Self::Origin => ("origin", "it has the lowest ORIGIN", "its ORIGIN is higher"),
            Self::Med => ("med", "the others lose on MED", "another route from its AS has a lower MED"),
            Self::Address => ("address", "it ties, and has the lowest address", "it ties, and has a higher address"),
            Self::Direct => (
                "direct",
                "it comes from the port itself, and not through the gateway",
                "the port also announces a route itself",
            ),
            Self::PathId => {
                ("path-id", "it ties, and has the lowest path identifier", "it ties, and has a higher path identifier")
            }
        }
    }
}
