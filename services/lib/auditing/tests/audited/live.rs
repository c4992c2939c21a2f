//! Audits against a tap.

use std::{fs, time::Duration};

use ixward_bgp::{Attributes, Origin};
use ixward_steering::Roster;
use prometheus_client::encoding::text::encode;
use serde_json::{Value, json};
use tokio::{join, time::sleep};

use crate::lan::*;

fn steer(lan: &Lan, victim: &Auditor, roster: &Roster) {
    let attributes = Attributes::new(Origin::Igp, &[64500], victim.member.record().address());
    victim.member.announce(prefix().into(), &attributes).unwrap();
    victim.member.steer(roster.sign(&lan.exchange.member_key(VICTIM)).unwrap());
}

fn has_cause(summary: &Value, cause: &str) -> bool {
    summary["last"]["cause"].as_str().is_some_and(|said| said.contains(cause))
}

fn is_violated(summary: &Value) -> bool {
    summary["violated"].as_u64() > Some(0)
}

#[test]
fn an_honest_exchange_stays_verified_through_changes_and_a_move() {
    in_namespace(async {
        let mut lan = Lan::start().await;
        let [victim, neighbour, bilateral] = [VICTIM, NEIGHBOUR, BILATERAL].map(|port| lan.tapping(port));
        let mut session = lan.session(0).await;
        steer(&lan, &victim, &install(&victim, &mut session, &rules(0)).await);
        lan.route_to(0);
        let (summary, _) = join!(victim.verifies(), neighbour.verifies());
        let direct = summary["direct"].as_array().unwrap();
        assert!(matches!(&direct[..], [only] if only["asn"] == 64502 && only["name"] == "bilateral"), "{direct:?}");
        let said = victim.succeeds(&[]).await;
        assert!(said.contains("verified (simulated)") && said.contains("AS64502  bilateral"), "{said}");
        // It holds the roster too, but sends nothing to its instance.
        let idle = parse(&bilateral.succeeds(&["--output", "json"]).await);
        assert_eq!((&idle["audits"], &idle["waiting_rosters"]), (&json!([]), &json!(1)));

        let changes = async {
            for variant in (0..3).cycle() {
                let roster = install(&victim, &mut session, &rules(variant)).await;
                // The neighbour's roster lags behind the rules.
                sleep(Duration::from_millis(300)).await;
                steer(&lan, &victim, &roster);
                sleep(Duration::from_millis(700)).await;
            }
        };
        let rounds = async {
            for _ in 0..3 {
                join!(victim.verifies(), neighbour.verifies());
            }
        };
        tokio::select! { () = changes => unreachable!(), () = rounds => {} }

        let mut next = lan.session(1).await;
        steer(&lan, &victim, &install(&victim, &mut next, &rules(0)).await);
        let old = lan.exchange.fleet.host(0).endpoint;
        let is_old = |sender: &Value| sender["filter"] == true && sender["name"] == old && sender["asn"].is_null();
        victim.until("the old instance", |it| it["direct"].as_array().unwrap().iter().any(is_old)).await;
        lan.route_to(1);
        join!(victim.verifies(), neighbour.verifies());

        // The instance has rules that the roster does not name.
        next.apply(prefix(), mac(VICTIM), &rules(1), [7; 16]).await.unwrap();
        let wrong = |summary: &Value| has_cause(summary, "other rules");
        join!(victim.until("wrong rules", wrong), neighbour.until("wrong rules", wrong));

        // Without a slice, what the neighbour sends is misrouted.
        next.stop(prefix()).await.unwrap();
        victim.until("a missing report", |summary| has_cause(summary, "no report")).await;
        install(&victim, &mut next, &rules(0)).await;
        victim.until("misrouted packets", |summary| summary["misrouted"].as_u64() > Some(0)).await;
        assert!(victim.succeeds(&[]).await.contains(" misrouted, "));

        lan.exchange.fleet.kill_filter(1).await.unwrap();
        lan.exchange.fleet.start_filter(1).await.unwrap();
        let restarted = |summary: &Value| has_cause(summary, "restarted or cloned");
        join!(victim.until("the restart", restarted), neighbour.until("the restart", restarted));
        victim.succeeds(&[]).await;
        neighbour.succeeds(&[]).await;
    });
}

#[test]
fn a_violation_is_an_alert_and_its_report_convinces_offline() {
    in_namespace(async {
        let lan = Lan::start().await;
        let refusal = lan.try_auditor(VICTIM, json!({"interface": "absent"})).err().unwrap();
        assert!(format!("{refusal:#}").contains("cannot tap absent"), "{refusal:#}");
        let refusal = lan.try_auditor(VICTIM, json!({"interface": "neighbour"})).err().unwrap();
        assert!(format!("{refusal:#}").contains("does not have the port's MAC"), "{refusal:#}");

        // The bridge's end of the cable receives all that the neighbour sends, as a mirror would.
        let mirror = json!({"interface": "neighbour-port", "mirror": true, "port-speed": "10G"});
        let (victim, neighbour) = (lan.tapping(VICTIM), lan.try_auditor(NEIGHBOUR, mirror).unwrap());
        let (mut outcomes, mut shared) = (victim.audits.outcomes(), neighbour.audits.outcomes());
        install(&victim, &mut lan.session(0).await, &rules(0)).await;
        lan.route_to(0);
        // No route carries the roster.
        let roster = lan.file("roster");
        victim.succeeds(&["export-roster", PREFIX, &roster]).await;
        victim.refuses(&["export-roster", PREFIX, &roster], "exists").await;
        let mut forged = fs::read(&roster).unwrap();
        forged[20] ^= 1;
        fs::write(lan.file("forged"), forged).unwrap();
        neighbour.refuses(&["import-roster", &lan.file("forged")], "not signed by a port").await;
        assert!(neighbour.succeeds(&["import-roster", &roster]).await.contains("of AS64500 (victim)"));
        join!(victim.verifies(), neighbour.verifies());

        cheat("neighbour", "udp dport 53");
        neighbour.until("a violation", is_violated).await;
        be_honest();
        victim.verifies().await;
        victim.succeeds(&[]).await;
        assert!(shared.try_recv().is_err());

        cheat("filter0", "udp dport 443 numgen inc mod 5 != 0");
        victim.until("a violation", is_violated).await;
        be_honest();
        let mut verdicts = std::iter::from_fn(|| outcomes.try_recv().ok()).map(|outcome| outcome.verdict.outcome);
        assert!(verdicts.any(|it| matches!(it, ixward_audit::Outcome::Violated(found) if found.injected == 0)));
        victim.refuses(&[], "found a violation for 203.0.113.0/24").await;
        let mut metrics = String::new();
        encode(&mut metrics, &victim.registry).unwrap();
        let violations = |role| {
            let name = format!("audit_rounds_total{{role=\"{role}\",outcome=\"violated\"}} ");
            metrics.lines().find_map(|line| line.strip_prefix(&name)).unwrap().parse::<u64>().unwrap()
        };
        assert!(violations("victim") > 0 && violations("neighbour") == 0, "{metrics}");

        let report = lan.file("report");
        victim.succeeds(&["export", PREFIX, &report]).await;
        crate::offline::check_violation(&lan, &report).await;
        // Another run of the agent finds the reports.
        let again = lan.try_auditor(VICTIM, json!({})).unwrap();
        again.refuses(&[PREFIX], "victim-203.0.113.0_24-violated").await;
    });
}
