//! Own routes: who refuses them, and who gets them.

use ixward_bgp::Community;
use ixward_directory::Side;

use super::{ALDER, BIRCH, ELM, GATEWAY, Glass, route};

#[test]
fn a_refusal_is_shown_to_the_announcer_and_to_the_operator() {
    let glass = Glass::start();
    glass.announce(ALDER, "10.0.0.0/8", 0, &route(ALDER, &[]));
    glass.announce(ALDER, "10.0.0.0/25", 0, &route(ALDER, &[]));
    glass.announce(ALDER, "10.1.0.0/16", 0, &route(ALDER, &[3356]));
    glass.announce(BIRCH, "10.2.0.1/32", 0, &route(BIRCH, &[]).with_community(Community::BLACKHOLE));
    glass.announce(GATEWAY, "10.3.0.0/16", 0, &route(ELM, &[]));
    glass.settle();
    let table = "\
PREFIX       REFUSED        ALLOWED  DENIED  NEXT HOP   MED  ORIGIN  AS PATH     COMMUNITIES
10.0.0.0/8   -              5        0       192.0.2.1  -    igp     64501       -
10.0.0.0/25  prefix-length  5        0       192.0.2.1  -    igp     64501       -
10.1.0.0/16  transit-free   5        0       192.0.2.1  -    igp     64501 3356  -
";
    assert_eq!(glass.desk.run("routes --announced"), table);
    let refused = "\
PREFIX       NEXT HOP   AS PATH     WHY
10.0.0.0/25  192.0.2.1  64501       prefix-length, by server A and server B: the prefix is too long or too short
10.1.0.0/16  192.0.2.1  64501 3356  transit-free, by receivers: the AS path has a transit-free network behind the announcer
";
    assert_eq!(glass.desk.run("routes --announced --filtered"), refused);

    let socket = glass.exchange.server_socket((1, Side::B));
    let sealed = glass.desk.json(&format!("server routes --socket {}", socket.display()));
    let seen = |prefix: &str| {
        let route = sealed.as_array().unwrap().iter().find(|route| route["prefix"] == prefix).unwrap();
        format!("{} {} {}", route["kind"], route["withheld"], route["relayed_asn"])
    };
    assert_eq!(seen("10.0.0.0/25"), r#""normal" "prefix-length" null"#);
    assert_eq!(seen("10.2.0.1/32"), r#""blackhole" "blackhole" null"#);
    assert_eq!(seen("10.3.0.0/16"), r#""normal" null 64505"#);
    let status = glass.desk.json(&format!("server status --socket {}", socket.display()));
    assert_eq!([&status["pair"], &status["members"][0]["withheld_routes"]], [1, 1]);
}

#[test]
fn an_own_route_lists_who_gets_it_and_how() {
    let glass = Glass::start();
    let policy = [Community(0, 64503), Community(0, 64506), Community(65512, 64502), Community(65281, 64505)];
    let steered = policy.into_iter().fold(route(ALDER, &[]), |route, community| route.with_community(community));
    glass.announce(ALDER, "10.1.0.0/16", 0, &steered);
    glass.announce(ALDER, "10.0.0.0/8", 0, &route(ALDER, &[]).with_community(Community(0, 64504)));
    glass.settle();
    let details = "\
10.1.0.0/16
  Next hop     192.0.2.1
  Origin       igp
  AS path      64501
  Communities  0:64503 0:64506 65512:64502 65281:64505
  Peers        3 allowed, 2 denied
    PEER     ADDRESS    KIND     EXPORT   PREPENDS  ADDED      NAME
    AS64502  192.0.2.2  member   allowed  2         -          Birch
    AS64503  192.0.2.3  member   denied   -         -          Cedar
    AS64504  192.0.2.4  member   allowed  -         -          Gateway
    AS64505  192.0.2.5  classic  allowed  -         no-export  Elm
    AS64506  192.0.2.6  classic  denied   -         -          Fir

";
    assert_eq!(glass.desk.run("routes 10.1.0.1 --announced --detail"), details);
    assert_eq!(glass.found("--announced --neighbour AS64503"), "10.0.0.0/8>1");
    assert_eq!(glass.found("--announced --neighbour 2001:db8::5"), "10.1.0.0/16>1");
    assert_eq!(glass.found("--announced --neighbour AS64506"), "");
    assert_eq!(glass.found("--announced --community 65512:*"), "10.1.0.0/16>1");

    for index in 0..300 {
        glass.announce(ALDER, &format!("172.16.{}.0/24", index / 3), index % 3, &steered);
    }
    for line in ["routes 172.16.0.0/12 --announced", "routes 172.16.0.0/12 --announced --detail"] {
        assert_eq!(glass.desk.json(line).as_array().unwrap().len(), 300);
    }
}
