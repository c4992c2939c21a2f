//! The table as an MRT dump.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use ixward_mrt::{Event, Reader};

use super::Glass;

#[test]
fn a_dump_holds_the_routes_that_are_listed() {
    let Glass { desk, members, .. } = &Glass::with_routes();
    assert_eq!(desk.run("routes --mrt table.mrt"), "Wrote table.mrt. Prefixes: 3. Routes: 6.\n");
    assert_eq!(fs::metadata(desk.path("table.mrt")).unwrap().permissions().mode() & 0o077, 0);

    let read = |dump: &[u8]| -> Vec<_> {
        let route = |event| match event {
            Event::Announce { peer, attributes, routes } => Some((routes[0].prefix, peer, attributes)),
            Event::Seen(_) => None,
            other => panic!("{other:?}"),
        };
        Reader::new(dump).unwrap().map(Result::unwrap).filter_map(route).collect()
    };
    let table = members[0].page(None, 100).into_iter();
    let table: Vec<_> = table
        .flat_map(|(prefix, routes)| routes.into_iter().map(move |route| (prefix, route.address, route.attributes)))
        .collect();
    assert_eq!(read(&fs::read(desk.path("table.mrt")).unwrap()), table);
    assert_eq!(read(&desk.command("routes ::/0 --best --mrt -").output().unwrap().stdout), table[4..5]);

    let dumped = Command::new("bgpdump").args(["-v", "-m"]).arg(desk.path("table.mrt")).output().unwrap();
    let brief = |line: &str| line.split('|').skip(3).take(4).collect::<Vec<_>>().join("|");
    let expected = [
        "192.0.2.3|64503|10.0.0.0/8|64503",
        "192.0.2.2|64502|10.0.0.0/8|64502 64521",
        "192.0.2.2|64502|10.1.0.0/16|64502 64520 64521",
        "192.0.2.5|64505|10.1.0.0/16|64505",
        "192.0.2.2|64502|2001:db8:100::/48|2",
        "192.0.2.2|64502|2001:db8:100::/48|1",
    ];
    assert_eq!(String::from_utf8(dumped.stdout).unwrap().lines().map(brief).collect::<Vec<_>>(), expected);
    desk.fails("routes --mrt absent/table.mrt", "cannot write absent/table.mrt");
}
