//! What an entry and a processor refuse a member that speaks to them itself.

use std::net::UdpSocket;

use anyhow::{Result, ensure};
use ixward_directory::{PrefixRange, SecretKey};
use ixward_firewall::{Chain, compile};
use ixward_matching::{Client, Epoch, PROTOCOL, Setups, set_up};
use ixward_proto::splitbox::{
    GreetRequest, InspectRequest, InstallRequest, RemoveRequest, party_service_client::PartyServiceClient,
};
use ixward_sandbox::{eventually, sandboxed};
use ixward_splitting::UDP_PORT;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rustix::process::Signal;
use tonic::{Code, transport::Channel};

use crate::site::{PATIENCE, PORTS, PREFIXES, Site, endpoint, shell};
use crate::{THREE, passing};

/// Behind the second member's port.
const CLIENT: &str = "203.0.113.9";

struct Caller<'a> {
    site: &'a Site,
    client: PartyServiceClient<Channel>,
    start: Vec<u8>,
}

impl<'a> Caller<'a> {
    fn new(site: &'a Site, key: &SecretKey, party: &str) -> Result<Self> {
        let mut hosts = site.directory.splitbox_entries().iter().chain(site.directory.splitbox_processors());
        let server = &hosts.find(|host| host.server.endpoint == endpoint(party)).unwrap().server;
        site.agent.runtime.block_on(async {
            let mut client = PartyServiceClient::new(ixward_transport::connect(key, server).await?);
            let other = client.greet(GreetRequest { protocol: PROTOCOL + 1 }).await;
            assert!(other.unwrap_err().message().contains("upgrade the older"));
            let start = client.greet(GreetRequest { protocol: PROTOCOL }).await?.into_inner().start.into();
            Ok(Self { site, client, start })
        })
    }

    /// For this start, unless the request names one.
    fn install(&self, request: &InstallRequest) -> Code {
        let start = if request.start.is_empty() { self.start.clone().into() } else { request.start.clone() };
        let outcome =
            self.site.agent.runtime.block_on(self.client.clone().install(InstallRequest { start, ..request.clone() }));
        outcome.map_or_else(|status| status.code(), |_| Code::Ok)
    }

    fn holds(&self, Epoch(epoch): Epoch) -> bool {
        self.site.agent.runtime.block_on(self.client.clone().inspect(InspectRequest { epoch })).unwrap().get_ref().held
    }

    fn remove(&self, Epoch(epoch): Epoch) {
        self.site.agent.runtime.block_on(self.client.clone().remove(RemoveRequest { epoch })).unwrap();
    }
}

/// The second member's requests of the entry and two processors.
fn requests() -> (Client, [InstallRequest; 3]) {
    let table = compile(&Chain::parse(&passing("7")).unwrap(), &[0; 32]).unwrap().table;
    let Setups { entry, processors, client, .. } = set_up(&table, 2, &mut rand::rng()).unwrap();
    let request = |setup: Vec<u8>| InstallRequest {
        setup: setup.into(),
        client_addresses: vec![CLIENT.into()],
        ..Default::default()
    };
    let (prefixes, named) = (vec![PREFIXES[1].into()], THREE[1..].iter().map(|it| endpoint(it)).collect());
    let entry = InstallRequest { prefixes, processors: named, ..request(entry.encode()) };
    let all: Vec<_> = [entry].into_iter().chain(processors.into_iter().map(|it| request(it.encode()))).collect();
    (Client::new(client), all.try_into().unwrap())
}

#[test]
fn a_member_gets_only_what_the_directory_gives_it_and_only_while_it_does() -> Result<()> {
    sandboxed(|folder| {
        let mut site = Site::new(folder, &THREE)?;
        site.start(&THREE, "")?;
        assert!(Caller::new(&site, &SecretKey::generate(), "entry0").is_err());
        let callers = THREE.map(|party| Caller::new(&site, &site.members[1], party).unwrap());
        let (mut client, good) = requests();
        for address in [PORTS[0], "192.0.2.12", "198.51.100.2", "224.0.0.1", "::ffff:203.0.113.9"] {
            for (caller, request) in callers.iter().zip(&good) {
                let aimed = InstallRequest { client_addresses: vec![address.into()], ..request.clone() };
                assert_eq!(caller.install(&aimed), Code::PermissionDenied, "{address}");
            }
        }
        let prefix = |it: &str| InstallRequest { prefixes: vec![it.into()], ..good[0].clone() };
        let second = |it: String| InstallRequest { processors: vec![endpoint("processor0"), it], ..good[0].clone() };
        for (request, code) in [
            (prefix(PREFIXES[0]), Code::PermissionDenied),
            (prefix("203.0.112.0/23"), Code::PermissionDenied),
            (prefix("203.0.113.1/24"), Code::InvalidArgument),
            (second(endpoint("entry0")), Code::PermissionDenied),
            (second(endpoint("processor0")), Code::InvalidArgument),
            (InstallRequest { prefixes: vec![PREFIXES[1].into(); 1025], ..good[0].clone() }, Code::ResourceExhausted),
            (good[1].clone(), Code::InvalidArgument),
        ] {
            assert_eq!(callers[0].install(&request), code);
        }
        let swarm = InstallRequest { processors: vec![String::new(); 100_000], ..good[1].clone() };
        let refusal = site.agent.runtime.block_on(callers[1].client.clone().install(swarm)).unwrap_err();
        assert_eq!(refusal.message(), "a message may have 4096 fields");

        shell(&format!("ip address add {CLIENT} dev lo"))?;
        let (socket, epoch, mut datagram) = (UdpSocket::bind((CLIENT, UDP_PORT))?, client.epoch(), [0; 2000]);
        socket.set_read_timeout(Some(PATIENCE))?;
        assert_eq!([2, 1, 0].map(|party| callers[party].install(&good[party])), [Code::Ok; 3]);
        while client.take_counts().probes == 0 {
            let length = socket.recv(&mut datagram)?;
            client.receive(&mut datagram[..length], &mut |_, _| panic!("no packet was sent"))?;
        }
        for (party, caller) in THREE.iter().zip(&callers) {
            let other = Caller::new(&site, &site.members[0], party)?;
            other.remove(epoch);
            assert!(caller.holds(epoch) && !other.holds(epoch));
        }

        drop(callers);
        let members_become = |site: &Site, expected: [u64; 3]| {
            eventually("the members to change", || {
                let members = THREE.iter().map(|party| site.metric(party, "members")).collect::<Result<Vec<_>>>()?;
                ensure!(members == expected, "{members:?}");
                Ok(())
            })
        };
        members_become(&site, [1, 1, 1])?;
        site.amend(|roster| {
            let range = &mut roster.authorisations[1].prefixes[0];
            (range.prefix, range.min_length, range.max_length) = ("203.0.113.0/25".parse().unwrap(), 25, 25);
        })?;
        members_become(&site, [0, 1, 1])?;
        site.amend(|roster| _ = (roster.members.pop(), roster.authorisations.pop()))?;
        members_become(&site, [0, 0, 0])
    })
}

#[test]
fn a_transit_can_neither_take_nor_lock_out_the_prefix_of_a_member_that_it_carries() -> Result<()> {
    sandboxed(|folder| {
        let mut site = Site::new(folder, &THREE)?;
        let (customer, transit, shared) = (0, 1, "198.18.0.0/24");
        let range = |text: &str| PrefixRange { prefix: text.parse().unwrap(), min_length: 24, max_length: 24 };
        // At first both carry it for a third network.
        site.amend(|roster| {
            roster.authorisations.iter_mut().for_each(|it| it.prefixes.push(range(shared)));
            roster.authorisations[transit].prefixes.push(range("198.51.0.0/16"));
        })?;
        site.start(&THREE[..1], "")?;
        let claim = |site: &Site, member: usize, prefix: &str| {
            let (prefixes, client_addresses) = (vec![prefix.into()], vec![PORTS[member].into()]);
            let request = InstallRequest { prefixes, client_addresses, ..requests().1[0].clone() };
            Caller::new(site, &site.members[member], "entry0").unwrap().install(&request)
        };
        assert_eq!(claim(&site, transit, "198.51.100.0/25"), Code::PermissionDenied);
        assert_eq!(
            [(transit, "198.51.0.0/16"), (customer, PREFIXES[0])].map(|it| claim(&site, it.0, it.1)),
            [Code::Ok; 2]
        );
        assert_eq!(claim(&site, customer, shared), Code::Ok);
        assert_eq!(claim(&site, transit, "198.18.0.0/25"), Code::FailedPrecondition);
        assert_eq!([(customer, PREFIXES[0]), (transit, shared)].map(|it| claim(&site, it.0, it.1)), [Code::Ok; 2]);
        assert_eq!(claim(&site, customer, "198.18.0.7/32"), Code::FailedPrecondition);

        site.amend(|roster| roster.authorisations[transit].origins.push(64500))?;
        eventually("the customer to get it", || {
            ensure!(site.metric("entry0", "members")? == 1 && claim(&site, customer, shared) == Code::Ok, "not yet");
            Ok(())
        })?;
        assert_eq!([shared, "198.18.0.0/25"].map(|it| claim(&site, transit, it)), [Code::PermissionDenied; 2]);
        Ok(())
    })
}

#[test]
fn a_set_up_serves_once_and_quotas_hold_for_each_member_alone() -> Result<()> {
    sandboxed(|folder| {
        let mut site = Site::new(folder, &THREE)?;
        site.start(&THREE[..2], "quotas: {set-ups-per-minute: 100000}")?;
        let ((client, mut good), rng) = (requests(), &mut StdRng::seed_from_u64(1));
        for (party, request) in THREE[..2].iter().zip(&mut good) {
            let caller = Caller::new(&site, &site.members[1], party)?;
            assert_eq!(caller.install(request), Code::Ok);
            caller.remove(client.epoch());
            assert!(caller.install(request) == Code::AlreadyExists && !caller.holds(client.epoch()));
            request.start = caller.start.clone().into();
            for _ in 0..100 {
                let (mut damaged, mut setup) = (request.clone(), request.setup.to_vec());
                let text = damaged.prefixes.iter_mut().chain(&mut damaged.client_addresses).nth(rng.random_range(0..3));
                match text {
                    Some(text) => {
                        text.insert(rng.random_range(0..text.len()), ['0', '.', '/', ':', 'é'][rng.random_range(0..5)])
                    }
                    // Past the epoch, which stays a used one.
                    None => setup[rng.random_range(10..request.setup.len())] = rng.random(),
                }
                let code = caller.install(&InstallRequest { setup: setup.into(), ..damaged });
                assert!(
                    matches!(
                        code,
                        Code::InvalidArgument | Code::PermissionDenied | Code::AlreadyExists | Code::ResourceExhausted
                    ),
                    "{code}"
                );
            }
        }
        THREE[..2].iter().try_for_each(|party| site.stop(party, Signal::KILL))?;
        site.start(&THREE[..2], "quotas: {set-ups-per-minute: 2, epochs: 3}")?;
        let [entry, processor] = [0, 1].map(|party| Caller::new(&site, &site.members[1], THREE[party]).unwrap());
        assert_eq!([entry.install(&good[0]), processor.install(&good[1])], [Code::Aborted; 2]);
        assert_eq!([(); 2].map(|()| entry.install(&requests().1[0])), [Code::Ok, Code::ResourceExhausted]);
        assert_eq!(
            processor.install(&InstallRequest { keep: vec![1, 2, 3], ..requests().1[1].clone() }),
            Code::ResourceExhausted
        );

        let (other, [(first, earlier), (second, later)]) =
            (Caller::new(&site, &site.members[0], "processor0")?, [requests(), requests()]);
        for request in [&earlier[1], &later[1]] {
            assert_eq!(
                other.install(&InstallRequest { client_addresses: vec![PORTS[0].into()], ..request.clone() }),
                Code::Ok
            );
        }
        assert!(!other.holds(first.epoch()) && other.holds(second.epoch()), "an epoch that is not kept ends");
        Ok(())
    })
}
