//! Each process killed and started again, while allowed and forbidden packets flow.

use std::time::Instant;

use anyhow::{Context, Result};
use rustix::process::Signal;
use serde_json::json;

use super::site::{ALDER, BIRCH, ENTRY, Layout, Site, Traffic, with_site};

/// Waits until Alder's client has noticed, and checks that its traffic is neither sent direct nor let in.
fn alder_fails_closed(site: &Site, traffic: &Traffic) -> Result<()> {
    site.tenants[0].office.await_state("down")?;
    let rounds = traffic.stream.next(20)?;
    assert_eq!(traffic.stream.missing(traffic.allowed[0], rounds)?.len(), 20);
    site.await_path(&site.tenants[0], ENTRY)
}

/// Has the neighbour ignore the steering for a moment, as a bilateral one would.
fn alder_takes_nothing_direct(site: &Site, traffic: &Traffic) -> Result<()> {
    let (target, port) = (traffic.allowed[0], site.lab.router(ALDER).host.station.ipv4());
    site.neighbour().run(&format!("ip route add {} via {port}", target.ip()))?;
    let rounds = traffic.stream.next(20)?;
    site.neighbour().run(&format!("ip route delete {}", target.ip()))?;
    traffic.await_flow()?;
    assert_eq!(traffic.stream.missing(target, rounds)?.len(), 20);
    site.tenants[0].office.await_drops("not_steered", 20).map(drop)
}

fn await_service(site: &Site, traffic: &[Traffic], after: &str) -> Result<()> {
    let start = Instant::now();
    for (tenant, traffic) in site.tenants.iter().zip(traffic) {
        site.await_path(tenant, site.entry_of(tenant)?)?;
        traffic.await_flow()?;
        traffic.check_verdicts()?;
    }
    println!("service resumed {:.1?} after {after}", start.elapsed());
    Ok(())
}

#[test]
fn no_forbidden_packet_arrives_while_each_role_is_down_and_service_resumes_by_itself() -> Result<()> {
    let clients = vec![json!({}), json!({"on-failure": "direct"})];
    with_site(Layout { filters: 0, entries: 1, processors: 2, clients }, |site| {
        let traffic = [site.send(&site.tenants[0])?, site.send(&site.tenants[1])?];
        let birch = site.lab.router(BIRCH).host.station;

        site.splitbox.entries[0].role.stop(Signal::KILL)?;
        site.await_path(&site.tenants[1], birch)?;
        traffic[1].await_flow()?;
        alder_fails_closed(site, &traffic[0])?;
        site.splitbox.entries[0].role.start()?;
        await_service(site, &traffic, "the entry's start")?;

        site.splitbox.processors[1].role.stop(Signal::KILL)?;
        alder_fails_closed(site, &traffic[0])?;
        site.splitbox.processors[1].role.start()?;
        await_service(site, &traffic, "a processor's start")?;

        alder_takes_nothing_direct(site, &traffic[0])?;

        // With the client dead too, only what the agent has stored can steer.
        site.tenants[0].office.client.stop(Signal::KILL)?;
        site.lab.members[ALDER].agents[0].stop(Signal::KILL)?;
        site.lab.members[ALDER].agents[0].start()?;
        site.lab.await_member(ALDER)?;
        site.await_path(&site.tenants[0], ENTRY)?;
        site.tenants[0].office.client.start()?;
        await_service(site, &traffic, "the client's start")
    })
}

#[test]
fn members_move_to_a_spare_party_and_lose_nothing_when_it_is_planned() -> Result<()> {
    with_site(Layout { filters: 0, entries: 2, processors: 3, clients: vec![json!({})] }, |site| {
        let traffic = [site.send(&site.tenants[0])?];
        let (first, entry) = (traffic[0].stream.now(), site.entry_of(&site.tenants[0])?);
        let used = usize::from(entry != ENTRY);
        site.splitbox.entries[used].role.stop(Signal::TERM)?;
        site.await_path(&site.tenants[0], site.splitbox.entries[1 - used].station)?;
        traffic[0].await_all_since(first)?;

        let lost = site.tenants[0].office.status()?["processors"][0].clone();
        let processor = site.splitbox.processors.iter_mut().find(|it| lost == it.listing.server.endpoint);
        processor.context("the client uses no listed processor")?.role.stop(Signal::KILL)?;
        let start = Instant::now();
        traffic[0].await_flow()?;
        println!("the spare served {:.1?} after a processor was killed", start.elapsed());
        traffic[0].check_verdicts()
    })
}
