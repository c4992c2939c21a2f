//! The policy as people write it.

use std::{fs, io::Write};

use ixward_attest::{Measurement, Policy, TcbStatus};

use crate::{MEASUREMENT, assert_says, simulator};

fn load(yaml: &str) -> anyhow::Result<Policy> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(yaml.as_bytes()).unwrap();
    ixward_service::load_config(file.path())
}

#[test]
fn case_line_ends_and_digits_make_no_difference() {
    let simulator = simulator();
    let root = String::from(simulator.root()).replace('\n', "\n  ");
    let (upper, digits) = ("AB".repeat(32), "01".repeat(32));
    let yaml = format!(
        "\u{feff}measurements:\n  - {upper}\n  - {digits}\ntcb-statuses: [swhardeningneeded]\n\
         advisories: [intel-sa-00615]\nmin-tcb-evaluation: 17\ntest-root: |\n  {root}"
    );
    let expected = Policy {
        measurements: vec![MEASUREMENT, Measurement([1; 32])],
        tcb_statuses: vec![TcbStatus::SWHardeningNeeded],
        advisories: vec!["INTEL-SA-00615".into()],
        min_tcb_evaluation: 17,
        test_root: Some(simulator.root()),
    };
    assert_eq!(load(&yaml.replace('\n', "\r\n")).unwrap(), expected);
    assert_eq!(load(&serde_json::to_string(&expected).unwrap()).unwrap(), expected);
}

#[test]
fn mistakes_are_named() {
    for (yaml, words) in [
        ("measurements: [abcd]", "64 hexadecimal digits"),
        ("measurement: []", "measurement"),
        ("tcb-statuses: [Revoked]", "no TCB status that can be accepted: UpToDate, SWHardeningNeeded"),
        ("advisories: [INTEL-SA-00615 INTEL-SA-00289]", "no advisory like"),
        ("test-root: root.pem", "the text of a certificate"),
    ] {
        assert_says(load(yaml).unwrap_err(), words);
    }
}

#[test]
fn the_documented_example_loads() {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/attestation.md")).unwrap();
    let example = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(load(example).unwrap().tcb_statuses, [TcbStatus::SWHardeningNeeded]);
}
