//! A link to plain strongSwan, from the tunnel's configuration.

use std::fs;

use anyhow::{Result, ensure};
use ixward_directory::SecretKey;
use ixward_e2e::surelink::{Plan, Sites};
use ixward_lab::{StockLink, StockPeer};
use ixward_sandbox::{eventually, sandboxed};
use rustix::process::Signal;

fn charon_runs() -> Result<bool> {
    // One that has ended but is not yet reaped has no command line.
    let is_charon = |line: String| line.contains("ixward-charon");
    Ok(fs::read_dir("/proc")?.flatten().any(|it| fs::read_to_string(it.path().join("cmdline")).is_ok_and(is_charon)))
}

#[test]
fn a_stock_peer_is_reached_before_and_after_a_crash() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, Plan { networks: 1, ..Plan::default() })?;
        let gateway = lab.roster.members.remove(1);
        lab.roster.authorisations.remove(1);
        lab.publish()?;
        let (member, key) = (&lab.roster.members[0], SecretKey::generate());
        let [ours, theirs] = &mut lab.sites[..] else { unreachable!("the plan has two sites") };

        let link = StockLink {
            local: gateway.addresses[0],
            remote: member.surelink_endpoints[0].address,
            own: &theirs.prefixes(),
            peer: &ours.prefixes(),
            secret_key: &key.to_pkcs8(),
            public_key: *key.public().as_bytes(),
            peer_key: *member.key.as_bytes(),
        };
        let stock = StockPeer::start(&theirs.host, &theirs.folder, &link)?;
        ours.configure(&format!(
            "stock-peers: [{{name: branch, address: {}, key: '{}', prefixes: {:?}, own-prefixes: {:?}}}]",
            link.local,
            key.public(),
            theirs.prefixes().map(|prefix| prefix.to_string()),
            ours.prefixes().map(|prefix| prefix.to_string()),
        ))?;

        for _ in 0..2 {
            ours.start_tunnel()?;
            eventually("the link", || {
                ensure!(ours.paths()?.iter().any(|path| path["established"] == true));
                Ok(())
            })?;
            for (source, target) in ours.inside().into_iter().zip(theirs.inside()) {
                ours.host.run(&format!("ping -c 3 -i 0.01 -w 60 -s 1300 -I {source} {target}"))?;
            }
            ensure!(charon_runs()?);
            ours.stop_tunnel(Signal::KILL)?;
            eventually("charon to end with the tunnel", || {
                ensure!(!charon_runs()?);
                Ok(())
            })?;
        }

        // The sites also have a route in clear, so the gateway's own counts have to show which way the pings went.
        let sas = stock.swanctl("--list-sas")?;
        let packets = |line: &str| line.split_once(" packets")?.0.rsplit(' ').next()?.parse::<u32>().ok();
        let carried: Vec<_> = sas.lines().filter_map(packets).collect();
        ensure!(carried.iter().filter(|&&count| count >= 6).count() >= 2, "{sas}");
        Ok(())
    })
}
