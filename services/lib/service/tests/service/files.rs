use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use ixward_directory::SecretKey;
use ixward_service::{load_config, read_key, write_key};
use serde::Deserialize;

use crate::assert_fails;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Config {
    password: String,
    hold_time: u16,
}

fn load(bytes: impl AsRef<[u8]>) -> anyhow::Result<Config> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("agent.yaml");
    fs::write(&path, bytes).unwrap();
    load_config(&path)
}

#[test]
fn a_configuration_reads_the_same_however_it_was_saved() {
    let windows = "\u{feff}password: 0012\r\n\r\nhold-time: 90\r\n";
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [b"password: 0012\nhold-time: 90", windows.as_bytes(), &utf16] {
        assert_eq!(load(bytes).unwrap(), Config { password: "0012".into(), hold_time: 90 });
    }
}

#[test]
fn a_mistake_is_named_with_its_file_and_line_but_no_neighbouring_secret() {
    let mistyped = "password: hunter2\nhold_time: 90\n";
    for cause in ["agent.yaml: ", "hold_time", "line 2"] {
        assert_fails(load(mistyped), cause);
    }
    assert!(!format!("{:?}", load(mistyped)).contains("hunter2"));
    assert_fails(load("password: a\nhold-time: 1\nhold-time: 2\n"), "line 3");
    assert_fails(load("password: a\nhold-time: 65536\n"), "line 2");
    assert_fails(load("password: a\n"), "hold-time");
    assert_fails(load("\r\n"), "agent.yaml is empty");
    assert_fails(load("password: a\nhold-time:\u{a0}1\n"), "line 2 has a no-break space");
    assert_fails(load(vec![b'#'; 17 << 20]), "larger than the limit");
}

#[test]
fn what_would_be_misread_is_refused() {
    assert_fails(load("hold-time: 1\npassword: ! a\n"), "line 2: `!` starts a YAML tag");
    assert_fails(load(b"hold-time: 1\npassword: bj\xf8rk\n"), "line 2: it is not UTF-8");
    assert_eq!(load("hold-time: 1\npassword: '! a' # !\n").unwrap().password, "! a");
}

#[test]
fn one_anchor_serves_many_aliases() {
    let text = format!("- &port 179\n{}", "- *port\n".repeat(500));
    assert_eq!(ixward_service::parse_config::<Vec<u16>>(text.as_bytes()).unwrap(), vec![179_u16; 501]);
}

#[test]
fn a_key_is_written_once_and_kept_private() {
    let folder = tempfile::tempdir().unwrap();
    let (path, key) = (folder.path().join("member.key"), SecretKey::generate());
    write_key(&path, &key).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_fails(write_key(&path, &SecretKey::generate()), "never overwritten");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_fails(write_key(&folder.path().join("absent/key"), &key), "its folder does not exist");

    fs::set_permissions(&path, Permissions::from_mode(0o440)).unwrap();
    assert_eq!(read_key(&path).unwrap().public(), key.public());
    fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
    assert_fails(read_key(&path), "open to every user (mode 644)");
}
