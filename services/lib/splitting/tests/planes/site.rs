//! An entry, two processors and two clients on one bridge, between two of the kernel's IP stacks.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};
use std::{fs::File, os::fd::AsFd, process::Command, sync::Arc, thread};

use ipnet::IpNet;
use ixward_firewall::{Chain, Program, compile};
use ixward_functions::{Functions, Limits};
use ixward_matching::{Epoch, Setups, set_up};
use ixward_packetio::{Opened, PortConfig, open};
use ixward_splitting::{ClientPlane, Destination, EntryPlane, ProcessorPlane, Rules, Side};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

pub const PATIENCE: Duration = Duration::from_secs(60);
const PORTS: [(&str, u16); 8] = [
    ("entry", 2),
    ("processor0", 2),
    ("processor1", 1),
    ("outside0", 1),
    ("inside0", 1),
    ("outside1", 1),
    ("inside1", 1),
    ("spare", 1),
];
pub const PREFIXES: [[&str; 2]; 2] =
    [["198.51.100.0/24", "2001:db8:100::/40"], ["198.51.100.128/25", "2001:db8:180::/48"]];
/// The first member's hosts are on its client's link, and the second's are behind a gateway.
const STACKS: &str = "
    mount -t tmpfs none /run
    for stack in world hosts; do
        ip netns add $stack
        ip netns exec $stack sh -c 'echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad'
        ip link set $stack netns $stack up
        ip -n $stack link set lo up
    done
    ip -n world -batch - <<END
        address add 192.0.2.1/24 dev world
        address add 2001:db8::1/64 dev world nodad
        route add default via 192.0.2.10
        route add default via 2001:db8::10
END
    ip -n hosts -batch - <<END
        address add 198.51.100.2/25 dev hosts
        address add 2001:db8:100::2/64 dev hosts nodad
        address add 10.0.0.2/24 dev hosts
        address add fd00::2/64 dev hosts nodad
        address add 198.51.100.130/32 dev lo
        address add 2001:db8:180::2/128 dev lo
        route add default via 198.51.100.1
        route add default via 2001:db8:100::1
END
    until bridge link show dev world-port | grep -q forwarding && bridge link show dev hosts-port | grep -q forwarding; do
        sleep 0.05
    done
";

pub struct Site {
    pub entry: EntryPlane<usize>,
    pub processors: [ProcessorPlane<usize>; 2],
    pub clients: [ClientPlane; 2],
    /// For a host on a VLAN, which not every kernel can be.
    pub spare: Opened,
}

pub fn on_site(test: impl FnOnce(Site)) {
    on_narrow_site(1500, 2500, test);
}

pub fn on_narrow_site(inside_mtu: u16, megabits_per_second: u32, test: impl FnOnce(Site)) {
    let names = PORTS.iter().map(|(name, _)| *name).chain(["world", "hosts"]);
    let ports: Vec<_> = names.zip(1..).map(|(name, number)| (name, [2, 0, 0, 0, 0, number])).collect();
    ixward_lab::on_lan(&ports, async { test(Site::start(inside_mtu, megabits_per_second)) });
}

pub fn shell(script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).status().unwrap().success());
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

pub fn within<T: Send + 'static>(stack: &str, work: impl FnOnce() -> T + Send + 'static) -> T {
    let namespace = File::open(format!("/run/netns/{stack}")).unwrap();
    let visit = move || {
        move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
        work()
    };
    thread::spawn(visit).join().unwrap()
}

pub fn socket(stack: &str, address: impl Into<SocketAddr>) -> UdpSocket {
    let address = address.into();
    let socket = within(stack, move || UdpSocket::bind(address)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

/// A host's two addresses on the peering LAN.
pub fn lan(host: u8) -> [IpAddr; 2] {
    [[192, 0, 2, host].into(), format!("2001:db8::{host}").parse().unwrap()]
}

pub fn nets(texts: [&str; 2]) -> Vec<IpNet> {
    texts.map(|text| text.parse().unwrap()).to_vec()
}

pub fn program(rules: &str) -> Program {
    compile(&Chain::parse(rules).unwrap(), &[0; 32]).unwrap()
}

pub fn setups(program: &Program) -> Setups {
    set_up(&program.table, 2, &mut rand::rng()).unwrap()
}

impl Site {
    fn start(inside_mtu: u16, megabits_per_second: u32) -> Self {
        shell(STACKS);
        let config = |(name, queues)| {
            let device = format!("net_af_packet_{name},iface={name},qpairs={queues},framecnt=2048");
            PortConfig { pci: None, r#virtual: Some(device), queues, mtu: 1500 }
        };
        let mut ports = open(&PORTS.map(config)).unwrap().into_iter();
        let mut port = || ports.next().unwrap();
        let entry = EntryPlane::start(port(), &lan(10), megabits_per_second).unwrap();
        let processors = [20, 21].map(|host| ProcessorPlane::start(port(), &lan(host)).unwrap());
        let side = |port: Opened, addresses, gateways| Side { port, mtu: 1500, addresses, gateways };
        let gateways = nets(["10.0.0.2/32", "fd00::2/128"]).iter().map(IpNet::addr).collect();
        let insides =
            [(30, ["198.51.100.1/25", "2001:db8:100::1/64"], vec![]), (31, ["10.0.0.1/24", "fd00::1/64"], gateways)];
        let clients = insides.map(|(host, addresses, gateways)| {
            let outside = side(port(), lan(host).map(Into::into).to_vec(), lan(1).to_vec());
            let functions = Functions::new(Limits::default(), &[0; 32]);
            let inside = Side { mtu: inside_mtu, ..side(port(), nets(addresses), gateways) };
            ClientPlane::start(outside, inside, functions).unwrap()
        });
        Self { entry, processors, clients, spare: port() }
    }

    /// Sets an epoch up, and waits for its probe. The first member's links are over IPv4, and the second's over IPv6.
    pub fn serve(&self, member: usize, program: &Program, rules: &Arc<Rules>) -> Epoch {
        let Setups { epoch, entry, processors, client } = setups(program);
        let party = |host| Destination::on_link(lan(host)[member]);
        let own = party(30 + member as u8);
        self.clients[member].install(client, rules.clone()).unwrap();
        self.processors.iter().zip(processors).for_each(|(plane, setup)| plane.install(member, setup, own).unwrap());
        self.entry.install(member, &nets(PREFIXES[member]), entry, own, &[party(20), party(21)]).unwrap();
        wait_until("a probe arrives", || self.clients[member].last_probe(epoch).unwrap().is_some());
        epoch
    }

    pub fn retire(&self, member: usize, epoch: Epoch) {
        self.processors.iter().for_each(|plane| plane.remove(epoch).unwrap());
        self.clients[member].retire(epoch).unwrap();
    }
}
