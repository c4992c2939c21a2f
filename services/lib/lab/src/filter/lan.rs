//! A peering LAN for one test, in a namespace with no way out.

use std::{env, process::Command, thread};

use ixward_directory::Mac;

use crate::process::die_with_parent;

const INSIDE: &str = "IXWARD_LAB_LAN";
const LIMIT_SECONDS: &str = "400";
/// The bridge and its ports say nothing themselves, and a port answers ARP only for its own addresses.
const BRIDGE: &str = "
    echo 0 > /proc/sys/net/ipv4/ip_forward
    echo 1 > /proc/sys/net/ipv4/conf/all/arp_ignore
    echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad
    ip link set lo up
    ip link add fabric up type bridge mcast_snooping 0
    attach() {
        # DPDK numbers a port's fanout group pid ^ ifindex, which must differ between instances.
        index=$((${index:-0} + 4096))
        ip link add name $1 index $index address $2 type veth peer name $1-port
        ethtool -K $1 tx off tso off gso off >/dev/null
        ip link set $1-port addrgenmode none
        ip link set $1-port master fabric up
        ip link set $1 up
        until bridge link show dev $1-port | grep -q forwarding && ip link show $1 | grep -q 'state UP'; do
            sleep 0.05
        done
    }
";

/// Runs the calling test again in network and PID namespaces of its own, and `test` in there. Each port is a veth with
/// no address and no offloads, whose other end, `NAME-port`, is on a bridge.
///
/// # Panics
/// If the test fails in there.
pub fn on_lan(ports: &[(&str, [u8; 6])], test: impl Future<Output = ()>) {
    if env::var_os(INSIDE).is_some() {
        return tokio::runtime::Runtime::new().expect("a runtime").block_on(test);
    }
    let cables: String = ports.iter().map(|(name, mac)| format!("attach {name} {}\n", Mac(*mac))).collect();
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]);
    command.args(["timeout", LIMIT_SECONDS, "sh", "-ec", &format!("{BRIDGE}{cables}exec \"$@\""), "sh"]);
    command.arg(env::current_exe().expect("this program's path"));
    command.args(["--exact", thread::current().name().expect("the test harness names each thread after its test")]);
    command.env("PATH", env::var("PATH").unwrap_or_default() + ":/usr/sbin:/sbin").env(INSIDE, "1");
    die_with_parent(&mut command);
    let output = command.output().expect("unshare runs");
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
}
