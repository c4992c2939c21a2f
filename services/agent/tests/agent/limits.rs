//! Calls past the limits of the agent's API.

use futures::{FutureExt, future::select_all, stream};
use ixward_proto::agent::agent_service_client::AgentServiceClient;
use ixward_proto::agent::audit_service_client::AuditServiceClient;
use ixward_proto::agent::contract_service_client::ContractServiceClient;
use ixward_proto::agent::rule_service_client::RuleServiceClient;
use ixward_proto::agent::steering_service_client::SteeringServiceClient;
use ixward_proto::agent::{
    ApplyRulesRequest, CheckFilterRulesRequest, JudgeCaptureRequest, ListContractsRequest, ListRoutesRequest, Search,
    SteerRequest, StopContractsRequest, WatchContractsRequest,
};
use tonic::{Code, transport::Channel};

use crate::harness::{Agent, LISTENING, Lab, eventually, refused, within_deadline};

const PREFIX: &str = "203.0.113.0/24";

async fn start() -> (Lab, Agent) {
    let lab = Lab::start().await;
    let agent = lab.agent(0, &format!("{LISTENING}\nfilter: {{attestation: {{measurements: [{}]}}}}", "ab".repeat(32)));
    agent.bgp(0).await;
    (lab, agent)
}

async fn connect(agent: &Agent) -> Channel {
    ixward_transport::connect_local(&agent.file("api")).await.expect("the agent's socket")
}

#[tokio::test]
async fn a_method_takes_only_so_many_calls_at_once_and_others_go_on() {
    let (_lab, agent) = start().await;
    let mut watches = Vec::new();
    for _ in 0..8 {
        let mut client = ContractServiceClient::new(connect(&agent).await);
        for _ in 0..16 {
            watches.push(client.watch_contracts(WatchContractsRequest {}).await.unwrap());
        }
    }
    let mut client = ContractServiceClient::new(connect(&agent).await);
    refused(client.watch_contracts(WatchContractsRequest {}).await, Code::ResourceExhausted, "128 WatchContracts");
    client.list_contracts(ListContractsRequest {}).await.unwrap();
    drop(watches);
    eventually("a place is free", async || client.watch_contracts(WatchContractsRequest {}).await.ok()).await;

    // These send nothing, so only the one too many is answered.
    let channel = connect(&agent).await;
    let captures = (0..17).map(|_| {
        let mut client = AuditServiceClient::new(channel.clone());
        async move { client.judge_capture(stream::pending::<JudgeCaptureRequest>()).await }.boxed_local()
    });
    refused(within_deadline("a refusal", select_all(captures)).await.0, Code::ResourceExhausted, "16 JudgeCapture");
}

#[tokio::test]
async fn long_lists_and_texts_are_refused_by_name() {
    let (_lab, agent) = start().await;
    let channel = connect(&agent).await;
    let mut contracts = ContractServiceClient::new(channel.clone());
    for (prefixes, cause) in [(vec![PREFIX.to_owned(); 4097], "4096 prefixes"), (vec!["1".repeat(65)], "64 bytes")] {
        let apply = ApplyRulesRequest { prefixes: prefixes.clone(), ..Default::default() };
        refused(contracts.apply_rules(apply).await, Code::InvalidArgument, cause);
        let stop = StopContractsRequest { prefixes: prefixes.clone(), standby: false };
        refused(contracts.stop_contracts(stop).await, Code::InvalidArgument, cause);
        let text = "rules: [{protocol: udp, action: drop}]".into();
        let check = CheckFilterRulesRequest { text, prefixes, seconds: 0 };
        refused(RuleServiceClient::new(channel.clone()).check_filter_rules(check).await, Code::InvalidArgument, cause);
    }
    let stop = StopContractsRequest { prefixes: vec![String::new(); 65_537], standby: false };
    refused(contracts.stop_contracts(stop).await, Code::ResourceExhausted, "65536 fields");
    let steer = SteerRequest { prefixes: vec![PREFIX.into(); 1025], ..Default::default() };
    refused(SteeringServiceClient::new(channel.clone()).steer(steer).await, Code::InvalidArgument, "1024 prefixes");

    let mut glass = AgentServiceClient::new(channel);
    let searching = |search| ListRoutesRequest { search: Some(search), ..Default::default() };
    for (request, cause) in [
        (searching(Search { communities: vec!["1:1".into(); 65], ..Default::default() }), "64 communities"),
        (searching(Search { as_path: "1".repeat(4097), ..Default::default() }), "the limit is 4096"),
        (ListRoutesRequest { prefix: "é".repeat(1 << 16), ..Default::default() }, "é...é"),
        (ListRoutesRequest { prefix: "1".repeat(1 << 16), ..Default::default() }, "1\" is not a prefix"),
    ] {
        refused(glass.list_routes(request).await, Code::InvalidArgument, cause);
    }
}
