//! Received routes: why each stands where it does, and how they are found.

use super::{BIRCH, CEDAR, Glass, route};

#[test]
fn each_route_says_why_it_was_chosen_or_refused() {
    let Glass { desk, .. } = &Glass::with_routes();
    let table = "\
PREFIX             STATE     WHY               FROM     PREF  NEXT HOP     MED  ORIGIN  AS PATH            COMMUNITIES
10.0.0.0/8         best      as-path-length    AS64503  100   192.0.2.3    -    igp     64503              64503:10
10.0.0.0/8         -         as-path-length    AS64502  100   192.0.2.2    -    igp     64502 64521        -
10.1.0.0/16        best      local-preference  AS64502  200   192.0.2.2    -    igp     64502 64520 64521  64502:1:7
10.1.0.0/16        relayed   local-preference  AS64505  100   192.0.2.5    -    igp     64505              -
10.1.1.0/24        filtered  import-policy     AS64503  -     192.0.2.3    -    igp     64503 64520        -
10.1.1.0/24        filtered  first-as          AS64502  -     192.0.2.3    -    igp     64503              -
2001:db8:100::/48  best      med               AS64502  100   2001:db8::2  10   igp     64502              -
2001:db8:100::/48  -         med               AS64502  100   2001:db8::2  20   igp     64502              -
";
    assert_eq!(desk.run("routes --all"), table);
    let filtered = "\
PREFIX       FROM     NEXT HOP   AS PATH      WHY
10.1.1.0/24  AS64503  192.0.2.3  64503 64520  import-policy: rule 1 (no Cedar transit) rejects it
10.1.1.0/24  AS64502  192.0.2.3  64503        first-as: the AS path does not begin with the announcer's AS
";
    assert_eq!(desk.run("routes --filtered"), filtered);
    let details = "\
10.1.0.0/16 from AS64502 at 192.0.2.2 (Birch)
  Best         local-preference: it has the highest local preference
  Preference   200
  Matches      rule 2 (tagged)
  Next hop     192.0.2.2
  Origin       igp
  AS path      64502 64520 64521
  Communities  64502:1:7

10.1.0.0/16 from AS64505 at 192.0.2.5 (Elm), path 5
  Not best     local-preference: its local preference is lower
  Preference   100
  Relayed by   AS64504 at 192.0.2.4 (Gateway)
  Next hop     192.0.2.5
  Origin       igp
  AS path      64505

";
    assert_eq!(desk.run("routes 10.1.2.3 --detail"), details);
    assert_eq!(desk.json("routes --all --detail"), desk.json("routes --all"));
    assert_eq!(desk.json("routes --filtered")[0]["rule"], "rule 1 (no Cedar transit)");
}

#[test]
fn routes_are_found_by_address_prefix_as_and_community() {
    let glass = Glass::with_routes();
    for (options, expected) in [
        ("10.1.1.1", "10.1.0.0/16>2 10.1.0.0/16>5"),
        ("10.1.1.1 --all", "10.1.1.0/24>3 10.1.1.0/24>3"),
        ("10.1.1.1 --neighbour AS64503", "10.0.0.0/8>3"),
        ("10.2.0.0 --best", "10.0.0.0/8>3"),
        ("11.0.0.1", ""),
        ("2001:DB8:100::1 --best", "2001:db8:100::/48>2"),
        ("10.0.0.0/8 --best", "10.0.0.0/8>3 10.1.0.0/16>2"),
        ("10.0.0.0/8 --exact", "10.0.0.0/8>3 10.0.0.0/8>2"),
        ("10.0.0.0/9 --exact", ""),
        ("10.0.0.0/9", "10.1.0.0/16>2 10.1.0.0/16>5"),
        ("::/0 --best", "2001:db8:100::/48>2"),
        ("--neighbour 64505", "10.1.0.0/16>5"),
        ("--neighbour 64504", ""),
        ("--neighbor 192.0.2.2 --best", "10.1.0.0/16>2 2001:db8:100::/48>2"),
        ("--origin as64521", "10.0.0.0/8>2 10.1.0.0/16>2"),
        ("--origin 64520", ""),
        ("--via 64520 --all", "10.1.0.0/16>2 10.1.1.0/24>3"),
        ("--as-path ^64502_64521$", "10.0.0.0/8>2"),
        ("--community 64503:10", "10.0.0.0/8>3"),
        ("--community 64502:*:*", "10.1.0.0/16>2"),
        ("--community 64502:*:* --community 64503:10", ""),
    ] {
        assert_eq!(glass.found(options), expected, "{options}");
    }
}

#[test]
fn a_search_goes_on_past_pages_that_have_nothing() {
    let glass = Glass::start();
    let prefix = |index: u32| format!("10.{}.{}.0/24", index / 256, index % 256);
    for index in 0..1500 {
        glass.announce(BIRCH, &prefix(index), 0, &route(BIRCH, &[65000 + index]));
        (0..index % 3).for_each(|path_id| glass.announce(CEDAR, &prefix(index), path_id, &route(CEDAR, &[])));
    }
    glass.settle();
    assert_eq!(glass.desk.json("routes").as_array().unwrap().len(), 3000);
    let all: Vec<_> = (0..1500).map(|index| format!("{}>2", prefix(index))).collect();
    assert_eq!(glass.found("--neighbour 64502"), all.join(" "));
    assert_eq!(glass.found("--origin 66499"), all[1499]);
    assert_eq!(glass.found("10.2.0.0/15 --neighbour 64502"), all[512..1024].join(" "));
}
