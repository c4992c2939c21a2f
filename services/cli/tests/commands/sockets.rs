//! The commands that ask a service, against services with set answers.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use ixward_proto::{
    agent::{self, agent_service_server::*},
    routes::{self, load_service_server::*, operator_service_server::*},
};
use ixward_transport::{bind_local, serve_local};
use serde_json::json;
use tokio::runtime::Runtime;
use tonic::{Request, Response, Status, service::Routes};

use crate::Desk;

type Answer<T> = Result<Response<T>, Status>;
type Pages<T> = BoxStream<'static, Result<T, Status>>;

fn member() -> Option<agent::Member> {
    Some(agent::Member { asn: 64500, address: "192.0.2.1".into(), name: "One\u{1b}[2J".into() })
}

fn attributes() -> Option<agent::Attributes> {
    let (as_path, next_hop, origin) = ("64500 64510".into(), "192.0.2.1".into(), "igp".into());
    Some(agent::Attributes {
        as_path,
        next_hop,
        origin,
        med: None,
        communities: vec!["0:64501".into(), "1:2:3".into()],
        ..Default::default()
    })
}

/// An agent whose table the prefix in the request chooses.
struct Agent;

#[tonic::async_trait]
impl AgentService for Agent {
    type ListRoutesStream = Pages<agent::ListRoutesResponse>;
    type ListAnnouncementsStream = Pages<agent::ListAnnouncementsResponse>;

    async fn get_status(&self, _: Request<agent::GetStatusRequest>) -> Answer<agent::GetStatusResponse> {
        let server = |side: &str, endpoint: &str| agent::ServerStatus {
            side: side.into(),
            endpoint: endpoint.into(),
            ..Default::default()
        };
        let up = agent::ServerStatus { connected: true, in_band: true, ..server("A", "a:1") };
        let down = agent::ServerStatus { error: "refused".into(), ..server("B", "b:1") };
        let bgp_sessions = vec![agent::BgpSession { address: "192.0.2.9".into(), ..Default::default() }];
        let counts = agent::GetStatusResponse { held_routes: 5, stale_routes: 4, bgp_sessions, ..Default::default() };
        Ok(agent::GetStatusResponse { member: member(), directory_version: 3, servers: vec![up, down], ..counts }
            .into())
    }

    async fn list_routes(&self, request: Request<agent::ListRoutesRequest>) -> Answer<Self::ListRoutesStream> {
        let prefix = request.into_inner().prefix;
        let (announcer, attributes) = (member(), attributes());
        let route = agent::Route { prefix: prefix.clone(), announcer, attributes, best: true, ..Default::default() };
        let pages = |length| stream::repeat(Ok(agent::ListRoutesResponse { routes: vec![route.clone(); length] }));
        Ok(Response::new(match prefix.as_str() {
            "" => stream::empty().boxed(),
            "0.0.0.0/0" => pages(500).take(2000).boxed(),
            "10.0.0.0/8" => pages(500).take(5).boxed(),
            "::/0" => pages(1).take(1).chain(stream::iter([Err(Status::unavailable("stopping"))])).boxed(),
            _ => pages(1).take(1).boxed(),
        }))
    }

    async fn list_announcements(
        &self,
        _: Request<agent::ListAnnouncementsRequest>,
    ) -> Answer<Self::ListAnnouncementsStream> {
        let (prefix, attributes) = ("203.0.113.0/24".into(), attributes());
        let announcements =
            vec![agent::Announcement { prefix, path_id: 0, attributes, allowed: 7, denied: 1, ..Default::default() }];
        Ok(stream::iter([Ok(agent::ListAnnouncementsResponse { announcements })]).boxed().into())
    }
}

struct RouteServer;

#[tonic::async_trait]
impl OperatorService for RouteServer {
    type ListSealedRoutesStream = Pages<routes::ListSealedRoutesResponse>;

    async fn get_status(&self, _: Request<routes::GetStatusRequest>) -> Answer<routes::GetStatusResponse> {
        let address = "192.0.2.1".into();
        let members = vec![routes::MemberStatus {
            asn: 64500,
            address,
            connected: true,
            in_session: true,
            routes: 2,
            withheld_routes: 1,
        }];
        Ok(routes::GetStatusResponse {
            side: "B".into(),
            paired: true,
            directory_version: 3,
            members,
            pair: 0,
            complete: true,
        }
        .into())
    }

    async fn list_sealed_routes(
        &self,
        _: Request<routes::ListSealedRoutesRequest>,
    ) -> Answer<Self::ListSealedRoutesStream> {
        let routes = vec![routes::SealedRouteView {
            announcer_asn: 64500,
            announcer_address: "192.0.2.1".into(),
            prefix: "203.0.113.0/24".into(),
            origin_asn: 0,
            sealed: (0..10).collect(),
            export_share: vec![0b0000_0101, 0b1111_1110].into(),
            width: 10,
            withheld: routes::Reason::RpkiInvalid.into(),
            ..Default::default()
        }];
        Ok(stream::iter([Ok(routes::ListSealedRoutesResponse { routes })]).boxed().into())
    }
}

#[tonic::async_trait]
impl LoadService for RouteServer {
    /// Ignores any load but 0.8.
    async fn report_load(&self, request: Request<routes::ReportLoadRequest>) -> Answer<routes::ReportLoadResponse> {
        let others = (0..).zip(request.into_inner().ports).filter(|(_, port)| port.utilisation != 0.8);
        let ignored = others.map(|(index, _)| routes::IgnoredLoad { index, reason: "no such port".into() }).collect();
        Ok(routes::ReportLoadResponse { ignored }.into())
    }
}

/// A desk with both services, which last as long as the runtime.
fn serving() -> (Desk, Runtime) {
    let (desk, runtime) = (Desk::new(), Runtime::new().unwrap());
    let agent = ("agent.sock", Routes::new(AgentServiceServer::new(Agent)));
    let server = Routes::new(OperatorServiceServer::new(RouteServer)).add_service(LoadServiceServer::new(RouteServer));
    for (name, routes) in [agent, ("server.sock", server)] {
        let _inside = runtime.enter();
        tokio::spawn(serve_local(bind_local(&desk.path(name)).unwrap(), routes));
    }
    (desk, runtime)
}

#[test]
fn a_list_of_any_length_is_one_table_or_array() {
    let (desk, _runtime) = serving();
    assert_eq!(desk.json("routes 198.51.100.7/24")[0]["prefix"], "198.51.100.0/24");
    let announced = json!([{
        "prefix": "203.0.113.0/24", "path_id": 0, "allowed": 7, "denied": 1, "steered": false, "refusals": [],
        "next_hop": "192.0.2.1",
        "as_path": "64500 64510", "origin": "igp", "med": null, "communities": ["0:64501", "1:2:3"],
    }]);
    assert_eq!(desk.json("routes --announced"), announced);
    assert_eq!(desk.json("routes"), json!([]));
    assert_eq!(desk.json("routes 10.0.0.0/8").as_array().unwrap().len(), 2500);
    assert_eq!(desk.run("routes 10.0.0.0/8").lines().count(), 2501);
}

#[test]
fn an_agents_status_says_what_is_wrong() {
    let (desk, _runtime) = serving();
    let status = "\
Member       AS64500 at 192.0.2.1 (One\u{fffd}[2J)
State        not synchronised
Routes       5 held (4 stale), 0 announced
Directory    version 3
Pairs        0 of 1 up
SELECT-BEST  not running
BGP          192.0.2.9 down

PAIR  SERVER  ENDPOINT  STATE
0     A       a:1       connected, but it has no link to the other server (in band: the control address does not reach it)
0     B       b:1       not connected: refused
";
    assert_eq!(desk.run("status"), status);
    assert_eq!(desk.json("status")["servers"][1]["error"], "refused");
}

#[test]
fn a_servers_view_is_shown() {
    let (desk, _runtime) = serving();
    let table = "\
PREFIX          FROM     ADDRESS    FOR  ORIGIN  KIND    WITHHELD      BYTES  SEALED               EXPORT SHARE
203.0.113.0/24  AS64500  192.0.2.1  -    -       normal  rpki-invalid  10     0001020304050607...  1010000001
";
    assert_eq!(desk.run("server routes --socket server.sock"), table);
    assert_eq!(desk.json("server routes --socket server.sock")[0]["sealed"], "00010203040506070809");
    let status = desk.run("server status --socket server.sock");
    assert!(
        status.contains("1 of 1 in session") && status.ends_with("AS64500  192.0.2.1  in-session  2       1\n"),
        "{status}"
    );
}

#[test]
fn a_load_that_is_ignored_is_a_failure() {
    let (desk, _runtime) = serving();
    assert_eq!(desk.run("server load 192.0.2.1=0.8 2001:db8::1=80% --socket server.sock"), "Loads accepted: 2.\n");
    let line = "server load 192.0.2.1=0.8 192.0.2.9=0.1 --socket server.sock";
    desk.fails(line, "ignored 1 of 2");
    assert!(desk.command(line).output().unwrap().stdout.starts_with(b"Ignored 192.0.2.9: no such port\n"));
}

#[test]
fn a_mistaken_search_is_refused_with_a_hint() {
    for (line, hint) in [
        ("routes AS64500", "use --neighbour, --origin or --via"),
        ("routes --community 64500", "is not a community"),
        ("routes --as-path (64500", "unclosed group"),
        ("routes --best --filtered", "cannot be used with"),
    ] {
        let output = Desk::new().command(line).output().unwrap();
        assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(hint), "{line}");
    }
}

#[test]
fn a_closed_pipe_ends_a_long_list_quietly() {
    let (desk, _runtime) = serving();
    for line in ["routes 0.0.0.0/0", "routes 0.0.0.0/0 --output json"] {
        let mut child = desk.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().take(3).count(), 3);
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}

#[test]
fn a_closed_pipe_does_not_hide_a_failure() {
    let (desk, _runtime) = serving();
    for (load, code) in [("0.8", 0), ("0.1", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            desk.command(&format!("server load 192.0.2.1={load} --socket server.sock")).stdout(writer).output();
        assert_eq!(output.unwrap().status.code(), Some(code), "{load}");
    }
}

#[test]
fn a_missing_wrong_or_failing_service_is_named() {
    let (desk, _runtime) = serving();
    desk.fails("status --socket absent.sock", "cannot connect to absent.sock: no service is listening there");
    desk.fails("routes --socket server.sock", "server.sock belongs to another kind of service");
    desk.fails("server status --socket agent.sock", "not to the route server");
    desk.fails("routes ::/0", "stopping");
    std::fs::write(desk.path("table.mrt"), "earlier").unwrap();
    desk.fails("routes ::/0 --mrt table.mrt", "cannot put ::/0 in the dump");
    assert_eq!(std::fs::read(desk.path("table.mrt")).unwrap(), b"earlier");
}
