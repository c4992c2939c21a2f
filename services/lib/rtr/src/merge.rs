//! One set of ROAs and ASPAs from all caches (RFC 8210 10).

use std::{future::pending, sync::Arc};

use ixward_vetting::Aspas;
use tokio::{
    sync::watch,
    task::spawn_blocking,
    time::{Instant, sleep_until},
};
use tracing::{info, warn};

use crate::{Config, Validated, cache::Feed, metrics::Metrics, records::Records};

/// The most AS numbers in the ASPA records that are used, since every agent is sent them all.
const MAX_ASPA_ASNS: usize = 400_000;

/// Whether a cache's data is used, or why not.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Used,
    Unheard,
    Empty,
    Expired,
    Frozen,
    Superseded,
}

impl Standing {
    fn of(feed: &Feed, now: Instant) -> Self {
        match &feed.data {
            None => Self::Unheard,
            Some(data) if now >= data.expires => Self::Expired,
            Some(data) if *data.records == Records::default() => Self::Empty,
            Some(data) if now >= data.freezes => Self::Frozen,
            Some(_) => Self::Used,
        }
    }

    fn complaint(self) -> Option<&'static str> {
        match self {
            Self::Used | Self::Unheard => None,
            Self::Empty => Some("it is empty"),
            Self::Expired => Some("it has expired, because the cache stopped answering"),
            Self::Frozen => Some("it has not changed within frozen-after, so the validator seems to have stopped"),
            Self::Superseded => Some("the cache is unreachable, and another is not"),
        }
    }
}

/// The data of an unreachable cache is used only while no other is live, so that a withdrawn ROA does not linger.
fn standings(feeds: &[Feed], now: Instant) -> Vec<Standing> {
    let any_live = feeds.iter().any(|feed| feed.connected && Standing::of(feed, now) == Standing::Used);
    let standing = |feed: &Feed| match Standing::of(feed, now) {
        Standing::Used if any_live && !feed.connected => Standing::Superseded,
        standing => standing,
    };
    feeds.iter().map(standing).collect()
}

/// Keeps `output` at the union of the caches that can be believed.
pub async fn publish(
    config: &Config,
    mut reports: watch::Receiver<Vec<Feed>>,
    output: &watch::Sender<Option<Validated>>,
    metrics: &Metrics,
) {
    let mut previous = vec![Standing::Unheard; config.caches().len()];
    let mut merged = Vec::new();
    loop {
        let (feeds, now) = (reports.borrow_and_update().clone(), Instant::now());
        let (mut used, mut deadlines) = (Vec::new(), Vec::new());
        for (index, standing) in standings(&feeds, now).into_iter().enumerate() {
            let (cache, feed) = (&config.caches()[index], &feeds[index]);
            if std::mem::replace(&mut previous[index], standing) != standing {
                match standing.complaint() {
                    Some(complaint) => warn!(%cache, "not using an RPKI cache's data: {complaint}"),
                    None => info!(%cache, "using an RPKI cache's data"),
                }
            }
            metrics.record_cache(cache, feed.connected, standing == Standing::Used);
            if let (Standing::Used, Some(data)) = (standing, &feed.data) {
                used.push(data.records.clone());
                deadlines.push(data.expires.min(data.freezes));
            }
        }
        if used != merged {
            merged.clone_from(&used);
            let Ok(next) = spawn_blocking(move || union(&used)).await else { return };
            if next.is_none() {
                warn!("no RPKI data is left, so no route is refused as rpki-invalid or aspa-invalid");
            }
            metrics.record_data(&next.clone().unwrap_or_default());
            if *output.borrow() != next {
                output.send_replace(next);
            }
        }
        let expiry = async {
            match deadlines.into_iter().min() {
                Some(deadline) => sleep_until(deadline).await,
                None => pending().await,
            }
        };
        tokio::select! {
            Ok(()) = reports.changed() => {}
            () = expiry => {}
        }
    }
}

fn union(used: &[Arc<Records>]) -> Option<Validated> {
    used.first()?;
    let roas = used.iter().flat_map(|records| &records.roas).copied().collect();
    let aspas = used.iter().flat_map(|records| &records.aspas);
    let aspas = aspas.map(|(&(customer, _), providers)| (customer, providers.clone())).collect();
    Some(Validated { roas: Arc::new(roas), aspas: Arc::new(within_limit(&aspas)) })
}

/// Leaves out the longest records, which makes their customers' paths Unknown and never Invalid.
fn within_limit(aspas: &Aspas) -> Aspas {
    let mut records: Vec<_> = aspas.iter().collect();
    records.sort_by_key(|(_, providers)| providers.len());
    let mut total = 0;
    records.retain(|(_, providers)| {
        total += 1 + providers.len();
        total <= MAX_ASPA_ASNS
    });
    if total > MAX_ASPA_ASNS {
        let left_out = aspas.iter().len() - records.len();
        warn!(left_out, "ignoring the longest ASPA records, to stay within {MAX_ASPA_ASNS} AS numbers");
    }
    records.into_iter().map(|(customer, providers)| (customer, providers.to_vec())).collect()
}
