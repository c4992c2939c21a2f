use std::fs;

use anyhow::Context;
use ixward_sandbox::sandboxed;
use rustix::process::Signal;
use serde_json::json;

use super::*;

#[test]
fn a_link_needs_both_sides_and_ends_with_either() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, Plan::default())?;
        start_tunnels(&mut lab)?;
        let [first, second] = [0, 1].map(|site| &lab.sites[site]);
        let await_clear =
            || eventually("traffic in clear", || crosses(first, second, 0)?.then_some(()).context("it is lost"));
        await_clear()?;

        assert_eq!(up(first, "as64501")?["prefixes"], json!(prefixes_of(second)));
        awaits(first, "/links/0/reason", "AS64501 has not consented: it must run `ixward surelink up AS64500`")?;
        awaits(second, "/askers/0/asn", "64500")?;
        assert!(second.ask("status")?.contains("To consent: ixward surelink up AS64500"));
        assert!(!crosses(first, second, 0)? && !crosses(first, second, 1)? && !crosses(second, first, 0)?);

        up(second, "64500")?;
        lab.await_link()?;
        await_traffic(&lab)?;
        for site in [first, second] {
            let names: Vec<_> = site.paths()?.iter().map(|path| path["name"].clone()).collect();
            assert_eq!(names, ["backbone/v6", "fabric", "transit"]);
            awaits(site, "/links/0/state", "up")?;
            assert_eq!(site.status()?["askers"], json!([]));
        }

        assert!(refusal(first, "up AS64999").contains("AS64999 is not a member"));
        assert!(refusal(first, "up AS64501 --prefix 10.7.0.0/16").contains("not authorise AS64501 for 10.7.0.0/16"));
        assert!(refusal(first, "up AS64501 --prefix 10.2.0.1/16").contains("10.2.0.1/16 has host bits set"));
        assert!(refusal(first, "up AS64501 --via AS64501").contains("cannot be both the peer and a relay"));
        assert!(refusal(first, "down AS64999").contains("there is no link with AS64999"));
        assert!(refusal(first, &format!("up AS64501{}", " --via AS64502".repeat(9))).contains("the limit is 8"));
        await_traffic(&lab)?;

        second.ask("down AS64500")?;
        awaits(first, "/links/0/reason", "has not consented")?;
        assert!(!crosses(first, second, 0)?);
        first.ask("down AS64501")?;
        assert!(!first.host.run("ip rule; ip -6 rule")?.contains("fwmark"));
        await_clear()
    })
}

fn prefixes_of(site: &Site) -> [String; 2] {
    site.prefixes().map(|prefix| prefix.to_string())
}

#[test]
fn a_link_survives_a_reboot_with_no_directory_and_the_loss_of_its_record() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, ONE_NETWORK)?;
        start_tunnels(&mut lab)?;
        lab.link()?;
        let is_protected = |lab: &Sites| -> Result<bool> {
            Ok(lab.sites[0].host.run("ip route get 10.2.0.1; ip route get 2001:db8:2::1")?.matches("surelink0").count()
                == 2)
        };

        let site = &mut lab.sites[0];
        site.stop_tunnel(Signal::KILL)?;
        site.host.run(
            "ip link delete surelink0; nft flush ruleset; ip route flush table 21365; ip -6 route flush table 21365",
        )?;
        for file in ["directory.bin", "state/directory.accepted"] {
            fs::remove_file(site.folder.join(file))?;
        }
        assert!(!is_protected(&lab)?);
        lab.sites[0].start_tunnel()?;
        assert!(is_protected(&lab)?);
        awaits(&lab.sites[0], "/links/0/reason", "directory.bin")?;
        assert!(refusal(&lab.sites[0], "up AS64501 --prefix 10.2.0.0/24").contains("directory.bin"));
        lab.publish()?;
        await_traffic(&lab)?;

        let site = &mut lab.sites[0];
        site.stop_tunnel(Signal::TERM)?;
        fs::remove_file(site.folder.join("state/links.json"))?;
        site.start_tunnel()?;
        awaits(site, "/warnings", "traffic for 10.2.0.0/16, 2001:db8:2::/48 is dropped")?;
        assert!(is_protected(&lab)?);
        lab.sites[0].ask("down unclaimed")?;
        assert!(!is_protected(&lab)?);
        Ok(())
    })
}

#[test]
fn a_link_that_cannot_be_stored_is_not_made() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, ONE_NETWORK)?;
        start_tunnels(&mut lab)?;
        let (site, record) = (&lab.sites[0], lab.sites[0].folder.join("state/links.json"));
        fs::remove_file(&record)?;
        fs::create_dir(&record)?;
        assert!(refusal(site, "up AS64501").contains("cannot write"));
        assert_eq!(site.status()?["links"], json!([]));
        assert!(!site.host.run("ip route get 10.2.0.1")?.contains("surelink0"));
        Ok(())
    })
}
