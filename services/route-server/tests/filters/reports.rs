//! What the servers tell their registries, for the portal.

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use ixward_directory::{Authorisation, SecretKey, Side};
use ixward_lab::{Port, Registries, irr_answers};
use ixward_member::{Member, Reason, Settings};
use ixward_proto::registry::{
    EnrolRequest, ImportIrrRequest, ListRefusedRoutesRequest, ListSessionsRequest, SessionState,
};
use tempfile::TempDir;

use crate::{
    lab::soon,
    scene::{ANNOUNCER, nlri, range, route},
};

async fn enrol(registries: &Registries, key: &SecretKey) {
    let port = Port { asn: ANNOUNCER, name: "Announcer".into(), addresses: vec![[192, 0, 2, 1].into()] };
    registries.import(std::slice::from_ref(&port)).await.unwrap();
    let (prefixes, origins) = (vec![range("11.0.0.0/16")], vec![ANNOUNCER]);
    let irr = irr_answers(&Authorisation { asn: ANNOUNCER, prefixes, origins, ..Authorisation::default() });
    for registry in Side::BOTH.map(|side| &registries[side]) {
        let files = irr.iter().map(|(_, answer)| answer.clone().into()).collect();
        let import = ImportIrrRequest { asn: ANNOUNCER, files, dry_run: false };
        registry.admin().await.unwrap().import_irr(import).await.unwrap();
        let token = registry.token(port.addresses[0]).await.unwrap();
        registry.connect(key).await.unwrap().enrol(EnrolRequest { token }).await.unwrap();
    }
}

/// Waits until both registries show the port with this state, routes and refused routes, and list so many of the
/// latter. Gives the first of them.
async fn shown(registries: &Registries, wanted: (SessionState, u32, u32, usize)) -> Option<(String, u32, Reason)> {
    let mut first = None;
    for side in Side::BOTH {
        let mut admin = registries[side].admin().await.unwrap();
        first = loop {
            let ports = admin.list_sessions(ListSessionsRequest::default()).await.unwrap().into_inner().ports;
            let request = ListRefusedRoutesRequest { page_size: 1000, ..ListRefusedRoutesRequest::default() };
            let refused = admin.list_refused_routes(request).await.unwrap().into_inner();
            assert_eq!(refused.next_page_token, "");
            let session = ports.first().map(|port| port.sessions[0]).unwrap_or_default();
            if (session.state(), session.routes, session.refused, refused.routes.len()) == wanted {
                break refused.routes.into_iter().find_map(|route| route.refusal);
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        };
    }
    first.map(|refusal| (refusal.prefix.clone(), refusal.origin_asn, refusal.reason()))
}

#[tokio::test(flavor = "multi_thread")]
async fn each_registry_learns_of_sessions_and_refused_routes() {
    let (folder, key) = (TempDir::new_in("/tmp").unwrap(), Arc::new(SecretKey::generate()));
    let registries = Registries::start(folder.path(), 999, Ipv4Addr::LOCALHOST.into()).await.unwrap();
    enrol(&registries, &key).await;
    let servers = registries.start_pairs(1, ["filters: {}".into(), "filters: {}".into()]).await.unwrap();
    soon(shown(&registries, (SessionState::Down, 0, 0, 0))).await;

    let config = registries.directory_config();
    let directory = ixward_service::watch_directory(&config, folder.path(), &key).await.unwrap();
    let member = Member::start(Settings::new(key, directory)).unwrap();
    let leak: Vec<_> = (0..1200).map(|index| nlri(&format!("12.{}.{}.0/24", index >> 8, index & 255))).collect();
    for announced in [nlri("11.0.0.0/16"), nlri("10.0.0.0/8")].iter().chain(&leak) {
        member.announce(*announced, &route(&[ANNOUNCER])).unwrap();
    }
    soon(shown(&registries, (SessionState::Established, 1202, 1201, 1000))).await;

    leak.into_iter().for_each(|leaked| member.withdraw(leaked));
    let left = soon(shown(&registries, (SessionState::Established, 2, 1, 1))).await;
    assert_eq!(left, Some(("10.0.0.0/8".into(), ANNOUNCER, Reason::BogonPrefix)));
    for side in Side::BOTH {
        // The other operator's registry would refuse a report.
        assert!(!std::fs::read_to_string(servers.server_log(side)).unwrap().contains("may not make this call"));
    }
}
