//! Load moves the best route.

use ixward_directory::Side;
use ixward_lab::Layout;
use ixward_member::{Member, Settings};

use crate::lab::{FAST, Lab, answers, best, layout, more_answers, nlri, soon, until};

#[tokio::test]
async fn load_moves_the_best_route_and_leaves_no_trace_in_logs_or_metrics() {
    let lab = Lab::start([FAST; 2]).await;
    let chooser = &lab.members[0];
    assert_eq!(best(chooser), Some(1));
    let mut changes = chooser.subscribe();
    soon(changes.next(10)).await;

    lab.set_load(&[(1, 0.97125), (2, 0.13375)]).await;
    until(|| best(chooser) == Some(2)).await;
    assert!(soon(changes.next(10)).await.contains(&nlri(0).prefix), "the router must be told");

    assert_eq!([Side::A, Side::B].map(|side| lab.metric(side, "measured_ports")), [Some(2.0), None]);
    for side in Side::BOTH {
        assert!(lab.metric(side, "epochs_total").unwrap() >= 1.0);
        let shown = lab.log(side) + &lab.metrics(side);
        assert!(!shown.contains("0.97125") && !shown.contains("0.13375"));
    }
}

#[tokio::test]
async fn both_agents_of_a_port_make_the_same_choice_for_one_port_s_rankings() {
    let lab = Lab::start([FAST; 2]).await;
    let second = Member::start(Settings { instance: 1, ..lab.exchange.settings(0) }).unwrap();
    lab.set_load(&[(1, 1.0), (2, 0.0)]).await;
    until(|| [best(&lab.members[0]), best(&second)] == [Some(2); 2]).await;
    until(|| ["connected_agents", "members"].map(|name| lab.metric(Side::B, name)) == [Some(4.0), Some(3.0)]).await;
}

#[tokio::test]
async fn the_next_pair_takes_over_when_the_lowest_is_unlisted() {
    let mut lab = Lab::start_with(Layout { pairs: 2, ..layout(4, [FAST; 2]) }, 3).await;
    more_answers(&lab.members, 1).await;
    let other_log = lab.exchange.server_log((1, Side::A));
    let other_selects = || std::fs::read_to_string(&other_log).unwrap().contains("selecting with the other server");
    assert!(!other_selects());
    lab.exchange.remove_pair(0).unwrap();
    until(other_selects).await;
    more_answers(&lab.members, 2).await;
}

#[tokio::test]
async fn nothing_runs_unless_server_a_has_the_section() {
    let lab = Lab::start(["", FAST]).await;
    soon(ixward_member::quiesce(&lab.members)).await;
    assert!(!lab.metrics(Side::A).contains("selection"));
    assert_eq!(["connected_agents", "paired"].map(|name| lab.metric(Side::B, name)), [Some(0.0); 2]);
    assert_eq!(lab.members.iter().map(answers).sum::<u64>(), 0);
}

#[tokio::test]
async fn server_b_s_defaults_bound_an_eager_server_a() {
    let lab = Lab::start(["selection: {period: 100ms, rankings: 32, busy-percent: 100}", ""]).await;
    let terms = "16 rankings, at least 30s apart, computing for at most 25% of the time";
    until(|| Side::BOTH.iter().all(|&side| lab.log(side).contains(terms))).await;
    until(|| lab.metric(Side::B, "epoch_seconds") >= Some(30.0)).await;
}
