//! Against strongSwan as Debian ships it.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use ixward_keying::{Peer, State, Timers};
use ixward_lab::{StockLink, StockPeer};
use ixward_sandbox::{eventually, sandboxed};

use crate::network::{Host, IKE, Identity, REKEYS, RESPONSES, block, blocked, hosts, replace_rules, unblock};
use crate::traffic::{Iperf, Ping, Traffic};
use crate::tunnel::Tunnel;

fn gateway(host: &Host, other: &Host, identity: &Identity) -> Result<StockPeer> {
    let link = StockLink {
        local: host.endpoint(0).ip(),
        remote: other.endpoint(0),
        own: &host.prefixes()?,
        peer: &other.prefixes()?,
        secret_key: &identity.secret,
        public_key: identity.public,
        peer_key: other.identity.public,
    };
    StockPeer::start(&host.namespace, &host.folder, &link)
}

fn peer(ours: &Host, theirs: &Host) -> Result<Peer> {
    Ok(Peer::Stock { key: theirs.identity.public, own: ours.prefixes()?, peer: theirs.prefixes()? })
}

/// Waits for one IKE SA with one working pair of ESP SAs, and returns strongSwan's account of it.
fn at_rest(stock: &StockPeer) -> Result<String> {
    eventually("the stock peer to rest", || {
        let sas = stock.swanctl("--list-sas")?;
        let counts =
            ["IKEv2", "ESTABLISHED", "INSTALLED", "REKEY", "DELETING", "active:"].map(|w| sas.matches(w).count());
        ensure!(counts == [1, 1, 1, 0, 0, 0], "{sas}");
        Ok(sas)
    })
}

/// Rekeys from each side and from both at once, and returns the traffic, which has flowed after each.
fn through_rekeys<T: Traffic>(
    folder: &Path,
    traffic: fn(&Host, &Host) -> Result<T>,
    then: fn(T) -> Result<()>,
) -> Result<()> {
    let [ours, theirs] = &hosts(folder)?;
    let stock = gateway(theirs, ours, &theirs.identity)?;
    let tunnel =
        Tunnel::start(ours, theirs, Timers { ike_timeout: Timers::default().dead_after, ..Timers::default() })?;
    tunnel.add_path(0, peer(ours, theirs)?)?;
    let first = tunnel.until_settled(0)?;
    assert!(!first.esn, "libipsec has no extended sequence numbers");
    at_rest(&stock)?;
    let traffic = traffic(ours, theirs)?;

    let from_ours = || {
        tunnel.keying.rekey(0);
        Ok(())
    };
    let from_theirs = || stock.swanctl("--rekey --child surelink").map(drop);
    let lose = |packets: &str| [ours, theirs].iter().try_for_each(|host| block(host, packets));
    let both_lost = || {
        eventually("a loss each way", || {
            ensure!(blocked(ours)? > 0 && blocked(theirs)? > 0);
            Ok(())
        })
    };
    let begin_both = || lose(REKEYS).and_then(|()| from_ours()).and_then(|()| from_theirs()).and_then(|()| both_lost());
    // The request that is repeated first overtakes the other.
    let requests_lost = || begin_both().and_then(|()| unblock());
    // Both are answered, so the nonces decide which new SA stays (RFC 7296 2.8.1).
    let responses_lost = || {
        begin_both()?;
        replace_rules(|| lose(&format!("{REKEYS} {RESPONSES}")))?;
        both_lost().and_then(|()| unblock())
    };
    let rekeys: [&dyn Fn() -> Result<()>; 4] = [&from_ours, &from_theirs, &requests_lost, &responses_lost];
    for rekey in rekeys {
        let before = tunnel.status(0)?.rekeys;
        rekey()?;
        tunnel.until(0, "a rekey", |status| status.rekeys > before)?;
        let sas = at_rest(&stock)?;
        assert!(sas.contains("ESP:AES_GCM_16-128/CURVE_25519"), "no new key exchange in {sas}");
        traffic.flows()?;
    }
    let log = stock.log()?;
    assert!(log.lines().any(|line| line.contains("detected") && line.contains("collision")), "{log}");

    stock.swanctl("--rekey --ike surelink")?;
    tunnel.until(0, "a new IKE SA", |status| status.ike_rekeys == 1)?;
    at_rest(&stock)?;
    let before = tunnel.status(0)?.rekeys;
    from_ours()?;
    let last = tunnel.until(0, "a rekey under it", |status| status.rekeys > before)?;
    assert_eq!((last.state, last.since, last.sessions), (State::Up, first.since, 1));
    traffic.flows()?;
    then(traffic)
}

#[test]
fn no_ping_is_lost_through_rekeys() -> Result<()> {
    sandboxed(|folder| through_rekeys(folder, Ping::start, Ping::lost_none))
}

#[test]
fn iperf3_runs_through_rekeys() -> Result<()> {
    sandboxed(|folder| through_rekeys(folder, Iperf::start, |iperf| iperf.flows()))
}

#[test]
fn it_may_connect_first_and_is_told_when_the_tunnel_stops() -> Result<()> {
    sandboxed(|folder| {
        let [ours, theirs] = &hosts(folder)?;
        // Requests from the end that began an IKE SA have the flags 0x08.
        block(ours, &format!("{IKE} @th,248,8 0x08"))?;
        let tunnel = Tunnel::start(ours, theirs, Timers::default())?;
        tunnel.add_path(0, peer(ours, theirs)?)?;
        // A member's path gives our key another name.
        tunnel.add_path(1, Peer::Member { key: Identity::new()?.public, path_name: "lan".into() })?;
        let stock = gateway(theirs, ours, &theirs.identity)?;
        stock.initiate()?;
        Ping::start(theirs, ours)?.lost_none()?;
        tunnel.until_settled(0)?;

        drop(tunnel);
        eventually("the goodbye", || {
            ensure!(stock.log()?.contains("received DELETE for IKE_SA"));
            Ok(())
        })
    })
}

#[test]
fn another_key_and_other_prefixes_are_told_apart() -> Result<()> {
    sandboxed(|folder| {
        let [ours, theirs] = &hosts(folder)?;
        let actual = Identity::new()?;
        let stock = gateway(theirs, ours, &actual)?;
        let tunnel = Tunnel::start(ours, theirs, Timers::default())?;
        tunnel.add_path(0, peer(ours, theirs)?)?;
        tunnel.until_in(0, State::AuthenticationFailed)?;

        // It takes the name of the expected key, so only the signature gives it away.
        let file = theirs.folder.join("swanctl.conf");
        let honest = fs::read_to_string(&file)?;
        let name = digest(&SHA1_FOR_LEGACY_USE_ONLY, &theirs.identity.public_der);
        fs::write(&file, honest.replace("gateway.pub", &format!("gateway.pub\nid = \"@#{}\"", hex::encode(name))))?;
        stock.swanctl("--load-conns")?;
        let refusal = stock.initiate().expect_err("the key is not the configured one");
        assert!(format!("{refusal:#}").contains("AUTHENTICATION_FAILED"), "{refusal:#}");
        assert!(!tunnel.has_sa());
        fs::write(&file, honest)?;
        stock.swanctl("--load-all --clear")?;

        let elsewhere = vec!["10.9.0.0/24".parse()?];
        tunnel.keying.set_path(0, Peer::Stock { key: actual.public, own: ours.prefixes()?, peer: elsewhere });
        tunnel.until_in(0, State::Mismatch)?;
        assert!(!tunnel.has_sa());
        Ok(())
    })
}
