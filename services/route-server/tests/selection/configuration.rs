//! The `selection` section.

use std::{fs, process::Command};

use ixward_directory::Side;
use ixward_lab::Exchange;
use tempfile::TempDir;

use crate::lab::{Lab, layout, until};

#[tokio::test]
async fn an_empty_section_turns_selection_on_and_a_bad_one_names_its_fault() {
    let lab = Lab::start(["selection:\n", ""]).await;
    until(|| lab.metric(Side::A, "paired") == Some(1.0)).await;

    let path = lab.folder.path().join("exchange/server.yaml");
    let good = fs::read_to_string(&path).unwrap();
    for (section, cause) in [
        ("rankings: 0", "rankings must be from 1 to 32"),
        ("period: 2h", "period must be from 100ms to 1h"),
        ("busy-percent: 0", "busy-percent must be from 1 to 100"),
        ("ranking: 4", "ranking"),
        ("load: {thresholds: [60, 75, 90]}", "thresholds must rise"),
        ("load: {max-age: 0s}", "max-age must be above 0"),
        ("load: {feed-keys: [feed.key]}", "not a public key"),
        ("load: {prometheus: {url: 'prometheus:9090', query: up}}", "url must be like"),
        ("load: {prometheus: {url: 'http://127.0.0.1:9090', query: up, interval: 5m}}", "below max-age"),
    ] {
        fs::write(&path, format!("{good}  {section}\n")).unwrap();
        let mut server = Command::new(env!("CARGO_BIN_EXE_ixward-route-server"));
        let output = server.arg("--check").arg("--config").arg(&path).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(cause), "{section}: {said}");
    }
}

#[tokio::test]
async fn server_b_refuses_to_be_given_load() {
    let folder = TempDir::new().unwrap();
    let error = Exchange::start_with(folder.path(), layout(1, ["selection: {load: {}}"; 2])).await.err().unwrap();
    assert!(format!("{error:#}").contains("server B, which must not know the ports' load"), "{error:#}");
}
