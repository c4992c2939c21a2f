//! The three planes on veths of 1,500 bytes, with the kernel as every sender and receiver.

#![cfg(test)]

mod site;

use std::net::{IpAddr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io::ErrorKind, thread, time::Instant};

use ixward_firewall::RuleId;
use ixward_matching::{
    BATCH_TIME, Bits, Client, DATAGRAM_OVERHEAD, Entry, Epoch, Field, MAX_ROWS, ProcessorSetup, Recipient, Row,
};
use ixward_packet::Family;
use ixward_splitting::{Destination, Error, Rules, UDP_PORT};
use ixward_station::{Hop, Interface, Sorted, Station};
use rustix::io::Errno;
use site::{
    PATIENCE, PREFIXES, lan, nets, on_narrow_site, on_site, program, setups, shell, socket, wait_until, within,
};

const HOSTS: [[&str; 2]; 2] = [["198.51.100.2", "2001:db8:100::2"], ["198.51.100.130", "2001:db8:180::2"]];
/// The UDP payloads that make packets of 1,500 bytes.
const FULL: [usize; 2] = [1472, 1452];
const ONLY_PORT_7: &str = "
default: drop
rules:
  - {protocol: udp, destination-port: 7, action: pass}
";
const NAT: &str = "
default: drop
rules:
  - {established: true, action: pass}
  - {destination: 198.51.100.80, protocol: udp, destination-port: 80, action: {rewrite: {destination: 198.51.100.2, destination-port: 7}}}
  - {destination: '2001:db8:100::80', protocol: udp, destination-port: 80, action: {rewrite: {destination: '2001:db8:100::2', destination-port: 7}}}
";

fn at(address: &str, port: u16) -> SocketAddr {
    (address.parse::<IpAddr>().unwrap(), port).into()
}

fn receive(socket: &UdpSocket) -> (Vec<u8>, SocketAddr) {
    let mut bytes = [0; 2000];
    let (length, from) = socket.recv_from(&mut bytes).unwrap();
    (bytes[..length].to_vec(), from)
}

#[test]
fn two_members_lose_no_packet_while_their_epochs_change() {
    on_site(|site| {
        let (program, changes) = (program(ONLY_PORT_7), AtomicUsize::new(0));
        let rules = [Rules::new(&program), Rules::new(&program)];
        let mut epochs = [0, 1].map(|member| site.serve(member, &program, &rules[member]));
        // Many flows, so that both of the entry's queues have some.
        let stream = |member: usize, family: usize| {
            let to = at(HOSTS[member][family], 7);
            let (host, senders) = (socket("hosts", to), [(); 8].map(|()| socket("world", (lan(1)[family], 0))));
            let mut rounds = 0;
            while rounds < 5 || (changes.load(Relaxed) < 20 && rounds < 100_000) {
                let payload = |index: usize| vec![(rounds + index) as u8; if index < 8 { FULL[family] } else { index }];
                let mut sent: Vec<_> = (0..16).map(payload).collect();
                senders[0].send_to(b"blocked", (to.ip(), 8)).unwrap();
                sent.iter().zip(senders.iter().cycle()).for_each(|(bytes, from)| _ = from.send_to(bytes, to).unwrap());
                let mut got: Vec<_> = sent.iter().map(|_| receive(&host).0).collect();
                sent.sort();
                got.sort();
                assert_eq!(got, sent);
                rounds += 1;
            }
            rounds as u64
        };
        let first = epochs[0];
        let rounds = thread::scope(|scope| {
            let streams = [0, 1].map(|member| [0, 1].map(|family| scope.spawn(move || stream(member, family))));
            for member in [0, 1].repeat(10) {
                let judged = || site.clients[member].counts().unwrap().judged;
                let before = judged();
                wait_until("traffic flows", || judged() > before + 100);
                let old = std::mem::replace(&mut epochs[member], site.serve(member, &program, &rules[member]));
                site.retire(member, old);
                changes.fetch_add(1, Relaxed);
            }
            streams.map(|families| families.map(|stream| stream.join().unwrap()).iter().sum::<u64>())
        });

        for (member, client) in site.clients.iter().enumerate() {
            wait_until("all are judged", || client.counts().unwrap().judged == 17 * rounds[member]);
            let hits = |rule| rules[member].hits()[&RuleId { function: 0, rule }].packets;
            assert_eq!((hits(Some(0)), hits(None)), (16 * rounds[member], rounds[member]));
            let counts = client.counts().unwrap();
            assert_eq!((counts.rejected, counts.unknown_label, counts.functions.passed), (0, 0, 16 * rounds[member]));
        }
        assert_eq!(site.entry.totals().unwrap().taken, 17 * (rounds[0] + rounds[1]));
        wait_until("the first epoch is gone", || {
            site.processors[0].counts(first).unwrap().is_none() && site.clients[0].last_probe(first).unwrap().is_none()
        });
        let last = site.clients[0].last_probe(epochs[0]).unwrap();
        wait_until("probes go on", || site.clients[0].last_probe(epochs[0]).unwrap() > last);
    });
}

#[test]
fn the_client_routes_both_ways_and_takes_the_direct_path_only_when_told() {
    on_site(|site| {
        let (program, client) = (program(NAT), &site.clients[0]);
        let rules = Rules::new(&program);
        let epoch = site.serve(0, &program, &rules);
        client.adopt(rules.clone(), false).unwrap();
        let ends = [(0, "198.51.100.80"), (1, "2001:db8:100::80")].map(|(family, public)| {
            (
                socket("world", (lan(1)[family], 0)),
                socket("hosts", at(HOSTS[0][family], 7)),
                at(public, 80),
                FULL[family],
            )
        });
        let converse = || {
            for (world, host, public, length) in &ends {
                let (caller, payload) = (world.local_addr().unwrap(), vec![7; *length]);
                world.send_to(b"blocked", host.local_addr().unwrap()).unwrap();
                world.send_to(&payload, public).unwrap();
                assert_eq!(receive(host), (payload.clone(), caller));
                host.send_to(&payload, caller).unwrap();
                assert_eq!(receive(world), (payload, *public));

                let inner = socket("hosts", (host.local_addr().unwrap().ip(), 0));
                inner.send_to(b"out", caller).unwrap();
                world.send_to(b"established", receive(world).1).unwrap();
                assert_eq!(receive(&inner).0, b"established");
            }
        };
        converse();
        // The blocked packets are flows of their own, and may still wait for the entry's other thread.
        wait_until("the blocked packets are judged", || client.counts().unwrap().functions.dropped_by_rule == 2);
        let (world, _, public, _) = &ends[0];

        site.entry.remove(&0).unwrap();
        site.retire(0, epoch);
        world.send_to(b"no member", public).unwrap();
        wait_until("the entry drops it", || site.entry.totals().unwrap().no_member == 1);
        shell("ip -n world route replace default via 192.0.2.30; ip -n world route replace default via 2001:db8::30");
        world.send_to(b"plain", public).unwrap();
        wait_until("the client drops it", || client.counts().unwrap().direct_dropped == 1);
        wait_until("the epoch is gone", || client.last_probe(epoch).unwrap().is_none());

        client.adopt(rules, true).unwrap();
        converse();
        let counts = client.counts().unwrap();
        assert_eq!((counts.direct_judged, counts.functions.dropped_by_rule), (6, 4));
    });
}

#[test]
fn full_size_packets_enter_a_vlan_tagged_and_leave_it_untagged() {
    on_site(|site| {
        let program = program("rules: [{protocol: udp, action: {vlan: 7}}]");
        site.serve(0, &program, &Rules::new(&program));
        let addresses = nets(["198.51.100.3/25", "2001:db8:100::3/64"]);
        let interface = Interface { mac: site.spare.0.mac(), addresses, mtu: 1500, is_trunk: true, udp_port: None };
        let (mut station, mut frames) = (Station::for_queues(site.spare, &interface, Instant::now()).remove(0), vec![]);
        for (family, (gateway, start, width)) in
            [("198.51.100.1", 12, 4), ("2001:db8:100::1", 8, 16)].into_iter().enumerate()
        {
            let (world, payload) = (socket("world", (lan(1)[family], 7)), vec![7; FULL[family]]);
            let host = SocketAddr::new(interface.addresses[family].addr(), 7);
            world.send_to(&payload, host).unwrap();
            world.set_nonblocking(true).unwrap();
            wait_until("the echo is back", || {
                station.receive(&mut frames, Instant::now());
                for frame in frames.iter_mut().map(AsMut::as_mut) {
                    let Sorted::Packet(packet, vlan) = station.sort(frame) else { continue };
                    assert_eq!((vlan, packet.ip.len()), (Some(7), 1500));
                    // Swapping the addresses changes no checksum.
                    let ip = &mut frame[packet.ip];
                    ip[start..][..2 * width].rotate_left(width);
                    station.host.send_packet(Hop { address: at(gateway, 0).ip(), vlan }, ip);
                }
                station.flush();
                world.peek_from(&mut []).is_ok()
            });
            assert_eq!(receive(&world), (payload, host));
        }
    });
}

#[test]
fn bad_set_ups_and_datagrams_are_refused_and_harm_no_member() {
    on_site(|site| {
        let program = program(ONLY_PORT_7);
        let epoch = site.serve(0, &program, &Rules::new(&program));
        let party = Destination::on_link(lan(20)[0]);
        let install = |prefixes, count| {
            site.entry.install(1, &nets(prefixes), setups(&program).entry, party, &vec![party; count])
        };
        assert!(matches!(install(PREFIXES[0], 2), Err(Error::PrefixTaken(_))));
        assert!(matches!(install(PREFIXES[1], 3), Err(Error::Processors { expected: 2, given: 3 })));
        let encoded = setups(&program).processors.remove(0).encode();
        let twice = [(); 2].map(|()| site.processors[0].install(1, ProcessorSetup::decode(&encoded).unwrap(), party));
        assert!(matches!(twice, [Ok(()), Err(Error::EpochTaken)]));

        let world = socket("world", (lan(1)[0], 0));
        for host in [20, 30] {
            for junk in [vec![], vec![1; 100], epoch.0.to_le_bytes().to_vec(), epoch.0.to_le_bytes().repeat(100)] {
                world.send_to(&junk, (lan(host)[0], UDP_PORT)).unwrap();
            }
        }
        wait_until("the junk is counted", || {
            let (processor, client) = (site.processors[0].totals().unwrap(), site.clients[0].counts().unwrap());
            [processor.unknown_epoch, processor.all.rejected, client.unknown_epoch, client.rejected] == [2; 4]
        });
        let host = socket("hosts", at(HOSTS[0][0], 7));
        world.send_to(b"served", host.local_addr().unwrap()).unwrap();
        assert_eq!(receive(&host).0, b"served");
    });
}

/// The kernel gives a socket only errors that have right checksums, and quote its own addresses and ports.
#[test]
fn the_client_reports_expired_and_oversized_packets_as_they_were_sent() {
    check_errors(&NAT.replace("protocol: udp, ", ""));
}

#[test]
fn its_errors_do_not_tell_what_the_rules_drop() {
    check_errors("default: drop");
}

fn check_errors(rules: &str) {
    on_narrow_site(1400, 2500, |site| {
        let program = program(rules);
        site.serve(0, &program, &Rules::new(&program));
        for (family, public) in ["198.51.100.80", "2001:db8:100::80"].into_iter().enumerate() {
            let (world, public) = (socket("world", (lan(1)[family], 0)), at(public, 80));
            world.connect(public).unwrap();
            world.send(&vec![7; FULL[family]]).unwrap();
            assert_eq!(world.recv(&mut []).unwrap_err().raw_os_error(), Some(Errno::MSGSIZE.raw_os_error()));
            shell(&format!("ip -n world route get {} | grep -q 'mtu 1400'", public.ip()));

            let gateway = at(["198.51.100.1", "2001:db8:100::1"][family], 0).ip();
            for (stack, via, to) in [("world", lan(10)[family], public), ("hosts", gateway, (lan(2)[family], 7).into())]
            {
                shell(&format!("ip -n {stack} route add {} via {via} hoplimit 1", to.ip()));
                let refusal = within(stack, move || TcpStream::connect_timeout(&to, PATIENCE)).unwrap_err();
                assert_eq!(refusal.kind(), ErrorKind::HostUnreachable, "from {stack} to {to}");
            }
        }
        let counts = site.clients[0].counts().unwrap();
        assert!(counts.expired >= 4 && counts.too_big == 2, "{counts:?}");
    });
}

#[test]
fn a_flood_at_one_member_is_cut_to_its_rate_and_costs_another_nothing() {
    on_narrow_site(1500, 1, |site| {
        let program = program(ONLY_PORT_7);
        // Before the set-up, since a thread that is held up pays for a packet at the time that it read last.
        let began = Instant::now();
        (0..2).for_each(|member| _ = site.serve(member, &program, &Rules::new(&program)));
        let (senders, host) = ([(); 8].map(|()| socket("world", (lan(1)[0], 0))), socket("hosts", at(HOSTS[1][0], 7)));
        for round in 1..=10 {
            senders.iter().cycle().take(200).for_each(|it| _ = it.send_to(&[0; 8], at(HOSTS[0][0], 8)).unwrap());
            senders[0].send_to(b"served", host.local_addr().unwrap()).unwrap();
            assert_eq!(receive(&host).0, b"served");
            wait_until("all are counted", || {
                site.entry.totals().is_ok_and(|it| it.taken + it.over_quota == 201 * round)
            });
        }
        // With its tokens, each has 100 bytes, so 1,250 a second fit. Each of the two threads may overdraw a burst.
        let taken = site.entry.totals().unwrap().taken - 10;
        assert!(taken > 0 && taken as f64 <= 1250.0 * (began.elapsed().as_secs_f64() + 0.03), "{taken}");
        wait_until("all that were taken are judged", || site.clients[0].counts().unwrap().judged == taken);
    });
}

#[test]
fn a_huge_table_with_lone_packets_does_not_hold_up_another_member() {
    on_site(|site| {
        let (listener, small) = (socket("world", (lan(1)[0], UDP_PORT)), program(ONLY_PORT_7));
        let mut huge = small.clone();
        let value = |source| Bits::default().with(Family::V4, Field::Source, source);
        huge.table.masks[0].v4 = value(u128::MAX);
        huge.table.rows =
            (0..MAX_ROWS as u128).map(|at| Row { mask: 0, family: Family::V4, value: value(at), verdict: 0 }).collect();
        let [(heavy, mut heavy_entry), (light, mut light_entry)] =
            [(0, &huge), (1, &small)].map(|(member, program)| {
                let mut setups = setups(program);
                site.processors[1]
                    .install(member, setups.processors.remove(0), Destination::on_link(lan(1)[0]))
                    .unwrap();
                (setups.epoch, Entry::for_cores(setups.entry, 1).remove(0))
            });
        let mut now = Instant::now();
        let mut lone_packet = |entry: &mut Entry| {
            let send = &mut |to, datagram: &[u8]| {
                if to == Recipient::Processor(0) {
                    listener.send_to(datagram, (lan(21)[0], UDP_PORT)).unwrap();
                }
            };
            now += BATCH_TIME;
            entry.probe(now, send);
            entry.flush(send);
        };
        // What the kernel holds for its first ARP answer can be overtaken, and a processor ignores an older batch.
        lone_packet(&mut light_entry);
        receive(&listener);
        // A round fails only if this thread is held up for as long as 20 such batches take.
        wait_until("the light member's share overtakes the heavy one's", || {
            (0..20).for_each(|_| lone_packet(&mut heavy_entry));
            lone_packet(&mut light_entry);
            let (mut awaited, mut last) = (21, light);
            while awaited > 0 {
                let datagram = receive(&listener).0;
                awaited -= (datagram.len() - DATAGRAM_OVERHEAD - 9) / 16;
                last = Epoch::of(&datagram).unwrap();
            }
            last == heavy
        });
    });
}

/// The kernel checks every checksum, and the addresses on its loopback are reached only through a next hop.
#[test]
fn a_client_behind_the_members_router_gets_valid_datagrams() {
    on_site(|site| {
        shell("ip -n world address add 203.0.113.9/32 dev lo; ip -n world address add 2001:db8:9::9/128 dev lo");
        let listener = socket("world", (Ipv6Addr::UNSPECIFIED, UDP_PORT));
        let (program, mut clients) = (program(ONLY_PORT_7), Vec::new());
        for (member, address) in ["203.0.113.9", "2001:db8:9::9"].into_iter().enumerate() {
            let (setups, client) =
                (setups(&program), Destination { address: at(address, 0).ip(), next_hop: lan(1)[0] });
            site.processors
                .iter()
                .zip(setups.processors)
                .for_each(|(plane, it)| plane.install(member, it, client).unwrap());
            let processors = [20, 21].map(|host| Destination::on_link(lan(host)[member]));
            site.entry.install(member, &nets(PREFIXES[member]), setups.entry, client, &processors).unwrap();
            clients.push(Client::new(setups.client));
        }
        wait_until("both have a whole probe", || {
            let datagram = receive(&listener).0;
            clients.retain_mut(|client| {
                _ = client.receive(&mut datagram.clone(), &mut |_, _| panic!("no packet was sent"));
                client.take_counts().probes == 0
            });
            clients.is_empty()
        });
    });
}
