//! Changing the links: on disk first, then in the kernel's routes, and only then in what carries traffic.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use anyhow::{Result, anyhow};
use ixward_directory::{Directory, Member, PublicKey, SecretKey};
use ixward_keying::{Keying, Settings};
use ixward_tunnel::{Event, Plane};
use tokio::sync::watch;
use tonic::Status;

use super::askers::Knocks;
use super::carrier::{Carried, Carrier};
use super::forwarding;
use super::record::Record;
use crate::config::Config;
use crate::layout::{Layout, Space, Standing, Turns, admit};
use crate::spec::Spec;
use crate::store::{Stored, UNCLAIMED};

/// The links as they last were set.
#[derive(Default)]
pub struct View {
    pub device: String,
    pub directory: Option<Arc<Directory>>,
    /// Our port, while a directory in force lists it.
    pub own: Option<Member>,
    pub links: Vec<Carried>,
    pub warnings: Vec<String>,
}

pub struct Links {
    config: Arc<Config>,
    key: PublicKey,
    record: Record,
    carrier: Carrier,
    turns: Turns,
    /// The directory, or why there is none.
    directory: Result<Arc<Directory>, String>,
    /// Whether the last change failed in part, and should be tried again.
    is_unsettled: bool,
    is_forwarding: bool,
    view: watch::Sender<Arc<View>>,
}

impl Links {
    /// Protects the stored links' prefixes before it does anything else that can fail.
    pub fn start(config: Arc<Config>, knocks: Knocks) -> Result<(Self, Arc<SecretKey>)> {
        let (record, routed) = Record::restore(config.clone())?;
        // One peer's prefixes may be too many for nftables, and only a running tunnel can take its link down.
        if record.stored().links.is_empty() {
            routed?;
        }
        let options = config.plane_options();
        let (device, (to_keying, inbox)) = (options.device.clone(), ixward_keying::channel());
        let plane = Arc::new(Plane::start(options, move |event: Event| {
            knocks.note(&event);
            to_keying(event);
        })?);

        let key = Arc::new(ixward_service::read_key(&config.key)?);
        let defaults = Settings::default();
        let settings = Settings {
            charon: config.charon.clone().unwrap_or(defaults.charon),
            scratch: config.socket.parent().unwrap_or(&config.state).to_owned(),
            timers: config.keying,
        };
        let keying = Keying::start(settings, &key.to_pkcs8(), *key.public().as_bytes(), plane.clone(), inbox)?;
        let mut links = Self {
            key: key.public(),
            record,
            carrier: Carrier::new(config.clone(), plane, Arc::new(keying)),
            turns: Turns::default(),
            config,
            directory: Err("no directory in force that lists our key has come yet".into()),
            is_unsettled: false,
            is_forwarding: false,
            view: watch::Sender::new(Arc::new(View { device, ..View::default() })),
        };
        links.refresh();
        Ok((links, key))
    }

    pub fn plane(&self) -> Arc<Plane> {
        self.carrier.plane.clone()
    }

    pub fn keying(&self) -> Arc<Keying> {
        self.carrier.keying.clone()
    }

    pub fn watch(&self) -> watch::Receiver<Arc<View>> {
        self.view.subscribe()
    }

    pub fn set_directory(&mut self, directory: Result<Arc<Directory>, String>) {
        if directory.is_ok() || directory.as_ref().err() != self.directory.as_ref().err() {
            self.directory = directory;
            self.refresh();
        }
    }

    /// Applies the directory's expiry, and tries again what failed.
    pub fn tick(&mut self) {
        let had_standing = self.view.borrow().own.is_some();
        let is_unrouted = self.record.is_due_for_renewal() && self.record.renew().is_err();
        let has_passed = self.turns.pass(|ends| self.carrier.is_authenticated(ends), Instant::now());
        if is_unrouted || has_passed || self.is_unsettled || had_standing != self.standing().is_ok() {
            self.refresh();
        }
    }

    /// Returns false if the link was so already.
    pub fn set(&mut self, spec: Spec, release: bool) -> Result<bool, Status> {
        if !release && self.record.stored().links.iter().any(|link| link.spec == spec) {
            return Ok(false);
        }
        let standing = self.standing().map_err(|error| Status::failed_precondition(error.to_string()))?;
        let (name, admitted) = (spec.name(), admit(self.record.stored(), spec, release, standing));
        self.commit(admitted.map_err(|error| Status::invalid_argument(error.to_string()))?)?;
        tracing::info!(link = name, "a link was set");
        Ok(true)
    }

    pub fn remove(&mut self, name: &str) -> Result<(), Status> {
        let mut stored = self.record.stored().clone();
        stored.links.retain(|link| link.spec.name() != name);
        if name == UNCLAIMED {
            stored.unclaimed = Space::default();
        }
        if self.config.stock_peers.iter().any(|peer| peer.name == name) {
            let advice = "remove it from the configuration, and restart the tunnel";
            return Err(Status::failed_precondition(format!("{name} is a stock peer: {advice}")));
        } else if stored == *self.record.stored() {
            return Err(Status::not_found(format!("there is no link with {name}")));
        }
        self.commit(stored)?;
        tracing::info!(link = name, "a link was removed");
        Ok(())
    }

    fn standing(&self) -> Result<Standing<'_>> {
        let directory = self.directory.as_deref().map_err(|reason| anyhow!("{reason}"))?;
        Standing::new(directory, &self.key, SystemTime::now())
    }

    /// A member's request holds whole or not at all.
    fn commit(&mut self, stored: Stored) -> Result<(), Status> {
        let (before, layout) = (self.record.stored().clone(), Layout::new(&self.config, &stored, &self.standing()));
        let outcome = self.record.write(layout.stored()).and_then(|()| self.record.route(layout.protected()));
        if outcome.is_err() {
            self.record.go_back_to(before);
        }
        self.refresh();
        outcome.map_err(|error| Status::failed_precondition(format!("{error:#}")))
    }

    /// Until then a host that starts with forwarding off passes nothing on, and so nothing in clear.
    fn forward(&mut self) -> Result<()> {
        if let Some(sysctls) = self.config.forwarding_sysctls.as_ref().filter(|_| !self.is_forwarding) {
            forwarding::turn_on(sysctls)?;
            self.is_forwarding = true;
        }
        Ok(())
    }

    /// News from the directory counts even if it cannot be stored: a full disk must not keep a revoked key in use.
    fn refresh(&mut self) {
        let standing = self.standing();
        let mut layout = Layout::new(&self.config, self.record.stored(), &standing);
        let (own, mut warnings) = match standing {
            Ok(standing) => (Some(standing.own.clone()), Vec::new()),
            Err(error) => (None, vec![format!("no link with a member can run: {error}")]),
        };
        self.turns.settle(&mut layout, Instant::now());
        let recorded =
            [self.record.write(layout.stored()), self.record.route(layout.protected()).and_then(|()| self.forward())];
        let mut faults: Vec<_> = recorded.into_iter().filter_map(|it| Some(format!("{:#}", it.err()?))).collect();
        faults.extend(self.carrier.carry(&layout));
        self.is_unsettled = !faults.is_empty();
        warnings.extend(faults);
        if !layout.unclaimed.is_empty() {
            warnings.push(format!(
                "traffic for {} is dropped: it was protected, and the record of its link is gone. Set the link up \
                 again, or run `ixward surelink down {UNCLAIMED}`",
                layout.unclaimed
            ));
        }
        let (device, directory) = (self.view.borrow().device.clone(), self.directory.clone().ok());
        self.view.send_replace(Arc::new(View { device, directory, own, links: self.carrier.links(), warnings }));
    }
}
