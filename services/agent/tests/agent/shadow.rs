//! Shadow mode, beside a scripted classic route server.

use ixward_bgp::Family::{Ipv4, Ipv6};
use ixward_proto::agent::shadow_service_client::ShadowServiceClient;
use ixward_proto::agent::{CompareRequest, ComparisonSummary};
use tokio::net::TcpListener;
use tonic::{Code, Status};

use crate::harness::{Agent, LISTENING, Lab, holds};
use crate::router::{HELPER, Router, SENDS_ADD_PATH, marked, nlri, offers, route};

/// Each difference as its prefix and kind, and the summary.
async fn compare(agent: &Agent, intended: bool) -> Result<(Vec<String>, ComparisonSummary), Status> {
    let channel = ixward_transport::connect_local(&agent.file("api")).await.expect("the agent's socket");
    let mut stream = ShadowServiceClient::new(channel).compare(CompareRequest { intended }).await?.into_inner();
    let (mut differences, mut summary) = (Vec::new(), None);
    while let Some(message) = stream.message().await? {
        differences.extend(message.differences.iter().map(|it| format!("{} {}", it.prefix, it.kind)));
        summary = message.summary;
    }
    Ok((differences, summary.expect("a summary at the end")))
}

#[tokio::test]
async fn differences_are_reported_and_neither_side_is_sent_a_route() {
    // More than a page of the comparison, with prefixes that only one side has at both ends.
    const EQUAL: u64 = 600;
    let lab = Lab::start().await;
    let listener = TcpListener::bind("127.0.0.2:0").await.unwrap();
    let classic = format!("{{address: 127.0.0.2, port: {}}}", listener.local_addr().unwrap().port());
    let (agent, member) =
        (lab.agent(0, &format!("{LISTENING}\nshadow: {{classic-servers: [{classic}]}}")), lab.member(1));
    let mut router = Router::established(agent.bgp(0).await, 0).await;
    router.announce("192.0.2.0/24", &route(0, Ipv4)).await;
    holds(&member, &["192.0.2.0/24"]).await;
    let (mut server, open) = Router::classic(&listener, &[SENDS_ADD_PATH, HELPER].concat()).await;
    assert!(offers(&open, &[65, 4, 0, 0, 0xfb, 0xf4]) && offers(&open, &[9, 1, 2]), "the member's AS, as a client");
    server.confirm().await;

    let (plain, sent) = (route(1, Ipv4), marked(&route(1, Ipv4)));
    for prefix in (0..EQUAL).map(|index| format!("10.{}.{}.0/24", index >> 8, index & 0xff)) {
        member.announce(nlri(&prefix), &plain).unwrap();
        server.announce(&prefix, &sent).await;
    }
    for prefix in ["2.0.0.0/8", "3.0.0.0/8", "4.0.0.0/8"] {
        member.announce(nlri(prefix), &plain).unwrap();
    }
    server.announce("3.0.0.0/8", &sent.with_med(1)).await;
    server.announce("192.0.2.0/24", &route(0, Ipv4)).await;
    server.announce("4.0.0.0/8", &plain).await;
    server.announce("2001:db8::/32", &route(1, Ipv6)).await;
    agent.reaches("held_routes", EQUAL + 3).await;
    agent.reaches(r#"bgp_established{neighbour="127.0.0.2"}"#, 1).await;
    assert!(compare(&agent, false).await.unwrap().1.incomplete.contains("still sending"));

    server.end_of_rib().await;
    agent.logged("1 missing, 1 extra, 1 changed").await;
    let (differences, summary) = compare(&agent, true).await.unwrap();
    assert_eq!(differences, ["2.0.0.0/8 extra", "3.0.0.0/8 changed", "4.0.0.0/8 tags", "2001:db8::/32 missing"]);
    assert_eq!((&summary.incomplete[..], summary.add_path, summary.equal), ("", true, EQUAL));
    assert_eq!(compare(&agent, false).await.unwrap().0.len(), 3);
    assert_eq!(agent.metric(r#"shadow_differences{classic_server="127.0.0.2",kind="missing"}"#).await, 1);

    for peer in [&mut router, &mut server] {
        peer.until(|peer| peer.ends_of_rib == [Ipv4, Ipv6]).await;
        assert!(peer.table.is_empty());
    }
    for address in ["127.0.0.1", "127.0.0.2"] {
        assert_eq!(agent.metric(&format!(r#"bgp_sent_announcements_total{{neighbour="{address}"}}"#)).await, 0);
    }
    assert_eq!(agent.metric("announced_routes").await, 1, "the classic server's routes are not announced");
}

#[tokio::test]
async fn an_agent_that_is_not_in_shadow_mode_says_so() {
    let lab = Lab::start().await;
    let agent = lab.agent(0, LISTENING);
    agent.bgp(0).await;
    assert_eq!(compare(&agent, false).await.unwrap_err().code(), Code::FailedPrecondition);
}
