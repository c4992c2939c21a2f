//! Mistakes in the configuration, which are found before any device is touched.

use std::{fs, process::Command};

use ixward_directory::SecretKey;

use crate::instance::PROGRAM;

#[test]
fn a_mistake_is_named() {
    let folder = tempfile::TempDir::new().unwrap();
    let [exchange, partner] = [(); 2].map(|()| SecretKey::generate().public());
    ixward_service::write_key(&folder.path().join("host.key"), &SecretKey::generate()).unwrap();
    fs::write(folder.path().join("enclave.sgxs"), "").unwrap();
    let good = format!(
        "key: host.key\nlisten: 127.0.0.1:0\naddresses: [192.0.2.3]\nport: {{virtual: net_null0}}\n\
         directory: {{file: directory, exchange-key: '{exchange}', partner-key: '{partner}'}}\n\
         enclave:\n  sgx: {{image: enclave.sgxs, pccs: {{url: 'https://pccs.example.net'}}, collateral: cache}}\n"
    );
    let check = |text: &str| {
        fs::write(folder.path().join("filter.yaml"), text).unwrap();
        let output = Command::new(PROGRAM).args(["--check", "--config", "filter.yaml"]).current_dir(&folder).output();
        output.map(|output| (output.status.success(), String::from_utf8(output.stderr).unwrap())).unwrap()
    };
    assert_eq!(check(&good), (true, String::new()));
    assert!(check(&format!("\u{feff}{}", good.replace('\n', "\r\n"))).0);
    for (from, to, named) in [
        ("virtual: net_null0", "queues: 2", "either `pci` or `virtual`"),
        ("net_null0", "net_null0, queues: 17", "limit of 16"),
        ("net_null0", "net_null0, mtu: 64000", "MTU"),
        ("192.0.2.3", "", "addresses is empty"),
        ("listen", "lisen", "lisen"),
        ("file: directory, ", "", "directory.file"),
        ("enclave.sgxs", "absent.sgxs", "absent.sgxs"),
    ] {
        let (accepted, said) = check(&good.replace(from, to));
        assert!(!accepted && said.contains(named), "{named}: {said}");
    }
}
