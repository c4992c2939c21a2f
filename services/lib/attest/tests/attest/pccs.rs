//! Fetching and keeping collateral.

use std::{
    fs,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use ixward_attest::{Collateral, CollateralCache, PccsConfig, Refusal, SimulatedEnclave};
use tempfile::TempDir;

use crate::{
    Case, DAY, assert_says,
    mock_pccs::{Behaviour, MockPccs},
    simulator, sound,
};

struct Lab {
    case: Case,
    pccs: MockPccs,
    folder: TempDir,
}

impl Lab {
    fn new(case: Case) -> Self {
        let folder = TempDir::new().unwrap();
        Self { pccs: MockPccs::start(folder.path(), &case.collateral), case, folder }
    }

    fn simulated() -> Self {
        Self::new(Case::simulated(&simulator(), &sound()))
    }

    fn open_with(&self, config: &PccsConfig) -> anyhow::Result<Arc<CollateralCache>> {
        let base = self.folder.path();
        CollateralCache::open(config, base, base.join("cache"), self.case.policy.test_root.clone())
    }

    fn open(&self) -> Arc<CollateralCache> {
        self.open_with(&self.pccs.config).unwrap()
    }

    fn get(&self, cache: &CollateralCache) -> anyhow::Result<Collateral> {
        cache.get(&self.case.quote, self.case.time)
    }

    /// Waits until a refresh has run from start to end.
    fn refreshed(&self) {
        let before = self.pccs.fetches();
        until(|| self.pccs.fetches() >= before + 2);
    }
}

fn until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(180), "timed out");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn intels_collateral_arrives_byte_for_byte() {
    let Some(case) = Case::real() else { return };
    let mut lab = Lab::new(case);
    lab.pccs.config.url += "/sgx/certification/v4/";
    assert_eq!(lab.get(&lab.open()).unwrap(), lab.case.collateral);
    assert!(lab.folder.path().join("cache/00A067110000-processor.collateral").exists());
}

#[test]
fn a_restart_needs_no_pccs_until_the_collateral_expires() {
    let lab = Lab::simulated();
    lab.get(&lab.open()).unwrap();
    lab.pccs.set(Behaviour::HangUp);
    let cache = lab.open();
    assert_eq!(cache.get(&lab.case.quote, lab.case.time + 29 * DAY).unwrap(), lab.case.collateral);
    assert_says(cache.get(&lab.case.quote, lab.case.time + 31 * DAY).unwrap_err(), "the PCCS gave no usable answer");
}

#[test]
fn a_stalled_refresh_holds_nobody_up() {
    let mut lab = Lab::simulated();
    lab.pccs.config.timeout = Duration::from_secs(600);
    let cache = lab.open();
    lab.get(&cache).unwrap();
    lab.pccs.set(Behaviour::Stall);
    let (started, before) = (Instant::now(), lab.pccs.fetches());
    let restarted = lab.open();
    until(|| lab.pccs.fetches() > before);
    assert_eq!(lab.get(&restarted).unwrap(), lab.case.collateral);
    assert!(started.elapsed() < lab.pccs.config.timeout);
}

#[test]
fn a_refresh_takes_newer_collateral_and_nothing_else() {
    let (ours, stranger) = (simulator(), simulator());
    let mut case = Case::simulated(&ours, &sound());
    let (newer, older) = (case.collateral, ours.collateral(case.time - 20 * DAY).unwrap());
    case.collateral = older.clone();
    let lab = Lab::new(case);
    let cache = lab.open();
    assert_eq!(lab.get(&cache).unwrap(), older);
    lab.pccs.serve(&newer);
    until(|| lab.get(&cache).unwrap() == newer);

    let damaged = Collateral { pck_crl: vec![0; 9], ..newer.clone() };
    for unwanted in [older, damaged, stranger.collateral(lab.case.time).unwrap()] {
        lab.pccs.serve(&unwanted);
        lab.refreshed();
        assert_eq!(lab.get(&cache).unwrap(), newer);
    }
}

#[test]
fn collateral_that_revokes_the_platform_is_kept() {
    let lab = Lab::new(Case::simulated(&simulator(), &SimulatedEnclave { revoked: true, ..sound() }));
    let cache = lab.open();
    lab.get(&cache).unwrap();
    lab.pccs.set(Behaviour::HangUp);
    let case = Case { collateral: lab.get(&cache).unwrap(), ..lab.case.clone() };
    assert_eq!(case.verify(), Err(Refusal::Revoked));
}

#[test]
fn a_damaged_file_is_fetched_again() {
    let mut lab = Lab::simulated();
    lab.pccs.config.interval = DAY;
    let cache = lab.open();
    lab.get(&cache).unwrap();
    let file = fs::read_dir(lab.folder.path().join("cache")).unwrap().next().unwrap().unwrap().path();
    let text = fs::read_to_string(&file).unwrap();
    for damaged in [&text[..100], &text.replace("OutOfDate", "UpToDate")] {
        fs::write(&file, damaged).unwrap();
        assert_eq!(lab.get(&cache).unwrap(), lab.case.collateral);
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn bad_answers_are_named_and_not_kept() {
    let lab = Lab::simulated();
    let cache = lab.open();
    let answer = |head: &str, body: &str| {
        Behaviour::Say(format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len()))
    };
    let redirect = format!("302 Found\r\nLocation: {}/elsewhere", lab.pccs.config.url);
    for (behaviour, words) in [
        (answer("404 Not Found", ""), "that it knows the platform"),
        (answer("502 Bad Gateway", ""), "502"),
        (answer(&redirect, ""), "302"),
        (answer("200 OK", "{}"), "lacks the header TCB-Info-Issuer-Chain"),
        (answer("200 OK\r\nTCB-Info-Issuer-Chain: x", "<html>"), "the answer is malformed"),
        (answer("200 OK", &" ".repeat(600 << 10)), "larger than"),
        (Behaviour::Serve(simulator().collateral(lab.case.time).unwrap().into()), "do not verify"),
        (Behaviour::Serve(simulator().collateral(lab.case.time - 40 * DAY).unwrap().into()), "stale"),
    ] {
        lab.pccs.set(behaviour);
        assert_says(lab.get(&cache).unwrap_err(), words);
    }
    assert_eq!(fs::read_dir(lab.folder.path().join("cache")).unwrap().count(), 0);
}

#[test]
fn a_silent_pccs_times_out() {
    let mut lab = Lab::simulated();
    lab.pccs.config.timeout = Duration::from_millis(300);
    lab.pccs.set(Behaviour::Stall);
    assert_says(lab.get(&lab.open()).unwrap_err(), "timeout");
}

#[test]
fn a_pccs_with_another_certificate_is_refused() {
    let (lab, other) = (Lab::simulated(), Lab::simulated());
    assert_says(lab.get(&lab.open_with(&other.pccs.config).unwrap()).unwrap_err(), "certificate");
    assert_eq!(other.pccs.fetches(), 0);
}

#[test]
fn bad_settings_are_named() {
    let lab = Lab::simulated();
    let good = || lab.pccs.config.clone();
    for (config, words) in [
        (PccsConfig { url: good().url.replace("https", "http"), ..good() }, "must be like https://"),
        (PccsConfig { url: String::new(), ..good() }, "must be like https://"),
        (PccsConfig { ca_file: Some("absent.pem".into()), ..good() }, "absent.pem"),
        (PccsConfig { timeout: Duration::ZERO, ..good() }, "timeout must be"),
        (PccsConfig { interval: 30 * DAY, ..good() }, "interval must be"),
    ] {
        assert_says(lab.open_with(&config).err().unwrap(), words);
    }
    assert_says(serde_json::from_str::<PccsConfig>("{}").err().unwrap(), "missing field `url`");
}
