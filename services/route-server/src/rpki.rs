//! The server's RPKI data, for a server with caches or without.

use std::time::Duration;

use ixward_rtr::Validated;
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use tracing::warn;

/// How long a starting server waits for its caches. Dispatching at once would let invalid routes out for a moment,
/// and waiting for ever would make the caches a condition of routing at all.
const FIRST_DATA: Duration = Duration::from_secs(30);

/// `None` while there is no data, which makes every route's origin unknown (RFC 6811) and so acceptable.
pub type Rpki = watch::Receiver<Option<Validated>>;

/// Starts following the caches, and waits a while for their first data.
pub async fn follow(config: Option<ixward_rtr::Config>, registry: &mut Registry) -> Rpki {
    let Some(config) = config else {
        warn!("no RPKI cache is configured, so this server validates no origins and passes on no ASPA records");
        return watch::channel(None).1;
    };
    let mut rpki = ixward_rtr::follow(config, registry);
    if tokio::time::timeout(FIRST_DATA, rpki.wait_for(Option::is_some)).await.is_err() {
        warn!("no RPKI cache has answered; routes go out unvalidated until one does");
    }
    rpki
}
