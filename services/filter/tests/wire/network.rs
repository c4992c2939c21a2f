//! A peering LAN in a namespace of the test's own, with no way out.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};
use std::{env, process::Command, thread};

use ixward_audit::Mac;
use socket2::{Domain, Protocol, Socket, Type};

pub const VICTIM: Mac = [2, 0, 0, 0, 0, 1];
pub const NEIGHBOUR: Mac = [2, 0, 0, 0, 0, 2];
pub const FILTER: Mac = [2, 0, 0, 0, 0, 3];

const INSIDE: &str = "IXWARD_FILTER_TEST_INSIDE";
const IPPROTO_RAW: i32 = 255;
const SETUP: &str = r#"
    echo 0 > /proc/sys/net/ipv4/ip_forward
    echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad
    ip link set lo up
    ip link add fabric up type bridge mcast_snooping 0
    number=0
    for port in victim neighbour filter; do
        number=$((number + 1))
        ip link add name $port address 02:00:00:00:00:0$number type veth peer name $port-port
        ip link set $port-port master fabric up
        ip link set $port up
    done
    until [ $(bridge link show | grep -c forwarding) = 3 ] && [ $(ip link show | grep -c 'state UP') = 7 ]; do
        sleep 0.05
    done
    ip address add 192.0.2.2/24 dev neighbour
    ip address add 2001:db8:ffff::2/64 dev neighbour nodad
    ip route add 203.0.113.0/24 via 192.0.2.3
    ip route add 2001:db8:1::/48 via 2001:db8:ffff::3
    exec "$@"
"#;

/// Runs the calling test again in the namespace. When that ends, the kernel ends whatever it started.
pub fn in_namespace(test: impl Future<Output = ()>) {
    if env::var_os(INSIDE).is_some() {
        return tokio::runtime::Runtime::new().unwrap().block_on(test);
    }
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]);
    command.args(["timeout", "180", "sh", "-ec", SETUP, "sh"]).arg(env::current_exe().unwrap());
    command.env("PATH", env::var("PATH").unwrap() + ":/usr/sbin:/sbin").env(INSIDE, "1");
    let output = command.args(["--exact", thread::current().name().unwrap()]).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
}

pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(45);
    loop {
        if let Some(found) = attempt().await {
            return found;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Has the neighbour route a UDP packet. A raw socket leaves no checksum to the device, which a tap would distrust.
pub fn send(to: IpAddr, source_port: u16, number: u64) {
    let host = number as u8;
    let header = match to {
        IpAddr::V4(to) => [&[0x45, 0, 0, 36, 0, 1, 0, 0, 64, 17, 0, 0, 198, 51, 100, host][..], &to.octets()].concat(),
        IpAddr::V6(to) => [&[0x60, 0, 0, 0, 0, 16, 17, 64, 0x3f, 0xff][..], &[0; 13], &[host], &to.octets()].concat(),
    };
    let packet = [&header[..], &source_port.to_be_bytes(), &[0, 9, 0, 16, 0, 0], &number.to_be_bytes()].concat();
    let address = SocketAddr::new(to, 0);
    let socket = Socket::new(Domain::for_address(address), Type::RAW, Some(Protocol::from(IPPROTO_RAW))).unwrap();
    socket.send_to(&packet, &address.into()).unwrap();
}
