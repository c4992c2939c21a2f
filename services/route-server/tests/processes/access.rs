//! Who may speak, as whom, and what happens to bad input.

use futures::{future::select_all, stream::pending};
use ixward_directory::{SecretKey, Side};
use ixward_proto::routes::{
    Announcement, Retraction, Update, announcement::Share, exchange_request::Kind,
    route_service_client::RouteServiceClient,
};
use ixward_routes::{
    PROTOCOL_VERSION, agent::announcements, limits::MAX_REQUEST_BYTES, policy::Treatment, seal::PlainRoute,
    share::ExportVector,
};
use tonic::Code;

use crate::{
    lab::{assert_unharmed, exchange, members, nlri, quiesce, route, soon, until},
    raw::Raw,
};

/// A route that names `announcer`, for members 0 and 1 of three.
fn sealed_as(announcer: u32) -> [Announcement; 2] {
    let route = PlainRoute {
        announcer,
        nlri: nlri(0),
        attributes: route(announcer as usize),
        relayed: false,
        roster: Default::default(),
    };
    let vector = ExportVector::new(3, [0, 1].map(|member| (member, Treatment::default())));
    announcements(&route, &vector, &mut rand::rng()).1
}

#[tokio::test]
async fn a_key_that_is_no_members_is_refused() {
    let (_folder, exchange) = exchange(1).await;
    for side in Side::BOTH {
        let stranger = Raw::open(&exchange, &SecretKey::generate(), side, PROTOCOL_VERSION).await.err().unwrap();
        assert!(stranger.contains("key"), "{stranger}");
        let server = Raw::open(&exchange, &exchange.server_key(side.other()), side, PROTOCOL_VERSION).await;
        assert!(server.err().unwrap().contains("lists no member with this key"));
    }
}

#[tokio::test]
async fn a_member_cannot_pose_as_the_other_server() {
    let (_folder, exchange) = exchange(3).await;
    let members = members::<2>(&exchange);
    quiesce(&members).await;
    let (key, directory) = (exchange.member_key(2), exchange.directory());
    assert!(soon(ixward_pair::dial(&key, directory.pairs()[0].server(Side::A), Default::default())).await.is_err());
    assert_unharmed(&members).await;
}

#[tokio::test]
async fn another_protocol_version_is_refused_by_name() {
    let (_folder, exchange) = exchange(1).await;
    let refusal = Raw::open(&exchange, &exchange.member_key(0), Side::A, 99).await.err().unwrap();
    assert!(refusal.contains("protocol version 99"), "{refusal}");
}

#[tokio::test]
async fn a_member_cannot_announce_as_another() {
    let (_folder, exchange) = exchange(3).await;
    let members = members::<2>(&exchange);
    quiesce(&members).await;
    let streams = Raw::session(&exchange, 2).await;
    for (stream, announcement) in streams.iter().zip(sealed_as(0)) {
        stream.announce(&exchange, announcement).await;
    }
    until(|| members[1].counts().forgeries == 1).await;
    assert_eq!(members[1].counts().held_routes, 0);
    assert_unharmed(&members).await;
}

#[tokio::test]
async fn a_malformed_share_closes_only_that_stream_and_is_logged() {
    let (_folder, exchange) = exchange(3).await;
    let members = members::<2>(&exchange);
    quiesce(&members).await;
    let [a, mut b] = Raw::session(&exchange, 2).await;
    let [for_a, for_b] = sealed_as(2);
    a.announce(&exchange, for_a).await;
    b.announce(&exchange, Announcement { share: Some(Share::Explicit(vec![0; 3].into())), ..for_b }).await;
    let status = b.closing().await;
    assert_eq!(status.code(), Code::InvalidArgument);
    assert!(status.message().contains("the share for 100.64.0.0/32"), "{status}");
    let log = std::fs::read_to_string(exchange.server_log(Side::B)).unwrap();
    assert!(log.lines().any(|line| line.contains("AS64502") && line.contains(status.message())), "{log}");
    assert_unharmed(&members).await;
    assert_eq!(members[1].routes(&nlri(0).prefix), []);
}

#[tokio::test]
async fn an_oversized_message_is_refused() {
    let (_folder, exchange) = exchange(3).await;
    let members = members::<2>(&exchange);
    let [mut a, _b] = Raw::session(&exchange, 2).await;
    a.send(Kind::Retraction(Retraction { salts: vec![0; MAX_REQUEST_BYTES].into() })).await;
    assert_eq!(a.closing().await.code(), Code::OutOfRange);
    assert_unharmed(&members).await;
}

#[tokio::test]
async fn a_swarm_of_empty_announcements_is_refused_before_it_is_decoded() {
    let (_folder, exchange) = exchange(3).await;
    let members = members::<2>(&exchange);
    let [mut a, _b] = Raw::session(&exchange, 2).await;
    a.send(Kind::Update(Update { announced: vec![Announcement::default(); 100_000], ..Update::default() })).await;
    assert_eq!(a.closing().await.message(), "a message may have 1024 fields");
    assert_unharmed(&members).await;
}

#[tokio::test]
async fn a_member_has_few_streams_that_have_not_said_hello() {
    let (_folder, exchange) = exchange(3).await;
    let (key, directory) = (exchange.member_key(2), exchange.directory());
    let silent = async || {
        let channel = ixward_transport::connect(&key, directory.pairs()[0].server(Side::A)).await.unwrap();
        RouteServiceClient::new(channel).exchange(pending()).await
    };
    let (first, _, _waiting) = soon(select_all((0..5).map(|_| Box::pin(silent())))).await;
    assert_eq!(first.unwrap_err().message(), "a member may make 4 calls at once");
    assert_unharmed(&members::<2>(&exchange)).await;
}

#[tokio::test]
async fn a_second_stream_replaces_the_first() {
    let (_folder, exchange) = exchange(1).await;
    let [mut first, _] = Raw::session(&exchange, 0).await;
    quiesce(&members::<1>(&exchange)).await;
    assert!(first.closing().await.message().contains("another agent has connected"));
}

#[tokio::test]
async fn a_member_that_leaves_the_directory_loses_its_streams() {
    let (_folder, mut exchange) = exchange(3).await;
    let members = members::<2>(&exchange);
    let streams = Raw::session(&exchange, 2).await;
    exchange.remove_port(2).unwrap();
    for mut stream in streams {
        assert_eq!(stream.closing().await.code(), Code::PermissionDenied);
    }
    assert_unharmed(&members).await;
}
