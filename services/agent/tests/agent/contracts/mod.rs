//! Filter contracts, by the command line, with real placement and filters.

mod refusals;
pub mod scene;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use ixward_bgp::Family::Ipv4;
use ixward_member::quiesce;
use rustix::process::Signal;
use scene::{DIRECT, NTP, PREFIX, Scene};

use crate::harness::{eventually, holds, within_deadline};
use crate::router::{nlri, route};

#[tokio::test(flavor = "multi_thread")]
async fn a_contract_outlasts_its_agent_and_its_instance() {
    let mut scene = Scene::start(2).await;
    let policy = scene.exchange.fleet.policy().to_owned();
    let (mut agent, router) = scene.victim(&policy).await;
    scene.write("rules.yaml", NTP);
    scene.run("apply rules.yaml", "203.0.113.0/24: filtering (simulated), until ").await;
    let before = scene.contract("a contract", |_| true).await;
    let first = before["next_hop"].as_str().unwrap();
    scene.sends_to(first).await;
    assert_eq!((&before["rules"][0]["name"], &before["instances"][0]["weight"]), (&"ntp".into(), &1.0.into()));
    scene.run("status", "none: no tap is configured").await;
    scene.run("status", "…, TCB UpToDate").await;
    for name in ["applied", "contracts"] {
        assert_eq!(fs::metadata(scene.path("filter").join(name)).unwrap().permissions().mode() & 0o777, 0o600);
    }

    // Without placement, only what was stored can keep the steering.
    scene.exchange.fleet.kill_placement().await.unwrap();
    let mut rosters = scene.neighbour.steered();
    rosters.wait_for(|rosters| rosters.len() == 1).await.unwrap();
    tokio::join!(agent.stop(Signal::TERM), router.closed());
    let (mut agent, _router) = scene.victim(&policy).await;
    let is_attested = |it: &serde_json::Value| it["settled"] == true && it["instances"][0]["attestation"].is_string();
    assert_eq!(scene.contract("it is attested again", is_attested).await["expires"], before["expires"]);
    agent.reaches("unsent_changes", 0).await;
    quiesce(std::slice::from_ref(&scene.neighbour)).await;
    assert!(!rosters.has_changed().unwrap(), "the neighbour saw the restart");
    agent.reaches("placement_unreachable", 1).await;
    assert_eq!(agent.metric("contract_state{prefix=\"203.0.113.0/24\",state=\"filtering\"}").await, 1);

    let dead = usize::from(first == "192.0.2.201");
    scene.exchange.fleet.kill_filter(dead).await.unwrap();
    scene.sends_to(DIRECT).await;
    scene.exchange.fleet.start_placement().await.unwrap();
    let second = ["192.0.2.201", "192.0.2.200"][dead];
    scene.sends_to(second).await;

    scene.run(&format!("stop {PREFIX}"), "ending (simulated), traffic takes the direct path").await;
    scene.sends_to(DIRECT).await;
    assert_eq!(scene.exchange.fleet.filter_metric(1 - dead, "slices").await.unwrap(), 1.0, "routers may lag");
    scene.run("apply rules.yaml --for 5m", "filtering").await;
    let last = scene.contract("a contract", |_| true).await["next_hop"].clone();
    assert!(agent.stop(Signal::INT).await.success());
    assert_eq!(scene.programmed(), [first, "direct", second, "direct", last.as_str().unwrap(), "direct"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_standby_filters_while_placement_is_down_and_then_stands_by_again() {
    let mut scene = Scene::start(1).await;
    let _victim = scene.victim(scene.exchange.fleet.policy()).await;
    scene.write("rules.yaml", NTP);
    scene.run("apply rules.yaml --standby", "203.0.113.0/24: standby (simulated), until ").await;
    assert!(scene.neighbour.steered().borrow().is_empty() && scene.programmed().is_empty());
    scene.exchange.fleet.kill_placement().await.unwrap();

    scene.write("more.yaml", "rules: [{protocol: udp, action: drop}, {protocol: icmp, action: drop}]");
    scene.run("apply more.yaml", ", then standby\n  Rules     2 applied").await;
    scene.sends_to("192.0.2.200").await;
    scene.run("apply rules.yaml --for 2s", PREFIX).await;
    scene.sends_to(DIRECT).await;
    scene.contract("it stands by", |it| it["state"] == "standby" && it["settled"] == true).await;
    assert_eq!(scene.programmed(), ["192.0.2.200", "direct"]);

    // A program that fails is named, holds up no other steering, and is run again.
    scene.write_program("test -e \"$0.mended\"");
    scene.fails("apply rules.yaml", "set next hop 203.0.113.0/24 192.0.2.200` failed: exit status: 1").await;
    scene.sends_to("192.0.2.200").await;
    scene.write("set next hop.mended", "");
    scene.contract("it is run again", |it| it["settled"] == true && it["problem"].is_null()).await;
    scene.run("stop --all", "standby").await;
    scene.run("stop --all --standby", "ending").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_contract_widens_on_a_fleet_of_one_without_going_direct() {
    const HALF: &str = "203.0.113.0/25";
    let scene = Scene::start(1).await;
    let (_agent, mut router) = scene.victim(scene.exchange.fleet.policy()).await;
    router.announce(HALF, &route(0, Ipv4)).await;
    holds(&scene.neighbour, &[PREFIX, HALF]).await;
    scene.write("rules.yaml", NTP);
    scene.run("apply rules.yaml", "203.0.113.0/25: filtering").await;
    let next_hop = || scene.neighbour.routes(&nlri(HALF).prefix)[0].attributes.next_hop().to_string();
    eventually("the half is steered", async || (next_hop() != DIRECT).then_some(())).await;

    let (mut rosters, widen) = (scene.neighbour.steered(), format!("apply rules.yaml --prefix {PREFIX}"));
    let only_the_wider = rosters.wait_for(|rosters| {
        assert!(!rosters.is_empty(), "the half went direct");
        rosters.iter().all(|it| it.roster.prefix == nlri(PREFIX).prefix)
    });
    let watched = async { drop(within_deadline("the merge", only_the_wider).await.unwrap()) };
    tokio::join!(scene.run(&widen, "203.0.113.0/24: filtering"), watched);
    assert_eq!(next_hop(), "192.0.2.200");
}
