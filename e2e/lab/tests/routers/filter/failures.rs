//! What takes a contract off its instance.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use ixward_e2e::{Lab, Station, eventually};
use ixward_lab::Fleet;
use serde_json::Value;

use super::site::{PREFIX, RULES, Site, TARGET, VICTIM, VICTIMS_PORT, WITH_AGENT, with_a_spare_instance};

/// Of two instances.
fn other(instance: usize) -> usize {
    1 - instance
}

fn start_filtering(site: &Site) -> Result<usize> {
    site.apply(RULES, "10m")?;
    site.await_steering(&[WITH_AGENT])
}

fn operate(Lab { fleet, runtime, .. }: &mut Lab, step: impl AsyncFnOnce(&mut Fleet) -> Result<()>) -> Result<()> {
    runtime.block_on(step(fleet.as_mut().context("there is no fleet")?))
}

/// Waits until what staff see of the victim's contract meets a condition.
fn await_record(site: &Site, awaited: &str, condition: impl Fn(&Value) -> bool) -> Result<Value> {
    eventually(awaited, || {
        let list: Value = serde_json::from_str(&site.as_staff("contract list --output json")?)?;
        ensure!(list[0]["prefix"] == PREFIX && condition(&list[0]), "the registry has {list:#}");
        Ok(list[0].clone())
    })
}

#[test]
fn a_killed_instances_traffic_moves_and_goes_direct_when_none_is_left() -> Result<()> {
    with_a_spare_instance(|site| {
        let (flood, wanted) = (site.flood(WITH_AGENT, TARGET)?, site.wanted(WITH_AGENT)?);
        let transfer = site.transfer(WITH_AGENT)?;
        let first = start_filtering(site)?;
        flood.await_silence()?;

        let start = Instant::now();
        operate(&mut site.lab, async |fleet| fleet.kill_filter(first).await)?;
        site.lab.await_path(&[WITH_AGENT], TARGET, Station::filter(other(first)))?;
        println!("the router used the other instance {:.1?} after the kill", start.elapsed());
        wanted.await_arrival()?;
        flood.await_silence()?;
        site.lab.await_verified(VICTIM, PREFIX)?;

        operate(&mut site.lab, async |fleet| fleet.kill_filter(other(first)).await)?;
        site.lab.await_path(&[WITH_AGENT], TARGET, VICTIMS_PORT)?;
        wanted.await_arrival()?;
        transfer.finish().map(drop)
    })
}

#[test]
fn placement_restarts_and_an_instance_drains_with_no_packet_lost_or_let_through() -> Result<()> {
    with_a_spare_instance(|site| {
        let (flood, wanted) = (site.flood(WITH_AGENT, TARGET)?, site.wanted(WITH_AGENT)?);
        let first = start_filtering(site)?;
        flood.await_silence()?;
        let before = flood.arrived()?;

        operate(&mut site.lab, async |fleet| {
            fleet.kill_placement().await?;
            fleet.start_placement().await?;
            fleet.stop_filter(first).await
        })?;
        assert_eq!(site.await_steering(&[WITH_AGENT])?, other(first));
        site.lab.await_verified(VICTIM, PREFIX)?;
        site.lab.await_verified(WITH_AGENT, PREFIX)?;
        assert_eq!(flood.arrived()?, before, "some of the flood got through");
        wanted.finish_without_loss().map(drop)
    })
}

#[test]
fn a_host_that_drops_what_its_enclave_passed_is_caught_and_loses_the_contract() -> Result<()> {
    with_a_spare_instance(|site| {
        let (flood, wanted) = (site.flood(WITH_AGENT, TARGET)?, site.wanted(WITH_AGENT)?);
        let cheat = start_filtering(site)?;
        site.lab.await_verified(VICTIM, PREFIX)?;

        Station::filter(cheat).drop_frames("ether type ip numgen inc mod 2 0")?;
        site.await_contract("a violation", |contract| contract["audit"]["violated"].as_u64() > Some(0))?;
        site.lab.await_path(&[WITH_AGENT], TARGET, Station::filter(other(cheat)))?;
        wanted.await_arrival()?;
        flood.await_silence()?;
        await_record(site, "staff to see the violation", |record| record["violated"].as_u64() > Some(0))?;
        // All that the neighbour sent did reach an enclave.
        site.lab.await_verified(WITH_AGENT, PREFIX)
    })
}

#[test]
fn staff_stop_a_contract_on_the_record_and_resume_it() -> Result<()> {
    const REASON: &str = "See ticket 4711";
    with_a_spare_instance(|site| {
        let (flood, wanted) = (site.flood(WITH_AGENT, TARGET)?, site.wanted(WITH_AGENT)?);
        start_filtering(site)?;
        flood.await_silence()?;

        let record = await_record(site, "staff to see the contract", |record| record["state"] == "active")?;
        site.as_staff(&format!("contract stop {} --reason '{REASON}'", record["number"]))?;
        site.await_contract("the victim to be told why", |contract| {
            contract["state"] == "stopped" && contract["problem"].as_str().is_some_and(|text| text.contains(REASON))
        })?;
        site.lab.await_path(&[WITH_AGENT], TARGET, VICTIMS_PORT)?;
        flood.await_arrival()?;
        let log = site.as_staff("audit")?;
        assert!(log.contains(REASON), "{log}");

        site.as_staff(&format!("contract resume {}", record["number"]))?;
        flood.await_silence()?;
        wanted.finish_without_loss().map(drop)
    })
}
