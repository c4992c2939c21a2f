use std::io::{Read, Write};
use std::net::TcpStream;

use ixward_sandbox::{Namespace, sandboxed};

use super::*;

fn metrics(site: &Site) -> Result<String> {
    let (mut stream, mut text) = (site.host.open(|| TcpStream::connect("127.0.0.1:9470"))?, String::new());
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
    stream.read_to_string(&mut text)?;
    Ok(text)
}

#[test]
fn a_host_behind_the_tunnel_is_carried_only_from_the_links_own_prefixes() -> Result<()> {
    sandboxed(|folder| {
        let mut lab = Sites::prepare(folder, Plan { config: "monitoring: 127.0.0.1:9470", ..ONE_NETWORK })?;
        start_tunnels(&mut lab)?;
        let ([here, there], behind) = ([0, 1].map(|site| &lab.sites[site]), Namespace::new()?);
        here.ask("up AS64501 --own-prefix 10.1.5.0/24 --wait 0s")?;
        there.ask("up AS64500 --prefix 10.1.5.0/24 --wait 0s")?;
        lab.await_link()?;
        behind.cable(&format!("inside netns {}", here.host.id()), "uplink")?;
        here.host.run(
            "echo 1 >/proc/sys/net/ipv4/ip_forward; ip address add 10.1.5.1/23 dev inside; ip link set inside up",
        )?;
        behind.run(
            "ip address add 10.1.5.2/23 dev uplink; ip address add 10.1.4.2/23 dev uplink
             ip link set uplink up; ip route add default via 10.1.5.1",
        )?;

        let input = there.host.open(|| UdpSocket::bind((there.inside()[0], 0)))?;
        input.set_read_timeout(Some(Duration::from_secs(30)))?;
        for source in ["10.1.4.2:0", "10.1.5.2:0"] {
            behind.open(|| UdpSocket::bind(source))?.send_to(b"hello", input.local_addr()?)?;
        }
        assert_eq!(input.recv_from(&mut [0; 8])?.1.ip().to_string(), "10.1.5.2");
        let expected = [
            r#"ixward_surelink_link_up{link="AS64501"} 1"#,
            r#"ixward_surelink_path_sent_packets_total{link="AS64501",path="fabric"} 1"#,
            r#"ixward_surelink_dropped_packets_total{link="AS64501",path="",reason="foreign_source"} 1"#,
        ];
        eventually("the metrics", || {
            let text = metrics(here)?;
            ensure!(expected.iter().all(|line| text.contains(line)), "{text}");
            Ok(())
        })
    })
}
