//! Keeps a charon running.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use serde_json::Value;
use zeroize::Zeroizing;

use crate::charon::Charon;
use crate::inbox::Input;
use crate::{Daemon, Error, Settings};

const FIRST_PAUSE: Duration = Duration::from_millis(100);

const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub(crate) struct Supervisor {
    settings: Settings,
    key_pem: Zeroizing<String>,
    inputs: Sender<Input>,
    charon: Option<Charon>,
    /// Counts the starts, so that a dead charon's last messages can be told from the next one's.
    run: u64,
    started: Instant,
    pause: Duration,
}

impl Supervisor {
    pub(crate) fn start(settings: Settings, pkcs8: &[u8], inputs: Sender<Input>) -> Result<Self, Error> {
        let block = pem::Pem::new("PRIVATE KEY", pkcs8);
        let key_pem = Zeroizing::new(pem::encode(&block));
        drop(Zeroizing::new(block.into_contents()));
        let started = Instant::now();
        let mut this = Self { settings, key_pem, inputs, charon: None, run: 0, started, pause: FIRST_PAUSE };
        this.launch()?;
        Ok(this)
    }

    fn launch(&mut self) -> Result<(), Error> {
        let (inputs, run) = (self.inputs.clone(), self.run + 1);
        let deliver = move |message| drop(inputs.send(Input::Plugin { run, message }));
        self.started = Instant::now();
        let charon = Charon::start(&self.settings, &self.key_pem, deliver)?;
        (self.charon, self.run) = (Some(charon), run);
        Ok(())
    }

    /// Starts another charon if one is needed and due. It has no connections.
    pub(crate) fn revive(&mut self, now: Instant) -> bool {
        if self.charon.is_some() || now < self.started + self.pause {
            return false;
        }
        self.pause =
            if now > self.started + 2 * LONGEST_PAUSE { FIRST_PAUSE } else { LONGEST_PAUSE.min(2 * self.pause) };
        self.launch().inspect_err(|error| tracing::error!(%error, "cannot start charon again")).is_ok()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.charon.is_some()
    }

    pub(crate) fn is_current(&self, run: u64) -> bool {
        self.is_running() && run == self.run
    }

    pub(crate) fn daemon(&self) -> Daemon {
        let process = self.charon.as_ref().map(Charon::id);
        Daemon { running: process.is_some(), process, restarts: self.run - 1 }
    }

    /// Gives up on the present charon.
    pub(crate) fn bury(&mut self) {
        if let Some(charon) = self.charon.take() {
            tracing::error!(error = %charon.end(), "the SAs stay in use until another charon replaces them");
        }
    }

    /// Fails only if a working charon refuses. Its successor is told everything afresh.
    pub(crate) fn command(&mut self, command: &'static str, arguments: &Value) -> Result<(), Error> {
        match self.charon.as_mut().map(|charon| charon.vici.call(command, arguments)) {
            Some(Err(refusal @ Error::Refused { .. })) => return Err(refusal),
            Some(Err(error)) => self.fail(&error),
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn send(&mut self, message: &[u8]) {
        if let Some(Err(error)) = self.charon.as_ref().map(|charon| charon.send(message)) {
            self.fail(&error);
        }
    }

    fn fail(&mut self, error: &Error) {
        tracing::warn!(%error, "ending charon");
        self.bury();
    }
}
