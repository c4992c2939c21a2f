//! The DDoS filter from end to end: routers steer real packets to simulated instances, and agents audit them.

mod failures;
mod site;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ixward_directory::Side;
use ixward_e2e::{Station, Stream, captured, eventually, output, udp_flows};
use rustix::process::Signal;
use serde_json::Value;

use self::site::{
    BILATERAL, CLASSIC, FLOOD_RATE, IPV6_PREFIX, IPV6_TARGET, MEMBERS, PREFIX, RULES, Site, TARGET, VICTIM,
    VICTIMS_PORT, WITH_AGENT, with_every_kind_of_neighbour,
};

const NEIGHBOURS: [usize; 3] = [WITH_AGENT, CLASSIC, BILATERAL];
const STEERED: [usize; 2] = [WITH_AGENT, CLASSIC];
const IPV6_RULE: &str = "  - {destination: '2001:db8:a::10', protocol: udp, source-port: 53, action: drop}\n";
const SET_NEXT_HOP: &str = r#"#!/bin/sh -e
cd "$(dirname "$0")"
file=$(echo "$1" | tr / -).next-hop
if [ "$2" = direct ]; then rm -f "$file"; else echo "if net = $1 then bgp_next_hop = $2;" > "$file"; fi
birdc -s bird.ctl configure
"#;

/// One packet of each capture in turn, so that every attack is under way at once.
fn recorded_attacks() -> Result<Option<Vec<Vec<u8>>>> {
    let Some(folder) = ixward_lab::shared_data("ddos") else { return Ok(None) };
    let captures = fs::read_dir(folder)?.map(|file| captured(&file?.path())).collect::<Result<Vec<_>>>()?;
    let longest = captures.iter().map(Vec::len).max().context("there is no capture")?;
    Ok(Some((0..longest).flat_map(|index| captures.iter().filter_map(move |all| all.get(index))).cloned().collect()))
}

/// The ASNs that a contract's status names as sending past the filter.
fn direct_senders(contract: &Value) -> Vec<u64> {
    contract["audit"]["direct"].as_array().into_iter().flatten().filter_map(|sender| sender["asn"].as_u64()).collect()
}

/// Restarts the victim's agent with `text` put into its configuration after `place`.
fn reconfigure(site: &mut Site, place: &str, text: &str) -> Result<()> {
    let agent = &mut site.lab.members[VICTIM].agents[0];
    agent.config = agent.config.replacen(place, &format!("{place}{text}"), 1);
    agent.stop(Signal::TERM)?;
    agent.start()?;
    site.lab.await_member(VICTIM)
}

#[test]
fn recorded_attacks_stop_beside_a_transfer_and_the_path_is_direct_again_at_expiry() -> Result<()> {
    let Some(attacks) = recorded_attacks()? else { return Ok(()) };
    with_every_kind_of_neighbour(|site| {
        let replay = |from| site.send(from, TARGET, attacks.clone(), FLOOD_RATE);
        let floods = [replay(WITH_AGENT)?, replay(CLASSIC)?, replay(BILATERAL)?];
        let ipv6_flood = site.flood(WITH_AGENT, IPV6_TARGET)?;
        let wanted = [site.wanted(WITH_AGENT)?, site.wanted(CLASSIC)?, site.wanted(BILATERAL)?];
        let transfer = site.transfer(WITH_AGENT)?;
        floods.iter().chain([&ipv6_flood]).try_for_each(Stream::await_arrival)?;

        let rules = format!("{RULES}{IPV6_RULE}");
        site.apply(&rules, "10m")?;
        let filter = Station::filter(site.await_steering(&STEERED)?);
        site.lab.await_path(&STEERED, IPV6_TARGET, filter)?;
        [&floods[0], &floods[1], &ipv6_flood].into_iter().try_for_each(Stream::await_silence)?;
        floods[2].await_arrival()?;

        site.await_contract("the bilateral neighbour alone to be named, and every rule to match", |contract| {
            let mut rules = contract["rules"].as_array().into_iter().flatten();
            direct_senders(contract) == [u64::from(MEMBERS[BILATERAL].asn)]
                && rules.all(|rule| rule["packets"].as_u64() > Some(0))
        })?;
        let status = site.lab.agent(VICTIM).ask("filter status")?;
        assert!(status.contains(MEMBERS[BILATERAL].name) && status.contains("simulated"), "{status}");
        for (member, prefix) in [(VICTIM, PREFIX), (WITH_AGENT, PREFIX), (WITH_AGENT, IPV6_PREFIX)] {
            site.lab.await_verified(member, prefix)?;
        }

        let program = site.lab.router(VICTIM).file("set-next-hop");
        fs::write(&program, SET_NEXT_HOP)?;
        fs::set_permissions(&program, Permissions::from_mode(0o755))?;
        reconfigure(site, "filter:\n", "  on-steering: ./set-next-hop\n")?;
        site.lab.await_path(&NEIGHBOURS, TARGET, filter)?;
        floods.iter().try_for_each(Stream::await_silence)?;
        site.lab.await_verified(VICTIM, PREFIX)?;
        site.await_contract("nobody to send direct", |contract| direct_senders(contract).is_empty())?;

        site.apply(&rules, "3s")?;
        for target in [TARGET, IPV6_TARGET] {
            site.lab.await_path(&NEIGHBOURS, target, VICTIMS_PORT)?;
        }
        floods.iter().chain([&ipv6_flood]).try_for_each(Stream::await_arrival)?;
        // The command fails if an audit has found a violation.
        [VICTIM, WITH_AGENT].into_iter().try_for_each(|member| site.lab.agent(member).ask("filter audit").map(drop))?;
        let packets = wanted.into_iter().map(Stream::finish_without_loss).sum::<Result<u64>>()?;
        println!("{packets} wanted packets and {} bytes of TCP arrived, with none lost", transfer.finish()?);
        Ok(())
    })
}

#[test]
fn with_the_port_full_and_the_registries_down_filtering_starts_in_ten_seconds_and_stays_on() -> Result<()> {
    /// Placement gives up on an agent that has been silent for 15 s.
    const STAYS_SECONDS: u64 = 20;
    with_every_kind_of_neighbour(|site| {
        reconfigure(site, "audit: {", "port-speed: 1M, ")?;
        let shaping = format!("qdisc add dev {} root tbf rate 1mbit burst 3000 limit 30000", VICTIMS_PORT.port());
        output(Command::new("tc").args(shaping.split(' ')))?;
        let lab = &mut site.lab;
        Side::BOTH.into_iter().try_for_each(|side| lab.runtime.block_on(lab.registries[side].stop()))?;

        // The bilateral neighbour is not steered, so it keeps the port full throughout. Its packets are as small as an
        // acknowledgement, which could otherwise slip into the queue between larger ones.
        let floods = [site.flood(WITH_AGENT, TARGET)?, site.flood(CLASSIC, TARGET)?];
        let filler = site.send(BILATERAL, TARGET, udp_flows(TARGET, 53, 24), 20 * FLOOD_RATE)?;
        let ensure_full = || {
            let (sent, arrived) = filler.sample(1)?;
            ensure!(arrived * 2 < sent, "{arrived} of {sent} packets fit");
            Ok(())
        };
        eventually("the port to fill", ensure_full)?;
        for flood in &floods {
            eventually("a flood to arrive", || (flood.arrived()? > 0).then_some(()).context("none of it has"))?;
        }

        let start = Instant::now();
        site.apply(RULES, "10m")?;
        site.await_steering(&STEERED)?;
        let taken = start.elapsed();
        println!("both routers used the filter {taken:.1?} after `ixward filter apply` began");
        assert!(taken < Duration::from_secs(10), "it took {taken:?}");

        floods.iter().try_for_each(Stream::await_silence)?;
        let arrived = || floods.iter().map(Stream::arrived).sum::<Result<u64>>();
        let (before, dropped) = (arrived()?, site.lab.contract(VICTIM, PREFIX)?["dropped"]["packets"].as_u64());
        let (sent, _) = floods[0].sample(STAYS_SECONDS)?;
        assert_eq!(arrived()?, before, "the flood came back");
        eventually("the port to be full still", ensure_full)?;
        let contract = site.await_contract("the filter to count what it dropped", |contract| {
            contract["dropped"]["packets"].as_u64() > dropped.map(|dropped| dropped + sent)
        })?;
        assert!(contract["state"] == "filtering" && contract["audit"]["violated"] == 0, "{contract:#}");
        Ok(())
    })
}
