//! A member's steering to a SplitBox entry, which its client asks for. See docs/steering.md.

mod api;
mod config;
mod keeper;
mod order;
mod plan;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ixward_directory::SecretKey;
use ixward_member::Member;
use parking_lot::Mutex;
use prometheus_client::{metrics::gauge::Gauge, registry::Registry};
use tokio::{task::spawn_blocking, time::sleep};
use tonic::Status;

pub use self::api::add_service;
pub use self::config::Config;
use self::keeper::Keeper;
pub use self::order::{Order, Refused};
pub use self::plan::{Change, Plan};
use crate::Claims;
use crate::runtime::announcer::Program;

/// The file in the state folder.
const STORED: &str = "steering";
const TICK: Duration = Duration::from_millis(250);

/// A port's running steering.
#[derive(Clone)]
pub struct SplitBox(Arc<Mutex<Keeper>>);

impl SplitBox {
    /// Carries on with the stored steering, whose rosters the member has when this returns. So call it before any route
    /// is announced, and before the filter's contracts start.
    pub fn start(
        config: Config,
        member: Member,
        key: Arc<SecretKey>,
        claims: Claims,
        registry: &mut Registry,
    ) -> anyhow::Result<Self> {
        let (plan, [steered, refused]) = (Plan::resume(config.load()?), <[Gauge; 2]>::default());
        registry.register("splitbox_steered_prefixes", "Prefixes that are steered to SplitBox", steered.clone());
        registry.register("splitbox_refused_prefixes", "Those that the directory no longer allows", refused.clone());
        let (folder, program) = (config.state, Arc::new(Program::new(config.on_steering)));
        let mut keeper =
            Keeper { plan, member, key, claims, folder, program, announcers: BTreeMap::new(), steered, refused };
        keeper.advance();
        keeper.claims.lock().splitbox = keeper.prefixes();
        Ok(Self(Arc::new(Mutex::new(keeper))))
    }

    /// Renews rosters, follows the directory and lets leases lapse. It returns only after a bug.
    pub async fn run(&self) {
        while self.with(Keeper::tick).await.is_ok() {
            sleep(TICK).await;
        }
    }

    /// For a stop after which no other run is expected: `on-steering` is told the direct path.
    pub async fn finish(&self) {
        let steered = self.with(|keeper| (keeper.program.clone(), keeper.announcers.keys().copied().collect()));
        if let Ok((program, prefixes)) = steered.await {
            program.finish(prefixes).await;
        }
    }

    async fn with<T: Send + 'static>(&self, act: impl FnOnce(&mut Keeper) -> T + Send + 'static) -> Result<T, Status> {
        let keeper = self.0.clone();
        spawn_blocking(move || act(&mut keeper.lock())).await.map_err(|error| Status::internal(error.to_string()))
    }
}
