//! SplitBox from end to end: routers steer real packets to an entry, and servers behind members' clients receive them.

mod failures;
mod site;

use std::fs;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ixward_e2e::splitbox::{Faults, Office, Website, upload};
use ixward_e2e::{Station, Stream, eventually, eventually_after, udp_flows};
use serde_json::json;

use self::site::{ALDER, BLOCKED_WEB, ENTRY, INNER_WEB, Layout, NEIGHBOUR, Site, Tenant, WEB, with_site};

const UPDATES: usize = 10;
const CURL_SECONDS: u32 = 60;
/// A busy party sends fewer and fuller datagrams, of which two seldom meet in a queue.
const RAREST_FAULT: Duration = Duration::from_secs(180);

fn curl_gets_through_an_allowed_port_and_a_nat_and_not_a_blocked_one(site: &Site, tenant: &Tenant) -> Result<()> {
    let start = |port| Website::start(&tenant.office.server, port);
    let (_web, _inner, blocked) = (start(WEB)?, start(INNER_WEB)?, start(BLOCKED_WEB)?);
    for (prefix, web) in tenant.prefixes.into_iter().zip(tenant.at(WEB)) {
        assert_eq!(upload(site.neighbour(), web, CURL_SECONDS)?, web);
        let reached = upload(site.neighbour(), SocketAddr::new(Office::spare(prefix), WEB), CURL_SECONDS)?;
        assert_eq!(reached, SocketAddr::new(Office::private(prefix), INNER_WEB));
    }
    // One family for each tenant, since a refusal takes a second.
    let target = tenant.at(BLOCKED_WEB)[tenant.member % 2];
    let refusal = upload(site.neighbour(), target, 1).err().context("curl got through")?.to_string();
    assert!(refusal.contains("(28)") && blocked.connections() == 0, "{refusal}");
    tenant.office.await_drops("rule", 1)?;

    let opened = format!("{}  - {{protocol: tcp, destination-port: {BLOCKED_WEB}, action: pass}}\n", tenant.rules(0));
    tenant.office.apply(&opened)?;
    assert_eq!(upload(site.neighbour(), target, CURL_SECONDS)?, target);
    tenant.office.apply(&tenant.rules(0)).map(drop)
}

#[test]
fn two_members_are_served_and_no_update_or_bad_link_gives_a_wrong_verdict() -> Result<()> {
    let clients = vec![json!({}), json!({"processors": 3})];
    with_site(Layout { filters: 0, entries: 1, processors: 3, clients }, |site| {
        let glass = site.lab.agent(NEIGHBOUR).ask("routes --detail")?;
        assert_eq!(glass.matches("to the SplitBox entry at").count(), 4, "{glass}");
        for (tenant, processors) in site.tenants.iter().zip([2, 3]) {
            assert_eq!(tenant.office.status()?["processors"].as_array().map(Vec::len), Some(processors));
            curl_gets_through_an_allowed_port_and_a_nat_and_not_a_blocked_one(site, tenant)?;
        }

        let mut traffic = site.tenants.iter().map(|tenant| site.send(tenant)).collect::<Result<Vec<_>>>()?;
        let firsts: Vec<_> = traffic.iter().map(|traffic| traffic.stream.now()).collect();
        for _ in 0..UPDATES {
            traffic.iter_mut().zip(&site.tenants).try_for_each(|(it, tenant)| it.update(tenant, Office::apply))?;
        }
        for (traffic, first) in traffic.iter().zip(firsts) {
            println!("{} datagrams arrived across {UPDATES} updates, with none lost", traffic.await_all_since(first)?);
            traffic.check_verdicts()?;
        }

        let faults = site.splitbox.parties().map(|it| Faults::start(it.station, 30)).collect::<Result<Vec<_>>>()?;
        let first = traffic[0].stream.now();
        traffic.iter_mut().zip(&site.tenants).try_for_each(|(it, tenant)| it.update(tenant, Office::insist))?;
        for faults in &faults {
            let has_each = || (faults.rarest()? >= 10).then_some(()).context("one is rare");
            eventually_after(RAREST_FAULT, "each fault on each link", has_each)?;
        }
        // Those may all have hit other datagrams. Of so many that are missing, not all are only late.
        eventually("the faults to cost an allowed datagram", || {
            let (stream, target) = (&traffic[0].stream, traffic[0].allowed[0]);
            let missing = stream.missing(target, first..stream.await_arrival(target)?)?;
            ensure!(missing.len() >= 10, "only {missing:?} are missing");
            Ok(())
        })?;
        let rounds = first..traffic[0].stream.now();
        faults.into_iter().try_for_each(Faults::stop)?;
        for (traffic, tenant) in traffic.iter().zip(&site.tenants) {
            traffic.await_flow()?;
            traffic.await_all_since(traffic.stream.now())?;
            traffic.check_verdicts()?;
            tenant.office.await_drops("incomplete", 1)?;
        }
        let lost = traffic[0].stream.missing(traffic[0].allowed[0], rounds.clone())?.len();
        println!("bad links cost {lost} of {} datagrams", rounds.clone().count());
        assert!((1..rounds.count()).contains(&lost));
        site.tenants.iter().try_for_each(|tenant| site.await_path(tenant, ENTRY))
    })
}

#[test]
fn a_member_under_attack_moves_to_the_filter_and_back_and_keeps_its_firewall() -> Result<()> {
    with_site(Layout { filters: 1, entries: 1, processors: 2, clients: vec![json!({})] }, |site| {
        let (tenant, agent) = (&site.tenants[0], site.lab.agent(ALDER));
        let ([prefix, _], target) = (tenant.prefixes, Office::spare(tenant.prefixes[0]));
        let (traffic, file) = (site.send(tenant)?, site.lab.router(ALDER).file("flood.yaml"));
        fs::write(&file, format!("rules: [{{destination: {target}, protocol: udp, source-port: 53, action: drop}}]"))?;
        let filter = |options| agent.ask(&format!("filter apply {}{options}", file.display()));
        let refusal = filter("").err().context("both have the prefix")?.to_string();
        assert!(refusal.contains(&format!("{prefix}, which is steered to SplitBox")), "{refusal}");
        eventually("a standby", || filter(" --standby"))?;
        site.await_path(tenant, ENTRY)?;

        tenant.office.ask("stop")?;
        eventually("the filter", || filter(""))?;
        site.lab.await_path(&[NEIGHBOUR], target, Station::filter(0))?;
        Stream::start(site.neighbour(), &site.lab.router(ALDER).host, target, udp_flows(target, 53, 1200), 500)?
            .await_silence()?;
        traffic.await_flow()?;
        let refusal = tenant.office.apply(&tenant.rules(0)).err().context("both have the prefix")?.to_string();
        assert!(refusal.contains(&format!("the filter's contract for {prefix}")), "{refusal}");
        traffic.await_flow()?;

        agent.ask("filter stop --all")?;
        tenant.office.insist(&tenant.rules(0))?;
        site.await_path(tenant, ENTRY)?;
        traffic.await_flow()?;
        eventually("no roster to wait", || {
            let audit = site.lab.agent(NEIGHBOUR).ask_json("filter audit")?;
            ensure!(audit["waiting_rosters"] == 0, "{audit:#}");
            Ok(())
        })?;
        traffic.check_verdicts()
    })
}
