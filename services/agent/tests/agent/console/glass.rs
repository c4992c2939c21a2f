//! The looking glass and the matrix.

use ixward_bgp::{Community, Family::Ipv4};
use ixward_lab::Browser;
use ixward_proto::agent::{
    GetMatrixRequest, GetMatrixResponse, ListPeersRequest, ListPeersResponse, PeerQuery, RouteQuery, Scope,
    SearchAnnouncementsRequest, SearchAnnouncementsResponse, SearchRoutesRequest, SearchRoutesResponse, View,
};
use tonic::{Code, Status};

use super::{refused, sign_in, start};
use crate::harness::{FIRST_ASN, Lab};
use crate::router::{Router, nlri, route};

fn query(text: &str) -> RouteQuery {
    RouteQuery { text: text.into(), ..Default::default() }
}

/// Each page, with each route as its prefix and its neighbour's name.
async fn pages(browser: &Browser, mut query: RouteQuery, view: View) -> Result<Vec<Vec<String>>, Status> {
    let mut pages = vec![Vec::new()];
    loop {
        let request = SearchRoutesRequest { query: Some(query.clone()), view: view.into() };
        let page: SearchRoutesResponse = browser.call("agent.v1.LookingGlassService/SearchRoutes", request).await?;
        let shown =
            page.routes.into_iter().map(|it| format!("{} {}", it.prefix, it.neighbour.unwrap_or_default().name));
        pages.last_mut().expect("a page").extend(shown);
        if page.next_page_token.is_empty() {
            return Ok(pages);
        }
        query.page_token = page.next_page_token;
        // On a busy machine a search may run out of time.
        pages.extend((!page.partial).then(Vec::new));
    }
}

#[tokio::test]
async fn routes_are_found_by_what_people_type_and_come_in_pages() {
    let lab = Lab::start().await;
    let policy = [("policy.yaml", "rules: [{prefix: 10.9.9.0/24, action: reject}]")];
    let agent = start(&lab, "listen: '127.0.0.1:0'", "import-policy: policy.yaml", &policy);
    let [one, two] = [1, 2].map(|index| lab.member(index));
    // More than are sifted under one lock.
    let many: Vec<_> = (0..2560).map(|index| format!("10.{}.{}.0/24", index / 256, index % 256)).collect();
    many.iter().for_each(|prefix| one.announce(nlri(prefix), &route(1, Ipv4)).unwrap());
    let tagged = route(2, Ipv4).with_community(Community(64502, 7)).with_prepend(64510, 1);
    for prefix in ["10.0.0.0/8", "10.0.1.0/24", "10.9.200.0/24"] {
        two.announce(nlri(prefix), &tagged).unwrap();
    }
    agent.reaches("held_routes", 2563).await;
    let browser = sign_in(&agent).await;
    let found = async |query, view| pages(&browser, query, view).await.unwrap().concat();

    let of_two = ["10.0.0.0/8 member 2", "10.0.1.0/24 member 2", "10.9.200.0/24 member 2"];
    for text in
        ["AS64502", "as 64510", "64502", "64502:7", "64502:*", "MEMBER 2", "192.0.2.3", "10.0.0.0/8 member 64510"]
    {
        assert_eq!(found(query(text), View::Unspecified).await, of_two, "{text}");
    }
    for text in ["AS64503", "nobody", "<b>", "2001:db8::/32", "64502:7 AS64501"] {
        assert_eq!(found(query(text), View::All).await, [""; 0], "{text}");
    }
    assert_eq!(found(query(" 10.0.1.77 "), View::Best).await, ["10.0.1.0/24 member 1"]);
    assert_eq!(found(query("10.9.9.9"), View::Unspecified).await, ["10.0.0.0/8 member 2"]);
    assert_eq!(found(query(""), View::Filtered).await, ["10.9.9.0/24 member 1"]);
    assert_eq!(found(query("10.0. AS64502"), View::All).await, ["10.0.1.0/24 member 2"]);
    let covering = RouteQuery { scope: Scope::Covering.into(), ..query("10.0.2.0/25") };
    assert_eq!(found(covering, View::All).await, ["10.0.2.0/24 member 1", "10.0.0.0/8 member 2"]);

    let all = pages(&browser, RouteQuery { page_size: 5000, ..query("member 1") }, View::All).await.unwrap();
    assert!(all.iter().all(|page| page.len() <= 200));
    assert_eq!(all.concat(), many.iter().map(|prefix| format!("{prefix} member 1")).collect::<Vec<_>>());
    let small = pages(&browser, RouteQuery { page_size: 2, ..query("10.0.0.0/22") }, View::All).await.unwrap();
    assert_eq!(small[0], ["10.0.0.0/24 member 1", "10.0.1.0/24 member 1", "10.0.1.0/24 member 2"]);

    for (text, cause) in [("10.0.256", "not an address"), ("10.0.0.0/33", "not an address"), ("::1 ::2", "one address")]
    {
        refused(pages(&browser, query(text), View::All).await, Code::InvalidArgument, cause);
    }
    refused(pages(&browser, query(&"a".repeat(257)), View::All).await, Code::InvalidArgument, "256 bytes");
    let lost = RouteQuery { page_token: "?".into(), ..query("") };
    refused(pages(&browser, lost, View::All).await, Code::InvalidArgument, "page token");
}

#[tokio::test]
async fn the_matrix_shows_who_gets_each_announcement() {
    let lab = Lab::start_with(|layout| {
        let mut fourth = layout.ports[2].clone();
        (fourth.asn, fourth.name, fourth.addresses) = (64400, "Fourth".into(), vec![[192, 0, 2, 4].into()]);
        layout.ports.push(fourth);
    })
    .await;
    let agent = start(&lab, "listen: '127.0.0.1:0'", "", &[]);
    let mut router = Router::established(agent.bgp(0).await, 0).await;
    router.announce("10.0.0.0/24", &route(0, Ipv4)).await;
    router.announce("10.0.1.0/24", &route(0, Ipv4).with_community(Community(0, 64501))).await;
    router.announce("10.0.2.0/24", &route(0, Ipv4).with_community(Community(65512, 64502))).await;
    agent.reaches("announced_routes", 3).await;
    let browser = sign_in(&agent).await;
    let matrix = async |request: GetMatrixRequest| {
        let answer: GetMatrixResponse = browser.call("agent.v1.LookingGlassService/GetMatrix", request).await.unwrap();
        let asns: Vec<_> = answer.peers.iter().map(|peer| peer.member.as_ref().unwrap().asn).collect();
        let cells =
            answer.rows.iter().map(|row| row.cells.iter().map(|it| it.allowed.then_some(it.prepends)).collect());
        (asns, cells.collect::<Vec<Vec<_>>>(), answer.next_peer_page_token)
    };

    let (asns, cells, _) = matrix(GetMatrixRequest::default()).await;
    assert_eq!(asns, [64400, 64501, 64502]);
    assert_eq!(cells, [[Some(0); 3], [Some(0), None, Some(0)], [Some(0), Some(0), Some(2)]]);
    let peers = |page_token| Some(PeerQuery { page_size: 1, page_token, ..Default::default() });
    let exceptions = |token| GetMatrixRequest { exceptions: true, peers: peers(token), ..Default::default() };
    let (asns, _, token) = matrix(exceptions(String::new())).await;
    assert_eq!(asns, [64501]);
    let rest = (vec![64502], vec![vec![Some(0)], vec![Some(0)], vec![Some(2)]], String::new());
    assert_eq!(matrix(exceptions(token)).await, rest);

    let request = SearchAnnouncementsRequest { query: Some(query("member 1")), refused: false };
    let own: SearchAnnouncementsResponse =
        browser.call("agent.v1.LookingGlassService/SearchAnnouncements", request).await.unwrap();
    assert_eq!(own.announcements.iter().map(|it| &it.prefix).collect::<Vec<_>>(), ["10.0.0.0/24", "10.0.2.0/24"]);

    for (text, total) in [("", 3), ("fourth", 1), ("AS64501", 1), ("192.0.2.3", 1), (&FIRST_ASN.to_string(), 0)] {
        let request = ListPeersRequest { query: Some(PeerQuery { text: text.into(), ..Default::default() }) };
        let found: ListPeersResponse = browser.call("agent.v1.LookingGlassService/ListPeers", request).await.unwrap();
        assert_eq!((found.total_peers, found.peers.len() as u32), (total, total), "{text}");
    }
}
