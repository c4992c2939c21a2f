//! The delay that SplitBox adds at low load, through real processes on virtual ports. See docs/splitbox-speed.md.

#[path = "../../../bench/src/figure.rs"]
mod figure;

use std::net::{IpAddr, Ipv4Addr, UdpSocket};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_e2e::splitbox::{Office, SplitBox};
use ixward_e2e::{Announcement, Lab, Profile, Sandbox, Station};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use crate::figure::Figure;

const SENDER: usize = 0;
const MEMBER: usize = 1;
const STEERED: &str = "198.51.100.0/24";
const DIRECT: &str = "203.0.113.0/24";
const DIRECT_TARGET: IpAddr = IpAddr::V4(Ipv4Addr::new(203, 0, 113, 10));
const PORT: u16 = 7000;
const RULES: usize = 1000;
const PACKETS: u32 = 2000;
/// These find the neighbours' MACs, and are not counted.
const WARM_UP: u32 = 50;
const TARGET_MICROSECONDS: f64 = 1000.0;

fn main() -> Result<()> {
    if let Some(folder) = Sandbox::entered() {
        return run(&folder);
    }
    if cfg!(debug_assertions) {
        eprintln!("This is not a release build, so its figures are too slow. Use `make bench`.");
    }
    let sandbox = Sandbox::new()?;
    ensure!(sandbox.run(&mut sandbox.command([""; 0])?)?, "the benchmark failed. Its logs end:\n{}", sandbox.logs());
    Ok(())
}

fn run(folder: &Path) -> Result<()> {
    let mut lab = Lab::start(folder, &[Profile::forwarding("Maple", 65550), Profile::forwarding("Alder", 64501)], 1)?;
    let (steered, direct): (IpNet, IpNet) = (STEERED.parse()?, DIRECT.parse()?);
    [steered, direct].into_iter().try_for_each(|it| lab.members[MEMBER].router.announce(&Announcement::new(it)))?;
    let (_splitbox, office) = (SplitBox::start(&lab, 1, 2)?, Office::open(&lab, MEMBER, &[steered], json!({}))?);
    let (router, target) = (&lab.router(MEMBER).host, Office::public(steered));
    router.add_address(DIRECT_TARGET)?;
    office.insist(&rules())?;
    lab.await_path(&[SENDER], target, Station::entry(0))?;
    lab.await_path(&[SENDER], DIRECT_TARGET, router.station)?;

    let sender = lab.router(SENDER).host.open(|| UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)))?;
    let receivers = [
        router.open(|| UdpSocket::bind((DIRECT_TARGET, PORT)))?,
        office.server.open(|| UdpSocket::bind((target, PORT)))?,
    ];
    println!("| IP packet | Path | Median | 99th percentile |\n|--:|---|--:|--:|");
    let mut worst = [0.0_f64; 2];
    for length in [64, 1500] {
        let [direct, steered] = measure(&sender, &receivers, length)?;
        let added = [0, 1].map(|index| steered[index] - direct[index]);
        for (path, [median, high]) in [("Direct", direct), ("SplitBox", steered), ("Added", added)] {
            println!("| {length} | {path} | {median:.0} µs | {high:.0} µs |");
        }
        worst = [0, 1].map(|index| worst[index].max(added[index]));
    }
    let judged = office.status()?["packets"]["judged"].as_u64();
    ensure!(judged >= Some(2 * u64::from(PACKETS)), "the processors judged only {judged:?} packets");
    println!();
    for (name, added) in ["splitbox-latency", "splitbox-latency-p99"].into_iter().zip(worst) {
        println!("{}", serde_json::to_string(&Figure::cost(name, added, TARGET_MICROSECONDS, "us", "the target"))?);
    }
    Ok(())
}

/// The packets hit the last rule.
fn rules() -> String {
    let drop = |n: usize| format!("  - {{source: 198.18.{}.{}, protocol: udp, action: drop}}\n", n >> 8, n & 255);
    let drops: String = (1..RULES).map(drop).collect();
    format!("default: drop\nrules:\n{drops}  - {{protocol: udp, destination-port: {PORT}, action: pass}}\n")
}

/// The median and the 99th percentile of each receiver's one-way delay, in microseconds. The paths take turns.
fn measure(sender: &UdpSocket, receivers: &[UdpSocket; 2], length: usize) -> Result<[[f64; 2]; 2]> {
    let (mut delays, mut buffer, mut rng) = ([Vec::new(), Vec::new()], [0; 2048], StdRng::seed_from_u64(1));
    for number in 0..WARM_UP + PACKETS {
        let payload: Vec<_> = number.to_be_bytes().into_iter().cycle().take(length - 28).collect();
        for (receiver, delays) in receivers.iter().zip(&mut delays) {
            let target = receiver.local_addr()?;
            receiver.set_read_timeout(Some(Duration::from_secs(5)))?;
            // A random pause, so that the roles are asleep and the packets keep no step with their waking.
            thread::sleep(Duration::from_micros(rng.random_range(1000..3000)));
            let start = Instant::now();
            sender.send_to(&payload, target)?;
            let received =
                receiver.recv(&mut buffer).with_context(|| format!("packet {number} to {target} is lost"))?;
            delays.extend((number >= WARM_UP).then(|| start.elapsed()));
            ensure!(buffer[..received] == payload, "packet {number} to {target} is damaged");
        }
    }
    Ok(delays.map(|mut delays| {
        delays.sort();
        [50, 99].map(|percent| delays[delays.len() * percent / 100].as_secs_f64() * 1e6)
    }))
}
