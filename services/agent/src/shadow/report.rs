//! The comparison, again and again, as metrics and in the log.

use std::time::{Duration, Instant};

use futures::future::join_all;
use ixward_proto::agent::ComparisonSummary;
use prometheus_client::metrics::{family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;
use tracing::{info, warn};

use super::Shadow;
use super::walk::Walk;
use crate::metrics::add;

const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is this many times as long as the comparison before it, which bounds the cost of a large table.
const PAUSE_FACTOR: u32 = 30;
const LOG_INTERVAL: Duration = Duration::from_secs(60);

struct Gauges {
    differences: Family<[(&'static str, String); 1], Gauge>,
    equal: Gauge,
    is_complete: Gauge,
}

impl Shadow {
    /// Registers the metrics, and gives the future that keeps them up to date.
    pub fn report(&self, registry: &mut Registry) -> impl Future + use<> {
        let follow = |index: usize| {
            let label = ("classic_server".into(), self.servers[index].address.to_string().into());
            let registry = registry.sub_registry_with_label(label);
            let gauges = Gauges {
                differences: add(
                    registry,
                    "shadow_differences",
                    "Prefixes whose routes differ from the classic server's",
                ),
                equal: add(registry, "shadow_equal_prefixes", "Prefixes with the same routes on both sides"),
                is_complete: add(registry, "shadow_complete", "Whether both tables were whole at the last comparison"),
            };
            self.clone().follow(index, gauges)
        };
        join_all((0..self.servers.len()).map(follow))
    }

    async fn follow(self, index: usize, gauges: Gauges) {
        let (classic, mut logged) = (&self.servers[index], None::<(ComparisonSummary, Instant)>);
        loop {
            let (start, mut walk) = (Instant::now(), Walk::new(&self, classic));
            while walk.next_page(|_| false).is_some() {
                tokio::task::yield_now().await;
            }
            let summary = walk.summary();
            for count in &summary.counts {
                gauges.differences.get_or_create(&[("kind", count.kind.clone())]).set(count.prefixes as i64);
            }
            gauges.equal.set(summary.equal as i64);
            gauges.is_complete.set(summary.incomplete.is_empty().into());
            let is_news = logged.as_ref().is_none_or(|(last, at)| *last != summary && at.elapsed() >= LOG_INTERVAL);
            if is_news && summary.incomplete.is_empty() {
                log(&classic.address.to_string(), &summary);
                logged = Some((summary, Instant::now()));
            }
            tokio::time::sleep(LEAST_PAUSE.max(start.elapsed() * PAUSE_FACTOR)).await;
        }
    }
}

fn log(classic_server: &str, ComparisonSummary { equal, counts, .. }: &ComparisonSummary) {
    let list = |intended| {
        let counts = counts.iter().filter(|count| count.intended == intended && count.prefixes > 0);
        counts.map(|count| format!("{} {}", count.prefixes, count.kind)).collect::<Vec<_>>().join(", ")
    };
    let (grave, intended) = (list(false), list(true));
    if grave.is_empty() {
        info!(classic_server, equal, intended, "shadow mode: no difference that matters");
    } else {
        warn!(classic_server, equal, intended, "shadow mode: prefixes differ from the classic route server's: {grave}");
    }
}
