//! `ixward policy check`.

use std::fs;

use serde_json::json;

use crate::Desk;

#[test]
fn the_manuals_policy_is_valid_however_it_is_saved() {
    let desk = Desk::new();
    let manual = include_str!("../../../../docs/import-policy.md");
    let example = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    for text in [example.to_owned(), format!("\u{feff}{}", example.replace('\n', "\r\n"))] {
        fs::write(desk.path("policy.yaml"), text).unwrap();
        assert_eq!(desk.json("policy check policy.yaml"), json!({"rules": 5, "load_first": false}));
    }
    fs::write(desk.path("policy.yaml"), "load-first: true\nrules:\n#  - action: reject\n").unwrap();
    let report = "The policy is valid. Rules: 0. Load counts before the AS path's length.\n";
    assert_eq!(desk.run("policy check policy.yaml"), report);
}

#[test]
fn a_mistake_is_named() {
    let desk = Desk::new();
    for (text, cause) in [
        (
            "rules:\n- action: accept\n- {name: x, prefix: 10.0.0.0, action: reject}",
            "policy.yaml: rule 2 (x): prefix: ",
        ),
        ("rule:\n- action: accept", "unknown field `rule`"),
        ("rules:\n- community: *:1\n  action: reject", "line 2"),
        ("", "policy.yaml is empty"),
    ] {
        fs::write(desk.path("policy.yaml"), text).unwrap();
        desk.fails("policy check policy.yaml", cause);
    }
}
