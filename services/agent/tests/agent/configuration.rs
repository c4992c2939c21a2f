//! What `--check` says.

use crate::harness::{Lab, command};

/// Whether the section passes, and what is printed.
async fn check(lab: &Lab, bgp: &str) -> (bool, String) {
    let config = lab.configure(0, bgp);
    let output = command(&config).arg("--check").output().await.expect("the agent runs");
    assert_eq!(config.with_file_name("").read_dir().expect("a folder").count(), 2, "a check writes nothing");
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

#[tokio::test]
async fn families_default_to_both_unless_each_ip_version_has_a_neighbour() {
    let lab = Lab::start().await;
    for (neighbours, due) in [
        ("{address: 127.0.0.1}", "AS64500 at 127.0.0.1 for ipv4,ipv6\n"),
        ("{address: 127.0.0.1, families: [IPv6]}", "AS64500 at 127.0.0.1 for ipv6\n"),
        ("{address: 127.0.0.1}, {address: '::1'}", "at 127.0.0.1 for ipv4\n  AS64500 at ::1 for ipv6\n"),
    ] {
        let (passed, text) = check(&lab, &format!("{{listen: [127.0.0.2, '::1'], neighbors: [{neighbours}]}}")).await;
        assert!(passed && text.ends_with(due), "{text}");
    }
}

#[tokio::test]
async fn each_mistake_is_named() {
    let lab = Lab::start().await;
    let with = |neighbours: &str| format!("{{listen: [127.0.0.2], neighbours: [{neighbours}]}}");
    let filter = |keys: &str| format!("\nfilter: {{attestation: {{measurements: [{}]}}, {keys}}}", "ab".repeat(32));
    let beside = |keys: &str| format!("{{{keys}, neighbours: [{{address: 127.0.0.1}}]}}");
    for (bgp, cause) in [
        (with(""), "bgp.neighbours is empty"),
        (with("{address: 127.0.0.1, pasword: hunter2}"), "unknown field `pasword`"),
        (with("{address: 127.0.0.1}, {address: 127.0.0.1}"), "127.0.0.1 is listed twice"),
        (with("{address: 127.0.0.1}, {address: 127.0.0.3}"), "both carry ipv4"),
        (with("{address: '::1'}"), "neighbour ::1: bgp.listen has no ipv6 address"),
        (with("{address: 0.0.0.0}"), "not the address of a router"),
        (with("{address: 127.0.0.1, families: []}"), "`families` is empty"),
        (with("{address: 127.0.0.1, families: [evpn]}"), "neither ipv4 nor ipv6"),
        (with("{address: 127.0.0.1, port: 1179}"), "needs `dial: true`"),
        (with("{address: 127.0.0.1, password: ''}"), "the password is empty"),
        (with("{address: 127.0.0.1, password: }"), "the password is empty"),
        (with(&format!("{{address: 127.0.0.1, password: {}}}", "hunter2".repeat(12))), "80 bytes"),
        (with("{address: 127.0.0.1, password: hunter2, password-file: x}"), "not both"),
        (with("{address: 127.0.0.1, password-file: absent}"), "cannot read"),
        (beside("listen: [0.0.0.0]"), "set bgp.router-id"),
        (beside("listen: [router]"), "is not an address"),
        (beside("listen: [127.0.0.2], hold-time: 2s"), "bgp.hold-time must be"),
        (beside("listen: [127.0.0.2], restart-time: 2h"), "bgp.restart-time must be"),
        (beside("listen: [127.0.0.2], role: rs-client"), "optional, strict or none"),
        (with("{address: 127.0.0.1, hops: 2}"), "needs `gtsm: true`"),
        (with("{address: 127.0.0.1, dial: true, source: '::1'}"), "`source` must be an ipv4 address"),
        (with("{address: 127.0.0.1}") + "\ninstance: 2", "`instance` is 0, or 1"),
        (with("{address: 127.0.0.1}") + "\ncontrol-address: 0.0.0.0", "one of this machine's own addresses"),
        (with("{address: 127.0.0.1}") + "\nfilter:", "no filter would be trusted"),
        (with("{address: 127.0.0.1}") + &filter("on-steering: absent"), "`filter.on-steering`: cannot find"),
        (with("{address: 127.0.0.1}") + &filter("on-steering: key"), "is not an executable file"),
        (with("{address: 127.0.0.1}") + "\nshadow:", "shadow.classic-servers is empty"),
        (with("{address: 127.0.0.1}") + "\nshadow: {classic-servers: [{address: 127.0.0.1}]}", "listed twice"),
    ] {
        let (passed, text) = check(&lab, &bgp).await;
        assert!(!passed && text.contains(cause) && text.contains("agent.yaml") && !text.contains("hunter2"), "{text}");
    }
}

#[tokio::test]
async fn a_gateway_may_have_two_classic_servers_and_no_shadow_mode() {
    let lab = Lab::start_with(|layout| layout.gateways = vec![0]).await;
    let with = |more: &str| {
        format!("{{listen: [127.0.0.2], neighbours: [{{address: 127.0.0.3}}, {{address: 127.0.0.4}}{more}]}}")
    };
    for (bgp, passes, due) in [
        (with(""), true, "as AS64500 to:\n  AS64999 at 127.0.0.3 for ipv4,ipv6\n  AS64999 at 127.0.0.4 for ipv4,ipv6"),
        (with(", {address: '::1', dial: true}"), true, "127.0.0.4 for ipv4\n  AS64999 at ::1 for ipv6\n"),
        (with(", {address: 127.0.0.5}"), false, "more than two neighbours carry ipv4"),
        (with("") + "\nshadow: {classic-servers: [{address: 127.0.0.5}]}", false, "no shadow mode"),
    ] {
        let (passed, text) = check(&lab, &bgp).await;
        assert!(passed == passes && text.contains(due), "{text}");
    }
}
