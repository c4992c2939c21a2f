//! The import policy's file, and the reasons for refusals.

use std::fs;
use std::os::unix::fs::symlink;

use ixward_bgp::Family::Ipv4;
use rustix::process::Signal;

use crate::harness::{Agent, LISTENING, Lab, command, eventually};
use crate::router::{Router, nlri, route};

const PREFIX: &str = "198.51.100.0/24";

fn preferring(asn: u32) -> String {
    format!("rules: [{{neighbour: AS{asn}, local-preference: 200}}]\n")
}

fn prefers(asn: u32) -> impl Fn(&Router) -> bool {
    move |router| router.table.get(&nlri(PREFIX)).is_some_and(|route| route.as_path().first() == Some(asn))
}

#[tokio::test]
async fn the_import_policy_follows_its_file_without_a_reset() {
    let lab = Lab::start().await;
    let members = [1, 2].map(|index| lab.member(index));
    for (index, member) in (1..).zip(&members) {
        member.announce(nlri(PREFIX), &route(index, Ipv4)).unwrap();
    }
    let config = lab.configure(0, &format!("{LISTENING}\nimport-policy: policy.yaml"));
    let output = command(&config).arg("--check").output().await.unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("policy.yaml"), "a missing policy is an error");

    // As Kubernetes does for a ConfigMap: each version is a folder, and a link to it is renamed into place.
    let file = |name: &str| config.with_file_name(name);
    let publish = |version: &str, text: &str| {
        fs::create_dir(file(version)).unwrap();
        fs::write(file(version).join("policy.yaml"), text).unwrap();
        symlink(version, file("..next")).unwrap();
        fs::rename(file("..next"), file("..data")).unwrap();
    };
    publish("first", &preferring(64502));
    symlink("..data/policy.yaml", file("policy.yaml")).unwrap();
    let agent = Agent::start(config.clone());
    let mut router = Router::established(agent.bgp(0).await, 0).await;
    router.until(prefers(64502)).await;

    publish("second", "rules: [{neighbour: AS64501, local-preferenc: 200}]\n");
    let line = agent.logged("keeping the import policy").await;
    assert!(line["message"].as_str().unwrap().contains("local-preferenc"), "{line}");
    assert_eq!(agent.metric("import_policy_valid").await, 0);

    publish("third", &preferring(64501));
    router.until(prefers(64501)).await;
    fs::write(file("policy.yaml"), preferring(64502)).unwrap();
    router.until(prefers(64502)).await;

    agent.signal(Signal::HUP);
    eventually("a reload", async || (agent.lines(r#""rules":1"#).len() == 4).then_some(())).await;
    assert_eq!((agent.metric("import_policy_valid").await, agent.metric("bgp_sessions").await), (1, 1));
}

#[tokio::test]
async fn refusals_are_logged_and_counted_with_their_reasons() {
    let servers = "filters: {off: [irr, bogon-prefix]}\n";
    let lab = Lab::start_with(|layout| layout.server_config = [servers; 2].map(Into::into)).await;
    let agent = lab.agent(0, &format!("{LISTENING}\nfilters: {{off: [bogon-asn]}}"));
    let mut router = Router::established(agent.bgp(0).await, 0).await;
    // Without an import policy there is nothing to reload, and no reason to stop.
    agent.signal(Signal::HUP);

    router.announce("198.51.100.0/25", &route(0, Ipv4)).await;
    let line = agent.logged("a route server refused a route").await;
    assert_eq!((&line["route"], &line["reason"]), (&"198.51.100.0/25".into(), &"prefix-length".into()));
    assert!(agent.metric(r#"refusals_total{reason="prefix-length"}"#).await > 0);

    router.announce(PREFIX, &route(0, Ipv4).with_otc(7)).await;
    assert_eq!(agent.logged("other members will refuse a route").await["route"], PREFIX);
    assert_eq!(agent.metric(r#"refusals_total{reason="only-to-customer"}"#).await, 1);
}
