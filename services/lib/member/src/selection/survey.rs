//! Reading a member's ties and exports, a page at a time, so that routes never wait long for the table.

use std::{
    collections::HashSet,
    ops::Bound,
    time::{Duration, Instant},
};

use ixward_routes::agent::Agent;
use ixward_selection::agent::Survey;

use crate::state::Shared;

const PAGE: usize = 128;

/// Also gives the time for which it held the table.
pub(super) async fn take(shared: &Shared) -> (Survey, Duration) {
    let mut survey = Survey::default();
    let ties = in_pages(shared, |agent, from| {
        let prefixes = agent.held_prefixes(from).take(PAGE).inspect(|prefix| {
            let tied = agent.tied(prefix);
            if !tied.is_empty() {
                survey.add_tie(tied, || agent.routes(prefix)[0].announcer);
            }
        });
        prefixes.last()
    })
    .await;

    // Working out the recipients takes a step for each member, and only the communities decide them.
    let mut policies = HashSet::<(Vec<_>, Vec<_>)>::new();
    let exports = in_pages(shared, |agent, from| {
        let routes = agent.announcements(from).take(PAGE).inspect(|route| {
            let policy = || (route.attributes.communities().collect(), route.attributes.large_communities().collect());
            if route.refused == [None, None] && policies.insert(policy()) {
                survey.add_exports(agent.recipients(route.attributes).into_iter().map(|(member, _)| member));
            }
        });
        routes.last().map(|route| route.nlri)
    })
    .await;
    (survey, ties + exports)
}

/// Calls `page`, which gives the last key that it read, until it reads none.
async fn in_pages<Key>(shared: &Shared, mut page: impl FnMut(&Agent, Bound<Key>) -> Option<Key>) -> Duration {
    let (mut from, mut cost) = (Bound::Unbounded, Duration::ZERO);
    loop {
        let last = {
            let (state, started) = (shared.state.lock(), Instant::now());
            let last = page(&state.agent, from);
            cost += started.elapsed();
            last
        };
        let Some(last) = last else { return cost };
        from = Bound::Excluded(last);
        tokio::task::yield_now().await;
    }
}
