//! The import policy and rules, as text.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use ixward_bgp::Family::Ipv4;
use ixward_proto::agent::{
    ApplyRulesRequest, ApplyRulesResponse, CheckFilterRulesRequest, CheckFilterRulesResponse, CheckImportPolicyRequest,
    CheckImportPolicyResponse, CheckSplitboxRulesRequest, CheckSplitboxRulesResponse, GetFilterRulesRequest,
    GetFilterRulesResponse, GetImportPolicyResponse, ListContractsResponse, SetImportPolicyRequest,
    SetImportPolicyResponse,
};
use tonic::Code;

use super::{INDEX, refused, sign_in, start};
use crate::contracts::scene::{PREFIX, Scene};
use crate::harness::{Lab, eventually};
use crate::router::{Router, nlri, route};

#[tokio::test]
async fn the_import_policy_is_checked_and_replaced() {
    const REJECTING: &str = "# For now.\nrules:\n  - {neighbour: AS64501, action: reject}\n";
    let lab = Lab::start().await;
    let agent = start(&lab, "listen: '127.0.0.1:0'", "import-policy: policy.yaml", &[("policy.yaml", "rules: []")]);
    let (file, peer) = (agent.file("policy.yaml"), lab.member(1));
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    peer.announce(nlri(PREFIX), &route(1, Ipv4)).unwrap();
    let mut router = Router::established(agent.bgp(0).await, 0).await;
    router.until(|router| router.table.len() == 1).await;
    let browser = sign_in(&agent).await;
    let get = async || -> GetImportPolicyResponse {
        browser.call("agent.v1.ImportPolicyService/GetImportPolicy", ()).await.unwrap()
    };
    let set = async |text: &str, revision: &str| {
        let request = SetImportPolicyRequest { text: text.into(), revision: revision.into() };
        browser.call::<SetImportPolicyResponse>("agent.v1.ImportPolicyService/SetImportPolicy", request).await
    };

    let (first, wrong) = (get().await, REJECTING.replace("action", "actoin"));
    assert_eq!((&*first.text, &*first.unwritable, &first.mistake), ("rules: []", "", &None));
    let request = CheckImportPolicyRequest { text: wrong.clone() };
    let checked: CheckImportPolicyResponse =
        browser.call("agent.v1.ImportPolicyService/CheckImportPolicy", request).await.unwrap();
    assert_eq!(checked.mistake.unwrap().line, 3);
    refused(set(&wrong, &first.revision).await, Code::InvalidArgument, "actoin");

    let second = set(REJECTING, &first.revision).await.unwrap();
    router.until(|router| router.table.is_empty()).await;
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    refused(set("rules: []", &first.revision).await, Code::Aborted, "has changed");

    fs::set_permissions(&file, Permissions::from_mode(0o440)).unwrap();
    assert!(get().await.unwritable.contains("cannot write"));
    refused(set("rules: []", &second.revision).await, Code::FailedPrecondition, "where it comes from");
    assert_eq!(fs::read_to_string(&file).unwrap(), REJECTING);

    let text = "rules:\n  - {name: web, protocol: tcp, action: {vlan: 7}}\n  - {protocol: tcp, action: drop}\n".into();
    let request = CheckSplitboxRulesRequest { text, compile: true };
    let chain: CheckSplitboxRulesResponse =
        browser.call("agent.v1.RuleService/CheckSplitboxRules", request).await.unwrap();
    let rule = &chain.functions[0].rules[0];
    assert_eq!((&*rule.name, rule.line, &*rule.action, chain.warnings[0].line), ("web", 2, "vlan 7", 3));
    assert!(chain.rows > 0 && chain.masks > 0);
}

#[tokio::test]
async fn filter_rules_go_from_text_to_an_attested_contract() {
    let scene = Scene::start(1).await;
    scene.write("index.html", INDEX);
    let console = "console: {files: ., listen: '127.0.0.1:0'}\n";
    let (agent, _router) = scene.victim_with(scene.exchange.fleet.policy(), console).await;
    let browser = sign_in(&agent).await;
    let check = async |text: &str| -> CheckFilterRulesResponse {
        let request = CheckFilterRulesRequest { text: text.into(), ..Default::default() };
        browser.call("agent.v1.RuleService/CheckFilterRules", request).await.unwrap()
    };
    let list =
        async || -> ListContractsResponse { browser.call("agent.v1.ContractService/ListContracts", ()).await.unwrap() };

    let rule = "  - {name: <ntp>, destination: 203.0.113.7, protocol: udp, source-port: 123, action: drop}\r\n";
    for (second, cause) in [(rule.replace("udp", "udq"), "udq"), (rule.replace("203.0.113", "198.51.100"), "outside")] {
        let mistake = check(&format!("rules:\r\n{rule}{second}")).await.mistake.unwrap();
        assert!(mistake.line == 3 && mistake.message.contains(cause), "{mistake:?}");
    }
    let checked = check(&format!("\u{feff}rules:\r\n{rule}{rule}")).await;
    assert_eq!((&checked.prefixes[..], checked.warnings[0].line), (&[PREFIX.to_owned()][..], 3));
    assert!(list().await.contracts.is_empty());

    let request = ApplyRulesRequest { rules: checked.encoded.clone(), ..Default::default() };
    browser.call::<ApplyRulesResponse>("agent.v1.ContractService/ApplyRules", request).await.unwrap();
    scene.sends_to("192.0.2.200").await;
    let attested = async || list().await.contracts.first()?.instances.first()?.simulated.then_some(());
    eventually("a simulated instance is shown as one", attested).await;
    let request = GetFilterRulesRequest { prefix: PREFIX.into() };
    let applied: GetFilterRulesResponse = browser.call("agent.v1.RuleService/GetFilterRules", request).await.unwrap();
    assert_eq!(check(&applied.text).await.encoded, checked.encoded);
    assert_eq!((agent.lines("asks for a change").len(), agent.lines("<ntp>").len()), (1, 0));
}
