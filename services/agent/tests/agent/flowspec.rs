//! The fate of flows in the agent: with the directory, from one session to the next, and beside unicast routes.

use std::net::SocketAddr;

use ixward_bgp::Family;
use ixward_directory::Authorisation;
use tokio::net::TcpSocket;

use crate::harness::{Agent, FIRST_ASN, Lab, command, holds};
use crate::router::{NOTIFICATION, Router, UPDATE, offers, route};

const IPV4_FLOWS: &[u8] = &[1, 4, 0, 1, 0, 133];
const END_OF_FLOWS: &[u8] = &[0, 0, 0, 6, 0x80, 15, 3, 0, 1, 133];
const NEIGHBOURS: &str = "{address: 127.0.0.1, flowspec: true}, {address: 127.0.0.3, families: [], flowspec: true}";
const ACCEPTED: &str = "flowspec_accepted_flows";
const STALE: &str = "flowspec_stale_flows";

fn filter() -> String {
    format!("\nfilter: {{attestation: {{measurements: ['{}']}}}}", "ab".repeat(32))
}

fn authorised(prefixes: &[&str]) -> Vec<Authorisation> {
    let prefixes = prefixes.iter().map(|prefix| prefix.to_string().try_into().expect("a range")).collect();
    vec![Authorisation { asn: FIRST_ASN, prefixes, origins: vec![FIRST_ASN], ..Authorisation::default() }]
}

async fn start(keys: &str) -> (Lab, Agent) {
    let lab = Lab::start_with(|layout| layout.authorisations = authorised(&["203.0.113.0/24"])).await;
    let agent = lab.agent(0, &format!("{{listen: ['127.0.0.1:0'], {keys} neighbours: [{NEIGHBOURS}]}}{}", filter()));
    (lab, agent)
}

async fn detector(agent: SocketAddr) -> Router {
    let socket = TcpSocket::new_v4().expect("a socket");
    socket.bind(([127, 0, 0, 3], 0).into()).expect("a loopback address");
    let mut detector = Router::on(socket.connect(agent).await.expect("the agent listens"));
    detector.capabilities = IPV4_FLOWS.into();
    let open = detector.open(0).await;
    assert!(offers(&open, IPV4_FLOWS) && !offers(&open, &[1, 4, 0, 1, 0, 1]), "{open:02x?}");
    detector.confirm().await;
    assert_eq!(detector.expect(UPDATE).await, END_OF_FLOWS);
    detector
}

/// An UPDATE that discards traffic to a host. A `length` of 6 is right.
fn discard(host: [u8; 4], length: u8) -> Vec<u8> {
    let attributes = [0x40, 1, 1, 0, 0x40, 2, 0, 0xc0, 16, 8, 0x80, 6, 0, 0, 0, 0, 0, 0];
    [&[0, 0, 0, 33], &attributes[..], &[0x80, 14, 12, 0, 1, 133, 0, 0, length, 1, 32], &host].concat()
}

#[tokio::test]
async fn flows_are_judged_again_by_each_directory() {
    let (lab, agent) = start("").await;
    let mut detector = detector(agent.bgp(0).await).await;
    detector.send(UPDATE, &discard([198, 51, 100, 7], 6)).await;
    let refusal = agent.logged("refused a flow").await;
    assert!(refusal["flow"] == "destination 198.51.100.7/32" && refusal.to_string().contains("authorises"));
    agent.reaches("flowspec_refused_flows", 1).await;

    lab.exchange.amend(|roster| roster.authorisations = authorised(&["198.51.100.0/24"])).expect("a directory");
    agent.reaches(ACCEPTED, 1).await;
    lab.exchange.amend(|roster| roster.authorisations = authorised(&["203.0.113.0/24"])).expect("a directory");
    agent.reaches(ACCEPTED, 0).await;
}

#[tokio::test]
async fn flows_outlast_a_lost_session_but_not_end_of_rib_or_a_shutdown() {
    let (_lab, agent) = start("").await;
    let mut first = detector(agent.bgp(0).await).await;
    first.send(UPDATE, &discard([203, 0, 113, 1], 6)).await;
    first.send(UPDATE, &discard([203, 0, 113, 2], 6)).await;
    first.send(NOTIFICATION, &[4, 0]).await;
    agent.reaches(STALE, 2).await;
    agent.reaches(ACCEPTED, 2).await;

    let mut second = detector(agent.bgp(0).await).await;
    second.send(UPDATE, &discard([203, 0, 113, 2], 6)).await;
    second.send(UPDATE, END_OF_FLOWS).await;
    assert_eq!(agent.logged("a flow has ended").await["flow"], "destination 203.0.113.1/32");

    // The agent has not seen the second session fail.
    let mut third = detector(agent.bgp(0).await).await;
    agent.reaches(STALE, 1).await;
    third.send(NOTIFICATION, &[6, 2]).await;
    agent.reaches(ACCEPTED, 0).await;
}

#[tokio::test]
async fn stale_flows_run_out() {
    let (_lab, agent) = start("flowspec-stale-time: 1s,").await;
    let mut detector = detector(agent.bgp(0).await).await;
    detector.send(UPDATE, &discard([203, 0, 113, 1], 6)).await;
    agent.reaches(ACCEPTED, 1).await;
    drop(detector);
    agent.logged("not announced again").await;
    agent.reaches(ACCEPTED, 0).await;
}

#[tokio::test]
async fn no_trouble_with_flows_touches_a_route() {
    let (lab, agent) = start("").await;
    let (other, mut router) = (lab.member(1), Router::offering(agent.bgp(0).await, 0, IPV4_FLOWS).await);
    let mut detector = detector(agent.bgp(0).await).await;
    router.announce("203.0.113.0/24", &route(0, Family::Ipv4)).await;
    detector.announce("198.51.100.0/24", &route(0, Family::Ipv4)).await;
    for speaker in [&mut router, &mut detector] {
        speaker.send(UPDATE, &discard([203, 0, 113, 1], 7)).await;
    }
    assert_eq!(detector.notified().await, [3, 9]);
    assert_eq!(agent.logged("refused a flow").await["flow"], "further ipv4 flows from 127.0.0.1");
    router.announce("203.0.113.128/25", &route(0, Family::Ipv4)).await;
    holds(&other, &["203.0.113.0/24", "203.0.113.128/25"]).await;
}

#[tokio::test]
async fn an_absent_detector_does_not_hold_up_a_restart() {
    let (lab, mut agent) = start("restart-time: 4095s,").await;
    let (other, mut router) = (lab.member(1), Router::established(agent.bgp(0).await, 0).await);
    router.announce("203.0.113.0/24", &route(0, Family::Ipv4)).await;
    router.end_of_rib().await;
    router.until(|router| router.ends_of_rib.len() == 2).await;
    holds(&other, &["203.0.113.0/24"]).await;
    agent.stop(rustix::process::Signal::TERM).await;

    // The earlier run's route goes only once no first table is awaited.
    let agent = Agent::start(agent.file("agent.yaml"));
    let mut router = Router::established(agent.bgp(0).await, 0).await;
    router.end_of_rib().await;
    holds(&other, &[]).await;
}

#[tokio::test]
async fn the_configuration_is_checked() {
    let lab = Lab::start().await;
    let with = |neighbours: &str| format!("{{listen: [127.0.0.2, '::1'], neighbours: [{neighbours}]}}");
    let detector = "{address: 127.0.0.1}, {address: '::1', families: [], flowspec: true, asn: AS65001, ibgp: true}";
    for (bgp, passes, due) in [
        (
            with(detector) + &filter(),
            true,
            "for ipv4,ipv6\nIt takes FlowSpec alone, as AS64999 unless over iBGP, from:\n  AS65001 at ::1 for FlowSpec over iBGP",
        ),
        (with(NEIGHBOURS), false, "no `filter` section"),
        (with(NEIGHBOURS) + &filter() + "\ninstance: 1", false, "second agent"),
        (with("{address: 127.0.0.1, flowspec: true, asn: 65001}") + &filter(), false, "are for a detector"),
        (with("{address: 127.0.0.1, families: [], flowspec: true, role: strict}") + &filter(), false, "has no `role`"),
    ] {
        let output = command(&lab.configure(0, &bgp)).arg("--check").output().await.expect("the agent runs");
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() == passes && text.contains(due), "{text}");
    }
}
