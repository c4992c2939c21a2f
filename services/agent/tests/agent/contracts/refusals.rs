//! What the agent, placement and the exchange's staff refuse.

use ixward_directory::Side;
use ixward_proto::registry::{ListContractsRequest, Quota, SetQuotaRequest, StopContractRequest};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::scene::{DIRECT, NTP, Scene};
use crate::harness::{LISTENING, Lab, eventually};

#[tokio::test(flavor = "multi_thread")]
async fn an_instance_that_the_policy_does_not_accept_gets_no_rules() {
    let scene = Scene::start(1).await;
    scene.write("rules.yaml", NTP);
    let accepting: Value = serde_json::from_str(scene.exchange.fleet.policy()).unwrap();
    let by_default = json!({"measurements": accepting["measurements"]});
    let another_build = json!({"measurements": ["ab".repeat(32)], "test-root": accepting["test-root"]});
    for (policy, cause) in [(by_default, "simulated"), (another_build, accepting["measurements"][0].as_str().unwrap())]
    {
        let (mut agent, _router) = scene.victim(&policy.to_string()).await;
        scene.fails("apply rules.yaml", "the instance is not trusted").await;
        scene.contract(cause, |it| it["state"] == "refused" && it["problem"].to_string().contains(cause)).await;
        assert_eq!(scene.exchange.fleet.filter_metric(0, "slices").await.unwrap(), 0.0);
        assert!(scene.neighbour.steered().borrow().is_empty());
        scene.run("stop --all", "203.0.113.0/24: ended").await;
        agent.stop(Signal::TERM).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn addresses_quotas_and_staff_each_refuse_with_their_reason() {
    let scene = Scene::start(1).await;
    let _victim = scene.victim(scene.exchange.fleet.policy()).await;
    scene.write("foreign.yaml", &NTP.replace("203.0.113.7", "198.51.100.7"));
    scene.fails("apply foreign.yaml", "foreign.yaml: rule 1 (ntp) is for 198.51.100.7/32, which is outside").await;
    scene.write("quiet.yaml", &NTP.replace("203.0.113.7", "198.18.0.7"));
    scene.fails("apply quiet.yaml --prefix 198.51.100.0/24", "198.51.100.0/24 is outside").await;
    scene.fails("apply quiet.yaml", "rule 1 (ntp) is for addresses that this member does not announce").await;
    scene.run("status", "There are no contracts").await;

    let rule = |n: u32| format!("- {{source: 10.{}.{}.{}, action: drop}}\n", n >> 16, n >> 8 & 255, n & 255);
    scene.write("many.yaml", &format!("rules:\n{}", (0..150_000).map(rule).collect::<String>()));
    scene.fails("apply many.yaml", "it would have 150000 rules, and may have 10000").await;
    let mut staff = scene.exchange.registries[Side::A].admin().await.unwrap();
    let quota = Some(Quota { rules: Some(200_000), ..Quota::default() });
    staff.set_quota(SetQuotaRequest { quota }).await.unwrap();
    scene.sends_to("192.0.2.200").await;
    assert_eq!(scene.exchange.fleet.filter_metric(0, "rules").await.unwrap(), 150_000.0);
    scene.run("status", "the 20 busiest of 150000 rules").await;

    let listed =
        async || staff.list_contracts(ListContractsRequest::default()).await.unwrap().into_inner().contracts.pop();
    let number = eventually("the registry has the contract", listed).await.number;
    let stop = StopContractRequest { number, reason: "see ticket 4711".into(), duration_seconds: 600 };
    staff.stop_contract(stop).await.unwrap();
    scene.sends_to(DIRECT).await;
    scene.write("rules.yaml", NTP);
    scene.fails("apply rules.yaml", "see ticket 4711").await;
    scene.run("status", "203.0.113.0/24: stopped").await;
    scene.run("apply quiet.yaml --prefix 198.18.0.0/24", "it is not announced through the agent").await;
    scene.fails("apply quiet.yaml --reserve 50", "it would reserve 50 Gb/s, and may reserve 10").await;
}

#[tokio::test]
async fn an_agent_that_can_hold_no_contract_says_why() {
    let lab = Lab::start().await;
    let filter = format!("\nfilter: {{attestation: {{measurements: [{}]}}}}", "ab".repeat(32));
    for (more, cause) in [
        (String::new(), "has no `filter` section"),
        (format!("{filter}\ninstance: 1"), "only the first holds contracts"),
        (filter, "the directory lists no filter fleet"),
    ] {
        let agent = lab.agent(0, &format!("{LISTENING}{more}"));
        agent.reaches("synchronised", 1).await;
        std::fs::write(agent.file("rules.yaml"), NTP).unwrap();
        let mut command = tokio::process::Command::new(ixward_lab::program("ixward").unwrap());
        command.args(["filter", "apply", "rules.yaml", "--socket", "api"]).current_dir(agent.file(""));
        let said = String::from_utf8(command.output().await.unwrap().stderr).unwrap();
        assert!(said.contains(cause), "{said}");
    }
}
