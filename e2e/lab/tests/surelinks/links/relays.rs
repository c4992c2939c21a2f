use ixward_sandbox::sandboxed;
use rustix::process::Signal;

use super::*;

#[test]
fn a_relayed_path_needs_the_relay_and_both_ends_to_agree() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, Plan { sites: 3, networks: 2, ..Plan::default() })?;
        // The ends share no network, so that all which crosses is relayed.
        for site in 0..2 {
            lab.roster.members[site].surelink_endpoints.remove(site);
        }
        lab.publish()?;
        lab.sites[2].configure("relay: {for: [AS64500, AS64999]}")?;
        start_tunnels(&mut lab)?;
        assert!(up(&lab.sites[1], "AS64500")?["reason"].to_string().contains("no network is shared with AS64500"));
        lab.sites[0].ask("up AS64501 --via AS64502 --wait 0s")?;
        awaits(&lab.sites[0], "/links/0/reason", "no answer through the relay AS64502")?;
        assert!(!crosses(&lab.sites[0], &lab.sites[1], 0)?);

        let relay = &mut lab.sites[2];
        relay.stop_tunnel(Signal::TERM)?;
        std::fs::write(relay.config(), std::fs::read_to_string(relay.config())?.replace("AS64999", "64501"))?;
        relay.start_tunnel()?;
        awaits(&lab.sites[0], "/links/0/reason", "it must run `ixward surelink up AS64500 --via AS64502`")?;
        awaits(&lab.sites[1], "/links/0/warnings", "AS64500 asks for a path through AS64502")?;

        up(&lab.sites[1], "AS64500 --via AS64502@192.0.2.3")?;
        await_traffic(&lab)?;
        for site in &lab.sites[..2] {
            assert_eq!(site.paths()?.len(), 1);
            assert_eq!(site.path("via-AS64502")?["relay_asn"], 64502);
        }
        Ok(())
    })
}
