use std::fs;
use std::net::SocketAddr;
use std::time::SystemTime;

use ixward_directory::{Directory, PrefixRange, SecretKey, SignedDirectory};
use ixward_sandbox::sandboxed;
use rustix::process::Signal;
use serde_json::json;

use super::*;

#[test]
fn changes_in_the_directory_disturb_only_what_they_change() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, Plan { networks: 2, ..Plan::default() })?;
        let transit = lab.roster.members[1].surelink_endpoints.remove(1);
        lab.publish()?;
        start_tunnels(&mut lab)?;
        lab.link()?;
        await_traffic(&lab)?;
        awaits(&lab.sites[1], "/warnings", "the directory does not list our endpoints as they are configured")?;
        let counted = lab.sites[0].path("fabric")?["received_packets"].clone();

        lab.roster.members[1].surelink_endpoints.push(transit);
        let ipv6 = lab.roster.authorisations[1].prefixes.remove(1);
        lab.roster.authorisations[1].prefixes.push(PrefixRange::try_from("10.9.0.0/16".to_owned())?);
        lab.publish()?;
        awaits(&lab.sites[0], "/links/0/paths/1/established", "true")?;
        let link = lab.sites[0].status()?["links"][0].clone();
        assert_eq!(link["paths"][0]["received_packets"], counted, "the fabric's path was made anew");
        assert_eq!(link["prefixes"], json!(["10.2.0.0/16", "10.9.0.0/16"]));
        assert_eq!(link["withheld"], json!([ipv6.prefix]));
        let route = || lab.sites[0].host.run("ip route get 2001:db8:2::1");
        assert!(route()?.contains("surelink0") && !crosses(&lab.sites[0], &lab.sites[1], 1)?);
        assert_eq!(up(&lab.sites[0], "AS64501 --release")?["withheld"], json!([]));
        assert!(route()?.contains("fabric"));

        lab.roster.authorisations[1].prefixes.push(ipv6);
        let key = SecretKey::generate();
        lab.roster.members[1].key = key.public();
        lab.publish()?;
        awaits(&lab.sites[1], "/links/0/reason", "does not list our key")?;
        awaits(&lab.sites[0], "/links/0/state", "waiting")?;
        let site = &mut lab.sites[1];
        site.stop_tunnel(Signal::TERM)?;
        fs::remove_file(site.folder.join("port.key"))?;
        ixward_service::write_key(&site.folder.join("port.key"), &key)?;
        site.start_tunnel()?;
        await_traffic(&lab)
    })
}

#[test]
fn endpoints_inside_the_links_own_prefixes_work_under_strict_reverse_path_filtering() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, ONE_NETWORK)?;
        for (site, member) in lab.sites.iter().zip(&mut lab.roster.members) {
            let endpoint = &mut member.surelink_endpoints[0].address;
            let config = fs::read_to_string(site.config())?;
            fs::write(site.config(), config.replace(&endpoint.ip().to_string(), &site.inside()[0].to_string()))?;
            *endpoint = SocketAddr::new(site.inside()[0], endpoint.port());
            // ARP is filtered too, so it must ask from the LAN's address, as an exchange's rules demand anyway.
            site.host.run("cd /proc/sys/net/ipv4/conf/all; echo 1 >rp_filter; echo 2 >arp_announce")?;
        }
        lab.publish()?;
        start_tunnels(&mut lab)?;
        lab.link()?;
        await_traffic(&lab)?;
        awaits(&lab.sites[0], "/links/0/warnings", "the endpoint 10.2.0.1 lies in the link's prefixes")
    })
}

#[test]
fn an_expired_directory_ends_the_paths_and_not_the_protection() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, ONE_NETWORK)?;
        start_tunnels(&mut lab)?;
        lab.link()?;
        let (site, file) = (&lab.sites[0], lab.sites[0].folder.join("directory.bin"));
        let renew = |seconds| {
            let previous = ixward_service::read_directory(&file)?.unverified()?;
            let expires = SystemTime::now() + Duration::from_secs(seconds);
            let directory = Directory::draft(lab.roster.clone(), Some(&previous), expires)?;
            let mut signed = SignedDirectory::new(&directory);
            lab.root_keys.iter().for_each(|key| signed.sign(key));
            ixward_service::write_directory(&file, &signed).map(|()| directory.version())
        };
        // On a busy machine a version can expire before it is read.
        eventually("a short-lived directory to be accepted", || {
            let version = renew(3)?;
            std::thread::sleep(Duration::from_millis(1500));
            ensure!(site.status()?["directory_version"] == version);
            Ok(())
        })?;
        awaits(site, "/links/0/reason", "expired")?;
        assert!(site.paths()?.is_empty() && !crosses(site, &lab.sites[1], 0)?);
        assert!(site.host.run("ip route get 10.2.0.1")?.contains("surelink0"));
        renew(3600)?;
        await_traffic(&lab)
    })
}

#[test]
fn a_peer_that_lists_anothers_endpoint_does_not_take_its_path() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, Plan { sites: 3, networks: 2, ..Plan::default() })?;
        lab.roster.members[2].surelink_endpoints[1] = lab.roster.members[1].surelink_endpoints[1].clone();
        lab.publish()?;
        start_tunnels(&mut lab)?;
        for (site, peer) in [(0, 64502), (0, 64501), (1, 64500)] {
            lab.sites[site].ask(&format!("up AS{peer} --wait 0s"))?;
        }
        awaits(&lab.sites[0], "/links/1/paths/1/established", "true")?;
        awaits(&lab.sites[0], "/links/0/warnings", "transit is left out: AS64501 lists 198.51.100.2:4500 too")
    })
}
