//! A server dies.

use ixward_directory::Side;

use crate::lab::{FAST, Lab, answers, best, layout, more_answers, nlri, route, soon, until};

#[tokio::test]
async fn killing_either_server_in_the_middle_of_an_epoch_is_harmless() {
    // At this size a slice holds four members, so two more follow the one that answers member 0.
    let config = format!("{FAST}  rankings: 32\n");
    let mut lab = Lab::start_with(layout(1100, [&config; 2]), 12).await;
    for (index, side) in (1..).zip(Side::BOTH) {
        more_answers(&lab.members, 1).await;
        let before = answers(&lab.members[0]);
        until(|| answers(&lab.members[0]) > before).await;
        lab.exchange.kill_server(side).await.unwrap();
        until(|| lab.metric(side.other(), "paired") == Some(0.0)).await;
        assert_eq!(lab.members[0].routes(&nlri(0).prefix).len(), 2);

        lab.exchange.start_server(side).await.unwrap();
        lab.members[1].announce(nlri(index), &route(1)).unwrap();
        soon(ixward_member::quiesce(&lab.members)).await;
        assert_eq!(lab.members[0].routes(&nlri(index).prefix).len(), 1);
    }
    more_answers(&lab.members, 1).await;
}

#[tokio::test]
async fn without_answers_the_agent_returns_to_its_own_decision() {
    let mut lab = Lab::start([FAST; 2]).await;
    lab.set_load(&[(1, 1.0), (2, 0.0)]).await;
    until(|| best(&lab.members[0]) == Some(2)).await;
    lab.exchange.kill_server(Side::B).await.unwrap();
    until(|| best(&lab.members[0]) == Some(1)).await;
    lab.exchange.start_server(Side::B).await.unwrap();
    until(|| best(&lab.members[0]) == Some(2)).await;
}
