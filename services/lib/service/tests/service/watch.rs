use std::{
    fs, io,
    os::unix::fs::symlink,
    path::PathBuf,
    sync::{Arc, LazyLock, Mutex},
    thread,
    time::{Duration, Instant, SystemTime},
};

use ixward_directory::{Directory, Roster, SecretKey, Server, SignedDirectory};
use ixward_service::{DirectoryConfig, watch_directory, write_directory};
use ixward_transport::RegistryAddress;
use tempfile::TempDir;
use tokio::{runtime::Runtime, sync::watch::Receiver};

use crate::assert_fails;

const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// What every test of this process has logged.
static LOG: LazyLock<Mutex<String>> = LazyLock::new(|| {
    tracing_subscriber::fmt().with_ansi(false).with_writer(|| LogWriter).init();
    Mutex::default()
});

struct LogWriter;

impl io::Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().push_str(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn logged(parts: &[&str]) -> usize {
    LOG.lock().unwrap().lines().filter(|line| parts.iter().all(|part| line.contains(part))).count()
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Two operators, and the folder of a service that they publish to.
struct Site {
    folder: TempDir,
    keys: [SecretKey; 2],
    roster: Roster,
    runtime: Runtime,
}

impl Site {
    fn new() -> Self {
        LazyLock::force(&LOG);
        let servers = ["a:1", "b:1"].map(|at| Server { key: SecretKey::generate().public(), endpoint: at.into() });
        let roster = Roster {
            route_server_asn: 64496,
            pairs: vec![ixward_directory::ServerPair { id: 0, servers }],
            ..Roster::default()
        };
        Self {
            folder: tempfile::tempdir().unwrap(),
            keys: [(); 2].map(|()| SecretKey::generate()),
            roster,
            runtime: Runtime::new().unwrap(),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, version: u64, expires: SystemTime, signatures: usize) {
        let next = |previous: Option<_>, _| Directory::draft(self.roster.clone(), previous.as_ref(), expires).ok();
        let mut signed = SignedDirectory::new(&(0..version).fold(None, next).unwrap());
        self.keys[..signatures].iter().for_each(|key| signed.sign(key));
        write_directory(&self.path(name), &signed).unwrap();
    }

    fn publish(&self, version: u64) {
        self.write("directory.bin", version, SystemTime::now() + YEAR, 2);
    }

    fn config(&self) -> DirectoryConfig {
        let [exchange_key, partner_key] = self.keys.each_ref().map(SecretKey::public);
        DirectoryConfig {
            file: Some("directory.bin".into()),
            registries: Vec::new(),
            exchange_key,
            partner_key,
            accepted: None,
        }
    }

    fn start(&self) -> anyhow::Result<Receiver<Arc<Directory>>> {
        self.start_with(&self.config())
    }

    fn start_with(&self, config: &DirectoryConfig) -> anyhow::Result<Receiver<Arc<Directory>>> {
        self.runtime.block_on(watch_directory(config, self.folder.path(), &Arc::new(SecretKey::generate())))
    }

    fn logged(&self, text: &str) -> usize {
        logged(&[self.folder.path().to_str().unwrap(), text])
    }
}

#[test]
fn a_service_does_not_start_without_a_good_directory() {
    let site = Site::new();
    assert_fails(site.start(), "cannot read");
    site.write("directory.bin", 1, SystemTime::now() + YEAR, 1);
    assert_fails(site.start(), "directory.bin: the directory is not signed by the partner");
    site.write("directory.bin", 1, SystemTime::now() - YEAR, 2);
    assert_fails(site.start(), "version 1 of the directory expired at");
    site.publish(1);
    let nowhere = DirectoryConfig { accepted: Some("absent/copy".into()), ..site.config() };
    assert_fails(site.start_with(&nowhere), "set directory.accepted");
    assert_fails(site.start_with(&DirectoryConfig { file: None, ..site.config() }), "has no source");
    let registries = vec![RegistryAddress { endpoint: "127.0.0.1:1".parse().unwrap(), ca: None }];
    assert_fails(site.start_with(&DirectoryConfig { registries, ..site.config() }), "both set");
    let mut tampered = fs::read(site.path("directory.bin")).unwrap();
    *tampered.last_mut().unwrap() ^= 1;
    fs::write(site.path("directory.accepted"), tampered).unwrap();
    assert_fails(site.start(), "cannot tell which directory was last accepted");
    fs::write(site.path("directory.accepted"), "damaged").unwrap();
    assert_fails(site.start(), "cannot tell which directory was last accepted");
}

#[test]
fn a_bad_file_is_logged_once_and_changes_nothing() {
    let site = Site::new();
    site.publish(2);
    let directory = site.start().unwrap();
    let later = SystemTime::now() + 2 * YEAR;
    let mistakes: [(&dyn Fn(), &str); 5] = [
        (&|| site.publish(1), "older than version 2"),
        (&|| site.write("directory.bin", 2, later, 2), "already accepted with other content"),
        (&|| site.write("directory.bin", 3, later, 1), "not signed by the partner"),
        (&|| site.write("directory.bin", 3, SystemTime::now() - YEAR, 2), "expired at"),
        (&|| fs::remove_file(site.path("directory.bin")).unwrap(), "cannot read"),
    ];
    for (make, cause) in mistakes {
        make();
        wait_until(|| site.logged(cause) > 0);
        assert!(!directory.has_changed().unwrap());
    }
    site.publish(4);
    wait_until(|| directory.borrow().version() == 4);
    assert_eq!(site.logged("not signed by the partner"), 1);
}

#[test]
fn a_swapped_link_is_followed() {
    let site = Site::new();
    for version in [1, 2] {
        fs::create_dir(site.path(&format!("..{version}"))).unwrap();
        site.write(&format!("..{version}/directory.bin"), version, SystemTime::now() + YEAR, 2);
    }
    symlink("..1", site.path("..data")).unwrap();
    symlink("..data/directory.bin", site.path("directory.bin")).unwrap();
    let directory = site.start().unwrap();
    assert_eq!(directory.borrow().version(), 1);
    symlink("..2", site.path("..next")).unwrap();
    fs::rename(site.path("..next"), site.path("..data")).unwrap();
    wait_until(|| directory.borrow().version() == 2);
}

#[test]
fn a_restart_does_not_go_back_a_version() {
    let site = Site::new();
    site.publish(1);
    let sharing = [site.start().unwrap(), site.start().unwrap()];
    site.publish(2);
    wait_until(|| sharing.iter().all(|directory| directory.borrow().version() == 2));
    drop(sharing);
    site.publish(1);
    assert_eq!(site.start().unwrap().borrow().version(), 2);
    assert_eq!(site.logged("starting with the accepted directory"), 1);

    site.write("directory.accepted", 2, SystemTime::now() - YEAR, 2);
    assert_fails(site.start(), "older than version 2");
}

#[test]
fn new_operator_keys_start_afresh() {
    let mut site = Site::new();
    site.publish(5);
    site.start().unwrap();
    site.keys[1] = SecretKey::generate();
    site.publish(1);
    assert_eq!(site.start().unwrap().borrow().version(), 1);
}

#[test]
fn expiry_is_announced_ahead() {
    let site = Site::new();
    site.write("directory.bin", 77, SystemTime::now() + YEAR / 100, 2);
    let _directory = site.start().unwrap();
    wait_until(|| logged(&["expires soon", "version=77"]) == 1);
}
