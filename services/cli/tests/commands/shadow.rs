//! `ixward shadow`, against an agent with set answers.

use futures::{StreamExt, stream::BoxStream};
use ixward_proto::agent::{
    CompareRequest, CompareResponse, ComparisonSummary, Difference, DifferenceCount, shadow_service_server::*,
};
use ixward_transport::{bind_local, serve_local};
use tokio::runtime::Runtime;
use tonic::{Request, Response, Status, service::Routes};

use crate::Desk;

/// An agent that has one difference of this kind.
struct Agent {
    kind: &'static str,
    incomplete: &'static str,
}

#[tonic::async_trait]
impl ShadowService for Agent {
    type CompareStream = BoxStream<'static, Result<CompareResponse, Status>>;

    async fn compare(&self, request: Request<CompareRequest>) -> Result<Response<Self::CompareStream>, Status> {
        if self.kind.is_empty() {
            return Err(Status::failed_precondition("this agent is not in shadow mode"));
        }
        let (kind, intended) = (self.kind.to_owned(), self.kind == "tags");
        let difference = Difference {
            prefix: "10.0.0.0/8".into(),
            kind: kind.clone(),
            intended,
            detail: "a sentence".into(),
            classic_routes: vec!["one".into()],
            ixward_routes: vec!["another".into()],
        };
        let differences = if !intended || request.get_ref().intended { vec![difference] } else { Vec::new() };
        let counts = vec![DifferenceCount { kind, intended, prefixes: 1 }, DifferenceCount::default()];
        let summary = Some(ComparisonSummary { incomplete: self.incomplete.into(), add_path: true, equal: 12, counts });
        let page = CompareResponse { classic_server: "192.0.2.250".into(), ..Default::default() };
        let pages = [CompareResponse { differences, ..page.clone() }, CompareResponse { summary, ..page }];
        Ok(futures::stream::iter(pages.map(Ok)).boxed().into())
    }
}

fn serving(kind: &'static str, incomplete: &'static str) -> (Desk, Runtime) {
    let (desk, runtime) = (Desk::new(), Runtime::new().unwrap());
    let routes = Routes::new(ShadowServiceServer::new(Agent { kind, incomplete }));
    let _inside = runtime.enter();
    tokio::spawn(serve_local(bind_local(&desk.path("agent.sock")).unwrap(), routes));
    (desk, runtime)
}

#[test]
fn intended_differences_pass() {
    let (desk, _runtime) = serving("tags", "");
    let report = "\
Classic server 192.0.2.250, which sends every path
       12  equal
        1  tags (intended)

PREFIX      DIFFERENCE  DETAIL
10.0.0.0/8  tags        a sentence
  classic  one
  ixward   another

The tables agree, but for any intended differences.
";
    assert_eq!(desk.run("shadow --intended --detail"), report);
    assert!(!desk.run("shadow").contains("10.0.0.0/8"));
    assert_eq!(desk.json("shadow")["ok"], true);
}

#[test]
fn other_differences_fail_and_so_does_an_unfinished_comparison() {
    let (desk, _runtime) = serving("missing", "");
    desk.fails("shadow", "Differences that are not intended: 1");
    let output = desk.command("shadow --output json").output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&report["ok"], &report["servers"][0]["differences"][0]["kind"]), (&false.into(), &"missing".into()));

    let (desk, _runtime) = serving("tags", "the session is down");
    desk.fails("shadow", "192.0.2.250 is incomplete: the session is down");
    let (desk, _runtime) = serving("", "");
    desk.fails("shadow", "agent.sock: this agent is not in shadow mode");
}
