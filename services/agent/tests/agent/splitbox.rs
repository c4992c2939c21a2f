//! Steering to a SplitBox entry, as its client asks for it.

#![cfg(test)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use ixward_bgp::Family::Ipv4;
use ixward_directory::{Authorisation, SecretKey, Server, SplitboxHost};
use ixward_member::Member;
use ixward_proto::agent::steering_service_client::SteeringServiceClient;
use ixward_proto::agent::{SteerRequest, Steering};
use rustix::process::Signal;
use tokio::process::Command;
use tonic::{Code, Status};

use crate::harness::{Agent, FIRST_ASN, LISTENING, Lab, eventually, holds};
use crate::router::{HELPER, Router, nlri, route};

const PREFIX: &str = "203.0.113.0/24";
const ENDPOINT: &str = "127.0.0.1:2";
const ENTRY: &str = "192.0.2.210";
const DIRECT: &str = "192.0.2.1";

async fn start() -> Lab {
    let lab = Lab::start().await;
    let server = Server { key: SecretKey::generate().public(), endpoint: ENDPOINT.into() };
    let prefixes = ["203.0.113.0/24^+", "2001:db8:a::/48"].map(|range| range.to_owned().try_into().unwrap());
    let amended = lab.exchange.amend(|listed| {
        listed.splitbox_entries = vec![SplitboxHost { server, addresses: vec![ENTRY.parse().unwrap()] }];
        listed.authorisations = vec![Authorisation { asn: FIRST_ASN, prefixes: prefixes.into(), ..Default::default() }];
    });
    amended.unwrap();
    lab
}

async fn announce(agent: &Agent) -> Router {
    let mut router = Router::offering(agent.bgp(0).await, 0, HELPER).await;
    router.announce(PREFIX, &route(0, Ipv4)).await;
    router.end_of_rib().await;
    agent.reaches("announced_routes", 1).await;
    router
}

async fn steer(agent: &Agent, prefix: &str, entry: &str, lease_seconds: u32) -> Result<Steering, Status> {
    let mut client = SteeringServiceClient::new(ixward_transport::connect_local(&agent.file("api")).await.unwrap());
    let request = SteerRequest { prefixes: vec![prefix.into()], entry: entry.into(), lease_seconds };
    Ok(client.steer(request).await?.into_inner().steering.unwrap())
}

async fn sends_to(neighbour: &Member, next_hop: &str) {
    let routes = || neighbour.routes(&nlri(PREFIX).prefix);
    let has_it = async || routes().iter().any(|it| it.attributes.next_hop().to_string() == next_hop).then_some(());
    eventually(&format!("the neighbour sends to {next_hop}"), has_it).await;
}

async fn ixward(agent: &Agent, line: &str) -> String {
    let mut command = Command::new(ixward_lab::program("ixward").unwrap());
    let output = command.args(line.split(' ')).arg("--socket").arg(agent.file("api")).output().await.unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_steering_outlasts_its_agent_and_a_lease_lapses() {
    let lab = start().await;
    let config = lab.configure(0, &format!("{LISTENING}\nsplitbox: {{on-steering: set}}"));
    let program = config.with_file_name("set");
    fs::write(&program, "#!/bin/sh\necho \"$2\" >> \"$0.log\"\n").unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o700)).unwrap();
    let (neighbour, mut agent) = (lab.member(1), Agent::start(config.clone()));
    let router = announce(&agent).await;
    let settled = async || steer(&agent, PREFIX, ENDPOINT, 0).await.ok().filter(|steering| steering.settled);
    assert_eq!(eventually("the steering settles", settled).await.prefixes[0].problem, "");
    sends_to(&neighbour, ENTRY).await;

    agent.stop(Signal::KILL).await;
    drop(router);
    holds(&neighbour, &[]).await;
    let agent = Agent::start(config);
    let _router = announce(&agent).await;
    let first = eventually("the route is back", async || neighbour.routes(&nlri(PREFIX).prefix).pop()).await;
    assert_eq!(first.attributes.next_hop().to_string(), ENTRY);
    assert_eq!(agent.metric("splitbox_steered_prefixes").await, 1);
    let shown = ixward(&agent, "steering").await;
    assert!(shown.contains("until it is stopped") && shown.contains("203.0.113.0/24  192.0.2.210  -"), "{shown}");

    steer(&agent, PREFIX, ENDPOINT, 1).await.unwrap();
    sends_to(&neighbour, DIRECT).await;
    assert_eq!(ixward(&agent, "steering").await, "Nothing is steered to SplitBox\n");
    let programmed = || fs::read_to_string(agent.file("set.log")).unwrap();
    eventually("the program is told", async || (programmed() == format!("{ENTRY}\n{ENTRY}\ndirect\n")).then_some(()))
        .await;
    steer(&agent, PREFIX, ENDPOINT, 0).await.unwrap();
    sends_to(&neighbour, ENTRY).await;
    assert_eq!(ixward(&agent, "steering --stop").await, "203.0.113.0/24: ended\n");
    sends_to(&neighbour, DIRECT).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_steered_is_refused_by_name_and_changes_nothing() {
    let lab = start().await;
    let (agent, second) = (lab.agent(0, LISTENING), lab.agent(0, &format!("{LISTENING}\ninstance: 1")));
    let _router = announce(&agent).await;
    fs::write(agent.file("splitbox"), "in the way").unwrap();
    assert!(steer(&agent, PREFIX, ENDPOINT, 0).await.unwrap_err().message().contains("`splitbox.state`"));
    fs::remove_file(agent.file("splitbox")).unwrap();
    let inside = steer(&agent, "203.0.113.128/25", ENDPOINT, 0).await.unwrap();
    assert!(inside.prefixes[0].problem.contains("only as part of 203.0.113.0/24"), "{inside:?}");

    for (prefix, entry, lease, cause) in [
        ("198.51.100.0/24", ENDPOINT, 0, "198.51.100.0/24 is outside the prefixes"),
        ("203.0.112.0/23", ENDPOINT, 0, "203.0.112.0/23 is outside the prefixes"),
        ("203.0.113.7/24", ENDPOINT, 0, "write 203.0.113.0/24"),
        ("example", ENDPOINT, 0, "\"example\" is not a prefix"),
        ("2001:db8:a::/48", ENDPOINT, 0, "no address in the family of 2001:db8:a::/48"),
        (PREFIX, "127.0.0.1:3", 0, "no SplitBox entry at \"127.0.0.1:3\""),
        (PREFIX, ENDPOINT, 3601, "at most 3600 seconds"),
    ] {
        let refusal = steer(&agent, prefix, entry, lease).await.unwrap_err();
        assert!(refusal.code() == Code::InvalidArgument && refusal.message().contains(cause), "{refusal}");
    }
    assert!(ixward(&agent, "steering").await.contains("203.0.113.128/25"));
    second.reaches("synchronised", 1).await;
    assert!(steer(&second, PREFIX, ENDPOINT, 0).await.unwrap_err().message().contains("only the first steers"));

    lab.exchange.amend(|listed| listed.splitbox_entries.clear()).unwrap();
    agent.reaches("splitbox_refused_prefixes", 1).await;
    assert!(ixward(&agent, "steering").await.contains("the directory lists no SplitBox entry"));
}
